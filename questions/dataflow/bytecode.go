package dataflow

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// bytecode is a function's instructions, which give meaning to the offsets of its events.
type bytecode struct {
	fn      *source.Func
	instrs  []source.Instr
	preds   [][]int       // by instruction: those that can run just before it, exceptions aside
	byLine  map[int][]int // instructions
	cells   map[string]bool
	inlines bool // its comprehensions run in its own frame, as from Python 3.12
}

func newBytecode(fn *source.Func) *bytecode {
	instrs := fn.Code()
	c := &bytecode{fn: fn, instrs: instrs, preds: make([][]int, len(instrs)), byLine: map[int][]int{}, cells: map[string]bool{}}
	for i, in := range instrs {
		if in.FallsThrough() && i+1 < len(instrs) {
			c.preds[i+1] = append(c.preds[i+1], i)
		}
		if target := fn.InstrAt(in.Target); in.Jumps() && target >= 0 {
			c.preds[target] = append(c.preds[target], i)
		}
		c.byLine[in.Line] = append(c.byLine[in.Line], i)
		c.inlines = c.inlines || in.Op == "LOAD_FAST_AND_CLEAR"
		if in.Op == "MAKE_CELL" || strings.HasSuffix(in.Op, "_DEREF") {
			c.cells[in.Name] = true
		}
	}
	return c
}

// within returns the instructions on a group's lines, in order.
func (c *bytecode) within(g *group) []int {
	var found []int
	for line := max(g.first, 1); line <= min(g.last, c.fn.EndLine); line++ {
		found = append(found, c.byLine[line]...)
	}
	slices.Sort(found)
	return found
}

// start returns an instruction's first prefix, or itself.
func (c *bytecode) start(at int) int {
	for at > 1 && c.instrs[at-1].Op == "EXTENDED_ARG" {
		at--
	}
	return at
}

// access is what an instruction does with a variable.
type access struct {
	kind siteKind
	name string
}

// accesses returns an instruction's loads and stores, but for those that no name in the source stands for.
func (c *bytecode) accesses(at int) []access {
	in := c.instrs[at]
	implicit := in.Op == "LOAD_CLOSURE" || in.Op == "LOAD_FAST_AND_CLEAR" || at > 0 && c.instrs[at-1].Name == "__class__"
	if in.Name == "" || implicit {
		return nil
	}
	var found []access
	names := strings.Split(in.Name, ",")
	for _, word := range strings.Split(in.Op, "_") {
		kind, ok := map[string]siteKind{"LOAD": siteUse, "STORE": siteDef, "DELETE": siteDel}[word]
		if !ok || len(names) == 0 {
			continue
		}
		if !c.cells[names[0]] || strings.HasSuffix(in.Op, "_DEREF") {
			found = append(found, access{kind, names[0]})
		}
		names = names[1:]
	}
	return found
}

// loads reports whether the function's own code loads a variable on a line.
func (a *Analysis) loads(variable, line int) bool {
	return slices.ContainsFunc(a.code.byLine[line], func(at int) bool {
		return slices.Contains(a.code.accesses(at), access{siteUse, a.names[variable]})
	})
}

// loopSpan is the code of an inlined for clause, by offsets.
type loopSpan struct {
	head, body, exit int
	added            int  // the jump that comes only after an element was added, or -1
	startsLine       bool // the head has an event also before the first pass
}

func (c *bytecode) loopSpans(g *group, l loop) []loopSpan {
	var spans []loopSpan
	for _, at := range c.within(g) {
		in := c.instrs[at]
		if !c.inlines || in.Op != "FOR_ITER" || at == 0 || at+1 == len(c.instrs) ||
			l.clause.Child("target") == nil || !l.clause.Child("target").Contains(c.instrs[at+1].Span) {
			continue
		}
		head := c.start(at)
		span := loopSpan{c.instrs[head].Offset, c.instrs[at+1].Offset, in.Target, -1, c.instrs[head-1].Line != in.Line}
		if jump := c.fn.InstrAt(in.Target) - 1; jump > 0 && len(c.preds[jump]) == 1 &&
			slices.Contains([]string{"LIST_APPEND", "SET_ADD", "MAP_ADD"}, c.instrs[jump-1].Op) {
			span.added = c.instrs[jump].Offset
		}
		spans = append(spans, span)
	}
	return spans
}

// step is one access of one instruction, with the sites that it may stand for.
type step struct {
	at    int
	sites []int
}

// steps matches a group's instructions with its sites.
func (a *Analysis) steps(g *group) []step {
	// The targets of comprehensions look like the function's variables of the same name.
	var targets []string
	for _, l := range g.loops {
		for _, name := range l.clause.Parent.Targets() {
			targets = append(targets, a.fn.Mangle(name))
		}
	}
	var order []int // the sites that have instructions
	for i, s := range g.sites {
		if s.kind <= siteDel && !slices.Contains(targets, a.names[s.variable]) && (a.code.inlines || g.blocks[s.block].loop == 0) {
			order = append(order, i)
		}
	}
	var steps []step
	inOrder := len(order) > 0
	for _, at := range a.code.within(g) {
		for _, done := range a.code.accesses(at) {
			sites := slices.DeleteFunc(slices.Clone(order), func(i int) bool {
				s := g.sites[i]
				return s.kind != done.kind || a.names[s.variable] != done.name || s.kind == siteUse && s.line != a.code.instrs[at].Line
			})
			if len(sites) > 0 {
				inOrder = inOrder && slices.Contains(sites, order[len(steps)%len(order)])
				steps = append(steps, step{at, sites})
			}
		}
	}
	// The compiler copies a while's test and a finally block as a whole, but also parts of a statement.
	if inOrder && len(steps)%len(order) == 0 && (len(steps) == len(order) || g.copied()) {
		for i := range steps {
			steps[i].sites = []int{order[i%len(order)]}
		}
	}
	return steps
}

func (g *group) copied() bool {
	stmt := g.members[0].stmt
	copied := stmt.Node.Is("While")
	for ; stmt != nil; stmt = stmt.Parent {
		copied = copied || stmt.Node.Field == "finalbody"
	}
	return copied
}

// history returns the group's instructions that may have run before the one at which a run stopped:
// ran if they must have, else unknown. It is nil if the bytecode does not tell.
func (c *bytecode) history(g *group, stop, lastAt int) map[int]status {
	before := map[int]status{stop: unknown}
	leap := stop // the earliest instruction from which a jump lands after the current one
	for at := stop; at >= 0; at-- {
		if before[at] == skipped {
			continue
		}
		if leap >= at {
			before[at] = ran
		}
		entered := len(c.preds[at]) == 0
		for _, p := range c.preds[at] {
			if line := c.instrs[p].Line; p < at && (line == 0 || g.holds(line)) {
				before[p], leap = unknown, min(leap, p)
			} else if p < at || !g.holds(line) {
				entered = true
			}
		}
		if entered {
			leap = -1
		}
	}
	last := c.fn.InstrAt(lastAt)
	if last < 0 || before[last] == skipped && before[c.fn.InstrAt(c.instrs[last].Target)] == skipped {
		return nil
	}
	delete(before, stop)
	return before
}

// readCut works out how far a cut run came. For each site it returns ran or skipped if the bytecode
// shows that, and else unknown.
func (a *Analysis) readCut(g *group, e *evidence) []status {
	limits := slices.Repeat([]status{unknown}, len(g.sites))
	stop := a.fn.InstrAt(e.cutAt)
	// The instructions of these do not run in the order in which they stand.
	winding := len(g.members) > 1 && g.members[0].stmt.Node.Is("While") ||
		slices.ContainsFunc(g.loops, func(l loop) bool { return l.clause.Attr("is_async") == "1" })
	if stop < 0 || winding || !g.holds(a.code.instrs[stop].Line) {
		return limits
	}
	before := a.code.history(g, stop, e.lastAt)
	if before == nil {
		return limits
	}
	steps := a.steps(g)
	for _, st := range steps {
		for _, i := range st.sites {
			if g.blocks[g.sites[i].block].loop == 0 {
				limits[i] = skipped
			}
		}
	}
	for _, st := range steps {
		if before[st.at] == skipped {
			continue
		}
		for _, i := range st.sites {
			limits[i] = max(limits[i], unknown)
		}
		first := st.sites[0]
		block := g.sites[first].block
		if g.again > 0 && slices.Contains(e.required, g.again) && g.dominates(g.fresh, block) {
			limits[first] = skipped // the iterable, which stands before each pass
			continue
		}
		if g.blocks[block].loop == 0 {
			e.done = max(e.done, first+1)
		}
		if before[st.at] == ran && len(st.sites) == 1 {
			limits[first], e.required = ran, append(e.required, block)
		}
	}
	raisers := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m.raises == 0 })
	if len(raisers) == 1 && a.code.instrs[stop].Op == "RAISE_VARARGS" {
		m := raisers[0]
		e.required = append(e.required, m.raises)
		e.done, e.undone = max(e.done, m.upTo), min(e.undone, m.upTo)
	}
	return limits
}
