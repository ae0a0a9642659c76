package dataflow

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Pair is a use of a variable, with the definition that it read.
type Pair struct {
	Variable string `json:"variable"`
	DefLine  int    `json:"def_line"`
	UseLine  int    `json:"use_line"`
}

// Compare orders pairs by variable, definition and use.
func (p Pair) Compare(q Pair) int {
	return cmp.Or(cmp.Compare(p.Variable, q.Variable), p.DefLine-q.DefLine, p.UseLine-q.UseLine)
}

// Use is a pair that a statement read, or may have.
type Use struct {
	Pair
	Sure  bool
	Chain int // how many definitions lead up to it, at the most
}

// Point is the moment before or after a statement, or one that may have been. Frame.Slice tells its state.
type Point struct {
	Stmt  *source.Stmt
	After bool
	Sure  bool
}

// Slice is where the value of a variable came from.
type Slice struct {
	Lines   []int // of the definitions, ascending; none if the variable is unbound
	Chain   int
	Unclear int // if not 0, a line on which something that bears on the slice may or may not have run
}

// origin is the definitions that something came from, as sets of lines from the function's first.
type origin struct {
	sure, possible *big.Int // never changed once set; nil is empty
	chain          int
	unclear        int // the last line that made the two differ
}

// value is what a variable holds.
type value struct {
	defs      []int // the lines on which its definition may be
	maybeGone bool  // it may be unbound although defs has some
	origin
}

var noLines = new(big.Int)

func union(x, y *big.Int) *big.Int {
	if x == nil || y == nil || x == y {
		return cmp.Or(x, y)
	}
	return new(big.Int).Or(x, y)
}

// with returns o and also what other came from, which was read on a line.
func (o origin) with(other origin, sure bool, line int) origin {
	o.possible, o.unclear = union(o.possible, other.possible), cmp.Or(other.unclear, o.unclear)
	if sure {
		o.sure, o.chain = union(o.sure, other.sure), max(o.chain, other.chain)
	} else {
		o.unclear = line
	}
	return o
}

// or returns what is known of something that came from either o or other, because of a line.
func (o origin) or(other origin, line int) origin {
	both := new(big.Int).And(cmp.Or(o.sure, noLines), cmp.Or(other.sure, noLines))
	return origin{both, union(o.possible, other.possible), min(o.chain, other.chain), line}
}

// Slice returns where a variable's value came from, at the frame's current point.
func (f *Frame) Slice(variable string) Slice {
	index, ok := f.a.variables[f.a.fn.Mangle(variable)]
	if !ok || len(f.values[index].defs) == 0 {
		return Slice{}
	}
	v := f.values[index]
	slice := Slice{Chain: v.chain}
	for bit := range v.possible.BitLen() {
		if v.possible.Bit(bit) == 1 {
			slice.Lines = append(slice.Lines, f.a.fn.FirstLine+bit)
		}
	}
	if v.maybeGone || v.sure.Cmp(v.possible) != 0 {
		slice.Unclear = cmp.Or(v.unclear, v.defs[0])
	}
	return slice
}

func (f *Frame) define(variable, line int, from origin, sure bool) {
	if from.chain++; f.listener.Point != nil {
		own := new(big.Int).SetBit(noLines, max(line-f.a.fn.FirstLine, 0), 1)
		from.sure, from.possible = union(from.sure, own), union(from.possible, own)
	}
	v := &f.values[variable]
	if sure || len(v.defs) == 0 {
		*v = value{append(v.defs[:0], line), !sure, from}
		return
	}
	if !slices.Contains(v.defs, line) {
		v.defs = append(v.defs, line)
	}
	v.origin = v.or(from, line)
}

func (f *Frame) unbind(variable int, sure bool) {
	if v := &f.values[variable]; sure {
		*v = value{defs: v.defs[:0]}
	} else {
		v.maybeGone = true
	}
}

// apply does what a run did to the variables, and tells the listener.
func (f *Frame) apply(g *group, statuses []status) {
	for _, m := range g.members {
		f.a.pairs = f.a.pairs[:0]
		var read origin
		for i := m.from; i < m.upTo; {
			end := i + 1
			loop := g.blocks[g.sites[i].block].loop
			if loop == 0 {
				read, i = f.visit(g.sites[i], statuses[i], read), end
				continue
			}
			for end < m.upTo && g.blocks[g.sites[end].block].loop == loop {
				end++
			}
			read, i = f.passes(g, g.sites[i:end], statuses[i:end], read), end
		}
		f.report()
	}
}

// passes does what a comprehension did, of which the statuses say whether it happened on any pass.
func (f *Frame) passes(g *group, sites []site, statuses []status, read origin) origin {
	before, defines := read, 0
	for i, s := range sites {
		if s.kind == siteDef && statuses[i] != skipped {
			// Of the reads in the comprehension, only those that every way here passes surely came first.
			from := before.with(read, false, s.line)
			for j, use := range sites[:i] {
				if use.kind == siteUse && statuses[j] == ran && g.dominates(use.block, s.block) {
					from = from.with(f.values[use.variable].origin, true, use.line)
				}
			}
			f.visit(s, statuses[i], from)
			defines++
			continue
		}
		read = f.visit(s, statuses[i], read)
	}
	// A later pass can read what an earlier one defined.
	for range defines {
		for i, s := range sites {
			read = f.visit(s, min(statuses[i], unknown), read)
		}
	}
	return read
}

// visit does one site, and returns what the statement has read so far.
func (f *Frame) visit(s site, happened status, read origin) origin {
	sure := happened == ran
	if happened == skipped {
		return read
	}
	switch s.kind {
	case siteUse:
		v := &f.values[s.variable]
		// A nested function may have bound what this frame may have deleted.
		sure = sure && (!v.maybeGone || !f.a.shared[s.variable])
		for _, line := range v.defs {
			f.a.pairs = append(f.a.pairs, Use{Pair{f.a.written[s.variable], line, s.line}, sure && len(v.defs) == 1, v.chain})
		}
		return read.with(v.origin, sure, s.line)
	case siteDef:
		from := read
		if s.from != nil {
			from = f.sources[s.from]
		}
		f.define(s.variable, s.line, from, sure)
	case siteDel:
		f.unbind(s.variable, sure)
	case siteSource:
		if f.sources == nil {
			f.sources = map[*source.Stmt]origin{}
		}
		from := read
		if !sure {
			from = read.or(f.sources[s.stmt], s.line)
		}
		f.sources[s.stmt] = from
	default:
		if f.listener.Point != nil {
			f.listener.Point(Point{Stmt: s.stmt, After: s.kind == siteAfter, Sure: sure})
		}
	}
	return read
}

// report gives the listener each of a statement's pairs once.
func (f *Frame) report() {
	if f.listener.Use == nil {
		return
	}
	slices.SortFunc(f.a.pairs, func(x, y Use) int { return cmp.Or(x.Compare(y.Pair), oneIf(y.Sure)-oneIf(x.Sure)) })
	for i, use := range f.a.pairs {
		if i == 0 || use.Pair != f.a.pairs[i-1].Pair {
			f.listener.Use(use)
		}
	}
}
