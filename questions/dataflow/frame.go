package dataflow

import (
	"math/big"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Frame follows one invocation. It reports a statement once the next has begun, or at End.
type Frame struct {
	a        *Analysis
	listener Listener
	values   []value
	sources  map[*source.Stmt]origin // of for and match statements
	verdicts string                  // the guard of the last match statement
	previous *source.Stmt            // the first statement of the last run

	group    *group // the open run, if any
	doubtful bool   // it may not have happened at all
	evidence evidence
	pausedAt int // the offset of a yield from which it has not gone on, or -1
}

// Listener is told what a frame did. Either function may be nil.
type Listener struct {
	// Use is called once for each pair that an execution of a statement read, or may have.
	Use func(Use)
	// Point is called before and after each execution of a statement, or of a header. Only with it are slices kept.
	Point func(Point)
}

// Start returns the Frame of an invocation that has just been called.
func (a *Analysis) Start(listener Listener) *Frame {
	f := &Frame{a: a, listener: listener, values: make([]value, len(a.names)), pausedAt: -1}
	for _, param := range a.fn.Params() {
		f.define(a.variables[a.fn.Mangle(param)], a.fn.DefLine, origin{}, true)
	}
	return f
}

// Event takes the frame's next event with its moves. guard returns what one of the function's guards
// read at this event, as a number, or "".
func (f *Frame) Event(event *trace.Event, moves []source.Move, guard func(index int) string) {
	for _, move := range moves {
		if move.Stmt != nil {
			f.move(move, event, guard)
		}
	}
	if f.group == nil {
		return
	}
	f.pausedAt = -1
	switch e := &f.evidence; event.Kind {
	case trace.Line:
		if f.hasLeft(event) {
			f.finish()
			return
		}
		e.lastAt = event.Offset
		if at := slices.IndexFunc(e.seen, func(s sighting) bool { return s.line == event.Line && s.offset == event.Offset }); at >= 0 {
			e.seen[at].repeated = true
		} else {
			e.seen = append(e.seen, sighting{line: event.Line, offset: event.Offset})
		}
	case trace.Yield:
		f.pausedAt = event.Offset
		if f.a.isGenerator() {
			f.yield()
		}
	case trace.Raise:
		f.cut(event.Offset)
	case trace.Return:
		f.finish()
	}
}

// End reports the rest of a frame that has returned, or that was left at a yield.
func (f *Frame) End() {
	if f.group != nil {
		f.cut(f.pausedAt)
	}
}

// hasLeft reports whether an event shows that the open run has come to its end.
func (f *Frame) hasLeft(event *trace.Event) bool {
	return event.Kind == trace.Return ||
		event.Kind == trace.Line && !f.group.holds(event.Line) && len(f.a.fn.StmtsAt(event.Line)) > 0
}

func (f *Frame) move(move source.Move, event *trace.Event, guard func(int) string) {
	g := f.a.groups[move.Stmt.Index]
	if g == nil || move.Kind == source.MoveSuppress {
		return
	}
	starts := move.Kind == source.MoveBegin && move.Stmt == g.members[0].stmt
	if starts && move.Doubt && g == f.group && len(g.members) > 1 && move.Stmt.Node.Is("While") && f.hasLeft(event) {
		// Whether a one-line while made a single pass or none shows in no event, but its guard may tell.
		entered := g.members[0].upTo - 1 // the point after the header, on the way into the body
		switch f.a.solve(g, &f.evidence)[entered] {
		case skipped:
			return
		case ran:
			move.Doubt = g.members[len(g.members)-1].stmt.Node.Is("Break", "Return", "Raise")
		}
	}
	if f.group != nil && (g != f.group || starts || move.Kind == source.MoveLeave) {
		if move.Doubt && !f.hasLeft(event) {
			f.cut(-1)
		} else {
			f.finish()
		}
	}
	if move.Kind == source.MoveLeave {
		if variable, ok := f.a.variables[f.a.fn.Mangle(move.Stmt.Node.Binds())]; ok {
			f.unbind(variable, !move.Doubt)
		}
		return
	}
	if f.group == nil {
		f.open(g, move.Doubt || !starts)
		f.evidence.silent = !starts || !move.Now || event.Kind != trace.Line
		if !f.evidence.silent && g.guard >= 0 {
			f.evidence.guard = guard(g.guard)
		}
	}
	if !move.Doubt {
		f.learn(move)
	}
}

func (f *Frame) open(g *group, doubtful bool) {
	e := &f.evidence
	*e = evidence{required: e.required[:0], barred: e.barred[:0], seen: e.seen[:0], undone: len(g.sites), cutAt: -1, lastAt: -1}
	f.group, f.doubtful = g, doubtful
	stmt := g.members[0].stmt
	switch stmt.Node.Type {
	case "For", "AsyncFor":
		inner := f.previous
		for inner != nil && inner != stmt && inner.Parent != stmt {
			inner = inner.Parent
		}
		if inner == stmt || inner != nil && inner.Node.Field == "body" {
			e.required = append(e.required, g.again)
		} else {
			e.required = append(e.required, g.fresh)
		}
	case "While":
		// Without a statement in its body, the events do not show how often its test ran.
		f.doubtful = doubtful || f.previous == stmt && !slices.ContainsFunc(stmt.Body, (*source.Stmt).Runs)
	case "match_case":
		bits, _ := new(big.Int).SetString(f.verdicts, 10)
		switch verdict(bits, f.a.patterns[stmt]) & (canYes | canNo) {
		case canYes:
			e.required = append(e.required, g.fresh)
		case canNo:
			e.required = append(e.required, g.again)
		}
	}
	f.previous = stmt
}

// learn adds a move that is certain to the evidence.
func (f *Frame) learn(move source.Move) {
	g, e := f.group, &f.evidence
	m := g.members[slices.IndexFunc(g.members, func(m *member) bool { return m.stmt == move.Stmt })]
	switch move.Kind {
	case source.MoveBegin:
		e.required, e.done = append(e.required, m.start), max(e.done, m.from+1)
	case source.MoveFinish:
		e.done = max(e.done, m.upTo)
	case source.MoveAbort:
		e.undone = min(e.undone, m.safe)
	case source.MoveEnter:
		e.required = append(e.required, g.enter)
	case source.MoveSkip:
		e.required = append(e.required, g.skip)
	}
}

// yield closes a generator expression's pass that gave an element. The run stays open for the next.
func (f *Frame) yield() {
	g := f.group
	for _, l := range g.loops {
		if l.clause.Parent == f.a.fn.Node() && l.element > 0 {
			f.evidence.required = append(f.evidence.required, l.element)
		}
	}
	f.apply(g, f.a.solve(g, &evidence{required: f.evidence.required}))
	f.open(g, true)
}

func (f *Frame) cut(offset int) {
	f.evidence.cut, f.evidence.cutAt = true, offset
	f.finish()
}

func (f *Frame) finish() {
	g := f.group
	f.group = nil
	if g.members[0].stmt.Node.Is("Match") {
		f.verdicts = f.evidence.guard
	}
	statuses := f.a.solve(g, &f.evidence)
	if f.doubtful {
		// Moves in doubt are listed once, however often they may have happened.
		statuses = slices.Repeat([]status{unknown}, len(g.sites))
		f.apply(g, statuses)
	}
	f.apply(g, statuses)
}
