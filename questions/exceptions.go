package questions

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func init() {
	const parse, redeem = "shop.discounts.parse_coupon", "shop.discounts.redeem"
	needs, takes := []string{"func"}, []string{"invocation"}
	// Which exception is caught, or raised again, shows only in line events.
	capture := func(s *site) { s.need.Lines = s.fn.Handles() }
	register(Row{
		Name: "raised_exception", Topic: Exceptions, Summary: "the exception that leaves an invocation",
		Needs: needs, Takes: takes, Example: Spec{Ask: "raised_exception", Func: parse},
		Template: []byte(`{"exception_type":"str","exception_message":"str"}`),
		capture:  func(s *site) { capture(s); s.need.Results = true },
		tally:    raisedException,
		text: func(q *question) (string, []string) {
			ask := "Which exception leaves it?"
			if q.spec.Invocation == 0 {
				ask = "Of those that end by an exception, take the one that starts first. " + ask
			}
			return q.consider() + ask, []string{q.ruleLeaves(), ruleTypeName, "`exception_message` is `str(exception)` as it leaves."}
		},
	}, Row{
		Name: "caught_exceptions", Topic: Exceptions, Summary: "the types of exception that a function catches",
		Needs: needs, Takes: takes, Example: Spec{Ask: "caught_exceptions", Func: redeem},
		Template: []byte(`{"caught_exception_kinds":["str"]}`),
		capture:  capture, tally: caughtExceptions,
		text: func(q *question) (string, []string) {
			return q.consider() + "What types of exception does it catch?", []string{
				ruleCaught, ruleTypeName, "List each type once, in the order in which it is first caught. The list may be empty.",
				q.rulePooled(),
			}
		},
	}, Row{
		Name: "exception_counts", Topic: Exceptions, Summary: "how many exceptions are caught or leave, by type",
		Needs: needs, Takes: takes, Example: Spec{Ask: "exception_counts", Func: redeem},
		Template: []byte(`{"exception_type_counts":[{"exception_type":"str","count":"int"}]}`),
		Sets:     []string{"exception_type_counts"},
		capture:  capture, tally: exceptionCounts,
		text: func(q *question) (string, []string) {
			return q.consider() + "How many exceptions of each type does it catch or let leave, in all?", []string{
				ruleCaught, q.ruleLeaves(),
				"One exception object counts once in an invocation, even if it is caught twice, or caught and then leaves. " +
					"It counts again in each other invocation that catches it or that it leaves.",
				ruleTypeName, "List only the types that occur, sorted by name in code point order. The list may be empty.",
			}
		},
	}, Row{
		Name: "crashing_tests", Topic: Exceptions, Summary: "the tests in which an exception leaves a function",
		Needs: needs, Takes: takes, Example: Spec{Ask: "crashing_tests", Func: parse},
		Template: []byte(`{"crashing_tests":[{"test":"str","exception_type":"str"}],"safe_tests":["str"]}`),
		Sets:     []string{"crashing_tests", "safe_tests"},
		capture:  capture, tally: crashingTests,
		text: func(q *question) (string, []string) {
			return q.consider() + "In which of the tests does an exception leave it, and in which does none?", []string{
				q.ruleLeaves(), "A test is crashing if an exception leaves at least one invocation during it, whether or not the " +
					"test passes; give the type of the first to leave. It is safe if it runs the function and none leaves. " +
					"A test that never runs the function is in neither list.", ruleTypeName, ruleTestIDs,
			}
		},
	})
}

const (
	ruleCaught = "An invocation catches an exception when the body of one of its own `except` clauses is entered for it, " +
		"even if that raises again, or when one of its own `with` statements suppresses it. `finally` catches nothing, " +
		"what a callee catches does not count, and neither does the `StopIteration` that ends a `for` loop."
	ruleTypeName = "A type is the `__name__` of the exception's own class, whichever class an `except` names."
)

func (q *question) ruleLeaves() string {
	return "An exception leaves an invocation that ends by it, wherever it was raised and whoever catches it later." +
		when(q.siteWith(func(s *site) bool { return s.fn.Resumable }) != nil,
			" The `GeneratorExit` that closes a generator or coroutine does not count as leaving it.")
}

// leaving returns the exception by which an event ends its frame, if any. If it does so by one that was
// not observed, there is an error instead.
func (m *moment) leaving() (*trace.Exception, error) {
	switch {
	case m.Kind != trace.Return || !m.Raised:
		return nil, nil
	case m.Exception == nil:
		return nil, unobserved(m.mark(m.Line))
	case m.Func.Resumable && m.Exception.Type == "GeneratorExit":
		return nil, nil
	}
	return m.Exception, nil
}

func unobserved(at mark) error {
	return Refuse(Unsettled, "the exception at %s was raised again without an event, and could not be observed", at)
}

// catches calls see with each exception that is caught up to an event.
func (q *question) catches(m *moment, see func(source.Thrown)) {
	for _, move := range m.moves {
		if !move.Catches() {
			continue
		}
		at := m.mark(move.Stmt.First)
		switch {
		case move.Doubt:
			q.fail(Refuse(Unsettled, "the interpreter's events do not show whether an exception was caught at %s", at))
		case move.Stmt.Node.Parent.Is("TryStar"):
			q.fail(Refuse(Unsettled, "the except* at %s catches a part of a group, which is no one exception", at))
		case move.Exception.ID == 0:
			q.fail(unobserved(at))
		default:
			q.note(at, "catches %s", move.Exception.Type)
			see(move.Exception)
		}
	}
}

func raisedException(q *question) tally {
	endings := newPicker[*trace.Exception](q, 1)
	return tally{func(*invocation) watcher {
		part := endings.open()
		return watcher{func(m *moment) {
			if exception, err := m.leaving(); exception != nil || err != nil {
				part.add(candidate[*trace.Exception]{m.mark(m.Line), err, exception})
			}
		}, part.close}
	}, func() (any, error) {
		c, err := endings.pick(func(int) error {
			return Refuse(NoException, "no exception leaves %s%s", q.spec.Func, when(q.spec.Invocation != 0, " in that invocation"))
		})
		if err != nil {
			return nil, err
		}
		if c.value.Message == nil {
			return nil, unobserved(c.at)
		}
		q.note(c.at, "%s leaves: %s", c.value.Type, c.value.Message.Repr)
		return struct {
			Type    string `json:"exception_type"`
			Message string `json:"exception_message"`
		}{c.value.Type, q.exact(c.at, "the exception", *c.value.Message)}, nil
	}}
}

func caughtExceptions(q *question) tally {
	kinds := []string{}
	pooled := pool[string]{emit: func(kind string) {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}}
	return tally{func(*invocation) watcher {
		var own []string
		part := pooled.open()
		return watcher{func(m *moment) {
			q.catches(m, func(caught source.Thrown) {
				if !slices.Contains(own, caught.Type) && !slices.Contains(kinds, caught.Type) {
					own = append(own, caught.Type)
					part.add(caught.Type)
				}
			})
		}, part.close}
	}, func() (any, error) { return object{"caught_exception_kinds": kinds}, inOrderOf(q, kinds) }}
}

func exceptionCounts(q *question) tally {
	counts := map[string]int{}
	return tally{func(*invocation) watcher {
		var seen map[int]uint64 // exceptions' ids, which come in runs, as bits
		count := func(thrown source.Thrown) {
			word, bit := thrown.ID/64, uint64(1)<<(uint(thrown.ID)%64)
			if seen == nil {
				seen = map[int]uint64{}
			}
			if seen[word]&bit == 0 {
				seen[word] |= bit
				counts[thrown.Type]++
			}
		}
		return watcher{event: func(m *moment) {
			q.catches(m, count)
			exception, err := m.leaving()
			if q.fail(err); exception != nil {
				q.note(m.mark(m.Line), "%s leaves", exception.Type)
				count(source.Thrown{ID: exception.ID, Type: exception.Type})
			}
		}}
	}, func() (any, error) {
		type entry struct {
			Type  string `json:"exception_type"`
			Count int    `json:"count"`
		}
		entries := []entry{}
		for _, kind := range sortedKeys(counts, strings.Compare) {
			entries = append(entries, entry{kind, counts[kind]})
		}
		return object{"exception_type_counts": entries}, nil
	}}
}

func crashingTests(q *question) tally {
	first, mixed := map[*trace.Test]string{}, map[*trace.Test]bool{}
	w := watcher{event: func(m *moment) {
		exception, err := m.leaving()
		kind, crashed := first[m.Test]
		switch {
		case exception == nil && err == nil:
		case crashed:
			mixed[m.Test] = mixed[m.Test] || err != nil || exception.Type != kind
		case err != nil:
			q.fail(err)
		default:
			first[m.Test] = exception.Type
			q.note(m.mark(m.Line), "%s leaves", exception.Type)
		}
	}}
	return tally{w.forAll, func() (any, error) {
		type crash struct {
			Test string `json:"test"`
			Type string `json:"exception_type"`
		}
		crashing, safe := []crash{}, []string{}
		for _, test := range q.reached {
			if mixed[test] {
				q.fail(q.inOrder(test))
			}
			if kind, crashed := first[test]; crashed {
				crashing = append(crashing, crash{test.ID, kind})
			} else {
				safe = append(safe, test.ID)
			}
		}
		return object{"crashing_tests": crashing, "safe_tests": safe}, nil
	}}
}
