package source

import (
	"slices"
	"sort"
)

// Stmt is a statement of a function's own body, or an except or case clause. The bodies of nested
// functions and classes are not part of it. A lambda's body, and a generator expression, is one Stmt
// whose Node is that expression.
type Stmt struct {
	Node   *Node
	Index  int   // its place in Func.Stmts
	Parent *Stmt // nil at the top of the body; Node.Field says which of the parent's blocks holds it
	Line   int   // the line of its first word; for a decorated definition, that of def or class
	// First and Last are the lines of a simple statement, or of a compound statement's header with its
	// decorators, up to the header's last expression.
	First, Last int
	Start, End  int  // its byte range in File.Text, blocks included
	Elif        bool // an If that is written as elif
	Docstring   bool

	Body    []*Stmt
	Clauses []*Stmt // the ExceptHandlers of a Try or TryStar, the match_cases of a Match
	Else    []*Stmt
	Finally []*Stmt

	// Reads and Writes are the names that the statement or header may load and bind in this frame, global
	// ones included. A comprehension's own targets are in neither, and del is a write.
	Reads, Writes []Name
}

// Name is one place at which a name stands.
type Name struct {
	ID   string // as written; see Func.Mangle
	Line int
	Node *Node // a Name, or what binds without one, such as an alias, a MatchAs or a FunctionDef
}

// IsLoop reports whether s is a for or while statement.
func (s *Stmt) IsLoop() bool { return s != nil && s.Node.Is("For", "AsyncFor", "While") }

// Within reports whether s is outer or lies in one of its blocks.
func (s *Stmt) Within(outer *Stmt) bool {
	for s != nil && s != outer {
		s = s.Parent
	}
	return s != nil
}

// model is what a function's facts decode to.
type model struct {
	facts
	body, stmts []*Stmt
	locals      []string
	handles     bool
}

func (f *Func) load() *model {
	f.modelOnce.Do(func() {
		// AddFunc and the cache have checked the facts. A Func made without them has an empty model.
		decoded, _ := decodeFacts(f.raw)
		m := &model{facts: decoded}
		top := m.node.List("body")
		if m.node.Is("GeneratorExp") {
			top = []*Node{m.node}
		}
		m.body = m.block(f.File, nil, top)
		m.locals = m.findLocals()
		m.handles = slices.ContainsFunc(m.stmts, func(s *Stmt) bool { return s.guards() || s.reraises() })
		f.model = m
	})
	return f.model
}

func (m *model) block(file *File, parent *Stmt, nodes []*Node) []*Stmt {
	var block []*Stmt
	for i, n := range nodes {
		s := &Stmt{Node: n, Index: len(m.stmts), Parent: parent, Line: n.Line, First: n.Line, Last: n.EndLine}
		s.Start, s.End = file.Range(n)
		s.Elif = n.Is("If") && n.Field == "orelse" && parent.Node.Is("If") && n.Col == parent.Node.Col
		s.Docstring = parent == nil && i == 0 && n.Is("Expr") &&
			n.Child("value").Is("Constant") && n.Child("value").Attr("kind") == "str"
		m.stmts, block = append(m.stmts, s), append(block, s)

		if n == m.node || m.node.Is("Lambda") {
			s.findExpressionNames(n == m.node)
			continue
		}
		s.findNames()
		if pattern := n.Child("pattern"); pattern != nil {
			s.Line, s.First = pattern.Line, pattern.Line
			s.Start, _ = file.Range(pattern)
			_, s.End = file.Range(n.Children[len(n.Children)-1])
		}
		if slices.ContainsFunc(n.Children, inBlock) {
			s.measureHeader()
		}
		if !n.IsFunc() && !n.Is("ClassDef") {
			s.Body = m.block(file, s, n.List("body"))
			s.Clauses = m.block(file, s, slices.Concat(n.List("handlers"), n.List("cases")))
			s.Else = m.block(file, s, n.List("orelse"))
			s.Finally = m.block(file, s, n.List("finalbody"))
		}
	}
	return block
}

// inBlock reports whether a statement's child is in one of its blocks, and so not in its header.
func inBlock(child *Node) bool {
	return slices.Contains([]string{"body", "handlers", "cases", "orelse", "finalbody"}, child.Field)
}

func (s *Stmt) measureHeader() {
	s.Last = s.Line
	for _, child := range s.Node.Children {
		if !inBlock(child) {
			child.Inspect(func(n *Node) bool {
				if n.Line > 0 {
					s.First, s.Last = min(s.First, n.Line), max(s.Last, n.EndLine)
				}
				return n.Line == 0
			})
		}
	}
}

// Node returns the function's syntax tree, nested definitions included.
func (f *Func) Node() *Node { return f.load().node }

// Body returns the statements at the top of the function's body.
func (f *Func) Body() []*Stmt { return f.load().body }

// Stmts returns all the function's own statements and clauses, in source order.
func (f *Func) Stmts() []*Stmt { return f.load().stmts }

// StmtsAt returns the statements whose lines, from First to Last, include line, in source order.
func (f *Func) StmtsAt(line int) []*Stmt {
	stmts := f.Stmts()
	start := sort.Search(len(stmts), func(i int) bool { return stmts[i].Last >= line })
	end := start
	for end < len(stmts) && stmts[end].First <= line {
		end++
	}
	return stmts[start:end:end]
}

// Loops returns the function's own for and while statements, in source order.
func (f *Func) Loops() []*Stmt {
	return slices.DeleteFunc(slices.Clone(f.Stmts()), func(s *Stmt) bool { return !s.IsLoop() })
}

// Code returns the function's instructions, by offset. On Python 3.10, which keeps no table of
// handlers, each Handler is worked out from the blocks that the code sets up.
func (f *Func) Code() []Instr { return f.flow().code }

// InstrAt returns the index in Code of the instruction that holds an offset, or -1.
func (f *Func) InstrAt(offset int) int { return instrAt(f.Code(), offset) }

func instrAt(code []Instr, offset int) int {
	return sort.Search(len(code), func(i int) bool { return code[i].Offset > offset }) - 1
}
