package questions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func init() {
	const total, trim = "shop.cart.Cart.total", "shop.cart.Cart.trim_to"
	register(Row{
		Name: "call_count", Topic: Calls, Summary: "how often a function is invoked",
		Needs: []string{"func"}, Takes: []string{"within"},
		Example:  Spec{Ask: "call_count", Func: total, Within: trim},
		Template: []byte(`{"function_call_count":"int"}`),
		text: func(q *question) (string, []string) {
			return "How many times is " + q.subject() + " invoked" + q.during() + "?", []string{q.ruleWithin()}
		},
		tally: func(q *question) tally {
			count := 0
			return tally{onCall(q, func(*moment) { count++ }), func() (any, error) {
				return object{"function_call_count": count}, nil
			}}
		},
	}, Row{
		Name: "invocation_counts", Topic: Calls, Summary: "how often each of several functions is invoked",
		Needs: []string{"funcs"}, Takes: []string{"within"},
		Example:  Spec{Ask: "invocation_counts", Funcs: []string{total, trim}},
		Template: []byte(`{"invocation_counts":[{"file":"str","func":"str","count":"int"}]}`),
		Sets:     []string{"invocation_counts"},
		text: func(q *question) (string, []string) {
			return "How many times is each of these functions invoked" + q.during() + ": " + q.selection() + "?", []string{
				q.ruleWithin(), "List every one of them, also one that is never invoked. " + ruleFuncOrder, ruleFuncNames,
			}
		},
		tally: invocationCounts,
	}, Row{
		Name: "call_order", Topic: Calls, Summary: "the order in which functions are invoked",
		Needs: []string{"funcs|under"}, Takes: []string{"within"},
		Example:  Spec{Ask: "call_order", Funcs: []string{total, trim}},
		Template: []byte(`{"function_call_order":[{"file":"str","func":"str"}]}`),
		text: func(q *question) (string, []string) {
			return "Consider " + q.selection() + ". In what order are they invoked" + q.during() + "?", []string{
				"Give one entry for each invocation, in the order they start, repeats included. Leave out all other functions.",
				q.ruleWithin(), q.ruleUnnamed(), ruleFuncNames,
			}
		},
		tally: func(q *question) tally {
			order := []*funcRef{}
			return tally{onCall(q, func(m *moment) { order = append(order, &m.in.site.ref) }), func() (any, error) {
				return object{"function_call_order": order}, inOrderOf(q, order)
			}}
		},
	}, Row{
		Name: "call_depth", Topic: Calls, Summary: "the most frames of some functions on the stack at once",
		Needs:    []string{"funcs|under"},
		Example:  Spec{Ask: "call_depth", Under: []string{"shop"}},
		Template: []byte(`{"maximum_call_stack_depth":"int"}`),
		text: func(q *question) (string, []string) {
			return "Consider " + q.selection() + ". What is the largest number of their frames that are on one thread's " +
					"call stack at the same time?", []string{
					"Frames of other functions do not count, and do not hide those below them. A suspended generator or " +
						"coroutine is not on the stack.", q.ruleUnnamed(),
				}
		},
		tally: callDepth,
	}, Row{
		Name: "covered_functions", Topic: Calls, Summary: "which functions run",
		Needs: []string{"funcs|under"}, Takes: []string{"within"},
		Example:  Spec{Ask: "covered_functions", Under: []string{"shop"}, Within: trim},
		Template: []byte(`{"covered_functions":[{"file":"str","func":"str"}]}`),
		Sets:     []string{"covered_functions"},
		text: func(q *question) (string, []string) {
			return "Consider " + q.selection() + ". Which of them run" + q.during() + "?", []string{
				"A function runs when it is invoked, or when it resumes as a generator or coroutine. Only functions made " +
					"by `def` count: no lambdas, generator expressions, comprehensions or class bodies.",
				q.ruleWithin(), "List each once. " + ruleFuncOrder, ruleFuncNames,
			}
		},
		tally: coveredFunctions,
	}, Row{
		Name: "dispatched_implementations", Topic: Calls, Summary: "which candidates one statement calls",
		Needs: []string{"func", "line", "funcs"}, Takes: []string{"invocation"},
		Example:  Spec{Ask: "dispatched_implementations", Func: total, Line: 42, Funcs: []string{"Percent.apply", "Voucher.apply"}},
		Template: []byte(`{"dispatched_implementations":[{"file":"str","func":"str"}]}`),
		capture:  func(s *site) { s.need.Lines = s.stmt != nil },
		text: func(q *question) (string, []string) {
			return q.consider() + "Which of these functions does the code of the statement at " + q.lineText(q.spec.Line) +
					" invoke directly, and in what order: " + q.selection() + "?", []string{
					"Directly means that the frame running that statement is the next Python frame below the callee's when the " +
						"callee starts. A list, set or dict comprehension is no frame; a lambda, a generator expression and " +
						"a decorator's wrapper are. Calls made by operators, properties and built-in functions count.",
					"The statement is taken with all its lines. For a compound statement that is its header, and whatever " +
						"shares the line with it.",
					"Give one entry for each such invocation, in the order they start, repeats included.", ruleFuncNames,
				}
		},
		tally: dispatched,
	})
}

// object is an answer. JSON sorts its keys, so one with several is a struct instead.
type object = map[string]any

// funcRef is a function in an answer.
type funcRef struct {
	File string `json:"file"`
	Func string `json:"func"`
}

func compareRefs(a, b funcRef) int {
	return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Func, b.Func))
}

const ruleFuncOrder = "Sort by `file`, then by `func`, in code point order."

// during puts the limit into the question itself, where a reader cannot miss it.
func (q *question) during() string {
	return when(q.spec.Within != "", " during calls of `"+q.spec.Within+"`")
}

func (q *question) ruleWithin() string {
	if q.spec.Within == "" {
		return ""
	}
	return "Count only what happens while a frame of " + q.named(q.spec.Within) + " is on the same thread's call stack, " +
		"however many frames lie between. That frame's own invocation counts as well."
}

func (q *question) ruleUnnamed() string {
	return when(len(q.spec.Under) > 0, "A lambda and a generator expression are functions with frames of their own, "+
		"named `<lambda>` and `<genexpr>`. A list, set or dict comprehension and a class body are not.")
}

// onCall watches the start of each invocation that happens inside the spec's within.
func onCall(q *question, see func(*moment)) func(*invocation) watcher {
	w := watcher{event: func(m *moment) {
		if m.Kind == trace.Call && m.inside {
			q.note(m.mark(m.Func.DefLine), "invoked")
			see(m)
		}
	}}
	return w.forAll
}

// inOrderOf refuses a sequence that threads could have put into another order.
func inOrderOf[T comparable](q *question, sequence []T) error {
	if slices.ContainsFunc(sequence, func(item T) bool { return item != sequence[0] }) {
		return q.inOrder(q.reached...)
	}
	return nil
}

func invocationCounts(q *question) tally {
	counts := map[funcRef]int{}
	return tally{onCall(q, func(m *moment) { counts[m.in.site.ref]++ }), func() (any, error) {
		type entry struct {
			funcRef
			Count int `json:"count"`
		}
		for _, s := range q.sites {
			if s.listed {
				counts[s.ref] += 0 // one that never ran is listed too
			}
		}
		var entries []entry
		for _, ref := range sortedKeys(counts, compareRefs) {
			entries = append(entries, entry{ref, counts[ref]})
		}
		return object{"invocation_counts": entries}, nil
	}}
}

func callDepth(q *question) tally {
	deepest := 0
	w := watcher{event: func(m *moment) {
		if q.features.Depth > deepest {
			deepest = q.features.Depth
			q.note(m.mark(m.Func.DefLine), "depth %d", deepest)
		}
	}}
	return tally{w.forAll, func() (any, error) {
		return object{"maximum_call_stack_depth": deepest}, nil
	}}
}

func coveredFunctions(q *question) tally {
	covered := map[funcRef]bool{}
	w := watcher{event: func(m *moment) {
		ref, named := m.in.site.ref, !strings.HasPrefix(m.Func.CodeName, "<")
		if (m.Kind == trace.Call || m.Kind == trace.Resume) && m.inside && named && !covered[ref] {
			covered[ref] = true
			q.note(m.mark(m.Func.DefLine), "runs for the first time")
		}
	}}
	return tally{w.forAll, func() (any, error) {
		return object{"covered_functions": sortedKeys(covered, compareRefs)}, nil
	}}
}

func dispatched(q *question) tally {
	called, reached := []*funcRef{}, false
	callers := map[int]int{} // the frames that are at the statement, with their last line
	sites := map[int]*site{}
	watch := func(in *invocation) watcher {
		s := in.site
		stmts, caller := s.fn.StmtsAt(q.spec.Line), s.stmt != nil && in.chosen
		return watcher{event: func(m *moment) {
			if line, ok := callers[m.Parent]; ok && m.Kind == trace.Call && m.Direct && s.listed {
				from := sites[m.Parent]
				other := func(stmt *source.Stmt) bool { return stmt.First > q.spec.Line || stmt.Last < q.spec.Line }
				if slices.ContainsFunc(from.fn.StmtsAt(line), other) {
					q.fail(unsettled(from, line, "which statement made a call"))
				}
				called = append(called, &s.ref)
				q.note(m.mark(m.Func.DefLine), "invoked from line %d", line)
			}
			if !caller || m.Kind != trace.Line && m.Kind != trace.Return && m.Kind != trace.Raise {
				return
			}
			_, there := callers[m.Frame]
			if m.Kind != trace.Line && (there || m.Line == q.spec.Line) && s.fn.MayHide(m.Line) &&
				slices.ContainsFunc(m.moves, func(move source.Move) bool { return move.Kind == source.MoveLine && !move.Now }) {
				q.fail(unsettled(s, m.Line, "which statement made a call"))
			}
			if m.Kind == trace.Raise {
				return
			}
			if m.Kind == trace.Line && stmts[0].First <= m.Line && m.Line <= stmts[len(stmts)-1].Last {
				callers[m.Frame], sites[m.Frame], reached = m.Line, s, true
			} else {
				delete(callers, m.Frame)
				delete(sites, m.Frame)
			}
		}}
	}
	return tally{watch, func() (any, error) {
		if !reached {
			return nil, q.neverReached("line %d", q.spec.Line)
		}
		return object{"dispatched_implementations": called}, inOrderOf(q, called)
	}}
}
