package dataflow

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// group is the statements that share lines, which events cannot tell apart: mostly one statement or
// header, but also `a; b` and `if c: a`. Its graph holds every way through one run of them.
type group struct {
	members     []*member
	first, last int // lines

	blocks    []block // in an order in which they can run; a run starts at the first and ends at the last
	sites     []site  // in order of evaluation
	decisions []decision
	loops     []loop
	owners    map[int]int // by line: the last block that every way to code on that line passes
	loads     []load

	enter, skip  int // the blocks in which the first member, a header, enters its body or does not
	fresh, again int // a for statement's first run, which evaluates the iterable, and its later ones

	program string // what guard.py evaluates to settle the decisions
	names   []string
	guard   int // its number among the function's guards, or -1

	solved map[string][]status
}

// member is one statement of a group.
type member struct {
	stmt       *source.Stmt
	start      int // its first block
	from, upTo int // its sites
	safe       int // the first of its sites after which nothing can raise
	raises     int // the block in which a raise or a failed assert ends it, or 0
}

// block is code that runs as a whole, unless an exception cuts it short.
type block struct {
	preds     []int
	dominator int
	loop      int // the block that starts the outermost comprehension around it, or 0
}

// decision is a test of truth, or whether a comprehension's for clause makes a pass.
type decision struct {
	yes, no int // blocks
}

// loop is a for clause of a comprehension.
type loop struct {
	clause    *source.Node
	pass, not int  // the blocks of a pass, and of none
	element   int  // the block that adds an element, if this is the last clause
	once      bool // it starts at most once in a run
}

// load is where any name is read, also a global one. Each gives its line an event.
type load struct{ line, block int }

type siteKind uint8

const (
	siteUse siteKind = iota
	siteDef
	siteDel
	siteSource // what has been read is what the statement's targets or captures will come from
	siteBefore
	siteAfter
)

// site is one thing that a group does with a variable, or a point at which it can be observed.
type site struct {
	kind     siteKind
	variable int
	line     int
	block    int
	stmt     *source.Stmt
	from     *source.Stmt // of a definition: the for or match statement whose source it has, if any
	vague    bool         // it never counts as certain
}

// builder makes a group's graph, and with it the text of its guard. Methods that evaluate an expression
// return that expression's part of the guard.
type builder struct {
	*group
	a      *Analysis
	stmt   *source.Stmt
	at     int      // the current block
	loop   int      // for new blocks
	hidden []string // the targets of the comprehensions around
	from   *source.Stmt
	// compiled says that only the bytecode knows whether this frame evaluates what is being visited.
	compiled bool
}

func (a *Analysis) build(stmts []*source.Stmt) *group {
	g := &group{
		first: stmts[0].First, last: stmts[len(stmts)-1].Last, blocks: []block{{}}, guard: -1,
		owners: map[int]int{}, solved: map[string][]status{},
	}
	b := builder{group: g, a: a}
	var steps []string
	var ends []int
	for _, stmt := range stmts {
		m := &member{stmt: stmt, start: b.at, from: len(g.sites)}
		g.members, b.stmt = append(g.members, m), stmt
		b.own(stmt.Line)
		b.mark(siteBefore)
		steps = append(steps, b.statement(m))
		m.safe = len(g.sites) - oneIf(b.endsWithStore(stmt.Node))
		if len(g.members) == 1 && g.skip > 0 {
			b.at, ends = g.skip, append(ends, g.skip)
			b.mark(siteAfter)
			b.at = b.join(g.enter)
		}
		if m.raises > 0 && m.raises != b.at {
			ends = append(ends, m.raises)
		}
		if !stmt.Node.Is("Raise") {
			b.mark(siteAfter)
		}
		m.upTo = len(g.sites)
		if stmt.Node.Is("Return", "Raise", "Break", "Continue") {
			break
		}
	}
	b.join(append(ends, b.at)...)
	g.program = form("do", steps...)
	g.findTangles()
	return g
}

// endsWithStore reports whether the last thing that a statement does is to bind a name.
func (b *builder) endsWithStore(n *source.Node) bool {
	if !n.Is("Assign", "AnnAssign", "AugAssign") {
		return false
	}
	targets := slices.Concat(n.List("targets"), n.List("target"))
	if len(targets) == 0 || !targets[len(targets)-1].Is("Name") {
		return false
	}
	_, own := b.a.variables[b.a.fn.Mangle(targets[len(targets)-1].Attr("id"))]
	return own
}

// join adds a block that follows the given ones.
func (b *builder) join(preds ...int) int {
	dominator := preds[0]
	for _, pred := range preds {
		dominator = b.common(dominator, pred)
	}
	b.blocks = append(b.blocks, block{preds: preds, dominator: dominator, loop: b.loop})
	return len(b.blocks) - 1
}

// fork adds the two blocks of which one follows the current block.
func (b *builder) fork() (yes, no int) { return b.join(b.at), b.join(b.at) }

// decide is a fork that the guard may settle. It also returns the decision's number.
func (b *builder) decide() (yes, no, number int) {
	yes, no = b.fork()
	b.decisions = append(b.decisions, decision{yes, no})
	return yes, no, len(b.decisions) - 1
}

// common returns the last block that every way to x and every way to y passes.
func (g *group) common(x, y int) int {
	for x != y {
		if x > y {
			x = g.blocks[x].dominator
		} else {
			y = g.blocks[y].dominator
		}
	}
	return x
}

func (g *group) dominates(x, y int) bool { return g.common(x, y) == x }

// own notes that the current block has code on a line.
func (b *builder) own(line int) {
	if owner, ok := b.owners[line]; ok {
		b.owners[line] = b.common(owner, b.at)
	} else {
		b.owners[line] = b.at
	}
}

func (b *builder) mark(kind siteKind) {
	b.sites = append(b.sites, site{kind: kind, line: b.stmt.Line, block: b.at, stmt: b.stmt})
}

// access adds a site, if name is one of the function's variables here.
func (b *builder) access(kind siteKind, name string, line int) *site {
	variable, ok := b.a.variables[b.a.fn.Mangle(name)]
	if !ok || slices.Contains(b.hidden, name) || b.compiled && b.loop == 0 && !b.a.loads(variable, line) {
		return &site{}
	}
	b.sites = append(b.sites, site{kind: kind, variable: variable, line: line, block: b.at, stmt: b.stmt, from: b.from})
	return &b.sites[len(b.sites)-1]
}

// findTangles marks the variables that a comprehension defines in such a way that which definition a
// use sees depends on the order of its passes.
func (g *group) findTangles() {
	for i, def := range g.sites {
		loop := g.blocks[def.block].loop
		if def.kind != siteDef || loop == 0 {
			continue
		}
		var same []int
		tangled := false
		for j, other := range g.sites {
			if other.kind > siteDef || other.variable != def.variable || g.blocks[other.block].loop != loop {
				continue
			}
			same = append(same, j)
			ordered := i < j && g.dominates(def.block, other.block) || j < i && g.dominates(other.block, def.block)
			tangled = tangled || j != i && (other.kind == siteDef || !ordered)
		}
		for _, j := range same {
			g.sites[j].vague = g.sites[j].vague || tangled
		}
	}
}
