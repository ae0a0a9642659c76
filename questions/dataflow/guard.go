package dataflow

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Guard is an expression to evaluate before a statement, which runs none of the program's own code. Its
// value is a number that says, as far as can be known, how each of the statement's decisions will go.
type Guard struct {
	Expr  string
	Lines []int // those on which the statement can start
}

// A statement past these limits has no guard.
const (
	maxConstant  = 2000 // characters
	maxProgram   = 50_000
	maxDecisions = 200
)

// The four bits that a guard gives each decision; see guard.py. None is set if it knows nothing.
const (
	canYes = 1 << iota
	canNo
	sureYes // in a comprehension, on at least one pass
	sureNo
)

func verdict(bits *big.Int, decision int) (flags uint) {
	for i := 0; bits != nil && i < 4; i++ {
		flags |= bits.Bit(4*decision+i) << i
	}
	return flags
}

// A guard's program is nested tuples, each with the name of a method of guard.py and its operands.
func form(method string, operands ...string) string {
	return tuple(append([]string{quote(method)}, operands...)...)
}

func tuple(items ...string) string {
	if len(items) == 0 {
		return "()"
	}
	return "(" + strings.Join(items, ",") + ",)"
}

func constant(literal string) string { return form("constant", literal) }
func quote(word string) string       { return "'" + word + "'" }
func number(n int) string            { return strconv.Itoa(n) }

// variable returns the number by which the guard knows a name. A comprehension's target has its own.
func (b *builder) variable(name string) string {
	if depth := lastIndex(b.hidden, name); depth >= 0 {
		return number(-1 - depth)
	}
	if !slices.Contains(b.names, name) {
		b.names = append(b.names, name)
	}
	return number(slices.Index(b.names, name))
}

func lastIndex(names []string, name string) int {
	at := len(names) - 1
	for at >= 0 && names[at] != name {
		at--
	}
	return at
}

// needsGuard reports whether a wanted site depends on a decision.
func (a *Analysis) needsGuard(g *group, wanted func(variable int) bool) bool {
	if stmt := g.members[0].stmt; stmt.Node.Is("Match") {
		if slices.ContainsFunc(stmt.Clauses, func(c *source.Stmt) bool { return c.Node.Child("guard") != nil }) {
			return true
		}
	}
	always := g.paths(g.possible(false), nil)
	for i, s := range g.sites {
		settled := always[s.block] == ran || g.fresh > 0 && s.block == g.fresh || g.enter > 0 && s.block == g.enter
		if s.kind > siteDel || !wanted(s.variable) || settled {
			continue
		}
		if s.kind != siteUse || !g.repeats(i) {
			return true
		}
	}
	return false
}

// repeats reports whether a use only runs after another that makes the same pair, as in `x and x.y`.
func (g *group) repeats(use int) bool {
	s := g.sites[use]
	for _, other := range slices.Backward(g.sites[:use]) {
		if other.kind > siteDel || other.variable != s.variable {
			continue
		}
		if other.kind != siteUse || other.stmt != s.stmt {
			break
		}
		if other.line == s.line && g.dominates(other.block, s.block) {
			return true
		}
	}
	return false
}

func (a *Analysis) guardOf(g *group) Guard {
	// A name is steady if only this frame can rebind it, and else fixed if no statement in the file is meant to.
	var names, kinds []string
	for _, name := range g.names {
		variable, own := a.variables[a.fn.Mangle(name)]
		kind := "loose"
		if own && !a.shared[variable] {
			kind = "steady"
		} else if !own && !a.declared()[name] {
			kind = "fixed"
		}
		names, kinds = append(names, "lambda:"+name), append(kinds, quote(kind))
	}
	expr := fmt.Sprintf("__flux__.decide(%s,%s,%s)", g.program, tuple(kinds...), tuple(names...))
	if offsets := a.passOffsets(g); len(offsets) > 0 {
		expr = a.outside(expr, offsets...)
	}
	return Guard{Expr: expr, Lines: a.entryLines(g)}
}

// outside keeps a guard from being evaluated while the frame is in one of some ranges of offsets.
func (a *Analysis) outside(guard string, ranges ...string) string {
	return fmt.Sprintf("__flux__.outside(%s,%s) and %s", quote(a.fn.CodeName), tuple(ranges...), guard)
}

// declaredNames returns the names in the global and nonlocal statements of a text, and perhaps more.
func declaredNames(text string) map[string]bool {
	names := map[string]bool{}
	text = strings.ReplaceAll(text, "\\\n", " ")
	for _, keyword := range []string{"global", "nonlocal"} {
		for _, rest := range strings.Split(text, keyword)[1:] {
			line, _, _ := strings.Cut(rest, "\n")
			for _, name := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(", \t;#", r) }) {
				names[name] = true
			}
		}
	}
	return names
}

// entryLines returns the group's lines that the frame can come to from elsewhere.
func (a *Analysis) entryLines(g *group) []int {
	var lines []int
	for _, i := range a.code.within(g) {
		preds := a.code.preds[i]
		if len(preds) == 0 || slices.ContainsFunc(preds, func(p int) bool { return !g.holds(a.code.instrs[p].Line) }) {
			lines = append(lines, a.code.instrs[i].Line)
		}
	}
	if g.members[0].stmt.IsLoop() || len(lines) == 0 {
		lines = append(lines, g.first)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// passOffsets returns where the line events of a loop's further passes are, at which the guard would be wasted.
func (a *Analysis) passOffsets(g *group) []string {
	var offsets []string
	for _, at := range a.code.within(g) {
		if len(g.members) == 1 && g.members[0].stmt.Node.Is("For") && a.code.instrs[at].Op == "FOR_ITER" {
			offsets = append(offsets, tuple(number(a.code.instrs[a.code.start(at)].Offset), number(a.code.instrs[at].Offset+1)))
		}
	}
	for _, l := range g.loops {
		for _, span := range a.code.loopSpans(g, l) {
			if l.once {
				offsets = append(offsets, tuple(number(span.head), number(span.exit)))
			}
		}
	}
	return offsets
}

func (g *group) holds(line int) bool { return g.first <= line && line <= g.last }
