package replica

import (
	"regexp"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Expected matches the names that tests give to the results they expect.
var Expected = regexp.MustCompile(`(?i)expect|^(exp|want|wanted|desired|correct|truth|answer|ans|ref|soln?|solution)(_|\d|$)|_(exp|ref|true|ans|soln?|answer)$`)

var identifier = regexp.MustCompile(`[\pL\d_]+`)

// place is a node with its module.
type place struct {
	module *Module
	node   *source.Node
}

// nodes returns the nodes left in the replica that match.
func (r *Replica) nodes(match func(*source.Node) bool) []place {
	var found []place
	for _, m := range r.Modules {
		m.Walk(m.Tree, func(n *source.Node) bool {
			if match(n) {
				found = append(found, place{m, n})
			}
			return true
		})
	}
	return found
}

func (r *Replica) defs(name string) []place {
	return r.nodes(func(n *source.Node) bool { return IsDef(n) && n.Attr("name") == name })
}

// staleValues finds the expected values that nothing reads once the assertions are gone, and that
// a reader would take for the results.
type staleValues struct {
	*Replica
	usage Usage
	reads map[string][]place // of each name, before the assertions went
}

func (r *Replica) noteUses(usage Usage) staleValues {
	s := staleValues{r, usage, map[string][]place{}}
	for _, read := range r.nodes(func(n *source.Node) bool {
		return n.Is("Name", "Attribute") && (n.Attr("ctx") != "Store" || n.Parent.Is("AugAssign")) || n.Is("alias")
	}) {
		name := LastName(read.node) + read.node.Attr("name")
		s.reads[name] = append(s.reads[name], read)
	}
	// A nonlocal statement needs the binding that it names.
	for _, declared := range r.nodes(func(n *source.Node) bool { return n.Is("Nonlocal") }) {
		for _, name := range identifier.FindAllString(declared.module.Source(declared.node), -1) {
			s.reads[name] = append(s.reads[name], declared)
		}
	}
	return s
}

// dead reports whether a name was read in a scope, which is nil for all the modules, and no longer is.
func (s staleValues) dead(m *Module, scope *source.Node, name string) bool {
	wasRead := false
	for _, read := range s.reads[name] {
		if scope == nil || read.module == m && read.node.Is("Name", "Nonlocal") && scope.Contains(read.node.Span) {
			if wasRead = true; !read.module.Gone(read.node) {
				return false
			}
		}
	}
	return wasRead
}

func (s staleValues) remove() {
	for before := -1; ; {
		patches := 0
		for _, m := range s.Modules {
			patches += len(m.relaxes)
		}
		if patches == before {
			return
		}
		before = patches
		for _, m := range s.Modules {
			s.removeFrom(m)
		}
	}
}

func (s staleValues) removeFrom(m *Module) {
	for _, t := range m.Tables {
		for _, row := range t.Rows {
			for i, cell := range t.Cells(row) {
				if Callee(t.mark) == "parametrize" && Keyword(t.mark, "indirect") == nil && s.dead(m, t.Owner, t.Names[i]) {
					blank(m, cell)
				}
			}
		}
	}
	m.Walk(m.Tree, func(n *source.Node) bool {
		switch {
		case n.Is("Assign", "AnnAssign") && n.Child("value") != nil:
			s.removeAssignment(m, n)
		case n.Is("For") && Owner(n) != nil:
			s.blankColumns(m, n)
		case IsDef(n) && fixtureMark(n) == nil && s.usage.Ran(m, n):
			s.blankArguments(m, n)
		}
		return true
	})
}

func blank(m *Module, n *source.Node) {
	if n != nil && !m.Gone(n) {
		m.put(&m.relaxes, n, "None")
	}
}

func (s staleValues) removeAssignment(m *Module, stmt *source.Node) {
	targets := slices.Concat(stmt.List("targets"), stmt.List("target"))
	scope, name := Owner(stmt), LastName(targets[0])
	if targets[0].Is("Attribute") {
		scope = nil
	}
	if len(targets) > 1 || !s.dead(m, scope, name) || s.usage.Reaches(m, stmt) {
		return
	}
	value := stmt.Child("value")
	// An attribute may be read by the code under test, and so may a class's variable.
	private := targets[0].Is("Name") && !stmt.Parent.Is("ClassDef") && onlyBuilds(value)
	if private || Expected.MatchString(name) {
		m.remove(&m.relaxes, stmt)
	}
}

var builder = regexp.MustCompile(`^(join|dedent|[lr]?strip|format|list|tuple|set|frozenset|dict|range|array|float|deque|OrderedDict)$`)

// onlyBuilds reports whether an expression does no more than spell out a value.
func onlyBuilds(value *source.Node) bool {
	only := !Has(value, "Await", "Yield", "YieldFrom", "NamedExpr")
	value.Inspect(func(n *source.Node) bool {
		if n.Is("Call") {
			// With a variable in it, the call might drain an iterator, or be another type's method.
			only = only && builder.MatchString(Callee(n)) && !slices.ContainsFunc(n.Children[1:], func(a *source.Node) bool { return Has(a, "Name") }) &&
				(len(n.Children) > 1 || !n.Child("func").Child("value").Is("Name"))
		}
		return only
	})
	return only
}

// blankColumns handles `for given, expected in [(...), ...]`.
func (s staleValues) blankColumns(m *Module, loop *source.Node) {
	targets := loop.Child("target").List("elts")
	for i, target := range targets {
		if !target.Is("Name") || !s.dead(m, Owner(loop), target.Attr("id")) {
			continue
		}
		for _, row := range m.display(loop.Child("iter")).List("elts") {
			if cells := row.List("elts"); len(cells) == len(targets) && !s.usage.Reaches(m, cells[i]) {
				blank(m, cells[i])
			}
		}
	}
}

// blankArguments handles `check(given, expected)`, where check is the tests' own.
func (s staleValues) blankArguments(m *Module, def *source.Node) {
	name := def.Attr("name")
	for i, param := range Params(def) {
		if !s.dead(m, def, param) || len(s.defs(name)) > 1 {
			continue
		}
		for _, use := range s.reads[name] {
			if use.node.Field != "func" {
				continue
			}
			call := use.node.Parent
			argument := Keyword(call, param)
			if args := call.List("args"); i < len(args) && !slices.ContainsFunc(args, func(n *source.Node) bool { return n.Is("Starred") }) {
				argument = args[i]
			}
			if argument != nil && onlyBuilds(argument) && (argument.Is("Name") || !Has(argument, "Name") || Expected.MatchString(param)) {
				blank(use.module, argument)
			}
		}
	}
}
