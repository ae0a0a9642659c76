package source

import "slices"

// place is where a frame is between two events. The zero place is the start of the function.
type place struct {
	stmt   *Stmt
	mode   placeMode
	detour *detour
	choice MoveKind // MoveEnter or MoveSkip, if it is known which the running header will make
	behind bool     // the frame has yielded since, and it is not known in which statement
}

type placeMode uint8

const (
	placeStart   placeMode = iota
	placeRunning           // the statement, or its header, has begun
	placeRaised            // it has raised
	placeExiting           // the with statement is on its way out
	placeEnd
)

// ending is how a statement completes.
type ending uint8

const (
	endNormal ending = iota
	endBreak
	endContinue
	endReturn
	endThrow
)

// detour is an ending that waits for a finally block or for a with statement's way out.
type detour struct {
	ending ending
	outer  *detour
}

// history is one way from a place to the next event.
type history struct {
	moves []Move
	place place
	route
}

// route is the state of a history that is being made.
type route struct {
	detour *detour
	choice MoveKind // as in place
	// jumped says that the frame has just jumped backwards, which always gives a line event.
	jumped bool
	// silent says that the statement being run has had no event yet.
	silent bool
	// cleanup says that the frame has just come to a finally block or a with statement's way out,
	// and unwinding that it did so by an exception.
	cleanup, unwinding bool
}

// machine finds every history that leads to one event. Only a statement on the line that the frame
// is already on can run without an event of its own.
type machine struct {
	walk   *Walk
	line   int // of the frame's last line event
	step   Step
	behind bool // as in the place being resumed
	moves  []Move
	found  []history
}

func (w *Walk) histories(from *position, step Step) []history {
	m := machine{walk: w, line: from.line, step: step}
	passed, stayed := step.Kind != StepLine || step.Line != from.line, false
	if !passed {
		passed, stayed = w.fn.repeats(step)
	}
	if step.Kind == StepLine && !slices.ContainsFunc(w.fn.StmtsAt(step.Line), (*Stmt).Runs) {
		passed, stayed = false, true
	}
	for _, p := range from.places {
		if stayed {
			m.found = append(m.found, history{place: p})
		}
		if passed {
			m.resume(p)
		}
	}
	return w.fn.narrow(m.found, from.line, step)
}

// after runs then with one more move made.
func (m *machine) after(kind MoveKind, s *Stmt, then func()) {
	m.moves = append(m.moves, Move{Kind: kind, Stmt: s})
	then()
	m.moves = m.moves[:len(m.moves)-1]
}

// arrive records a history that ends with the event.
func (m *machine) arrive(s *Stmt, mode placeMode, r route, last ...Move) {
	m.found = append(m.found, history{slices.Concat(m.moves, last), place{stmt: s, mode: mode, detour: r.detour}, r})
}

// shows reports whether the event is a line event that can be the next one of s.
func (m *machine) shows(s *Stmt, r route) bool {
	return m.step.Kind == StepLine && s.holds(m.step.Line) && (m.step.Line != m.line || r.jumped)
}

func (m *machine) resume(p place) {
	m.behind = p.behind
	r := route{detour: p.detour, choice: p.choice}
	switch p.mode {
	case placeStart:
		if body := m.walk.fn.Body(); len(body) > 0 {
			m.begin(body[0], r)
		}
		if m.step.Kind == StepRaise {
			m.arrive(nil, placeRaised, r)
		}
	case placeRunning:
		m.run(p.stmt, r)
	case placeExiting:
		m.exit(p.stmt, r)
	case placeRaised:
		if m.step.Kind == StepRaise {
			m.arrive(p.stmt, placeRaised, r)
		}
		if p.stmt == nil {
			m.end(endThrow, r)
			return
		}
		m.complete(p.stmt, endThrow, r)
		if p.stmt.entersEarly() {
			m.startExit(p.stmt, endThrow, r)
		}
	}
}

// entersEarly reports whether s is a with statement whose header can raise inside one of its own contexts.
func (s *Stmt) entersEarly() bool {
	items := s.Node.List("items")
	if len(items) != 1 {
		return len(items) > 1
	}
	target := items[0].Child("optional_vars")
	return target != nil && !target.Is("Name")
}

func (m *machine) begin(s *Stmt, r route) {
	if !s.Runs() {
		m.complete(s, endNormal, r)
		return
	}
	if m.shows(s, r) && (r.jumped || !m.walk.fn.cannotBegin(s, m.step)) {
		m.arrive(s, placeRunning, r, Move{Kind: MoveBegin, Stmt: s, Now: true})
	}
	if s.holds(m.line) && !r.jumped || m.walk.fn.isMute(s) {
		m.after(MoveBegin, s, func() { m.run(s, route{detour: r.detour, silent: true}) })
	}
}

// run goes on with a statement that has begun.
func (m *machine) run(s *Stmt, r route) {
	if m.shows(s, route{}) || m.step.Kind == StepYield && s.suspends() {
		m.arrive(s, placeRunning, r)
	}
	if m.step.Kind == StepRaise && !s.Node.Is("Try", "TryStar", "Pass", "Break", "Continue") {
		m.arrive(s, placeRaised, r, Move{Kind: MoveAbort, Stmt: s})
	}
	switch {
	case r.silent && !m.behind && s.Node.Is("Expr", "Assign") && s.Node.Child("value").Is("Yield"):
		// It cannot finish before its yield is seen.
	case s.reraises():
		m.after(MoveAbort, s, func() { m.after(moveReraise, s, func() { m.complete(s, endThrow, r) }) })
	case !s.Node.Is("Raise"):
		m.after(MoveFinish, s, func() { m.finish(s, r) })
	}
}

// suspends reports whether the statement, or its header, may yield or await.
func (s *Stmt) suspends() bool {
	found := s.Node.Is("GeneratorExp")
	s.Node.Inspect(func(n *Node) bool {
		own := n.Parent != s.Node || !inBlock(n)
		found = found || own && (n.Is("Yield", "YieldFrom", "Await", "AsyncFor", "AsyncWith") || n.Attr("is_async") == "1")
		return own
	})
	return found
}

func (m *machine) finish(s *Stmt, r route) {
	r.silent = false
	switch s.Node.Type {
	case "If", "For", "AsyncFor", "While", "ExceptHandler", "match_case":
		enters, skips := s.choices()
		enters, skips, r.choice = enters && r.choice != MoveSkip, skips && r.choice != MoveEnter, 0
		if enters {
			m.after(MoveEnter, s, func() { m.begin(s.Body[0], r) })
		}
		if r.jumped = false; skips {
			m.after(MoveSkip, s, func() { m.skip(s, r) })
		}
	case "Try", "TryStar", "With", "AsyncWith":
		m.begin(s.Body[0], r)
	case "Match":
		m.begin(s.Clauses[0], r)
	case "Return":
		m.complete(s, endReturn, r)
	case "Break":
		m.complete(s, endBreak, r)
	case "Continue":
		m.complete(s, endContinue, r)
	default:
		m.complete(s, endNormal, r)
	}
}

// choices reports whether a header can lead into its body, and whether past it.
func (s *Stmt) choices() (enters, skips bool) {
	if test := s.Node.Child("test"); test.Is("Constant") {
		switch test.Attr("value") {
		case "True", "1":
			return true, false
		case "False", "0", "None":
			return false, true
		}
	}
	pattern := s.Node.Child("pattern")
	catchAll := s.Node.Is("ExceptHandler") && s.Node.Child("type") == nil ||
		pattern.Is("MatchAs") && pattern.Child("pattern") == nil && s.Node.Child("guard") == nil
	return true, !catchAll
}

// skip goes on from a header that did not enter its body.
func (m *machine) skip(s *Stmt, r route) {
	switch next := m.sibling(s); {
	case len(s.Else) > 0:
		m.begin(s.Else[0], r)
	case !s.Node.Is("ExceptHandler", "match_case"):
		m.complete(s, endNormal, r)
	case next != nil:
		m.begin(next, r)
	case s.Node.Is("match_case"):
		m.complete(s.Parent, endNormal, r)
	default:
		m.finally(s.Parent, endThrow, r)
		if s.Parent.Node.Is("TryStar") {
			m.finally(s.Parent, endNormal, r)
		}
	}
}

// sibling returns the statement or clause that follows s in its block, or nil.
func (m *machine) sibling(s *Stmt) *Stmt {
	blocks := [][]*Stmt{m.walk.fn.Body()}
	if p := s.Parent; p != nil {
		blocks = [][]*Stmt{p.Body, p.Clauses, p.Else, p.Finally}
	}
	for _, block := range blocks {
		i, found := slices.BinarySearchFunc(block, s.Index, func(other *Stmt, index int) int { return other.Index - index })
		if found && i+1 < len(block) {
			return block[i+1]
		}
	}
	return nil
}

// complete goes on from a statement that has ended, blocks and all.
func (m *machine) complete(s *Stmt, how ending, r route) {
	if next := m.sibling(s); next != nil && how == endNormal {
		m.begin(next, r)
		return
	}
	p, field := s.Parent, s.Node.Field
	switch {
	case p == nil:
		m.end(how, r)
	case p.IsLoop() && field == "body" && (how == endNormal || how == endContinue):
		m.again(p, how, r)
	case p.IsLoop() && field == "body" && how == endBreak:
		m.complete(p, endNormal, r)
	case p.Node.Is("With", "AsyncWith"):
		m.startExit(p, how, r)
	case p.Node.Is("Try", "TryStar"):
		m.completeTry(p, field, how, r)
	case p.Node.Is("ExceptHandler") && p.Parent.Node.Is("TryStar"):
		m.after(MoveLeave, p, func() { m.skip(p, r) })
	case p.Node.Is("ExceptHandler"):
		m.after(MoveLeave, p, func() { m.finally(p.Parent, how, r) })
	case p.Node.Is("match_case"):
		m.complete(p.Parent, how, r)
	default:
		m.complete(p, how, r)
	}
}

func (m *machine) end(how ending, r route) {
	if how == endThrow && m.step.Kind == StepUnwind || how != endThrow && m.step.Kind == StepReturn {
		m.arrive(nil, placeEnd, r)
	}
}

// again goes from the end of a loop's body to its header.
func (m *machine) again(loop *Stmt, how ending, r route) {
	if r.jumped {
		// The body gave no event since the last jump, so it has no statement that runs.
		m.begin(loop, r)
		return
	}
	r = route{detour: r.detour, jumped: true}
	// Before Python 3.14 a copy of a while's test ends the body, and the jump comes after it.
	copied := how == endNormal && loop.holds(m.line) && m.walk.fn.testsAtBottom(loop)
	if copied {
		m.after(MoveBegin, loop, func() { m.run(loop, r) })
	}
	if !copied || !loop.onOneLine() {
		m.begin(loop, r)
	}
}

func (m *machine) completeTry(try *Stmt, field string, how ending, r route) {
	switch {
	case field == "finalbody":
		waiting := r.detour.ending
		r.detour = r.detour.outer
		switch {
		case how != endNormal:
			m.complete(try, how, r)
		case waiting == endThrow:
			m.after(moveRethrow, try, func() { m.complete(try, endThrow, r) })
		default:
			m.complete(try, waiting, r)
		}
	case field == "body" && how == endThrow && len(try.Clauses) > 0:
		m.begin(try.Clauses[0], r)
	case field == "body" && how == endNormal && len(try.Else) > 0:
		m.begin(try.Else[0], r)
	default:
		m.finally(try, how, r)
	}
}

func (m *machine) finally(try *Stmt, how ending, r route) {
	switch {
	case len(try.Finally) == 0:
		m.complete(try, how, r)
	case how == endThrow:
		m.after(moveHold, try, func() { m.begin(try.Finally[0], m.divert(how, r)) })
	default:
		m.begin(try.Finally[0], m.divert(how, r))
	}
}

// divert puts an ending aside. Equal detours are one pointer, so that places can be compared.
func (m *machine) divert(how ending, r route) route {
	d := detour{how, r.detour}
	if m.walk.detour[d] == nil {
		m.walk.detour[d] = &d
	}
	return route{detour: m.walk.detour[d], cleanup: true, unwinding: how == endThrow}
}

func (m *machine) startExit(with *Stmt, how ending, r route) {
	r = m.divert(how, r)
	if with.holds(m.line) {
		m.exit(with, route{detour: r.detour})
	} else if m.shows(with, r) {
		m.arrive(with, placeExiting, r)
	}
}

// exit goes on with a with statement that is on its way out.
func (m *machine) exit(with *Stmt, r route) {
	if m.shows(with, r) || m.step.Kind == StepYield && with.Node.Is("AsyncWith") {
		m.arrive(with, placeExiting, r)
	}
	how := r.detour.ending
	r.detour = r.detour.outer
	if m.step.Kind == StepRaise {
		m.arrive(with, placeRaised, r)
		if how == endThrow && len(with.Node.List("items")) > 1 {
			m.arrive(with, placeRaised, r, Move{Kind: MoveSuppress, Stmt: with})
		}
	}
	m.complete(with, how, r)
	if how == endThrow {
		m.after(MoveSuppress, with, func() { m.complete(with, endNormal, r) })
	}
}
