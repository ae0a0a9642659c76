// Package invariant mines predicates from the values seen at one point of a program, as Daikon
// does: those that always held, and near misses that failed seldom and late. It only proposes;
// an answer comes from evaluating the predicate in the live frame.
package invariant

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Column is a Python expression with its integer value at each observation.
type Column struct {
	Expr   string
	Values []int64
	Given  bool // it is an argument as it came, of which alone nothing is worth asking
}

// MaxValue bounds the values of a column, so that their sums and products are exact.
const MaxValue = math.MaxInt32

// Predicate is a Python expression with its truth at each observation.
type Predicate struct {
	Expr  string
	Kind  string // such as "bound" or "linear"
	Truth []bool
}

// Held reports whether the predicate was always true.
func (p Predicate) Held() bool { return !slices.Contains(p.Truth, false) }

// NearMiss reports whether it failed, but in at most a quarter of the observations and not in their first third.
func (p Predicate) NearMiss() bool {
	failures := 0
	for _, truth := range p.Truth {
		if !truth {
			failures++
		}
	}
	return failures > 0 && failures*4 <= len(p.Truth) && slices.Index(p.Truth, false)*3 >= len(p.Truth)
}

type miner struct {
	observations int
	found        []Predicate
}

// Mine returns the predicates that held, and the near misses, over columns of one length and among
// predicates that were already evaluated. Columns that never change are only compared with others.
func Mine(columns []Column, evaluated []Predicate) (held, missed []Predicate) {
	m := miner{found: slices.Clone(evaluated)}
	columns = m.unequal(columns)
	for i, x := range columns {
		if varies(x) && !x.Given {
			m.single(x)
		}
		for j, y := range columns[:i] {
			if x.Given && y.Given {
				continue
			}
			if varies(x) || varies(y) {
				m.order(y, x)
			}
			if varies(x) && varies(y) {
				m.linear(y, x)
				m.linear(x, y)
				for k, z := range columns {
					if k != i && k != j {
						m.add("sum", fmt.Sprintf("%s + %s == %s", y.Expr, x.Expr, z.Expr), func(n int) bool { return y.Values[n]+x.Values[n] == z.Values[n] })
					}
				}
			}
		}
	}
	for _, p := range m.found {
		if p.Held() {
			held = append(held, p)
		} else if p.NearMiss() {
			missed = append(missed, p)
		}
	}
	return held, missed
}

// unequal keeps one of the columns that are always equal, as the others would only repeat its predicates.
func (m *miner) unequal(columns []Column) []Column {
	var kept []Column
	for _, x := range columns {
		m.observations = len(x.Values)
		if at := slices.IndexFunc(kept, func(y Column) bool { return slices.Equal(x.Values, y.Values) }); at < 0 {
			kept = append(kept, x)
		} else if varies(x) {
			m.add("order", kept[at].Expr+" == "+x.Expr, func(int) bool { return true })
		}
	}
	return kept
}

func varies(x Column) bool { return slices.Min(x.Values) != slices.Max(x.Values) }

// add reports whether the predicate held.
func (m *miner) add(kind, expr string, truth func(observation int) bool) bool {
	p := Predicate{Expr: expr, Kind: kind, Truth: make([]bool, m.observations)}
	for n := range p.Truth {
		p.Truth[n] = truth(n)
	}
	if p.Held() || p.NearMiss() {
		m.found = append(m.found, p)
	}
	return p.Held()
}

// single tries the tightest bounds and sets, and those one value short of them, so that their look does not tell them apart.
func (m *miner) single(x Column) {
	seen := map[int64]bool{}
	var firstSeen []int64
	for _, value := range x.Values {
		if !seen[value] {
			seen[value], firstSeen = true, append(firstSeen, value)
		}
	}
	sorted := slices.Sorted(maps.Keys(seen))
	for _, most := range sorted[len(sorted)-2:] {
		m.add("bound", fmt.Sprintf("%s <= %d", x.Expr, most), func(n int) bool { return x.Values[n] <= most })
	}
	for _, least := range sorted[:2] {
		if least != 0 { // lengths, indices and counts are all at least 0 without any reasoning
			m.add("bound", fmt.Sprintf("%s >= %d", x.Expr, least), func(n int) bool { return x.Values[n] >= least })
		}
	}
	for _, members := range [][]int64{firstSeen, firstSeen[:len(firstSeen)-1]} {
		if len(members) >= 2 && len(members) <= 5 && sorted[len(sorted)-1]-sorted[0] >= int64(len(sorted)) {
			var texts []string
			for _, member := range slices.Sorted(slices.Values(members)) {
				texts = append(texts, strconv.FormatInt(member, 10))
			}
			m.add("membership", fmt.Sprintf("%s in (%s)", x.Expr, strings.Join(texts, ", ")), func(n int) bool { return slices.Contains(members, x.Values[n]) })
		}
	}
	for _, modulus := range []int64{2, 3, 5} {
		rest := func(n int) int64 { return (x.Values[n]%modulus + modulus) % modulus } // Python's sign
		if len(sorted) >= 4 {
			m.add("modulus", fmt.Sprintf("%s %% %d == %d", x.Expr, modulus, rest(0)), func(n int) bool { return rest(n) == rest(0) })
		}
	}
}

// order keeps the strongest comparison that held, and the stronger ones that nearly did.
func (m *miner) order(x, y Column) {
	m.add("order", x.Expr+" == "+y.Expr, func(n int) bool { return x.Values[n] == y.Values[n] })
	// Values whose ranges lie far apart have an order that takes no thought.
	if slices.Max(x.Values)+1 < slices.Min(y.Values) || slices.Max(y.Values)+1 < slices.Min(x.Values) {
		return
	}
	for _, pair := range [][2]Column{{x, y}, {y, x}} {
		a, b := pair[0], pair[1]
		if m.add("order", a.Expr+" < "+b.Expr, func(n int) bool { return a.Values[n] < b.Values[n] }) ||
			m.add("order", a.Expr+" <= "+b.Expr, func(n int) bool { return a.Values[n] <= b.Values[n] }) {
			return
		}
	}
	m.add("order", x.Expr+" != "+y.Expr, func(n int) bool { return x.Values[n] != y.Values[n] })
}

// linear fits y to x through the first two different values of x.
func (m *miner) linear(x, y Column) {
	second := slices.IndexFunc(x.Values, func(value int64) bool { return value != x.Values[0] })
	rise, run := y.Values[second]-y.Values[0], x.Values[second]-x.Values[0]
	if rise == 0 || rise%run != 0 || max(rise/run, -rise/run) > 1000 {
		return
	}
	slope := rise / run
	offset := y.Values[0] - slope*x.Values[0]
	if slope == 1 && offset <= 0 || slope == -1 && x.Expr > y.Expr {
		return // equality, or the other way round says the same
	}
	right := map[int64]string{1: x.Expr, -1: "-" + x.Expr}[slope]
	if right == "" {
		right = fmt.Sprintf("%d * %s", slope, x.Expr)
	}
	if offset > 0 {
		right += fmt.Sprintf(" + %d", offset)
	} else if offset < 0 {
		right += fmt.Sprintf(" - %d", -offset)
	}
	m.add("linear", y.Expr+" == "+right, func(n int) bool { return y.Values[n] == slope*x.Values[n]+offset })
}

// Structural returns predicates on collections that only the live frame can evaluate, with their
// kinds: that a list is sorted or has no repeats, and that an item is in a collection. types has
// the name of each expression's type.
func Structural(exprs []string, types map[string]string) []Predicate {
	var found []Predicate
	for _, xs := range exprs {
		if types[xs] == "list" {
			found = append(found,
				Predicate{Expr: fmt.Sprintf("%s == sorted(%[1]s)", xs), Kind: "sorted"},
				Predicate{Expr: fmt.Sprintf("len(set(%s)) == len(%[1]s)", xs), Kind: "distinct"})
		}
		for _, x := range exprs {
			if slices.Contains([]string{"list", "tuple", "dict", "set"}, types[xs]) && (types[x] == "int" || types[x] == "str") {
				found = append(found, Predicate{Expr: x + " in " + xs, Kind: "membership"})
			}
		}
	}
	return found
}
