package questions

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Merge returns one scope that captures all that the given ones do. Their functions must come from one Index.
func Merge(scopes ...trace.Scope) trace.Scope {
	var merged trace.Scope
	places := map[*source.Func]int{}
	skipTests := true
	for _, scope := range scopes {
		for _, target := range scope.Targets {
			if _, ok := places[target.Func]; !ok {
				places[target.Func] = len(merged.Targets)
				merged.Targets = append(merged.Targets, trace.Target{Func: target.Func})
			}
			addCapture(&merged.Targets[places[target.Func]].Capture, target.Capture)
		}
		if len(scope.Under) > 0 {
			merged.Under = append(merged.Under, scope.Under...)
			skipTests = skipTests && scope.SkipTests
			addCapture(&merged.Rest, scope.Rest)
		}
	}
	slices.Sort(merged.Under)
	merged.Under = slices.Compact(merged.Under)
	merged.SkipTests = skipTests && len(merged.Under) > 0
	for i, target := range merged.Targets {
		if IsUnder(target.Func.File.Path, merged.Under) {
			addCapture(&merged.Targets[i].Capture, merged.Rest)
		}
	}
	return merged
}

func addCapture(to *trace.Capture, more trace.Capture) {
	to.Lines = to.Lines || more.Lines
	to.Locals = to.Locals || more.Locals
	to.Results = to.Results || more.Results
	to.Measure = to.Measure || more.Measure
	for _, probe := range more.Probes {
		at := slices.IndexFunc(to.Probes, func(p trace.Probe) bool { return p.Expr == probe.Expr && p.Truth == probe.Truth })
		if at < 0 {
			at, to.Probes = len(to.Probes), append(to.Probes, trace.Probe{Expr: probe.Expr, Truth: probe.Truth})
		}
		p := &to.Probes[at]
		p.Always, p.Entry, p.Exit = p.Always || probe.Always, p.Entry || probe.Entry, p.Exit || probe.Exit
		p.Before, p.After = joinLines(p.Before, probe.Before), joinLines(p.After, probe.After)
	}
}

func joinLines(a, b []int) []int {
	lines := slices.Concat(a, b)
	slices.Sort(lines)
	return slices.Compact(lines)
}

// WithLines returns the scope with the lines of each target captured, so that the paths of runs can be compared.
func WithLines(scope trace.Scope) trace.Scope {
	scope.Targets = slices.Clone(scope.Targets)
	for i := range scope.Targets {
		scope.Targets[i].Capture.Lines = true
	}
	return scope
}
