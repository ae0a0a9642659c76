package harvest

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// Proposals that need only the lines that ran: control flow, loops, dataflow and exceptions.

func whole(*drafting) []questions.Spec { return []questions.Spec{{}} }

func perStatement(*drafting) []questions.Spec {
	return []questions.Spec{{Unit: questions.UnitStatement}}
}

// forEach makes a spec for each of the selected invocations.
func forEach(selections []int, spec questions.Spec) []questions.Spec {
	var specs []questions.Spec
	for _, k := range selections {
		spec.Invocation = k
		specs = append(specs, spec)
	}
	return specs
}

func variety(paths [][]int) float64 { return float64(distinct(slices.Concat(paths...))) }

func proposePath(d *drafting) []questions.Spec {
	return forEach(d.selections(func(paths [][]int) float64 {
		if steps := len(slices.Concat(paths...)); steps >= 6 && steps <= 60 {
			return variety(paths) + float64(steps)/4
		}
		return 0
	}), questions.Spec{Unit: questions.UnitStatement})
}

func proposeCoverage(d *drafting) []questions.Spec {
	spec := questions.Spec{Unit: questions.UnitStatement}
	if len(d.tests) == 1 {
		return forEach(d.selections(variety), spec)
	}
	common := spec
	common.Combine, spec.Combine = questions.Intersection, questions.Union
	return ranked([]questions.Spec{spec, common}, func(s questions.Spec) float64 { return d.luck(s.Combine) })
}

// busyLoops returns the loops that ran so often, those whose count takes most thought first.
func (d *drafting) busyLoops(times int) []*source.Stmt {
	return ranked(d.loops(times), func(loop *source.Stmt) float64 {
		score := min(float64(d.iterations(loop))/20, 1) + d.luck(loop.Line)/2
		if loop.Node.Is("While") || loop.Parent != nil {
			score++
		}
		return score
	})
}

func eachLoop(d *drafting) []questions.Spec {
	var specs []questions.Spec
	for _, loop := range d.busyLoops(4) {
		specs = append(specs, questions.Spec{Loop: loop.Line})
	}
	return specs
}

func proposeLoopCount(d *drafting) []questions.Spec {
	var specs []questions.Spec
	for _, loop := range d.busyLoops(4) {
		selections := d.selections(func(paths [][]int) float64 { return float64(min(count(paths, loop.Body[0].Line), 30) - 3) })
		specs = append(specs, forEach(first(selections, 2), questions.Spec{Loop: loop.Line})...)
	}
	return specs
}

// tellingBreaks returns the break statements that run in some of the lead's tests and not in others.
func tellingBreaks(l *lead) []*source.Stmt {
	return slices.DeleteFunc(l.ran(1, "Break"), func(stmt *source.Stmt) bool {
		return len(l.tests) < 3 || !slices.ContainsFunc(l.each, func(v visit) bool { return v.Hits[stmt.Line] == 0 })
	})
}

func proposeBreak(d *drafting) []questions.Spec {
	var specs []questions.Spec
	for _, stmt := range tellingBreaks(d.lead) {
		specs = append(specs, questions.Spec{Line: stmt.Line})
	}
	return specs
}

func proposeDefUse(d *drafting) []questions.Spec {
	// Variables with several definitions are those whose pairs take thought; the others pad the answer.
	definitions, uses, passed := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, name := range d.Params() {
		definitions[name]++
	}
	for _, stmt := range d.Stmts() {
		for _, name := range stmt.Writes {
			definitions[name.ID]++
		}
		for _, name := range stmt.Reads {
			uses[name.ID] += min(runs(d.activity, stmt), 1)
			passed[name.ID] = passed[name.ID] || d.passedBy(stmt)
		}
	}
	var variables []string
	pairs, used := 0, slices.DeleteFunc(slices.Clone(d.Locals()), func(name string) bool { return uses[name] == 0 })
	for _, name := range ranked(used, func(name string) float64 {
		return float64(min(definitions[name], 3)) + bonus(passed[name], 1.5) + d.luck(name)
	}) {
		if pairs < 14 && (name != "self" || pairs < 6) {
			variables, pairs = append(variables, name), pairs+uses[name]
		}
	}
	slices.Sort(variables)
	if len(variables) == len(used) {
		variables = nil
	}
	specs := forEach(first(d.selections(variety), 2), questions.Spec{Variables: variables})
	if len(d.tests) > 1 && d.ask == "def_use_pairs" && d.luck("combine") < 0.3 {
		specs = slices.Insert(specs, 0, questions.Spec{Variables: variables, Combine: questions.Intersection})
	}
	return specs
}

// proposeSlice asks for the variables whose last assignment has most others behind it. A slice that
// any path gives can be read off the source.
func proposeSlice(d *drafting) []questions.Spec {
	var found proposals
	var all []map[string]slice
	for _, path := range first(d.paths, maxInvocation) {
		all = append(all, d.slicesAfter(path))
	}
	for _, k := range first(d.selections(func(paths [][]int) float64 { return bonus(len(paths) == 1, variety(paths)) }), 2) {
		for _, name := range d.Locals() {
			own := selected(all, k)[0][name]
			differs := slices.ContainsFunc(all, func(other map[string]slice) bool {
				return len(other[name].lines) >= 3 && !slices.Equal(other[name].lines, own.lines)
			})
			if len(own.lines) >= 3 && (differs || own.open) {
				found.add(d, questions.Spec{Invocation: k, At: questions.AtExit, Variable: name}, float64(len(own.lines))*(1+bonus(differs, 1)))
			}
		}
	}
	return found.best()
}

// slice is roughly the lines that a variable's value comes from.
type slice struct {
	lines []int
	open  bool // in a neighbouring test, one of its variables is assigned on another line
}

func (d *drafting) slicesAfter(path []int) map[string]slice {
	elsewhere, behind := map[string]bool{}, map[string]slice{}
	for _, stmt := range d.Stmts() {
		for _, name := range stmt.Writes {
			elsewhere[name.ID] = elsewhere[name.ID] || d.passedBy(stmt)
		}
	}
	for _, line := range path {
		for _, stmt := range first(d.StmtsAt(line), 1) {
			lines, open := []int{stmt.Line}, false
			for _, name := range stmt.Reads {
				lines, open = append(lines, behind[name.ID].lines...), open || behind[name.ID].open || elsewhere[name.ID]
			}
			slices.Sort(lines)
			lines = slices.Compact(lines)
			for _, name := range stmt.Writes {
				behind[name.ID] = slice{lines, open || elsewhere[name.ID]}
			}
		}
	}
	return behind
}

func proposeRaised(d *drafting) []questions.Spec {
	var raising []int
	for i, events := range first(invocations(d.seen.Run, d.Name), maxInvocation) {
		if last := events[len(events)-1]; last.Kind == trace.Return && last.Raised {
			raising = append(raising, i+1)
		}
	}
	if len(raising) <= 1 {
		return whole(d)
	}
	return forEach(ranked(raising, func(k int) float64 { return d.luck(k) }), questions.Spec{})
}
