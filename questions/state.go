package questions

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func init() {
	const total = "shop.cart.Cart.total"
	register(Row{
		Name: "observed_state", Topic: State, Summary: "the values of variables at one point",
		Needs: []string{"func", "at", "variables"}, Takes: pointFields,
		Example:  Spec{Ask: "observed_state", Func: total, At: AtExit, Variables: []string{"amount", "len(self.items)"}},
		Template: []byte(`{"observed_state":[{"variable":"str","value":"str"}]}`),
		capture:  captureAtPoint, tally: observedState,
		text: func(q *question) (string, []string) {
			return q.consider() + q.hitText(false) + "What is the value there of " + list(codes(q.spec.Variables), "and") + "?",
				append(q.rulesPoint(false), ruleValue, "Give one entry for each, in the order asked, with `variable` as it is written here.")
		},
	}, Row{
		Name: "value_history", Topic: State, Summary: "each value that a variable takes, in order",
		Needs: []string{"func", "variable"}, Takes: []string{"invocation"},
		Example:  Spec{Ask: "value_history", Func: total, Invocation: 1, Variable: "amount"},
		Template: []byte(`{"temporal_value_history":["str"]}`),
		tally:    valueHistory,
		capture: func(s *site) {
			s.probe(trace.Probe{Expr: s.q.spec.Variable, Entry: true, Exit: true, Before: s.fn.Lines, After: s.fn.Lines})
		},
		text: func(q *question) (string, []string) {
			return q.consider() + "What values does " + code(q.spec.Variable) + " go through, in order?", []string{
				"Look at it on entry, between any two of the function's own statements (a compound statement's header is one), " +
					"and on exit. Skip the looks at which it is unbound. List the first value, and then each value whose " +
					"`repr()` differs from the last one listed. So a change in place counts, and assigning an equal value does not.",
				when(q.spec.Invocation == 0, "Each invocation starts afresh, so its first value is always listed. Join "+
					"their lists into one. ") + q.rulePooled(), ruleValue,
			}
		},
	}, Row{
		Name: "unique_values", Topic: State, Summary: "the distinct values of a variable at a point",
		Needs: []string{"func", "at", "variable"}, Takes: pointFields,
		Example:  Spec{Ask: "unique_values", Func: total, At: AtExit, Variable: "amount"},
		Template: []byte(`{"unique_values":["str"]}`), Sets: []string{"unique_values"},
		capture: captureAtPoint, tally: uniqueValues,
		text: func(q *question) (string, []string) {
			return q.consider() + q.hitText(true) + "What distinct values does " + code(q.spec.Variable) + " have there?",
				append(q.rulesPoint(true), ruleSkipUnbound, ruleValue,
					"List each distinct string once, sorted by code point, also if the values are numbers.")
		},
	}, Row{
		Name: "value_range", Topic: State, Summary: "the least and greatest value of a number at a point",
		Needs: []string{"func", "at", "variable"}, Takes: pointFields,
		Example:  Spec{Ask: "value_range", Func: total, At: AtExit, Variable: "amount"},
		Template: []byte(`{"min_value":"number","max_value":"number"}`),
		capture:  captureNumbers, tally: valueRange,
		text: func(q *question) (string, []string) {
			return q.consider() + q.hitText(true) + "What are the least and the greatest value of " + code(q.spec.Variable) + " there?",
				append(q.rulesPoint(true), ruleSkipUnbound, "Give JSON numbers, with all their digits.")
		},
	}, Row{
		Name: "return_value", Topic: State, Summary: "what one invocation returns",
		Needs: []string{"func"}, Takes: []string{"invocation"},
		Example:  Spec{Ask: "return_value", Func: total, Invocation: 1},
		Template: []byte(`{"return_value":"str"}`),
		capture:  func(s *site) { s.need.Results = true },
		tally:    returnValue,
		text: func(q *question) (string, []string) {
			ask := q.consider() + "What does it return?"
			if q.spec.Invocation == 0 {
				ask = q.subject() + " is invoked once. What does it return?"
			}
			return ask, []string{ruleValue, "The value is taken as the function returns it, before a caller or a decorator gets it." +
				when(q.chosen.site.fn.Resumable, " For a generator or coroutine it is the value with which its body ends.")}
		},
	})
}

const ruleSkipUnbound = "Skip an observation at which it is unbound, or is an attribute that is not set yet."

func observedState(q *question) tally {
	type entry struct {
		Variable string `json:"variable"`
		Value    string `json:"value"`
	}
	var state []entry
	return observeOne(q, max(q.spec.Hit, 1), func(at mark, readings []trace.Reading) {
		for i, expr := range q.spec.Variables {
			state = append(state, entry{expr, q.repr(at, expr, readings[i])})
			q.note(at, "%s = %s", expr, readings[i].Value.Repr)
		}
	}, func() (any, error) { return object{"observed_state": state}, nil })
}

const everyObservation = "every time the point is passed"

func uniqueValues(q *question) tally {
	expr, seen := q.spec.Variable, map[string]bool{}
	return observeAll(q, func(at mark, readings []trace.Reading) {
		if !q.usable(at, expr, readings[0]) {
			return
		}
		if value := q.repr(at, expr, readings[0]); !seen[value] {
			seen[value] = true
			q.note(at, "%s = %s", expr, value)
		}
	}, func() (any, error) {
		if len(seen) == 0 {
			return nil, q.unbound(expr, everyObservation)
		}
		return object{"unique_values": sortedKeys(seen, strings.Compare)}, nil
	})
}

func valueRange(q *question) tally {
	var least, greatest number
	var leastAt, greatestAt mark
	// Of an integer and a float that are equal, the integer is kept, whichever came first.
	beats := func(n, best number, sign int) bool {
		if best.text == "" {
			return true
		}
		order := n.compare(best)
		return order == sign || order == 0 && len(n.text) < len(best.text)
	}
	return observeAll(q, func(at mark, readings []trace.Reading) {
		if n, ok := q.number(at, readings[0]); ok {
			if beats(n, least, -1) {
				least, leastAt = n, at
			}
			if beats(n, greatest, 1) {
				greatest, greatestAt = n, at
			}
		}
	}, func() (any, error) {
		if least.text == "" {
			return nil, q.unbound(q.spec.Variable, everyObservation)
		}
		q.note(leastAt, "least: %s", least.text)
		q.note(greatestAt, "greatest: %s", greatest.text)
		return struct {
			Min json.Number `json:"min_value"`
			Max json.Number `json:"max_value"`
		}{json.Number(least.text), json.Number(greatest.text)}, nil
	})
}

func returnValue(q *question) tally {
	var last trace.Event
	var at mark
	w := watcher{event: func(m *moment) { last, at = *m.Event, m.mark(m.Line) }}
	return tally{w.forAll, func() (any, error) {
		switch {
		case q.spec.Invocation == 0 && q.invocations > 1:
			return nil, badSpec(`%s has %d invocations in these tests: pick one with "invocation"`, q.spec.Func, q.invocations)
		case !q.chosen.ended:
			return nil, q.chosen.unfinished()
		case last.Raised:
			return nil, Refuse(NoReturn, "invocation %d of %s ends by an exception: ask raised_exception", at.in.number, q.spec.Func)
		case last.Value == nil:
			return nil, Refuse(NotCaptured, "the value that invocation %d of %s returns was not seen", at.in.number, q.spec.Func)
		}
		q.features.EventsBefore = at.events
		q.note(at, "returns %s", last.Value.Repr)
		return object{"return_value": q.exact(at, "the returned value", *last.Value)}, nil
	}}
}

func valueHistory(q *question) tally {
	values := []string{}
	pooled := pool[string]{emit: func(value string) { values = append(values, value) }}
	return tally{func(in *invocation) watcher {
		h := &history{in: in, part: pooled.open()}
		return watcher{h.event, h.end}
	}, func() (any, error) {
		if len(values) == 0 {
			return nil, q.unbound(q.spec.Variable, "throughout")
		}
		return object{"temporal_value_history": slices.Clip(values)}, inOrderOf(q, values)
	}}
}
