package questions

import (
	"maps"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// combined is a set that each test adds to, for the spec's combine.
type combined[K comparable] map[K]*membership

type membership struct {
	last  *trace.Test
	tests int
}

// add reports whether the item is new to the test.
func (c combined[K]) add(test *trace.Test, item K) bool {
	m := c[item]
	if m == nil {
		m = &membership{}
		c[item] = m
	}
	if m.last == test {
		return false
	}
	m.last, m.tests = test, m.tests+1
	return true
}

// has reports whether an item is in the union or the intersection over the tests that reach func.
func (c combined[K]) has(q *question, item K) bool {
	return c[item] != nil && (q.spec.Combine != Intersection || c[item].tests == len(q.reached))
}

// items returns the union or the intersection, sorted and never nil.
func (c combined[K]) items(q *question, compare func(a, b K) int) []K {
	return slices.DeleteFunc(sortedKeys(c, compare), func(item K) bool { return !c.has(q, item) })
}

// sortedKeys never returns nil, which JSON would show as null.
func sortedKeys[K comparable, V any](m map[K]V, compare func(a, b K) int) []K {
	keys := slices.AppendSeq(make([]K, 0, len(m)), maps.Keys(m))
	slices.SortFunc(keys, compare)
	return keys
}
