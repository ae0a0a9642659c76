package harvest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// chance returns a number in [0, 1) that depends only on the seed and the keys. Unlike a stream of
// random numbers, it gives each thing the same draw whatever else is drawn for, and in whatever order.
func (h *harvester) chance(keys ...any) float64 {
	bits, _ := strconv.ParseUint(suite.Digest(h.Seed, keys)[:13], 16, 64)
	return float64(bits) / (1 << 52)
}

// ranked returns the items by falling score; the sort is stable.
func ranked[T any](items []T, score func(T) float64) []T {
	scores, order := make([]float64, len(items)), make([]int, len(items))
	for i, item := range items {
		scores[i], order[i] = score(item), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	sorted := make([]T, len(items))
	for i, at := range order {
		sorted[i] = items[at]
	}
	return sorted
}

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }

// bonus is a term of a score that counts only under a condition.
func bonus(applies bool, points float64) float64 {
	if applies {
		return points
	}
	return 0
}

func unique(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
