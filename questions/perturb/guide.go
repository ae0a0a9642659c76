package perturb

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

const (
	maxHints    = 60       // of each type
	maxReceived = 64 << 10 // bytes of arguments
	otherCall   = 0.08     // the heat of a line that calls the function, but not for the invocation asked about
)

// line is a line of a file, as a trace names it.
type line struct {
	file   string
	number int
}

// guide is what the original tests did, as far as it tells which of their inputs matter.
type guide struct {
	first    map[line]int // the number of each line's first event
	heat     map[line]float64
	last     int             // the number of the last event asked about
	subjects []*source.Func  // the functions asked about that ran
	traced   map[string]bool // files
	received strings.Builder
	hints    inputs.Hints
}

// frame is one of a trace, with the line that it has come to.
type frame struct {
	at     line
	parent *frame
	asked  bool
}

func newGuide(run *vet.Run, plan *questions.Plan) *guide {
	g := &guide{first: map[line]int{}, heat: map[line]float64{}, traced: map[string]bool{}}
	spec, frames := plan.Spec, map[int]*frame{}
	if spec.Ask == "raised_exception" && spec.Invocation == 0 {
		spec.Invocation = firstToRaise(run, spec.Func)
	}
	// callers has, for each line asked about, the lines that were on the stack when it ran.
	callers := map[line]map[line]bool{}
	count, invocations, hits := 0, 0, 0
	hitLine, hit := moment(plan)
	var stack []line // of the last event asked about
	for event := range run.Events {
		count++
		fn, f := event.Func.Func, frames[event.Frame]
		subject := isSubject(fn, spec)
		if f == nil {
			if fn.Name == spec.Func {
				invocations++
			}
			f = &frame{asked: subject && (spec.Invocation == 0 || spec.Invocation == invocations && fn.Name == spec.Func)}
			frames[event.Frame], g.traced[fn.File.Path] = f, true
			if replica.IsDef(fn.Node()) {
				g.hints.Learn(fn)
			}
			if subject && !slices.Contains(g.subjects, fn) {
				g.subjects = append(g.subjects, fn)
			}
		}
		f.at, f.parent = line{fn.File.Path, event.Line}, frames[event.Parent]
		if g.first[f.at] == 0 {
			g.first[f.at] = count
		}
		if !subject {
			continue
		}
		asked := f.asked && (hit == 0 || hits < hit)
		if asked {
			if g.last, stack = count, stack[:0]; callers[f.at] == nil {
				callers[f.at] = map[line]bool{}
			}
			if event.Kind == trace.Line && event.Line == hitLine || event.Kind == trace.Return && hitLine == 0 {
				hits++
			}
		}
		for caller := f.parent; caller != nil; caller = caller.parent {
			if g.heat[caller.at] = otherCall; asked && source.IsTest(caller.at.file) {
				callers[f.at][caller.at], stack = true, append(stack, caller.at)
			}
		}
	}
	g.weigh(callers)
	if hit > 0 { // What came before the moment asked about only moves it.
		for at := range g.heat {
			g.heat[at] /= 3
		}
		for _, at := range stack {
			g.heat[at] = 1
		}
	}
	return g
}

// firstToRaise returns the number of the first invocation of a function to end by an exception.
func firstToRaise(run *vet.Run, name string) int {
	numbers := map[int]int{}
	for event := range run.Events {
		switch {
		case event.Func.Name != name:
		case event.Kind == trace.Call:
			numbers[event.Frame] = len(numbers) + 1
		case event.Raised:
			return numbers[event.Frame]
		}
	}
	return 0
}

// moment returns which run of which line a question is about, or a hit of 0 if it is about them all.
// Line 0 stands for the invocation as a whole.
func moment(plan *questions.Plan) (line, hit int) {
	spec := plan.Spec
	for _, target := range plan.Scope.Targets {
		if loops := target.Func.StmtsAt(spec.Loop); spec.Iteration > 0 && len(loops) > 0 && len(loops[0].Body) > 0 {
			return loops[0].Body[0].Line, spec.Iteration
		}
	}
	if spec.Ask == "observed_state" || spec.Ask == "data_slice" {
		return spec.Line, max(spec.Hit, 1)
	}
	return spec.Line, spec.Hit
}

func isSubject(fn *source.Func, spec questions.Spec) bool {
	return fn.Name == spec.Func || slices.Contains(spec.Funcs, fn.Name) ||
		!source.IsTest(fn.File.Path) && questions.IsUnder(fn.File.Path, spec.Under)
}

// weigh gives most heat to the lines of tests that reach what few others do.
func (g *guide) weigh(callers map[line]map[line]bool) {
	shares, most := map[line]int{}, 0
	for _, lines := range callers {
		for caller := range lines {
			shares[caller] += 1 << 20 / len(lines) // Integers add up alike in any order.
			most = max(most, shares[caller])
		}
	}
	for caller, share := range shares {
		g.heat[caller] = 0.3 + 0.7*float64(share)/float64(most)
	}
}

// over returns the largest value that the lines of a node have. A replica's helpers lie outside the
// repository, where they are not traced, and get the fallback.
func (g *guide) over(m *replica.Module, n *source.Node, untraced float64, value func(line) float64) (most float64) {
	if !g.traced[m.Path] && m.Path != m.Name {
		return untraced
	}
	for number := n.Line; number <= n.EndLine; number++ {
		most = max(most, value(line{m.Path, number}))
	}
	return most
}

func (g *guide) Ran(m *replica.Module, n *source.Node) bool {
	return g.over(m, n, 1, func(l line) float64 { return float64(g.first[l]) }) > 0
}

func (g *guide) Early(m *replica.Module, n *source.Node) bool {
	return g.over(m, n, 1, func(l line) float64 {
		if g.first[l] > g.last {
			return 0
		}
		return float64(g.first[l])
	}) > 0
}

func (g *guide) Heat(m *replica.Module, n *source.Node) float64 {
	return g.over(m, n, 0, func(l line) float64 { return g.heat[l] })
}

func (g *guide) Reaches(m *replica.Module, n *source.Node) bool { return g.Heat(m, n) > 0 }

func (g *guide) Received(text string) bool { return strings.Contains(g.received.String(), text) }

// learnValues runs the tests once more, for the arguments of the functions asked about and for
// what their branches compare.
func (g *guide) learnValues(ctx context.Context, v *vet.Vetter, tests []string, index *source.Index) error {
	numbers, texts := map[float64]bool{}, map[string]bool{}
	var scope trace.Scope
	for _, traced := range g.subjects[:min(len(g.subjects), 8)] {
		file, err := index.File(ctx, traced.File.Path)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(file.Funcs, func(fn *source.Func) bool { return fn.Name == traced.Name && fn.FirstLine == traced.FirstLine }); at >= 0 {
			scope.Targets = append(scope.Targets, trace.Target{Func: file.Funcs[at], Capture: g.readBranches(file.Funcs[at], numbers, texts)})
		}
	}
	run, err := v.Fork(ctx, tests, scope)
	if err != nil {
		return err
	}
	for event := range run.Events {
		for _, reading := range event.Readings {
			value := reading.Value
			number, err := strconv.ParseFloat(value.Number, 64)
			switch {
			case reading.Status != trace.Read || value.Inexact != "":
			case event.Kind == trace.Call:
				if g.received.Len() < maxReceived {
					g.received.WriteString(value.Repr + "\n")
				}
			case err == nil && len(numbers) < maxHints && math.Abs(number) < 1e15 && number == math.Trunc(number):
				numbers[number] = true
			case value.Type == "str" && len(texts) < maxHints:
				texts[value.Repr[1:len(value.Repr)-1]] = true
			}
		}
	}
	g.hints.Numbers, g.hints.Strings = slices.Sorted(maps.Keys(numbers)), slices.Sorted(maps.Keys(texts))
	return nil
}

// readBranches notes the literals in the comparisons that ran, and returns the capture of their other operands.
func (g *guide) readBranches(fn *source.Func, numbers map[float64]bool, texts map[string]bool) trace.Capture {
	capture := trace.Capture{Lines: true}
	for _, param := range fn.Params() {
		if param != "self" && param != "cls" {
			capture.Probes = append(capture.Probes, trace.Probe{Expr: param, Entry: true})
		}
	}
	fn.Node().Inspect(func(test *source.Node) bool {
		compares := test.Is("Compare", "MatchValue") || slices.Contains([]string{"startswith", "endswith", "split", "partition"}, replica.Callee(test))
		if !compares || g.first[line{fn.File.Path, test.Line}] == 0 {
			return true
		}
		test.Inspect(func(n *source.Node) bool {
			number, isNumber := inputs.NumberOf(n)
			switch bound := n.Field == "comparators" && !strings.HasPrefix(test.Attr("ops"), "Is"); {
			case isNumber:
				numbers[number] = true
			case replica.IsString(n):
				texts[replica.StringOf(n)] = true
			case bound && (n.Is("Name") || n.Is("Attribute") && n.Child("value").Is("Name")):
				capture.Probes = append(capture.Probes, trace.Probe{Expr: fn.File.Source(n), Before: []int{test.Line}})
			}
			return !isNumber
		})
		return false
	})
	return capture
}
