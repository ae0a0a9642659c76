package harvest

import (
	"math"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// selectionsIn is selections among the invocations that a table has.
func (d *drafting) selectionsIn(t *table) []int {
	if len(t.frames) != len(d.paths) {
		return nil
	}
	return first(d.selections(func(paths [][]int) float64 {
		return variety(paths) + math.Log2(float64(1+len(slices.Concat(paths...))))*2
	}), 4)
}

// computed weighs a variable by whether the function works it out, or only takes it from an iterable or its caller.
func (d *drafting) computed(expr string) float64 {
	for _, p := range d.steps(1) {
		if slices.Contains(written(p.stmt), expr) && !p.stmt.Node.Child("value").Is("Constant") {
			return 1
		}
	}
	return 0.3
}

// spelledOut reports whether a value can be copied from a statement that binds the variable.
func (d *drafting) spelledOut(expr, repr string) bool {
	binds := func(stmt *source.Stmt) bool { return slices.Contains(written(stmt), expr) }
	if slices.ContainsFunc(d.ran(1, "Import", "ImportFrom", "ClassDef"), binds) {
		return true
	}
	writers := slices.DeleteFunc(d.ran(1, assignments...), func(stmt *source.Stmt) bool { return !binds(stmt) })
	if len(writers) != 1 || writers[0].Node.Is("AugAssign") || writers[0].Node.Child("value") == nil {
		return false
	}
	value := writers[0].Node.Child("value")
	return value.Is("Constant") || d.File.Source(value) == repr
}

// late returns a number from the later half of 1 to n, which a reader can still count to.
func (d *drafting) late(n int, keys ...any) int {
	n = min(n, 24)
	return n - int(d.luck(keys...)*float64(n/2))
}

func proposeState(d *drafting) []questions.Spec {
	t := d.table(false)
	var found proposals
	for _, k := range d.selectionsIn(t) {
		for _, p := range d.steps(1) {
			observations := t.at(p, k)
			if len(observations) == 0 || k == 0 && len(t.frames) > 1 {
				continue
			}
			hit := d.late(len(observations), p.stmt.Line)
			entry, now := selected(t.frames, k)[0][0], observations[hit-1]
			weights, score := map[string]float64{}, 0.0
			variables := slices.DeleteFunc(slices.Clone(t.exprs), func(expr string) bool {
				value, bound := now.value(expr)
				before, _ := entry.value(expr)
				weights[expr] = d.computed(expr) * min(float64(len(value.Repr)), 6)
				return !bound || !writable(value) || value.Repr == before.Repr || d.spelledOut(expr, value.Repr)
			})
			variables = first(ranked(variables, func(expr string) float64 { return weights[expr] }), 5)
			for _, expr := range variables {
				score += weights[expr]
			}
			if slices.Sort(variables); len(variables) >= 2 {
				found.add(d, p.in(questions.Spec{Invocation: k, Hit: hit, Variables: variables}), score+float64(min(hit, 6)))
			}
		}
	}
	return found.best()
}

func proposeHistory(d *drafting) []questions.Spec {
	t := d.table(false)
	var found proposals
	for _, k := range d.selectionsIn(t) {
		for _, expr := range t.exprs {
			var history []string
			for _, moments := range selected(t.frames, k) {
				history = append(history, slices.Compact(reprs(moments, expr))...)
			}
			if kinds := distinct(history); kinds >= 3 && len(history) <= 30 && len(history) > len(selected(t.frames, k)) && d.computed(expr) == 1 {
				found.add(d, questions.Spec{Invocation: k, Variable: expr}, float64(min(kinds, 10)))
			}
		}
	}
	return found.best()
}

// eachStep calls visit with the observations of each variable just after a statement has changed it.
func (d *drafting) eachStep(t *table, visit func(spec questions.Spec, observations []moment)) {
	for _, p := range d.steps(3) {
		for _, expr := range written(p.stmt) {
			for _, expr := range []string{expr, "len(" + expr + ")"} {
				if slices.Contains(t.exprs, expr) || slices.Contains(t.sized, expr) {
					visit(p.in(questions.Spec{Variable: expr}), t.at(p, 0))
				}
			}
		}
	}
}

func proposeUniqueValues(d *drafting) []questions.Spec {
	var found proposals
	d.eachStep(d.table(false), func(spec questions.Spec, observations []moment) {
		if kinds := distinct(reprs(observations, spec.Variable)); kinds >= 3 && kinds <= 20 {
			found.add(d, spec, float64(min(kinds, 10)))
		}
	})
	return found.best()
}

// numbers returns an expression's values, if it is a number at each observation.
func numbers(observations []moment, expr string) []string {
	if slices.ContainsFunc(observations, func(m moment) bool { value, ok := m.value(expr); return !ok || value.Number == "" }) {
		return nil
	}
	return reprs(observations, expr)
}

func proposeRange(d *drafting) []questions.Spec {
	var found proposals
	d.eachStep(d.table(false), func(spec questions.Spec, observations []moment) {
		if kinds := distinct(numbers(observations, spec.Variable)); kinds >= 3 {
			found.add(d, spec, float64(min(kinds, 10)))
		}
	})
	return found.best()
}

func proposeReturn(d *drafting) []questions.Spec {
	var found proposals
	for i, events := range first(d.watch(trace.Capture{Results: true}), min(maxInvocation, len(d.paths))) {
		if value := events[len(events)-1].Value; value != nil && writable(*value) && len(d.paths[i]) >= minLines {
			found.add(d, questions.Spec{Invocation: i + 1}, float64(min(len(value.Repr), 20)*min(len(d.paths[i]), 40)))
		}
	}
	return found.best()
}

func proposeNthValue(d *drafting) []questions.Spec {
	t := d.table(false)
	var found proposals
	for _, k := range d.selectionsIn(t) {
		for _, loop := range d.busyLoops(3) {
			starts := t.at(point{stmt: loop.Body[0]}, k)
			for _, expr := range t.exprs {
				iteration := d.late(len(starts), loop.Line)
				if iteration < 3 || len(reprs(starts[iteration-1:iteration], expr)) == 0 || !changesIn(d.Stmts(), loop, expr) {
					continue
				}
				// A counter's value is the number of the iteration, which the question has.
				if kinds := distinct(reprs(starts[:iteration], expr)); kinds >= 3 && !counts(starts[:iteration], expr) {
					found.add(d, questions.Spec{Invocation: k, Loop: loop.Line, Iteration: iteration, Variable: expr}, float64(min(kinds, 8))*d.computed(expr))
				}
			}
		}
	}
	return found.best()
}

func changesIn(stmts []*source.Stmt, loop *source.Stmt, expr string) bool {
	return slices.ContainsFunc(stmts, func(stmt *source.Stmt) bool { return stmt.Within(loop) && slices.Contains(written(stmt), expr) })
}

// counts reports whether an expression goes up by one from each observation to the next.
func counts(observations []moment, expr string) bool {
	values := integers(observations, expr)
	for i, value := range values {
		if value != values[0]+int64(i) {
			return false
		}
	}
	return len(values) > 0
}
