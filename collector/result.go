package collector

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Result sums up a run. Its parts are in the trace too, but for Output and Files.
type Result struct {
	Forked   bool // from a kept process
	Outcomes []trace.Outcome
	Gaps     []trace.Gap
	Children []trace.Child
	Events   int
	Changed  []string          // files of the repository that changed during the run
	Output   string            // the end of what pytest printed
	Files    map[string]string // for each test outside the repository: its id's base name, to its path
}

// Failures returns the outcomes of the tests that failed or had an error.
func (r *Result) Failures() []trace.Outcome {
	return slices.DeleteFunc(slices.Clone(r.Outcomes), func(outcome trace.Outcome) bool {
		return outcome.Result != "failed" && outcome.Result != "error"
	})
}

// Incomplete returns an error that names the first gap, or nil if there is none.
func (r *Result) Incomplete() error {
	if len(r.Gaps) == 0 {
		return nil
	}
	gap, where, more := r.Gaps[0], "", ""
	if gap.Test != nil {
		where = " in " + gap.Test.ID
	}
	if len(r.Gaps) > 1 {
		more = fmt.Sprintf(" (the first of %d gaps)", len(r.Gaps))
	}
	return fmt.Errorf("the trace is incomplete%s [%s]: %s%s", where, gap.Cause, gap.Detail, more)
}

// Summary counts the events and tests in one line.
func (r *Result) Summary() string {
	tests := "tests"
	if len(r.Outcomes) == 1 {
		tests = "test"
	}
	return fmt.Sprintf("%d events from %d %s", r.Events, len(r.Outcomes), tests)
}

// MarshalJSON gives what `trace --json` prints.
func (r *Result) MarshalJSON() ([]byte, error) {
	type object = map[string]any
	tests, gaps, children := []object{}, []object{}, []object{}
	for _, outcome := range r.Outcomes {
		tests = append(tests, object{"test": outcome.Test.ID, "outcome": outcome.Result, "error": outcome.Error})
	}
	for _, gap := range r.Gaps {
		gaps = append(gaps, object{"test": gap.Test.Name(), "cause": gap.Cause, "detail": gap.Detail})
	}
	for _, child := range r.Children {
		children = append(children, object{"test": child.Test.Name(), "program": child.Program, "python": child.Python})
	}
	return json.Marshal(object{
		"events": r.Events, "complete": len(gaps) == 0, "tests": tests, "gaps": gaps, "children": children,
		"changed": append([]string{}, r.Changed...),
	})
}
