package collector

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// frames rebuilds threads, stacks and frames from the agent's events.
type frames struct {
	codes    []code // by the number in their breakpoints
	declared map[*trace.Func]bool
	byPlace  map[uint64]*frame // running and suspended, by address
	threads  map[int]*thread   // by the agent's number
	numbered struct{ frames, threads int }
	objects  exceptionObjects
	current  trace.Event
	stepped  *position // of the latest event
	position position
}

const mainThread = 0 // the agent's number for the thread that runs the tests

type code struct {
	fn        *trace.Func
	rewritten bool
}

type position struct {
	thread *thread
	line   int
}

type thread struct {
	number int
	stack  []*frame
}

func (t *thread) top() *frame {
	if len(t.stack) == 0 {
		return nil
	}
	return t.stack[len(t.stack)-1]
}

type frame struct {
	code
	number  int
	thread  *thread // nil while it is suspended
	parent  int
	direct  bool
	last    source.Step
	adopted bool // its last event only announced it, from wherever it stood
	locals  map[string]*valueDigest
	passing passing
	// Python 3.10 announces a generator that is thrown into before it starts as a call. So such a
	// call waits here for the frame's next event, and the frame is a ghost if that is the exception.
	unproven string
	ghost    bool
}

func newFrames() frames {
	f := frames{declared: map[*trace.Func]bool{}, byPlace: map[uint64]*frame{}, threads: map[int]*thread{mainThread: {number: 1}}}
	f.numbered.threads = 1
	return f
}

// declare returns the number by which the agent is to report a code object of fn.
func (r *recorder) declare(fn *trace.Func, rewritten bool) int {
	if !r.declared[fn] {
		r.declared[fn] = true
		r.write(fn)
	}
	r.codes = append(r.codes, code{fn, rewritten})
	return len(r.codes) - 1
}

func (r *recorder) event(record string) {
	kind, items := record[0], cursor(record[1:])
	head := cursor(items.next(itemEnd))
	address, offset, line := head.address(' '), head.number(' '), head.number(' ')
	f := r.byPlace[address]
	if kind == callRecord || kind == resumeRecord {
		if f = r.enter(kind, address, head); f == nil {
			return
		}
	} else if f == nil || f.thread == nil {
		r.suspect("an event came from a frame that was not seen to start")
		return
	}
	r.position = position{f.thread, line}
	r.stepped = &r.position

	switch {
	case kind == callRecord && offset < 0 && f.fn.Resumable:
		f.unproven = strings.Clone(string(items))
		f.last, f.ghost = source.Step{Line: line, Offset: offset}, true
	case f.ghost && offset >= 0 && kind != unwindRecord:
		r.prove(f)
		fallthrough
	case !f.ghost:
		r.emit(kind, f, offset, line, items)
	}
	if kind == yieldRecord || kind == returnRecord || kind == unwindRecord {
		r.leave(f)
		if kind != yieldRecord {
			delete(r.byPlace, address)
		}
	}
}

// prove writes the call that a generator's frame held back.
func (r *recorder) prove(f *frame) {
	f.ghost = false
	r.emit(callRecord, f, f.last.Offset, f.last.Line, cursor(f.unproven))
}

func (r *recorder) enter(kind byte, address uint64, head cursor) *frame {
	threadNumber, codeNumber, direct := head.number(' '), head.number(' '), head.number(' ')
	if codeNumber < 0 || codeNumber >= len(r.codes) {
		r.failure = errGarbled
		return nil
	}
	f := r.byPlace[address]
	if f != nil && f.thread != nil {
		r.suspect("%s was not seen to end", f.fn.Name)
		r.leave(f)
	}
	if kind == callRecord || f == nil {
		f = &frame{code: r.codes[codeNumber]}
		r.byPlace[address] = f
	}
	t := r.threads[threadNumber]
	if t == nil {
		t = &thread{}
		r.threads[threadNumber] = t
	}
	f.thread, f.parent, f.direct = t, 0, direct == 1
	if top := t.top(); top != nil {
		if top.ghost { // A frame that calls has started.
			r.prove(top)
		}
		f.parent = top.number
	}
	t.stack = append(t.stack, f)
	return f
}

func (r *recorder) leave(f *frame) {
	if t := f.thread; t.top() == f {
		t.stack = t.stack[:len(t.stack)-1]
	} else {
		t.stack = slices.DeleteFunc(t.stack, func(other *frame) bool { return other == f })
	}
	f.thread = nil
}

// eventKinds has a place for every byte, so that looking one up needs no bounds check.
var eventKinds = [256]trace.Kind{
	callRecord: trace.Call, resumeRecord: trace.Resume, lineRecord: trace.Line, yieldRecord: trace.Yield,
	returnRecord: trace.Return, unwindRecord: trace.Return, raiseRecord: trace.Raise,
}

func (r *recorder) emit(kind byte, f *frame, offset, line int, items cursor) {
	first := f.number == 0
	if first {
		r.numbered.frames++
		f.number = r.numbered.frames
	}
	if f.thread.number == 0 {
		r.numbered.threads++
		f.thread.number = r.numbered.threads
	}
	if f.rewritten {
		offset = -1
	}
	event := &r.current
	*event = trace.Event{
		Kind: eventKinds[kind], Test: r.test, Func: f.fn, Thread: f.thread.number, Frame: f.number, Parent: f.parent,
		Line: line, Offset: offset, Raised: kind == unwindRecord,
		Locals: event.Locals[:0], Deleted: event.Deleted[:0], Readings: event.Readings[:0],
	}
	event.Direct = f.direct && (kind == callRecord || kind == resumeRecord)
	callerHandles := r.readItems(event, f, items)
	f.passing.follow(event, callerHandles)
	r.checkPath(f, event, first)
	r.result.Events++
	r.write(event)
}

// checkPath is the self-check that a frame's events form a path that its code allows.
func (r *recorder) checkPath(f *frame, event *trace.Event, first bool) {
	step := event.Step()
	switch {
	case f.thread.top() != f:
		r.suspect("%s ran while a function that it called had not ended, as with greenlets", f.fn.Name)
	case !first && !f.adopted && f.fn.Capture.Lines && !f.fn.Follows(f.last, step):
		r.suspect("%s cannot go from line %d to its %s event on line %d", f.fn.Name, f.last.Line, event.Kind, event.Line)
	}
	f.last, f.adopted = step, first && event.Kind == trace.Resume
}

// checkFramesEnded is the self-check that a test leaves no frame running on pytest's own thread.
func (r *recorder) checkFramesEnded() {
	for t := r.threads[mainThread]; t.top() != nil; r.leave(t.top()) {
		r.suspect("%s was not seen to end", t.top().fn.Name)
	}
}
