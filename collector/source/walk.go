package source

import (
	"fmt"
	"slices"
)

// MoveKind is one thing that a statement does.
type MoveKind uint8

// The kinds of move. A compound statement's Begin, Finish and Abort are those of its header.
const (
	MoveLine     MoveKind = iota // Move.Line runs: a line event, repeats dropped, but shown on each run of a loop's header
	MoveBegin                    // an execution starts; a loop's header has one before each pass and one to end the loop
	MoveFinish                   // the execution ends normally
	MoveAbort                    // the execution ends by an exception
	MoveEnter                    // after Finish: the body of an if, a loop, an except or a case is entered
	MoveSkip                     // after Finish: that body is not entered
	MoveSuppress                 // a with statement suppresses an exception
	MoveLeave                    // an except clause is left, which unbinds its name

	moveHold    // a finally block starts, with an exception in flight
	moveRethrow // it ends, and that exception goes on
	moveReraise // a bare raise
)

// Move is what a statement did between two events of its frame.
type Move struct {
	Kind MoveKind
	// Doubt says that the events allow a history without this move, as for the body of `if a: b = 1`.
	// Doubtful moves that stand together may exclude each other.
	Doubt bool
	// Now says that no statement began to run between the move and the event, so that the event shows
	// the frame as it was at the move. Only a statement without a line event of its own spoils that.
	Now       bool
	Line      int    // MoveLine only
	Stmt      *Stmt  // all but MoveLine
	Exception Thrown // MoveSuppress, and MoveEnter of an except clause: what was caught
}

// Thrown names an exception object. Its ID is 0 if it was not observed.
type Thrown struct {
	ID   int
	Type string
}

// Counts reports whether s shows when a run is counted in statements. A try does not, nor does the
// body of a one-line loop, whose header stands for each pass.
func (s *Stmt) Counts() bool {
	return s.Runs() && !s.Node.Is("Try", "TryStar") && (!s.Parent.IsLoop() || s.Parent.First != s.First) &&
		!s.Node.Is("GeneratorExp") && !s.Node.Parent.Is("Lambda")
}

// Runs reports whether s does anything at run time: a docstring, a declaration or a bare annotation does not.
func (s *Stmt) Runs() bool {
	return !s.Docstring && !s.Node.Is("Global", "Nonlocal") && (!s.Node.Is("AnnAssign") || s.Node.Child("value") != nil)
}

// Walk turns the events of a function's frames into moves, which are the same on every version of Python.
//
// It runs the function's statements as a machine that may take any branch, and keeps the histories that
// would have given the events seen. What it works out is kept for the next frame, so an event costs one
// lookup. A Walk and its Walkers are not safe for concurrent use.
type Walk struct {
	fn     *Func
	start  *position
	known  map[string]*position
	detour map[detour]*detour
}

// position is all the places at which a frame may be, after its last line event was on line.
type position struct {
	places []place
	line   int
	next   map[Step]*transition
	// foreseen is this position once it is known that the header being run skips its body, or enters it.
	foreseen [2]*position
}

type transition struct {
	to     *position // nil if no history gives the event
	moves  []Move
	throws bool // some move needs or changes the exception in flight
}

// NewWalk prepares to walk the frames of fn.
func NewWalk(fn *Func) *Walk {
	w := &Walk{fn: fn, known: map[string]*position{}, detour: map[detour]*detour{}}
	w.start = w.position([]place{{}}, 0)
	return w
}

func (w *Walk) position(places []place, line int) *position {
	key := fmt.Sprint(line)
	for _, p := range places {
		key += fmt.Sprintf(" %p %d %p %d %t", p.stmt, p.mode, p.detour, p.choice, p.behind)
	}
	if w.known[key] == nil {
		w.known[key] = &position{places: places, line: line, next: map[Step]*transition{}}
	}
	return w.known[key]
}

// Walker follows one frame.
type Walker struct {
	walk              *Walk
	at                *position
	inFlight, handled Thrown
	held              map[*Stmt]Thrown // by try statement, while its finally block runs
	buffer            []Move
}

// Start returns a Walker for a frame that has just been called.
func (w *Walk) Start() Walker { return Walker{walk: w, at: w.start} }

// Next takes the frame's next event, with the exception that it raises or, for a line, that is being
// handled. It returns the moves since the last event, in order; they must not be changed, and last until
// the next call. An error says that the statements cannot give this event, and ends the frame's walk.
func (w *Walker) Next(step Step, exception Thrown) ([]Move, error) {
	if step.Kind == StepCall || step.Kind == StepResume ||
		step.Kind == StepRaise && w.walk.fn.swallows(step.Offset, exception.Type) {
		return nil, nil
	}
	t := w.at.next[step]
	if t == nil {
		t = w.walk.explain(w.at, step)
		w.at.next[step] = t
	}
	if t.to == nil {
		return nil, fmt.Errorf("the statements of %s do not explain an event on line %d after line %d",
			w.walk.fn.Name, step.Line, w.at.line)
	}
	w.at = t.to
	moves := t.moves
	if t.throws {
		moves = w.followExceptions(moves)
	}
	switch step.Kind {
	case StepRaise:
		w.inFlight = exception
	case StepLine:
		w.handled = exception
	}
	return moves, nil
}

// Behind reports whether the frame has yielded on a line with several statements, of which some may
// have run that only later moves will show.
func (w *Walker) Behind() bool { return w.at.places[0].behind }

// Foresee says whether the if or while that began at the last event will enter its body.
func (w *Walker) Foresee(enters bool) {
	slot, choice := &w.at.foreseen[0], MoveSkip
	if enters {
		slot, choice = &w.at.foreseen[1], MoveEnter
	}
	if *slot == nil {
		places := slices.Clone(w.at.places)
		for i := range places {
			places[i].choice = choice
		}
		*slot = w.walk.position(places, w.at.line)
	}
	w.at = *slot
}

// followExceptions tells each catch its exception, since raising one again gives no event.
func (w *Walker) followExceptions(moves []Move) []Move {
	w.buffer = w.buffer[:0]
	for _, move := range moves {
		switch move.Kind {
		case moveHold:
			if w.held == nil {
				w.held = map[*Stmt]Thrown{}
			}
			w.held[move.Stmt] = w.inFlight
		case moveRethrow:
			w.inFlight = w.held[move.Stmt]
		case moveReraise:
			w.inFlight = w.handled
		default:
			if move.Catches() {
				move.Exception = w.inFlight
			}
			w.buffer = append(w.buffer, move)
		}
	}
	return w.buffer
}

// Catches reports whether the move is the catching of Move.Exception.
func (m Move) Catches() bool {
	return m.Kind == MoveSuppress || m.Kind == MoveEnter && m.Stmt.Node.Is("ExceptHandler")
}

// explain works out what an event means at a position.
func (w *Walk) explain(from *position, step Step) *transition {
	if step.Kind == StepLine && slices.ContainsFunc(w.fn.StmtsAt(step.Line), w.fn.isMute) {
		return &transition{to: from}
	}
	if missed, ok := w.fn.missedLine(from.line, step); ok {
		return w.explainBoth(from, missed, step)
	}
	line := from.line
	if step.Kind == StepLine {
		line = step.Line
	}
	histories := w.histories(from, step)
	differs := func(h history) bool { return !slices.Equal(h.moves, histories[0].moves) }
	if step.Kind == StepYield && (len(histories) == 0 || slices.ContainsFunc(histories, differs)) {
		places := slices.Clone(from.places)
		for i := range places {
			places[i].behind = true
		}
		return &transition{to: w.position(places, from.line)}
	}
	if len(histories) == 0 && w.fn.isStray(step) {
		return &transition{to: from}
	}
	if len(histories) == 0 {
		return &transition{}
	}
	var places []place
	for _, h := range histories {
		if !slices.Contains(places, h.place) {
			places = append(places, h.place)
		}
	}
	moves := w.withLines(agree(histories), from.line, step)
	now := true
	for i, move := range slices.Backward(moves) {
		if move.Kind == MoveBegin {
			now = now && move.Now
		}
		moves[i].Now = now
	}
	return &transition{
		to:     w.position(places, line),
		moves:  moves,
		throws: slices.ContainsFunc(moves, func(m Move) bool { return m.Catches() || m.Kind >= moveHold }),
	}
}

// explainBoth explains an event together with a line event that the interpreter left out before it.
func (w *Walk) explainBoth(from *position, missed, step Step) *transition {
	first := w.explain(from, missed)
	if first.to == nil {
		return first
	}
	for i := range first.moves {
		first.moves[i].Now = false
	}
	second := w.explain(first.to, step)
	return &transition{to: second.to, moves: slices.Concat(first.moves, second.moves), throws: first.throws || second.throws}
}

// agree returns the moves with which all histories start and end, and between them the others, in doubt.
func agree(histories []history) []Move {
	first := histories[0].moves
	head := len(first)
	for _, h := range histories {
		head = min(head, len(h.moves))
		for i := range head {
			if h.moves[i] != first[i] {
				head = i
				break
			}
		}
	}
	tail := len(first) - head
	for _, h := range histories {
		tail = min(tail, len(h.moves)-head)
		for i := range tail {
			if h.moves[len(h.moves)-1-i] != first[len(first)-1-i] {
				tail = i
				break
			}
		}
	}
	var middle []Move
	for _, h := range histories {
		earlier := middle
		for _, move := range h.moves[head : len(h.moves)-tail] {
			if move.Doubt = true; !slices.Contains(earlier, move) {
				middle = append(middle, move)
			}
		}
	}
	return slices.Concat(first[:head], middle, first[len(first)-tail:])
}

// withLines adds the MoveLines: one for each further run of a loop's header on the line that the frame
// was on, and one for an event on another line.
func (w *Walk) withLines(moves []Move, line int, step Step) []Move {
	var all []Move
	moved := step.Kind == StepLine && step.Line != line
	for _, move := range moves {
		if move.Kind == MoveBegin && move.Stmt.IsLoop() && move.Stmt.holds(line) && (!move.Now || !moved) {
			all = append(all, Move{Kind: MoveLine, Line: line, Doubt: move.Doubt})
		}
		all = append(all, move)
		if move.Kind == MoveBegin && w.fn.isMute(move.Stmt) {
			all = append(all, Move{Kind: MoveLine, Line: move.Stmt.First, Doubt: move.Doubt})
		}
	}
	if body := w.fn.Body(); moved && len(body) > 0 && step.Line >= body[0].First {
		all = append(all, Move{Kind: MoveLine, Line: step.Line})
	}
	return all
}

// holds reports whether a line is one of the statement's own, or of its header's.
func (s *Stmt) holds(line int) bool { return s.First <= line && line <= s.Last }
