package source

import (
	"slices"
	"strings"
)

// Params returns the names of the function's parameters, in order.
func (f *Func) Params() []string { return f.load().params() }

// Locals returns the function's own variables, sorted: its parameters and the names that it binds,
// but for those declared global or nonlocal. Those of its comprehensions are not among them.
func (f *Func) Locals() []string { return f.load().locals }

// Free returns the variables of enclosing functions that the function, or one nested in it, uses.
func (f *Func) Free() []string { return f.load().free }

// Rebound returns the names that another frame can bind: a nested function by nonlocal, or a generator
// expression by :=.
func (f *Func) Rebound() map[string]bool {
	rebound := map[string]bool{}
	f.Node().Inspect(func(n *Node) bool {
		if n.Is("Nonlocal") {
			for _, name := range n.Attrs("names") {
				rebound[name] = true
			}
		}
		for outer := n; n.Is("NamedExpr") && outer != nil; outer = outer.Parent {
			if outer.Is("GeneratorExp") {
				rebound[n.Child("target").Attr("id")] = true
			}
		}
		return true
	})
	return rebound
}

func (m *model) params() []string {
	var names []string
	for _, param := range m.node.params() {
		names = append(names, param.Attr("arg"))
	}
	return names
}

func (m *model) findLocals() []string {
	names, foreign := m.params(), map[string]bool{}
	for _, s := range m.stmts {
		for _, name := range s.Writes {
			// In a generator expression, := binds in the enclosing scope.
			if s.Node != m.node || !name.Node.Parent.Is("NamedExpr") {
				names = append(names, name.ID)
			}
		}
		if target := s.Node.Child("target"); s.Node.Is("AnnAssign") && target.Is("Name") {
			names = append(names, target.Attr("id"))
		}
		if s.Node != m.node {
			names = append(names, s.Node.lazyTargets()...)
		}
		for _, name := range s.Node.Attrs("names") {
			foreign[name] = true
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return foreign[name] })
}

// lazyTargets returns what := binds in a statement's header, also from within generator expressions.
func (n *Node) lazyTargets() []string {
	var names []string
	n.Inspect(func(inner *Node) bool {
		if inner.Is("NamedExpr") {
			names = append(names, inner.Child("target").Attr("id"))
		}
		if inner == n {
			return true
		}
		runsApart := inner.Parent == n && inBlock(inner) && !n.Is("IfExp") || inner.Field == "body" && inner.Parent.Is("Lambda")
		return !runsApart
	})
	return names
}

// Binds returns the name that a node other than a Name binds, or "": that of a def, a class, an import's
// alias, an except clause or a capture pattern.
func (n *Node) Binds() string {
	switch {
	case n.Is("alias"):
		if name := n.Attr("asname"); name != "" {
			return name
		}
		name, _, _ := strings.Cut(n.Attr("name"), ".")
		return name
	case n.Is("MatchMapping"):
		return n.Attr("rest")
	case n.Is("FunctionDef", "AsyncFunctionDef", "ClassDef", "ExceptHandler", "MatchAs", "MatchStar"):
		return n.Attr("name")
	}
	return ""
}

// Targets returns the names that the for clauses of a comprehension or generator expression bind.
func (n *Node) Targets() []string {
	var names []string
	for _, clause := range n.List("generators") {
		clause.Child("target").Inspect(func(target *Node) bool {
			if target.Is("Name") && target.Attr("ctx") == "Store" {
				names = append(names, target.Attr("id"))
			}
			return true
		})
	}
	return names
}

// Inner returns the parts of a comprehension or generator expression that run in its own scope.
func (n *Node) Inner() []*Node {
	var parts []*Node
	for i, clause := range n.List("generators") {
		if i > 0 {
			parts = append(parts, clause.List("iter")...)
		}
		parts = append(append(parts, clause.List("target")...), clause.List("ifs")...)
	}
	return slices.Concat(parts, n.List("elt"), n.List("key"), n.List("value"))
}

func (s *Stmt) findExpressionNames(generator bool) {
	if generator {
		s.visitAll(s.Node.Inner(), nil)
	} else {
		s.visit(s.Node, nil)
	}
}

func (s *Stmt) findNames() {
	n := s.Node
	switch {
	case n.IsFunc() || n.Is("ClassDef"):
		s.visitAll(slices.Concat(n.Outer(), n.Annotations()), nil)
	case n.Is("TypeAlias"):
		s.visit(n.Child("name"), nil)
	case n.Is("AnnAssign"):
		if n.Child("value") != nil || !n.Child("target").Is("Name") {
			s.visitAll(slices.Concat(n.List("value"), n.List("target")), nil)
		}
	default:
		if target := n.Child("target"); n.Is("AugAssign") && target.Is("Name") {
			s.Reads = append(s.Reads, Name{ID: target.Attr("id"), Line: target.Line, Node: target})
		}
		s.visitAll(slices.DeleteFunc(slices.Clone(n.Children), inBlock), nil)
	}
	if name := n.Binds(); name != "" {
		s.Writes = append(s.Writes, Name{ID: name, Line: s.Line, Node: n})
	}
}

func (s *Stmt) visitAll(nodes []*Node, hidden []string) {
	for _, n := range nodes {
		s.visit(n, hidden)
	}
}

// visit collects the names in part of a header. Hidden are the targets of the comprehensions around it.
func (s *Stmt) visit(n *Node, hidden []string) {
	switch {
	case n == nil:
	case n.Is("Name"):
		name := Name{ID: n.Attr("id"), Line: n.Line, Node: n}
		switch {
		case slices.Contains(hidden, name.ID):
		case n.Attr("ctx") == "Load":
			s.Reads = append(s.Reads, name)
		default:
			s.Writes = append(s.Writes, name)
		}
	case n.IsFunc():
		s.visitAll(n.Outer(), hidden)
	case n.IsComprehension():
		s.visitAll(n.Outer(), hidden)
		s.visitAll(n.Inner(), slices.Concat(hidden, n.Targets()))
	default:
		s.visitAll(n.Children, hidden)
		if name := n.Binds(); name != "" {
			s.Writes = append(s.Writes, Name{ID: name, Line: n.EndLine, Node: n})
		}
	}
}
