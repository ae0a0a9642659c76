package harvest

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// callees returns the other functions that the lead's function calls itself, of those that questions may name.
func (h *harvester) callees(l *lead) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.activity.Callees)), func(name string) bool { return h.targets[name] == nil || name == l.Name })
}

// passedCallees returns the functions that it calls in the lead's neighbours, and that the lead's tests never run.
func (h *harvester) passedCallees(l *lead) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.nearby.Callees)), func(name string) bool {
		return h.targets[name] == nil || slices.ContainsFunc(h.targets[name].visits, func(v visit) bool { return slices.Contains(l.tests, v.test) })
	})
}

// calleeActivities returns what the callees did in the lead's tests.
func (h *harvester) calleeActivities(l *lead) []*vet.Activity {
	var all []*vet.Activity
	for _, name := range h.callees(l) {
		var activities []*vet.Activity
		for _, v := range h.targets[name].visits {
			if slices.Contains(l.tests, v.test) {
				activities = append(activities, v.Activity)
			}
		}
		all = append(all, vet.Sum(activities...))
	}
	return all
}

// overrides returns the callees that share their bare name with another callee.
func (h *harvester) overrides(l *lead) []string {
	callees := h.callees(l)
	return slices.DeleteFunc(slices.Clone(callees), func(name string) bool {
		return strings.HasSuffix(name, "__") || !slices.ContainsFunc(callees, func(other string) bool { return other != name && path.Ext(other) == path.Ext(name) })
	})
}

// beneath counts the calls that happen under the lead's function, of the functions that questions may
// name, and returns those functions with the nearest and least plain first.
func (d *drafting) beneath() ([]string, map[string]int) {
	distance, nearest, calls := map[int]int{}, map[string]int{}, map[string]int{}
	for event := range d.seen.Run.Events {
		name := event.Func.Name
		switch {
		case event.Kind != trace.Call:
		case name == d.Name:
			distance[event.Frame] = 1
		case distance[event.Parent] > 0:
			if distance[event.Frame] = distance[event.Parent] + 1; d.targets[name] != nil {
				if calls[name]++; calls[name] == 1 || distance[event.Frame] < nearest[name] {
					nearest[name] = distance[event.Frame]
				}
			}
		}
	}
	return ranked(slices.Sorted(maps.Keys(calls)), func(name string) float64 {
		score := d.luck(name)*1.5 - float64(nearest[name]) + min(float64(calls[name]), 4)/4
		if strings.HasSuffix(name, "__") { // the interpreter decides when to call __hash__ or __eq__
			score -= 3
		}
		return score
	}), calls
}

func proposeCallOrder(d *drafting) []questions.Spec {
	names, calls := d.beneath()
	var funcs []string
	total := 0
	for _, name := range first(names, 10) {
		if total+calls[name] <= 30 && len(funcs) < 5 {
			funcs, total = append(funcs, name), total+calls[name]
		}
	}
	if slices.Sort(funcs); len(funcs) < 2 {
		return nil
	}
	return []questions.Spec{{Funcs: funcs, Within: d.Name}}
}

func proposeCallCount(d *drafting) []questions.Spec {
	names, calls := d.beneath()
	var specs []questions.Spec
	for _, name := range first(names, 8) {
		if calls[name] >= 4 && calls[name] != len(d.paths) {
			specs = append(specs, questions.Spec{Func: name, Within: d.Name})
		}
	}
	specs = ranked(specs, func(spec questions.Spec) float64 { return float64(min(calls[spec.Func], 12)) })
	if len(d.paths) >= 4 {
		specs = append(first(specs, maxSpecs-1), questions.Spec{})
	}
	return specs
}

// idle returns functions beside the given ones, in their files, that never run under the lead's function.
func (d *drafting) idle(beside []string, calls map[string]int) []string {
	text := d.File.Text
	passed := d.passedCallees(d.lead)
	names := slices.Clone(passed)
	for _, name := range append([]string{d.Name}, beside...) {
		file := d.targets[name].File
		for _, fn := range file.Funcs {
			shared := slices.ContainsFunc(file.Funcs, func(other *source.Func) bool { return other != fn && other.Name == fn.Name })
			if !shared && vet.IsNamed(fn.Name) && d.aim.has(fn) && calls[fn.Name] == 0 && fn.Name != d.Name && !strings.HasSuffix(fn.Name, "__") {
				names = append(names, fn.Name)
			}
		}
		text += d.targets[name].File.Source(d.targets[name].Node())
	}
	own := d.File.Source(d.Node())
	return ranked(unique(names), func(name string) float64 {
		// One that the code names, or that ran elsewhere, cannot be ruled out at a glance.
		bare := path.Ext(name)[1:] + "("
		return d.luck(name) + bonus(slices.Contains(passed, name), 3) + float64(2*min(strings.Count(own, bare), 1)+min(strings.Count(text, bare), 2)+min(d.seen.Activity(name).Invocations, 1))
	})
}

func proposeInvocationCounts(d *drafting) []questions.Spec {
	names, calls := d.beneath()
	funcs := first(names, 5)
	if d.luck("idle") < 0.5 {
		funcs = slices.Concat(funcs, first(d.idle(funcs, calls), 1))
	}
	if slices.Sort(funcs); len(funcs) < 2 {
		return nil
	}
	return []questions.Spec{{Funcs: funcs, Within: d.Name}}
}

func proposeCoveredFunctions(d *drafting) []questions.Spec {
	names, calls := d.beneath()
	funcs := first(names, 4+int(d.luck("ran")*4))
	funcs = slices.Concat(funcs, first(d.idle(funcs, calls), 3+int(d.luck("idle")*3)))
	if slices.Sort(funcs); len(funcs) < 4 {
		return nil
	}
	return []questions.Spec{{Funcs: funcs, Within: d.Name}}
}

func proposeDepth(d *drafting) []questions.Spec {
	names, _ := d.beneath()
	funcs := append([]string{d.Name}, first(names, 3)...)
	slices.Sort(funcs)
	return []questions.Spec{{Funcs: funcs}}
}

// proposeDispatch finds the statements from which several methods of one name were called.
func proposeDispatch(d *drafting) []questions.Spec {
	at, called := map[int]int{}, map[int][]string{}
	for event := range d.seen.Run.Events {
		if event.Func.Name == d.Name && event.Kind == trace.Line {
			for _, stmt := range first(d.StmtsAt(event.Line), 1) {
				at[event.Frame] = stmt.Line
			}
		}
		if line := at[event.Parent]; event.Kind == trace.Call && event.Direct && line > 0 && slices.Contains(d.overrides(d.lead), event.Func.Name) {
			called[line] = append(called[line], event.Func.Name)
		}
	}
	var specs []questions.Spec
	for _, line := range slices.Sorted(maps.Keys(called)) {
		if distinct(called[line]) < 2 {
			continue
		}
		funcs := unique(slices.Clone(called[line]))
		var rivals []string // so that the list of candidates is not the answer's set
		for _, name := range slices.Sorted(maps.Keys(d.targets)) {
			if d.targets[name] != nil && path.Ext(name) == path.Ext(funcs[0]) && !slices.Contains(funcs, name) {
				rivals = append(rivals, name)
			}
		}
		funcs = append(funcs, first(ranked(rivals, func(name string) float64 { return d.luck(name) }), 3)...)
		slices.Sort(funcs)
		specs = append(specs, questions.Spec{Func: d.Name, Line: line, Funcs: funcs})
	}
	return specs
}
