package questions

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// checkRun checks what every row needs of a whole trace.
func (q *question) checkRun() error {
	if q.err != nil {
		return q.err
	}
	if len(q.tests) == 0 || len(q.tests) < len(q.wanted) {
		return Refuse(NotCaptured, "the trace lacks some of the question's tests: %s", askAfresh)
	}
	if err := q.checkScope(); err != nil {
		return err
	}
	if err := q.check(); err != nil {
		return err
	}
	switch spec := q.spec; {
	case spec.Invocation > q.invocations && q.invocations > 0:
		return Refuse(NotReached, "%s has %s in these tests, so there is no invocation %d",
			spec.Func, plural(q.invocations, "invocation"), spec.Invocation)
	case len(q.reached) == 0 && (q.row.Topic != Calls || spec.Line != 0):
		return neverRan(nonEmpty(append([]string{spec.Func}, spec.Funcs...))...)
	case spec.Invocation != 0 && q.chosen != nil:
		return q.inOrder(q.chosen.test)
	}
	return nil
}

// checkScope checks that the trace would have had the events of every function in the spec.
func (q *question) checkScope() error {
	lacks := func(what string) error { return Refuse(NotCaptured, "the trace lacks %s: %s", what, askAfresh) }
	for _, name := range q.spec.Functions() {
		if !q.hasSite(name) {
			return lacks(name + ", which was not in its scope or never ran")
		}
	}
	for _, place := range q.spec.Under {
		holdsTests := source.IsTest(place) || source.IsTest(place+"/x.py") || slices.ContainsFunc(q.tests, func(id string) bool {
			file, _, _ := strings.Cut(id, "::")
			return IsUnder(file, []string{place})
		})
		if !IsUnder(place, q.header.Under) {
			return lacks("the functions under " + place)
		}
		if q.header.SkipTests && holdsTests {
			return lacks("the test code under " + place)
		}
	}
	for _, s := range q.sites {
		if s.own && q.spec.Nested && !IsUnder(s.fn.File.Path, q.header.Under) && !q.hasNested(s) {
			return lacks("the functions nested in " + s.fn.Name)
		}
	}
	return nil
}

// hasNested reports whether the trace declares every function that is nested in a site's.
func (q *question) hasNested(outer *site) bool {
	missing := 0
	for _, stmt := range outer.fn.Node().List("body") {
		stmt.Inspect(func(n *source.Node) bool {
			if n.IsFunc() {
				missing++
			}
			return true
		})
	}
	for _, s := range q.sites {
		if s.nested && outer.fn.FirstLine <= s.fn.FirstLine && s.fn.EndLine <= outer.fn.EndLine {
			missing--
		}
	}
	return missing <= 0
}

// check holds the spec's lines against the definitions of func.
func (q *question) check() error {
	spec := q.spec
	if spec.Loop != 0 && q.siteWith(func(s *site) bool { return s.loop != nil }) == nil {
		loops := q.linesOf(func(stmt *source.Stmt) bool { return stmt.IsLoop() })
		if len(loops) == 0 {
			return badSpec("line %d is not a loop: %s has no for or while statement of its own", spec.Loop, spec.Func)
		}
		return badSpec("line %d is not a loop's header: the loops of %s are on %s", spec.Loop, spec.Func, lineList(loops))
	}
	if spec.Line != 0 && q.siteWith(func(s *site) bool { return s.stmt != nil }) == nil {
		lines := q.linesOf((*source.Stmt).Runs)
		at, _ := slices.BinarySearch(lines, spec.Line)
		near := lines[max(at-2, 0):min(at+2, len(lines))]
		if len(near) == 0 {
			return badSpec("%s has no statement that runs", spec.Func)
		}
		return badSpec("line %d holds no statement of %s itself: the nearest are on %s", spec.Line, spec.Func, lineList(near))
	}
	if err := q.checkHidden(); err != nil {
		return err
	}
	if q.row.check != nil {
		return q.row.check(q)
	}
	return nil
}

// checkHidden refuses a point that may lie in a comprehension, if a target of that hides a name that is asked about.
func (q *question) checkHidden() (err error) {
	spec, s := q.spec, q.siteWith(func(s *site) bool { return s.stmt != nil })
	if spec.At != AtBefore || s == nil || spec.Line == s.stmt.First {
		return nil
	}
	s.stmt.Node.Inspect(func(n *source.Node) bool {
		if !n.IsComprehension() || spec.Line <= n.Line || spec.Line > n.EndLine {
			return true
		}
		for _, name := range n.Targets() {
			if slices.ContainsFunc(spec.expressions(), func(expr string) bool { return mentions(expr, name) }) {
				err = Refuse(Unsettled, "line %d is inside a comprehension, whose own `%s` is no variable of %s: "+
					"ask before or after line %d", spec.Line, name, spec.Func, s.stmt.First)
			}
		}
		return true
	})
	return err
}
