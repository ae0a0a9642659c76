package invariant

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func exprs(predicates []Predicate) []string {
	var all []string
	for _, p := range predicates {
		all = append(all, p.Expr)
	}
	return all
}

func TestRelationsAndNearMissesAreMined(t *testing.T) {
	held, missed := Mine([]Column{
		{Expr: "i", Values: []int64{0, 1, 2, 3, 4, 5, 6, 7}},
		{Expr: "odd", Values: []int64{-3, -1, 1, 3, 5, 7, 9, 11}},
		{Expr: "left", Values: []int64{7, 6, 5, 4, 3, 2, 1, 0}},
		{Expr: "n", Values: []int64{7, 7, 7, 7, 7, 7, 7, 7}},
		{Expr: "step", Values: []int64{10, 20, 10, 20, 10, 20, 40, 10}},
	}, []Predicate{
		{Expr: "late", Truth: []bool{true, true, true, true, true, true, false, true}},
		{Expr: "early", Truth: []bool{true, false, true, true, true, true, true, true}},
		{Expr: "often", Truth: []bool{true, true, true, true, true, false, false, false}},
	})
	assert.Subset(t, exprs(held), []string{
		"odd == 2 * i - 3", "left == -i + 7", "i + left == n", "i <= n", "odd % 2 == 1", "odd >= -3", "step in (10, 20, 40)",
	})
	assert.Subset(t, exprs(missed), []string{"i < n", "i <= 6", "step in (10, 20)", "step <= 20", "late"})
	for _, dull := range []string{"i >= 0", "n <= 7", "i < step", "odd >= -1", "early", "often"} {
		assert.NotContains(t, append(exprs(held), exprs(missed)...), dull)
	}
}

func TestStructuralPredicatesFollowTypes(t *testing.T) {
	assert.ElementsMatch(t, []string{"xs == sorted(xs)", "len(set(xs)) == len(xs)", "x in xs"},
		exprs(Structural([]string{"xs", "x", "cart"}, map[string]string{"xs": "list", "x": "int", "cart": "Cart"})))
}
