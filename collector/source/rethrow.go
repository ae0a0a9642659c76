package source

import "slices"

// Handles reports whether the function's own body has a try, a with or a bare raise.
func (f *Func) Handles() bool { return f.load().handles }

// Rethrows is for a frame that ended by an exception, with no exception event after its last line
// event, which was on line. It reports whether the exception that leaves is certainly the one that was
// being handled at that line event.
func (f *Func) Rethrows(line int) bool {
	// From Python 3.11 the line event of a with statement's way out comes before the exception is
	// installed as the handled one.
	if slices.ContainsFunc(f.Code(), func(in Instr) bool { return in.Op == "PUSH_EXC_INFO" && in.Line == line }) {
		return false
	}
	stmts := f.StmtsAt(line)
	if len(stmts) == 1 && stmts[0].reraises() {
		return true
	}
	rethrows := false
	for _, s := range stmts {
		guarded := false
		for outer := s; outer != nil; outer = outer.Parent {
			guarded = guarded || outer.guards()
			inFinally := outer.Node.Field == "finalbody"
			if inFinally && guarded || outer.Node.Field == "handlers" && outer.Node.Parent.Is("TryStar") {
				return false
			}
			rethrows = rethrows || inFinally
		}
		rethrows = rethrows || s.reraises() || s.Node.Is("ExceptHandler", "With", "AsyncWith")
	}
	return rethrows
}

func (s *Stmt) guards() bool { return s.Node.Is("Try", "TryStar", "With", "AsyncWith") }

func (s *Stmt) reraises() bool { return s.Node.Is("Raise") && s.Node.Child("exc") == nil }
