package source

import (
	"slices"
	"strings"
)

// This file settles, from an event's offset, what its line leaves open.

// repeats judges a line event on the line that the frame was on already: whether it can be another
// pass of a loop statement, and whether it can be anything else, such as a pass of a comprehension.
func (f *Func) repeats(step Step) (pass, other bool) {
	var loop *Stmt
	for _, s := range f.StmtsAt(step.Line) {
		if s.IsLoop() && (s.Body[0].First <= s.Last || !slices.ContainsFunc(s.Body, (*Stmt).Runs)) {
			loop = s
		} else if s.Parent.IsLoop() && s.Node.Field == "body" && s.Parent.Body[0].First <= s.Parent.Last {
			loop = s.Parent
		}
	}
	if loop == nil {
		return false, true
	}
	if !loop.onOneLine() {
		return true, true
	}
	inlines, waits := false, loop.Node.Is("AsyncFor")
	for _, child := range loop.Node.Children {
		child.Inspect(func(n *Node) bool {
			inlines = inlines || n.Line == step.Line && n.IsComprehension()
			waits = waits || n.Line == step.Line && n.Is("Await", "YieldFrom")
			return true
		})
	}
	if f.InstrAt(step.Offset) < 0 {
		return true, inlines || waits
	}
	code, at := f.Code(), f.landing(step.Offset)
	switch {
	case at < 0 || slices.Contains([]string{"SEND", "END_SEND", "CLEANUP_THROW", "END_ASYNC_FOR"}, code[at].Op):
		return false, true
	case code[at].Op == "FOR_ITER" && code[at+1].hasColumns():
		// The instruction after it stores the target, of the statement or of a comprehension.
		pass = loop.Node.Is("For") && loop.Node.Child("target").Contains(code[at+1].Span)
		return pass, !pass
	case code[at].Op == "GET_ANEXT":
		return loop.Node.Is("AsyncFor"), inlines
	}
	return true, false
}

// landing returns the index of the instruction at which a backward jump lands, given the offset of
// either, or -1 if it is neither.
func (f *Func) landing(offset int) int {
	code := f.Code()
	operation := func(offset int) int {
		at := f.InstrAt(offset)
		for at+1 < len(code) && code[at].Op == "EXTENDED_ARG" {
			at++
		}
		return at
	}
	at := operation(offset)
	if code[at].jumpsBack() {
		return operation(code[at].Target)
	}
	if slices.ContainsFunc(code, func(in Instr) bool { return in.jumpsBack() && operation(in.Target) == at }) {
		return at
	}
	return -1
}

// onOneLine reports whether a loop's header and body are all on one line.
func (s *Stmt) onOneLine() bool { return s.Body[len(s.Body)-1].Last == s.First }

// testsAtBottom reports whether a loop is a while that jumps back to its body, and not to its test.
func (f *Func) testsAtBottom(loop *Stmt) bool {
	if !loop.Node.Is("While") {
		return false
	}
	code := f.Code()
	return !loop.onOneLine() || !slices.ContainsFunc(code, func(in Instr) bool {
		target := f.InstrAt(in.Target)
		return in.Line == loop.First && in.jumpsBack() && code[target].Line == in.Line &&
			(target == 0 || code[target-1].Line != in.Line)
	})
}

// HidesOutcome reports whether s is a one-line if or while whose events can be the same whether it
// enters its body or not.
func (f *Func) HidesOutcome(s *Stmt) bool {
	if !s.Node.Is("If", "While") || s.Body[0].First != s.First {
		return false
	}
	last := s.Body[len(s.Body)-1].Node
	if enters, skips := s.choices(); !enters || !skips || last.Is("Raise") && last.Child("exc") != nil {
		return false
	}
	if s.IsLoop() {
		return last.Is("Break", "Return") || f.testsAtBottom(s)
	}
	// A jump shows in the next event, unless that is where the frame would have gone anyway.
	siblings := s.Node.Parent.List(s.Node.Field)
	return !last.Is("Return", "Break", "Continue", "Raise") || siblings[len(siblings)-1] == s.Node && s.Parent != nil
}

// isMute reports whether a line event on a statement's line does not show that it ran. Python 3.10 and 3.11
// can give the line of a closing pass to the next instruction, to which the way around its block leads too.
func (f *Func) isMute(s *Stmt) bool {
	idle := s.Node.Is("Pass") || s.Node.Is("Expr") && s.Node.Child("value").Is("Constant")
	if !idle || s.Parent == nil || len(f.StmtsAt(s.First)) > 1 {
		return false
	}
	code, inCase := f.Code(), false
	for outer := s; outer != nil; outer = outer.Parent {
		inCase = inCase || outer.Node.Is("match_case")
	}
	for at, in := range code {
		if at == 0 || in.Line != s.First || code[at-1].Line == in.Line {
			continue
		}
		if code[at-1].Jumps() && code[at-1].FallsThrough() && code[at-1].Target == in.Offset {
			return true
		}
		if in.hasColumns() && in.Op != "RERAISE" || in.Op == "NOP" && !inCase {
			continue
		}
		ways := 0
		for from, other := range code {
			if other.Jumps() && other.Target == in.Offset {
				ways++
			}
			if from == at-1 && other.FallsThrough() {
				ways++
			}
		}
		if ways > 1 {
			return true
		}
	}
	return false
}

// isStray reports whether a line event may be that of a bare jump, which Python 3.10 and 3.11 can give
// the line of whatever they compiled last, as at the end of a case or a finally.
func (f *Func) isStray(step Step) bool {
	if step.Kind != StepLine || f.InstrAt(step.Offset) < 0 {
		return false
	}
	in := f.Code()[f.InstrAt(step.Offset)]
	return in.onlyLeaves() || !in.hasColumns() && in.Op == "NOP"
}

// cannotBegin reports whether s has work to do that the instruction of a line event cannot be the start of.
func (f *Func) cannotBegin(s *Stmt, step Step) bool {
	at := f.InstrAt(step.Offset)
	return at >= 0 && f.Code()[at].onlyLeaves() && (s.Node.Child("value").Is("Call", "Await", "Yield", "YieldFrom") ||
		s.Node.Is("Assign", "AugAssign", "AnnAssign", "Raise", "Delete", "Import", "ImportFrom", "FunctionDef", "ClassDef"))
}

// MayHide reports whether a line can run without a line event. Python 3.14 copies a short end of the
// function to a loop's last break, and then gives no event for the original, which follows the loop's end.
func (f *Func) MayHide(line int) bool {
	code := f.Code()
	for at := 3; at < len(code); at++ {
		if code[at].Line == line && hidesLine(code, at) {
			return true
		}
	}
	return false
}

func hidesLine(code []Instr, at int) bool {
	return at >= 3 && code[at-1].Op == "POP_ITER" && code[at-1].Line != code[at].Line && code[at-3].Line == code[at].Line
}

// missedLine returns the line event that MayHide speaks of, if it was due between a line and an event.
func (f *Func) missedLine(line int, step Step) (Step, bool) {
	code, at := f.Code(), f.InstrAt(step.Offset)
	if at < 0 || step.Line == line || step.Kind != StepReturn && step.Kind != StepRaise {
		return Step{}, false
	}
	for at > 0 && code[at-1].Line == step.Line {
		at--
	}
	return Step{StepLine, step.Line, code[at].Offset}, code[at].Line == step.Line && hidesLine(code, at)
}

// swallows reports whether an exception only tells the interpreter that an async for or an await has ended.
func (f *Func) swallows(offset int, class string) bool {
	if class != "StopIteration" && class != "StopAsyncIteration" || f.InstrAt(offset) < 0 {
		return false
	}
	code := f.Code()
	handler := f.InstrAt(code[f.InstrAt(offset)].Handler)
	if handler >= 0 && code[handler].Op == "CLEANUP_THROW" {
		if class == "StopIteration" {
			return true
		}
		handler = f.InstrAt(code[handler].Handler)
	}
	return handler >= 0 && code[handler].Op == "END_ASYNC_FOR" && class == "StopAsyncIteration"
}

// narrow drops the histories that the event's offset rules out.
func (f *Func) narrow(histories []history, line int, step Step) []history {
	at := f.InstrAt(step.Offset)
	if len(histories) < 2 || at < 0 {
		return histories
	}
	keep := func(fits func(history) bool) {
		if slices.ContainsFunc(histories, fits) {
			histories = slices.DeleteFunc(histories, func(h history) bool { return !fits(h) })
		}
	}
	owner := f.owner(at)
	switch step.Kind {
	case StepLine:
		keep(func(h history) bool { return !h.cleanup || h.unwinding == f.startsHandler(at) })
		// A loop's jump takes the position of whatever comes before it.
		inLoop := slices.ContainsFunc(f.StmtsAt(step.Line), func(s *Stmt) bool {
			return s.IsLoop() || s.Parent.IsLoop() && s.Parent.Body[0].First <= s.Parent.Last
		})
		if owner != nil && step.Line != line && !inLoop {
			keep(func(h history) bool { return h.place.stmt == owner })
		}
	case StepRaise, StepYield:
		if owner != nil {
			keep(func(h history) bool { return h.place.stmt == owner })
		}
	case StepReturn:
		if owner != nil {
			keep(func(h history) bool {
				returns := slices.ContainsFunc(h.moves, func(m Move) bool { return m.Stmt.Node.Is("Return") })
				return returns == owner.Node.Is("Return")
			})
		}
	}
	return histories
}

// startsHandler reports whether only an exception leads to an instruction. A finally block, and a with
// statement's way out, have a copy of their own for that.
func (f *Func) startsHandler(at int) bool {
	code := f.Code()
	return at > 0 && code[at-1].Op == "PUSH_EXC_INFO" ||
		slices.ContainsFunc(code, func(in Instr) bool { return in.Handler == code[at].Offset })
}

// owner returns the statement that an instruction is part of, or nil if that is not known.
func (f *Func) owner(at int) *Stmt {
	in := f.Code()[at]
	stmts := f.StmtsAt(in.Line)
	if len(stmts) == 0 {
		return nil
	}
	if !in.hasColumns() {
		return f.ownerByOperation(at, stmts)
	}
	owner, start := stmts[0], f.File.Offset(in.Line, in.Col)
	for _, s := range stmts {
		if s.Start <= start {
			owner = s
		}
	}
	return owner
}

// ownerByOperation serves Python 3.10, which has no columns, on a line with a header and one statement.
func (f *Func) ownerByOperation(at int, stmts []*Stmt) *Stmt {
	if len(stmts) != 2 || stmts[1].Parent != stmts[0] || stmts[0].First != stmts[1].Last {
		return nil
	}
	header, body, code := stmts[0], stmts[1], f.Code()
	var before []Instr // on the line, up to the instruction
	for i := at - 1; i >= 0 && code[i].Line == code[at].Line; i-- {
		before = append(before, code[i])
	}
	follows := func(op string) bool {
		return slices.ContainsFunc(before, func(in Instr) bool { return strings.HasPrefix(in.Op, op) })
	}
	switch op := code[at].Op; {
	case op == "RAISE_VARARGS":
		return body
	case op == "RETURN_VALUE" && body.Node.Is("Return") && header.Node.Is("If", "For", "While"):
		// The function's own closing return is copied to the end of the line, behind the statement's.
		if len(before) > 0 && before[0].Op != "LOAD_CONST" || !follows("RETURN_VALUE") && follows("POP_JUMP") {
			return body
		}
		if !body.Node.Child("value").Is("IfExp", "BoolOp") && follows("RETURN_VALUE") {
			return header
		}
	case op != "RETURN_VALUE" && header.Node.Is("For") && header.Node.Child("target").Is("Name"):
		if follows("FOR_ITER") {
			return body
		}
		return header
	}
	return nil
}
