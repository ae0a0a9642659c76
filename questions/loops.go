package questions

import (
	"fmt"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func init() {
	const total = "shop.cart.Cart.total"
	register(countRow("loop_iteration_count", "how many iterations a loop makes", Spec{Func: total, Invocation: 1, Loop: 34}), Row{
		Name: "nth_iteration_value", Topic: Loops, Summary: "a variable's value in one iteration",
		Needs: []string{"func", "loop", "iteration", "variable"}, Takes: []string{"at", "line", "hit", "invocation"},
		Example:  Spec{Ask: "nth_iteration_value", Func: total, Loop: 34, Iteration: 2, Variable: "amount"},
		Template: []byte(`{"nth_iteration":"int","variable":"str","value":"str"}`),
		check:    checkIterationPoint, text: nthIterationText, tally: nthIterationValue,
		capture: func(s *site) {
			if s.loop != nil && s.q.spec.At == "" {
				s.probe(trace.Probe{Expr: s.q.spec.Variable, After: s.ownLines(s.loop)})
			} else if s.loop != nil {
				captureAtPoint(s)
			}
			captureLoop(s)
		},
	}, Row{
		Name: "iteration_range", Topic: Loops, Summary: "the fewest and most iterations in one invocation",
		Needs: []string{"func", "loop"}, Takes: []string{"invocation"},
		Example:  Spec{Ask: "iteration_range", Func: total, Loop: 34},
		Template: []byte(`{"min_iterations":"int","max_iterations":"int"}`),
		capture:  captureLoop, tally: iterationRange,
		text: func(q *question) (string, []string) {
			return q.consider() + "What are the fewest and the most iterations that " + q.loopText() + " makes in one invocation?",
				[]string{ruleIteration, "Only invocations that reach the loop's header count, also those in which it makes no " +
					"iteration. If the loop runs several times in one invocation, add its iterations up."}
		},
	}, countRow("total_iterations", "how many iterations a loop makes in all", Spec{Func: total, Loop: 34}), Row{
		Name: "tests_terminating_at_break", Topic: Loops, Summary: "the tests in which a break runs",
		Needs: []string{"func", "line"}, Takes: []string{"invocation"},
		Example:  Spec{Ask: "tests_terminating_at_break", Func: "shop.cart.Cart.add", Line: 26},
		Template: []byte(`{"tests_terminating_at_break":["str"]}`), Sets: []string{"tests_terminating_at_break"},
		capture: func(s *site) {
			s.need.Lines = s.stmt != nil
			s.guardConditions(func(stmt *source.Stmt) bool { return stmt == s.stmt })
		},
		check: checkBreak, tally: testsAtBreak,
		text: func(q *question) (string, []string) {
			return q.consider() + "In which of the tests does the `break` on " + q.lineText(q.spec.Line) + " run at least once?",
				[]string{ruleTestIDs}
		},
	})
}

const (
	ruleIteration = "An iteration is one entry into the loop's body, also one that ends in `continue`, `break`, `return` or " +
		"an exception. The last run of the header, which ends the loop, is none."
	ruleTestIDs = "Give a test by its id, as it is written above, and list tests in the order they run. A list may be empty."
)

func (q *question) loopText() string { return "the loop at " + q.lineText(q.spec.Loop) }

func captureLoop(s *site) {
	s.need.Lines = s.loop != nil
	s.guardConditions(func(stmt *source.Stmt) bool { return stmt == s.loop })
}

// loopCounter counts one invocation's iterations of the spec's loop.
type loopCounter struct {
	reached bool
	count   int
}

// step takes a move, and reports whether it starts an iteration, or may do so.
func (c *loopCounter) step(s *site, move source.Move) bool {
	if move.Stmt != s.loop || s.loop == nil {
		return false
	}
	c.reached = true
	if move.Kind == source.MoveEnter {
		c.count++
	}
	return move.Kind == source.MoveEnter
}

func doubtfulPass(s *site) error { return unsettled(s, s.loop.First, "how many passes the loop made") }

// countIterations gives done the iterations of each invocation that reaches the loop.
func countIterations(q *question, done func(count int)) func(*invocation) watcher {
	return func(in *invocation) watcher {
		var c loopCounter
		return watcher{func(m *moment) {
			for _, move := range m.moves {
				if !c.step(in.site, move) {
					continue
				}
				if move.Doubt {
					q.fail(doubtfulPass(in.site))
				}
				if q.noting() {
					q.note(m.mark(q.spec.Loop), "iteration %d", c.count)
				}
			}
		}, func() {
			if c.reached {
				done(c.count)
			}
		}}
	}
}

// countRow makes the two rows that count iterations, which differ only in their answer's key.
func countRow(name, summary string, example Spec) Row {
	example.Ask = name
	return Row{
		Name: name, Topic: Loops, Summary: summary, Needs: []string{"func", "loop"}, Takes: []string{"invocation"},
		Example: example, Template: marshal(object{name: "int"}), capture: captureLoop,
		text: func(q *question) (string, []string) {
			return q.consider() + "How many iterations does " + q.loopText() + " make in all?",
				[]string{ruleIteration, "If the loop runs several times, add its iterations up. A loop that is never reached makes none."}
		},
		tally: func(q *question) tally {
			total := 0
			return tally{countIterations(q, func(count int) { total += count }), func() (any, error) {
				return object{name: total}, nil
			}}
		},
	}
}

func iterationRange(q *question) tally {
	fewest, most := -1, -1
	return tally{countIterations(q, func(count int) {
		if fewest < 0 || count < fewest {
			fewest = count
		}
		most = max(most, count)
	}), func() (any, error) {
		if fewest < 0 {
			return nil, q.neverReached("the loop on line %d", q.spec.Loop)
		}
		return struct {
			Min int `json:"min_iterations"`
			Max int `json:"max_iterations"`
		}{fewest, most}, nil
	}}
}

func checkIterationPoint(q *question) error {
	s, spec := q.siteWith(func(s *site) bool { return s.loop != nil }), q.spec
	if spec.At == "" {
		return nil
	}
	inBody := slices.ContainsFunc(s.loop.Body, func(top *source.Stmt) bool { return s.stmt.Within(top) })
	if !inBody && (s.stmt != s.loop || spec.At != AtAfter) {
		return badSpec("the point must be before or after a line in the body of the loop on line %d; "+
			`leave out "at" and "line" for the start of the body`, spec.Loop)
	}
	return nil
}

func nthIterationText(q *question) (string, []string) {
	spec := q.spec
	where := "at the start of the body: after the header has run, and before the body's first statement"
	rules := []string{ruleIteration, "Iterations are numbered from 1, and the count goes on when the loop runs again" +
		when(spec.Invocation == 0, ", also in another invocation. "+q.rulePooled()) + when(spec.Invocation != 0, ".")}
	if spec.At != "" {
		where = fmt.Sprintf("%s, the %s time that this point is passed in that iteration", q.pointText(), ordinal(max(spec.Hit, 1)))
		rules = append(rules, q.rulePoint())
	}
	return fmt.Sprintf("%sIn iteration %d of %s, what is the value of %s %s?",
			q.consider(), spec.Iteration, q.loopText(), code(spec.Variable), where),
		append(rules, ruleValue, "`nth_iteration` and `variable` repeat the iteration's number and the variable as asked.")
}

// iteration is what one iteration showed of the variable.
type iteration struct {
	hits    int
	at      mark
	reading trace.Reading
	err     error
}

// iterationWatcher gives a pool one candidate for each iteration of an invocation.
type iterationWatcher struct {
	loopCounter
	point
	part    *share[candidate[iteration]]
	current candidate[iteration]
}

func (w *iterationWatcher) event(m *moment) {
	s, next := w.site, 0
	// A move comes ahead of the hit that it is, but for the header's end, which the iteration follows.
	catchUp := func(to int) {
		for ; next < min(to, len(m.moves)); next++ {
			if move := m.moves[next]; w.step(s, move) {
				w.start(m, next, move.Doubt)
			}
		}
	}
	if s.stmt != s.loop {
		w.hits(m, func(move int, doubt error) {
			catchUp(move)
			w.see(m, move, doubt)
		})
	}
	catchUp(len(m.moves))
}

func (w *iterationWatcher) start(m *moment, move int, doubt bool) {
	if w.count > 1 {
		w.part.add(w.current)
	}
	s := w.site
	w.current = candidate[iteration]{at: m.mark(s.loop.First)}
	if doubt {
		w.current.doubt = doubtfulPass(s)
	}
	if s.stmt == nil || s.stmt == s.loop {
		w.see(m, move, nil)
	}
}

func (w *iterationWatcher) see(m *moment, move int, doubt error) {
	seen, spec := &w.current.value, w.site.q.spec
	if seen.err != nil || seen.hits == max(spec.Hit, 1) {
		return
	}
	if seen.hits, seen.err = seen.hits+1, doubt; doubt == nil && seen.hits == max(spec.Hit, 1) {
		seen.at = m.mark(m.pointLine())
		seen.reading, seen.err = m.readAt(move, 0)
	}
}

func (w *iterationWatcher) end() {
	if w.count > 0 {
		w.part.add(w.current)
	}
	w.part.close()
}

func nthIterationValue(q *question) tally {
	spec := q.spec
	iterations := newPicker[iteration](q, spec.Iteration)
	return tally{func(in *invocation) watcher {
		if in.site.loop == nil || iterations.full(0) {
			return watcher{}
		}
		w := &iterationWatcher{point: point{site: in.site}, part: iterations.open()}
		return watcher{w.event, w.end}
	}, func() (any, error) {
		c, err := iterations.pick(func(count int) error {
			return Refuse(NotReached, "the loop on line %d makes %s, so there is no iteration %d",
				spec.Loop, plural(count, "iteration"), spec.Iteration)
		})
		seen := c.value
		switch {
		case err != nil:
			return nil, err
		case seen.err != nil:
			return nil, seen.err
		case seen.hits < max(spec.Hit, 1):
			return nil, Refuse(NotReached, "iteration %d passes the point %s, which is too few", spec.Iteration, plural(seen.hits, "time"))
		}
		q.note(c.at, "iteration %d", spec.Iteration)
		q.note(seen.at, "%s = %s", spec.Variable, seen.reading.Value.Repr)
		return struct {
			Iteration int    `json:"nth_iteration"`
			Variable  string `json:"variable"`
			Value     string `json:"value"`
		}{spec.Iteration, spec.Variable, q.repr(seen.at, spec.Variable, seen.reading)}, nil
	}}
}

func isBreak(stmt *source.Stmt) bool { return stmt.Node.Type == "Break" }

func checkBreak(q *question) error {
	switch breaks := q.linesOf(isBreak); {
	case len(breaks) == 0:
		return badSpec("line %d is not a break: %s has none", q.spec.Line, q.spec.Func)
	case !slices.Contains(breaks, q.spec.Line):
		return badSpec("line %d is not a break: those of %s are on %s", q.spec.Line, q.spec.Func, lineList(breaks))
	}
	return nil
}

func testsAtBreak(q *question) tally {
	broke, doubts := map[*trace.Test]bool{}, map[*trace.Test]*site{}
	w := watcher{event: func(m *moment) {
		for _, move := range m.moves {
			switch {
			case move.Kind != source.MoveBegin || move.Stmt.First != q.spec.Line || !isBreak(move.Stmt) || broke[m.Test]:
			case move.Doubt:
				doubts[m.Test] = m.in.site
			default:
				broke[m.Test] = true
				q.note(m.mark(q.spec.Line), "breaks")
			}
		}
	}}
	return tally{w.forAll, func() (any, error) {
		tests := []string{}
		for _, test := range q.reached {
			if broke[test] {
				tests = append(tests, test.ID)
			} else if s := doubts[test]; s != nil {
				return nil, unsettled(s, q.spec.Line, "whether the break ran")
			}
		}
		return object{"tests_terminating_at_break": tests}, nil
	}}
}
