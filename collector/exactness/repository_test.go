package exactness

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

// TestARepository compares flow mode with sys.settrace and with an untraced run on any repository.
// Real tests need not repeat themselves, so the truth is taken twice, and counts where it agrees.
func TestARepository(t *testing.T) {
	repo := os.Getenv("FLUXTRACE_TEST_REPO")
	if repo == "" {
		t.Skip("set FLUXTRACE_TEST_REPO: see docs/exactness.md")
	}
	words := func(name string) []string { return strings.Fields(os.Getenv(name)) }
	s := subject{
		repo: repo, python: pythontest.Default(t), tests: words("FLUXTRACE_TEST_TESTS"),
		vars: words("FLUXTRACE_TEST_ENV"), path: words("FLUXTRACE_TEST_PATH"), args: words("FLUXTRACE_TEST_ARGS"), truthArgs: words("FLUXTRACE_TEST_PLAIN_ARGS"),
	}
	plain := s.truth(t)
	s.under = words("FLUXTRACE_TEST_UNDER")
	require.NotEmpty(t, s.under, "set FLUXTRACE_TEST_UNDER")
	elsewhere := s // at other addresses, which order a set of objects
	elsewhere.vars = append([]string{"PYTHONMALLOC=malloc"}, s.vars...)
	got, first, second := s.traced(t, collector.Flow), s.truth(t), elsewhere.truth(t)
	require.Len(t, got, len(plain), "the last gaps: %v", got[len(got)-1].gaps)

	var count tally
	var refused, unsteady, threaded int
	for n, run := range got {
		require.Equal(t, plain[n].ID, run.ID)
		want, steady := agreement(canonical(first[n].Events), canonical(second[n].Events))
		switch {
		case run.gaps != nil:
			refused++
			t.Logf("refused: %s: %s", run.ID, run.gaps[0].Cause)
		case run.Outcome != plain[n].Outcome:
			t.Errorf("%s: %s, but %s untraced", run.ID, run.Outcome, plain[n].Outcome)
		case !steady:
			unsteady++
			t.Logf("differs between two runs of sys.settrace: %s", run.ID)
		default:
			if difference := count.difference(canonical(run.Events), want); difference != "" {
				t.Errorf("%s: %s", run.ID, difference)
			}
			if slices.ContainsFunc(want, func(e event) bool { return e.Thread != want[0].Thread }) {
				threaded++
			}
		}
	}
	t.Logf("of %d tests, %d refused, %d unsteady, %d compared on several threads; equal: %v",
		len(got), refused, unsteady, threaded, count)
}

// agreement returns the events that two runs share, with the values that differ made inexact.
func agreement(first, second []event) (shared []event, steady bool) {
	if !slices.EqualFunc(first, second, func(a, b event) bool { return a.shape == b.shape }) {
		return nil, false
	}
	for n, e := range first {
		if e.Result != second[n].Result {
			e.Result = inexact
		}
		if !maps.Equal(e.locals, second[n].locals) {
			e.locals = maps.Clone(e.locals)
			for name, value := range e.locals {
				if value != second[n].locals[name] {
					e.locals[name] = inexact
				}
			}
		}
		shared = append(shared, e)
	}
	return shared, true
}
