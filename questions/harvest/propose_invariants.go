package harvest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/harvest/invariant"
)

// integers returns an expression's values, if it is a modest integer at each observation.
func integers(observations []moment, expr string) []int64 {
	var values []int64
	for _, m := range observations {
		value, _ := m.value(expr)
		number, err := strconv.ParseInt(value.Number, 10, 64)
		if err != nil || max(number, -number) > invariant.MaxValue {
			return nil
		}
		values = append(values, number)
	}
	return values
}

func lengths(observations []moment, expr string) []int64 {
	var values []int64
	for _, m := range observations {
		value, _ := m.value(expr)
		if !value.HasLen {
			return nil
		}
		values = append(values, int64(value.Length))
	}
	return values
}

// mine returns what held at a point and what nearly did, those that take most thought first.
func (d *drafting) mine(t *table, observations []moment) (held, missed []invariant.Predicate) {
	var columns []invariant.Column
	for _, expr := range slices.Concat(t.exprs, t.sized) {
		name := strings.TrimSuffix(strings.TrimPrefix(expr, "len("), ")")
		given := !slices.ContainsFunc(d.Stmts(), func(stmt *source.Stmt) bool {
			return runs(d.activity, stmt) > 0 && slices.Contains(written(stmt), name)
		})
		if values := integers(observations, expr); values != nil {
			columns = append(columns, invariant.Column{Expr: expr, Values: values, Given: given})
		} else if values := lengths(observations, expr); values != nil {
			columns = append(columns, invariant.Column{Expr: "len(" + expr + ")", Values: values, Given: given})
		}
	}
	var evaluated []invariant.Predicate
	for _, p := range t.structural {
		for _, m := range observations {
			if status := m.values[p.Expr].Status; status == trace.True || status == trace.False {
				p.Truth = append(p.Truth, status == trace.True)
			}
		}
		if len(p.Truth) == len(observations) {
			evaluated = append(evaluated, p)
		}
	}
	held, missed = invariant.Mine(columns, evaluated)
	// Each kind has one chance, so that the many bounds do not crowd the relations out.
	rank := func(p invariant.Predicate) float64 { return d.luck(p.Kind) + d.luck(p.Expr)/2 }
	failing := map[string]bool{}
	return ranked(held, rank), slices.DeleteFunc(ranked(missed, rank), func(p invariant.Predicate) bool {
		// Near misses that fail together are one fact in several forms.
		repeated := failing[fmt.Sprint(p.Truth)]
		failing[fmt.Sprint(p.Truth)] = true
		return repeated
	})
}

// eachMined calls visit for the points that are seen often enough, with what was mined there.
func (d *drafting) eachMined(visit func(p point, observations int, held, missed []invariant.Predicate)) {
	t := d.table(true)
	for _, p := range d.steps(5) {
		if observations := t.at(p, 0); len(observations) >= 5 && len(observations) <= 500 {
			held, missed := d.mine(t, observations)
			visit(p, len(observations), held, missed)
		}
	}
}

// proposeInvariant asks only where there are both kinds, and lets chance choose, so that each is as likely.
func proposeInvariant(d *drafting) []questions.Spec {
	var found proposals
	d.eachMined(func(p point, observations int, held, missed []invariant.Predicate) {
		if len(held) > 0 && len(missed) > 0 {
			chosen := missed[0]
			if d.luck("held") < 0.5 {
				chosen = held[0]
			}
			found.add(d, p.in(questions.Spec{Predicate: chosen.Expr}), float64(min(observations, 30)))
		}
	})
	return found.best()
}

func proposeInvariantReport(d *drafting) []questions.Spec {
	const size = 4
	var found proposals
	d.eachMined(func(p point, observations int, held, missed []invariant.Predicate) {
		if len(held) == 0 || len(missed) == 0 {
			return
		}
		misses := min(max(1+int(d.luck("misses")*(size-1)), size-len(held)), len(missed))
		var predicates []string
		forms := map[string]bool{} // two bounds of one variable would tell on each other
		take := func(from []invariant.Predicate, upTo int) {
			for _, predicate := range mixed(from) {
				term, _, _ := strings.Cut(predicate.Expr, " ")
				if len(predicates) < upTo && !forms[predicate.Kind+term] {
					predicates, forms[predicate.Kind+term] = append(predicates, predicate.Expr), true
				}
			}
		}
		take(missed, misses)
		take(held, size)
		predicates = ranked(predicates, func(expr string) float64 { return d.luck("order", expr) })
		found.add(d, p.in(questions.Spec{Predicates: predicates}), float64(min(observations, 30)*len(predicates)))
	})
	return found.best()
}

// mixed orders predicates so that their kinds take turns.
func mixed(predicates []invariant.Predicate) []invariant.Predicate {
	kinds := map[string]float64{}
	return ranked(predicates, func(p invariant.Predicate) float64 { kinds[p.Kind]--; return kinds[p.Kind] })
}

func proposeMonotonicity(d *drafting) []questions.Spec {
	var found proposals
	if len(d.paths) > 20 {
		return nil
	}
	d.eachStep(d.table(false), func(spec questions.Spec, observations []moment) {
		if kinds := distinct(numbers(observations, spec.Variable)); kinds >= 3 && len(observations) >= 2*len(d.paths) {
			found.add(d, spec, float64(min(kinds, 10)))
		}
	})
	return found.best()
}
