package source

import (
	"slices"
	"sync/atomic"
)

// StepKind is what an event of a frame is.
type StepKind uint8

// The kinds of step.
const (
	StepCall StepKind = iota
	StepResume
	StepLine
	StepYield
	StepReturn
	StepRaise
	StepUnwind // the frame ends by an exception
)

// Step is an event of a frame, as far as the bytecode can judge it.
type Step struct {
	Kind   StepKind
	Line   int
	Offset int // f_lasti, or -1 if it is not an offset into the function's own bytecode
}

// Follows reports whether the bytecode allows next directly after prev in a frame that has line events
// on. Where interpreters differ it allows what any of them does, so false means that an event was lost
// or doubled. Steps without an offset are judged by their kinds alone.
func (f *Func) Follows(prev, next Step) bool {
	switch {
	case prev.Kind == StepReturn || prev.Kind == StepUnwind || next.Kind == StepCall:
		return false
	case prev.Kind == StepYield && next.Kind != StepResume && f.resumesSilently(prev.Offset):
		return f.Follows(Step{Kind: StepResume, Line: prev.Line, Offset: prev.Offset + 2}, next)
	case prev.Kind == StepYield || next.Kind == StepResume:
		return prev.Kind == StepYield && next.Kind == StepResume
	case next.Offset < 0 || prev.Offset < 0 && prev.Kind != StepCall:
		return true
	case next.Kind == StepRaise && (prev.Kind == StepCall || prev.Kind == StepResume):
		return true // throw() or close()
	}
	p := f.flow()
	if len(p.code) == 0 {
		return true
	}
	r, at := p.after(prev), instrAt(p.code, next.Offset)
	switch next.Kind {
	case StepLine:
		return slices.Contains(r.lines, at) && p.code[at].Line == next.Line
	case StepRaise:
		_, ran := slices.BinarySearch(r.ran, at)
		return ran
	case StepYield:
		return r.yields
	case StepReturn:
		return r.returns
	}
	return r.unwinds
}

// resumesSilently reports whether a yield is one of Python 3.11's yield from or await, which goes on
// without a resume event when throw() makes the inner generator return.
func (f *Func) resumesSilently(offset int) bool {
	code, at := f.Code(), f.InstrAt(offset)
	return at > 0 && code[at-1].Op == "SEND" && code[max(instrAt(code, code[at-1].Target), 0)].Op != "END_SEND"
}

// paths is a function's bytecode, with what can follow each event.
type paths struct {
	code     []Instr
	landings map[int]bool                        // the offsets that are jumped to
	memo     [][StepUnwind]atomic.Pointer[reach] // by instruction and kind of event
}

// reach is what a frame can do from one event up to the next. Instructions go by index.
type reach struct {
	ran                      []int // ascending
	lines                    []int // where a line event can be
	yields, returns, unwinds bool
}

func (f *Func) flow() *paths {
	f.pathsOnce.Do(func() {
		code := f.load().code
		findBlockHandlers(code)
		f.paths = &paths{code: code, memo: make([][StepUnwind]atomic.Pointer[reach], len(code))}
		f.paths.landings = map[int]bool{}
		for _, in := range code {
			f.paths.landings[in.Target] = true
		}
	})
	return f.paths
}

func (p *paths) after(event Step) *reach {
	at := max(instrAt(p.code, event.Offset), 0)
	slot := &p.memo[at][event.Kind]
	if r := slot.Load(); r != nil {
		return r
	}
	e := explorer{paths: p, seen: map[int]bool{}}
	switch in := p.code[at]; event.Kind {
	case StepCall:
		start := slices.IndexFunc(p.code, func(in Instr) bool { return in.Op == "RESUME" || in.Op == "GEN_START" })
		e.arrive(start+1, true, true)
	case StepResume:
		// The offset is that of the last instruction before the pause, or of the first after it.
		e.run(at)
		e.step(at, at+1)
	case StepRaise:
		e.throw(at)
		if in.Op == "RESUME" && at > 0 {
			e.throw(at - 1) // Python 3.13 reports what is thrown into a yield at the instruction after it
		}
		if e.swallows(at) {
			e.run(at)
		}
	default:
		e.run(at)
		if target := instrAt(p.code, in.Target); target >= 0 && target <= at && p.code[target].Line == in.Line {
			e.run(target)
		}
	}
	slices.Sort(e.ran)
	slot.Store(&e.reach)
	return &e.reach
}

// explorer follows the bytecode until each way meets an event that every interpreter reports.
type explorer struct {
	reach
	*paths
	seen map[int]bool
}

func (e *explorer) run(at int) {
	if e.seen[at] {
		return
	}
	e.seen[at], e.ran = true, append(e.ran, at)
	in := e.code[at]
	switch in.Op {
	case "RETURN_VALUE", "RETURN_CONST":
		e.returns = true
	case "YIELD_VALUE":
		e.yields = true
		return
	case "YIELD_FROM":
		e.yields = true
	}
	if in.raisesSilently() {
		e.throw(at)
	}
	if in.FallsThrough() {
		e.step(at, at+1)
	}
	if in.Jumps() {
		e.step(at, instrAt(e.code, in.Target))
	}
}

// step goes from one instruction to the one that runs next.
func (e *explorer) step(from, to int) {
	if to < 0 || to >= len(e.code) {
		return
	}
	a, b := e.code[from], e.code[to]
	if a.Op == "FOR_ITER" && b.Op == "END_FOR" && to+2 < len(e.code) {
		// An exhausted loop skips its END_FOR, and on some versions the instruction after it.
		e.run(to)
		e.step(from, to+1)
		if next := e.code[to+1].Op; next == "POP_TOP" || next == "POP_ITER" {
			e.step(from, to+2)
		}
		return
	}
	back := to <= from
	if back && a.Line == b.Line {
		e.lines = append(e.lines, from)
	}
	certain := a.Line != 0 && !b.quiet() && (a.Line != b.Line || back && a.Op != "JUMP_BACKWARD_NO_INTERRUPT")
	// Whether an instruction starts a line is judged by the last one above it that can have an event.
	above := to - 1
	for above > 0 && e.code[above].quiet() {
		above--
	}
	if above < to-1 && e.code[above].Line == b.Line {
		certain = false
	}
	// Python 3.12.1 can repeat a line's event where two of its branches meet.
	e.arrive(to, a.Line != b.Line || e.landings[b.Offset] || a.Op == "RESUME" || a.quiet(), certain)
}

// arrive comes to an instruction at which a line event is possible, or even certain.
func (e *explorer) arrive(at int, possible, certain bool) {
	if at >= len(e.code) {
		return
	}
	hasLine := e.code[at].Line != 0
	if possible && hasLine {
		e.lines = append(e.lines, at)
	}
	if !certain || !hasLine {
		e.run(at)
	}
}

// throw follows an exception raised at an instruction.
func (e *explorer) throw(at int) {
	if handler := instrAt(e.code, e.code[at].Handler); handler >= 0 {
		e.arrive(handler, true, false)
	} else {
		e.unwinds = true
	}
}

// swallows reports whether an instruction can go on after an exception event.
func (e *explorer) swallows(at int) bool {
	for at+1 < len(e.code) && e.code[at].Op == "EXTENDED_ARG" {
		at++
	}
	return slices.Contains([]string{"FOR_ITER", "END_FOR", "SEND", "END_SEND", "YIELD_FROM"}, e.code[at].Op)
}
