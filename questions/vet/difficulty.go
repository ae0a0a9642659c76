package vet

import (
	"math"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// The levels of difficulty.
const (
	Easy   = "easy"
	Medium = "medium"
	Hard   = "hard"
)

// A score is the sum of weight × log2(1 + feature). docs/harvest.md defines the features.
var weights = []struct {
	feature string
	weight  float64
}{{"events_before", 0.2}, {"lines_covered", 0.25}, {"call_depth", 0.3}, {"function_lines", 0.25}, {"dependency_chain", 0.3}, {"answer_size", 0.15}}

const mediumFrom, hardFrom = 6.5, 8.5

// floor is how rich a run and an answer must be for a question to be worth asking.
type floor struct{ lines, leaves, distinct, repeat, exceptions, calls, funcs int }

// floors are those of SWE-Flux's generator, by the code of the category.
var floors = map[string]floor{
	"S1": {lines: 50, leaves: 30, distinct: 12},
	"S2": {lines: 80, leaves: 1, distinct: 8, repeat: 15},
	"S3": {lines: 40, leaves: 8, distinct: 8},
	"S4": {lines: 40, leaves: 21, distinct: 8},
	"S5": {lines: 30, leaves: 2, distinct: 8, exceptions: 1},
	"S6": {lines: 40, leaves: 1, distinct: 8, calls: 10, funcs: 2},
	"M1": {lines: 60, leaves: 25, distinct: 20, calls: 3},
	"M2": {lines: 150, leaves: 1, distinct: 8, repeat: 25},
	"M3": {lines: 60, leaves: 2, distinct: 8, repeat: 5},
	"M4": {lines: 60, leaves: 30, distinct: 8},
	"M5": {lines: 50, leaves: 2, distinct: 8, exceptions: 3},
	"M6": {lines: 50, leaves: 8, distinct: 8, calls: 15, funcs: 4},
	"M7": {lines: 60, leaves: 12, distinct: 8, repeat: 20},
}

// Reach returns how far the activities of a question's functions reach towards the floors of a
// category, as the mean share of each: 1 is above them all. leaves counts the answer's values.
func Reach(category string, leaves int, activities ...*Activity) float64 {
	got := floor{leaves: leaves, funcs: len(activities)}
	for _, a := range activities {
		got.lines += a.Lines()
		got.distinct += len(a.Hits)
		got.exceptions += a.Exceptions
		got.calls += a.Invocations
		for _, hits := range a.Hits {
			got.repeat = max(got.repeat, hits)
		}
	}
	want, sum, count := floors[questions.CategoryCode(category)], 0.0, 0.0
	for _, pair := range [][2]int{
		{got.lines, want.lines}, {got.leaves, want.leaves}, {got.distinct, want.distinct}, {got.repeat, want.repeat},
		{got.exceptions, want.exceptions}, {got.calls, want.calls}, {got.funcs, want.funcs},
	} {
		if pair[1] > 0 {
			sum, count = sum+min(1, float64(pair[0])/float64(pair[1])), count+1
		}
	}
	return sum / count
}

// Subjects returns the functions that a spec names, each once.
func Subjects(spec questions.Spec) []string {
	return slices.Compact(slices.Sorted(slices.Values(spec.Functions())))
}

func difficulty(features map[string]int, aboveFloors bool) *questions.Difficulty {
	d := &questions.Difficulty{Level: Easy, Features: features}
	for _, w := range weights {
		d.Score += w.weight * math.Log2(float64(1+features[w.feature]))
	}
	switch d.Score = math.Round(d.Score*100) / 100; {
	case !aboveFloors:
	case d.Score >= hardFrom:
		d.Level = Hard
	case d.Score >= mediumFrom:
		d.Level = Medium
	}
	return d
}

// measure follows a run up to the last event that the spec asks about.
func measure(run *Run, spec questions.Spec) map[string]int {
	type place struct {
		fn   *trace.Func
		line int
	}
	subjects, covered := Subjects(spec), map[place]bool{}
	depths, chains, asked := map[int]int{}, map[int]*chain{}, map[int]bool{}
	features := map[string]int{}
	events, invocations, hits := 0, 0, 0
	for event := range run.Events {
		if isTestCode(event.Func.Func, event.Test) {
			depths[event.Frame] = depths[event.Parent]
			continue
		}
		if event.Kind == trace.Call {
			depths[event.Frame] = depths[event.Parent] + 1
			if slices.Contains(subjects, event.Func.Name) {
				invocations++
				asked[event.Frame] = spec.Invocation == 0 || spec.Invocation == invocations
			}
		}
		if event.Kind == trace.Line {
			events++
			covered[place{event.Func, event.Line}] = true
		}
		if !asked[event.Frame] || spec.Hit > 0 && hits >= spec.Hit {
			continue
		}
		if event.Kind == trace.Line {
			if chains[event.Frame] == nil {
				chains[event.Frame] = &chain{lengths: map[string]int{}}
			}
			features["function_lines"]++
			features["dependency_chain"] = max(features["dependency_chain"], chains[event.Frame].step(event.Func.StmtsAt(event.Line)))
			if event.Line == spec.Line {
				hits++
			}
		}
		features["events_before"], features["lines_covered"] = events, len(covered)
		features["call_depth"] = max(features["call_depth"], depths[event.Frame])
	}
	return features
}

// chain counts, for each variable of an invocation, the assignments that led to its value.
type chain struct {
	lengths map[string]int
	last    *source.Stmt
}

func (c *chain) step(stmts []*source.Stmt) int {
	if len(stmts) == 0 || stmts[0] == c.last {
		return 0
	}
	c.last = stmts[0]
	longest := 0
	for _, name := range c.last.Reads {
		longest = max(longest, c.lengths[name.ID])
	}
	for _, name := range c.last.Writes {
		c.lengths[name.ID] = longest + 1
	}
	return longest + 1
}
