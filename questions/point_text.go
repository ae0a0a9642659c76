package questions

import "fmt"

// pointText names the spec's point, to follow "observe ...".
func (q *question) pointText() string {
	switch spec := q.spec; spec.At {
	case AtEntry:
		return "on entry to the function"
	case AtExit:
		return "on exit from the function"
	default:
		return spec.At + " " + q.lineText(spec.Line)
	}
}

// hitText says which observation is asked about: the spec's hit, else the first or all of them.
func (q *question) hitText(all bool) string {
	switch {
	case q.spec.Hit == 0 && all:
		return "Observe " + q.pointText() + ", every time. "
	case q.spec.Invocation != 0 && q.spec.Line == 0:
		return "Observe " + q.pointText() + ". "
	}
	return fmt.Sprintf("Observe %s, and take only the %s observation. ", q.pointText(), ordinal(max(q.spec.Hit, 1)))
}

const ruleHeader = "A loop's header, `while True:` too, runs before each pass, where a `for` binds its target, and once " +
	"more if it ends the loop (so not after a `break`)."

// rulePoint says when the spec's point is passed.
func (q *question) rulePoint() string {
	switch q.spec.At {
	case AtEntry:
		return "On entry means once in each invocation, with its arguments bound and before its first statement."
	case AtExit:
		return "On exit means once in each invocation, in its last state, whether it returns or raises: after the " +
			"returned expression, and after any `finally` block."
	}
	s := q.siteWith(func(s *site) bool { return s.stmt != nil })
	stmt := s.stmt
	unit := "the statement that holds that line"
	if len(stmt.Body)+len(stmt.Clauses) > 0 {
		unit = "that statement's header (without its body)"
	}
	rule := "After a line means each time " + unit + " has finished, before anything else runs. An execution that " +
		"raises gives no observation."
	if q.spec.At == AtBefore && q.spec.Line == stmt.First {
		rule = "Before a line means each time " + unit + " is about to run, with no part of it evaluated yet."
	} else if q.spec.At == AtBefore {
		rule = "That line continues a statement. Before it means when the first code on that line is about to run, at " +
			"most once in each execution of the statement."
	}
	return rule + when(len(s.fn.StmtsAt(q.spec.Line)) > 1, " Of the statements on that line, the first is meant.") +
		when(stmt.IsLoop(), " "+ruleHeader) +
		when(stmt.Node.Is("With", "AsyncWith"), " Leaving the `with` block is no run of its header.") +
		when(stmt.Node.Is("ExceptHandler", "match_case") || stmt.Elif, " This header runs each time it is tried.")
}

// rulesPoint are the rules of a row that takes one observation, or all of them in any order.
func (q *question) rulesPoint(all bool) []string {
	numbered := (q.spec.Hit != 0 || !all) && q.spec.Invocation == 0
	return []string{q.rulePoint(), when(numbered, "Observations are numbered through all the invocations. "+q.rulePooled())}
}
