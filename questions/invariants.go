package questions

import (
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func init() {
	const total = "shop.cart.Cart.total"
	register(Row{
		Name: "invariant", Topic: Invariants, Summary: "how often a predicate fails at a point",
		Needs: []string{"func", "at", "predicate"}, Takes: pointFields,
		Example:  Spec{Ask: "invariant", Func: total, At: AtExit, Predicate: "amount > 0"},
		Template: []byte(`{"is_invariant_always_held":"bool","total_iterations_observed":"int","violating_iteration_count":"int"}`),
		capture:  captureAtPoint,
		text: func(q *question) (string, []string) {
			return q.consider() + q.hitText(true) + "Does " + code(q.spec.Predicate) + " always hold there?",
				append(q.rulesPoint(true), rulePredicate, "`total_iterations_observed` is the number of observations, and "+
					"`violating_iteration_count` the number of those that are violations. `is_invariant_always_held` is true "+
					"if there is none.")
		},
		tally: func(q *question) tally {
			return judge(q, func(verdicts []verdict) any {
				return struct {
					Held       bool `json:"is_invariant_always_held"`
					Observed   int  `json:"total_iterations_observed"`
					Violations int  `json:"violating_iteration_count"`
				}{verdicts[0].Held, verdicts[0].Observations, verdicts[0].Violations}
			})
		},
	}, Row{
		Name: "invariant_report", Topic: Invariants, Summary: "how often each of several predicates fails at a point",
		Needs: []string{"func", "at", "predicates"}, Takes: pointFields,
		Example:  Spec{Ask: "invariant_report", Func: total, At: AtExit, Predicates: []string{"amount > 0", "amount < 1000"}},
		Template: []byte(`{"invariant_report":[{"predicate":"str","held_always":"bool","observations":"int","violations":"int"}]}`),
		capture:  captureAtPoint,
		text: func(q *question) (string, []string) {
			return q.consider() + q.hitText(true) + "How often does each of these predicates fail there?\n- " +
					strings.Join(codes(q.spec.Predicates), "\n- "),
				append(q.rulesPoint(true), rulePredicate, "Give one entry for each, in the order asked, with `predicate` as it "+
					"is written here. `observations` is the number of observations, `violations` the number of those that are "+
					"violations, and `held_always` is true if there is none.")
		},
		tally: func(q *question) tally {
			return judge(q, func(verdicts []verdict) any { return object{"invariant_report": verdicts} })
		},
	}, Row{
		Name: "monotonicity", Topic: Invariants, Summary: "how a number moves at a point, in each invocation",
		Needs: []string{"func", "at", "variable"}, Takes: []string{"line", "invocation"},
		Example:  Spec{Ask: "monotonicity", Func: total, At: AtAfter, Line: 40, Variable: "amount"},
		Template: []byte(`{"monotonicity":["str"]}`),
		capture:  captureNumbers, tally: monotonicity,
		text: func(q *question) (string, []string) {
			return q.consider() + q.hitText(true) + "How does the sequence of values of " + code(q.spec.Variable) +
					" move within each invocation?", []string{
					q.rulePoint(), ruleSkipUnbound,
					"Give one word for each invocation considered, in the order they start, also for one that never gets there. " +
						"Take the first that fits: `too_few` (fewer than two values), `constant`, `strictly_increasing`, " +
						"`strictly_decreasing`, `non_decreasing`, `non_increasing`, `none`.",
				}
		},
	})
}

const rulePredicate = "A predicate is a Python expression, evaluated with the function's variables at each observation. " +
	"An observation at which it is falsy is a violation."

type verdict struct {
	Predicate    string `json:"predicate"`
	Held         bool   `json:"held_always"`
	Observations int    `json:"observations"`
	Violations   int    `json:"violations"`
}

func judge(q *question, answer func([]verdict) any) tally {
	var verdicts []verdict
	for _, predicate := range q.spec.expressions() {
		verdicts = append(verdicts, verdict{Predicate: predicate, Held: true})
	}
	return observeAll(q, func(at mark, readings []trace.Reading) {
		for i, reading := range readings {
			v := &verdicts[i]
			switch v.Observations++; reading.Status {
			case trace.True:
				if q.noting() {
					q.note(at, "%s holds", v.Predicate)
				}
			case trace.False:
				v.Held, v.Violations = false, v.Violations+1
				q.note(at, "%s is violated", v.Predicate)
			default:
				q.fail(threw(at, v.Predicate, reading))
			}
		}
	}, func() (any, error) { return answer(verdicts), nil })
}

// trend is which steps a sequence has taken.
type trend struct{ down, level, up bool }

var trendNames = map[trend]string{
	{}: "too_few", {level: true}: "constant", {up: true}: "strictly_increasing", {down: true}: "strictly_decreasing",
	{level: true, up: true}: "non_decreasing", {level: true, down: true}: "non_increasing",
	{down: true, up: true}: "none", {true, true, true}: "none",
}

func monotonicity(q *question) tally {
	var kinds []string
	pooled := pool[string]{emit: func(kind string) { kinds = append(kinds, kind) }}
	passed, bound := false, false
	return tally{func(in *invocation) watcher {
		var last number
		var t trend
		part := pooled.open()
		w := observe(in, func(c candidate[observation]) {
			if passed = true; !q.settled(c) {
				return
			}
			n, ok := q.number(c.at, c.value.readings[0])
			if !ok {
				return
			}
			if last.text != "" {
				order := n.compare(last)
				t = trend{t.down || order < 0, t.level || order == 0, t.up || order > 0}
			}
			if last, bound = n, true; q.noting() {
				q.note(c.at, "%s = %s", q.spec.Variable, n.text)
			}
		})
		return watcher{w.event, func() {
			w.end()
			part.add(trendNames[t])
			part.close()
		}}
	}, func() (any, error) {
		switch {
		case !passed:
			return nil, q.missingHit(0)
		case !bound:
			return nil, q.unbound(q.spec.Variable, everyObservation)
		}
		return object{"monotonicity": kinds}, inOrderOf(q, kinds)
	}}
}
