package exactness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// canonical orders a test's events so that scheduling does not matter: one thread after the other,
// each with its frames numbered from 1.
func canonical(events []event) []event {
	type thread struct {
		events []event
		frames map[int]int
		key    strings.Builder
	}
	threads := map[int]*thread{}
	for _, e := range events {
		if threads[e.Thread] == nil {
			threads[e.Thread] = &thread{frames: map[int]int{0: 0}}
		}
		th := threads[e.Thread]
		for _, frame := range []*int{&e.Parent, &e.Frame} {
			if _, seen := th.frames[*frame]; !seen {
				th.frames[*frame] = len(th.frames)
			}
			*frame = th.frames[*frame]
		}
		th.events = append(th.events, e)
		fmt.Fprintln(&th.key, e.Func, e.Line)
	}
	var ordered []event
	for _, th := range slices.SortedFunc(maps.Values(threads), func(a, b *thread) int {
		return cmp.Or(strings.Compare(a.key.String(), b.key.String()),
			strings.Compare(fmt.Sprint(a.events[0].locals), fmt.Sprint(b.events[0].locals)))
	}) {
		ordered = append(ordered, th.events...)
	}
	return ordered
}

// tally counts what a comparison covered.
type tally struct{ tests, events, values, skippedValues int }

func (c tally) String() string {
	return fmt.Sprintf("%d tests, %d events, %d values compared, %d values set aside", c.tests, c.events, c.values, c.skippedValues)
}

// difference describes the first place at which two canonical accounts part, or is empty.
func (c *tally) difference(got, want []event) string {
	for n := range max(len(got), len(want)) {
		problem := "the events differ"
		if n < min(len(got), len(want)) && got[n].shape == want[n].shape {
			problem = c.valueDifference(got[n], want[n])
		}
		if problem != "" {
			return fmt.Sprintf("event %d: %s\nfluxtrace:\n%ssys.settrace:\n%s", n, problem, excerpt(got, n), excerpt(want, n))
		}
	}
	c.tests++
	c.events += len(got)
	return ""
}

func (c *tally) valueDifference(got, want event) string {
	if (got.Result != "" || want.Result != "") && !c.same(got.Result, want.Result) {
		return fmt.Sprintf("the result is %.300q, not %.300q", got.Result, want.Result)
	}
	for name, value := range want.locals {
		if have, bound := got.locals[name]; !bound || !c.same(have, value) {
			return fmt.Sprintf("%s is %.300q, not %.300q", name, have, value)
		}
	}
	if len(got.locals) != len(want.locals) {
		return fmt.Sprintf("the locals are %v, not %v", slices.Sorted(maps.Keys(got.locals)), slices.Sorted(maps.Keys(want.locals)))
	}
	return ""
}

func (c *tally) same(got, want string) bool {
	if got == inexact || want == inexact {
		c.skippedValues++
		return true
	}
	c.values++
	return got == want
}

func excerpt(events []event, at int) string {
	var text strings.Builder
	for n := max(0, at-3); n < min(len(events), at+3); n++ {
		fmt.Fprintf(&text, "  %d %+v\n", n, events[n].shape)
	}
	return text.String()
}

// assertExact checks that each test has no gap, and the events, values and outcome of the truth.
func assertExact(t *testing.T, got, want []*testRun) tally {
	t.Helper()
	require.Len(t, got, len(want), "the last gaps: %v", got[len(got)-1].gaps)
	var count tally
	for n, run := range got {
		require.Equal(t, want[n].ID, run.ID)
		if run.Outcome != want[n].Outcome {
			t.Errorf("%s: %s, but %s under sys.settrace", run.ID, run.Outcome, want[n].Outcome)
		}
		if run.gaps != nil {
			t.Errorf("%s: gap %s: %s", run.ID, run.gaps[0].Cause, run.gaps[0].Detail)
		}
		if difference := count.difference(canonical(run.Events), canonical(want[n].Events)); difference != "" {
			t.Errorf("%s: %s", run.ID, difference)
		}
	}
	assert.Greater(t, count.values, 2*count.skippedValues, "most values are exact")
	return count
}

func TestTheComparisonNoticesEachKindOfDifference(t *testing.T) {
	account := func() []event {
		return []event{
			{shape: shape{Kind: "call", Line: 1, Frame: 1}},
			{shape: shape{Kind: "return", Line: 2, Frame: 1}, Result: "1", locals: map[string]string{"x": "1"}},
		}
	}
	require.Empty(t, new(tally).difference(canonical(account()), canonical(account())))
	assert.NotEmpty(t, new(tally).difference(account()[:1], account()))
	assert.NotEmpty(t, new(tally).difference(account(), account()[:1]))
	for name, spoil := range map[string]func(*event){
		"kind":          func(e *event) { e.Kind = "yield" },
		"line":          func(e *event) { e.Line++ },
		"frame":         func(e *event) { e.Frame++ },
		"parent":        func(e *event) { e.Parent = 1 },
		"result":        func(e *event) { e.Result = "" },
		"value":         func(e *event) { e.locals["x"] = "2" },
		"missing local": func(e *event) { e.locals = nil },
		"extra local":   func(e *event) { e.locals["y"] = "2" },
	} {
		spoiled := account()
		spoil(&spoiled[1])
		assert.NotEmpty(t, new(tally).difference(canonical(spoiled), canonical(account())), name)
	}
}
