package replica

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Module is one Python file of a replica.
type Module struct {
	*source.File
	Name   string // its path in the replica, with slashes
	Tree   *source.Node
	Tables []*Table // those whose cases keep their ids whatever their values

	moves   []Patch // what lets it run elsewhere: imports, and the removal of other tests
	relaxes []Patch // what lets it run on other inputs
	touched []bool  // for each byte, whether one of those patches replaces it
}

// Patch replaces a range of a module's original text.
type Patch struct {
	Module     *Module
	Start, End int
	Text       string
}

// Overlaps reports whether two patches cannot both be applied.
func (p Patch) Overlaps(other Patch) bool {
	return p.Module == other.Module && (p.Start < other.End && other.Start < p.End || p.Start == other.Start)
}

// Replace returns the patch that puts text in a node's place.
func (m *Module) Replace(n *source.Node, text string) Patch {
	start, end := m.Range(n)
	return Patch{m, start, end, text}
}

// Intact reports whether a node stands in the replica as it does in the original.
func (m *Module) Intact(n *source.Node) bool {
	start, end := m.Range(n)
	return !slices.Contains(m.touched[start:end], true)
}

// Gone reports whether nothing of a node is left in the replica.
func (m *Module) Gone(n *source.Node) bool {
	start, end := m.Range(n)
	return start < end && !slices.Contains(m.touched[start:end], false)
}

// Walk visits the nodes under root that are left in the replica, as source.Node.Inspect does.
func (m *Module) Walk(root *source.Node, visit func(*source.Node) bool) {
	root.Inspect(func(n *source.Node) bool { return !m.Gone(n) && visit(n) })
}

// Indent returns the white space that a node's line begins with, and whether the node comes right after it.
func (m *Module) Indent(n *source.Node) (indent string, first bool) {
	line := m.Line(n.Line)
	indent = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return indent, len(indent) == n.Col
}

func (m *Module) add(to *[]Patch, start, end int, text string) {
	*to = append(*to, Patch{m, start, end, text})
	for at := start; at < end; at++ {
		m.touched[at] = true
	}
}

func (m *Module) put(to *[]Patch, n *source.Node, text string) {
	start, end := m.Range(n)
	m.add(to, start, end, text)
}

// keepOnly reduces a node to some of the nodes in it, with the given texts before, between and after them.
func (m *Module) keepOnly(to *[]Patch, n *source.Node, kept []*source.Node, glue []string) {
	at, end := m.Range(n)
	for i, part := range kept {
		start, next := m.Range(part)
		m.add(to, at, start, glue[i])
		at = next
	}
	m.add(to, at, end, glue[len(kept)])
}

// remove takes a statement out with its lines, or leaves `pass` where its block needs one.
func (m *Module) remove(to *[]Patch, stmt *source.Node) {
	_, first := m.Indent(stmt)
	rest := strings.TrimSpace(m.Line(stmt.EndLine)[stmt.EndCol:])
	start, end := m.Range(stmt)
	line := stmt.Line
	if decorator := stmt.Child("decorator_list"); decorator != nil {
		for line = decorator.Line; line > 1 && !strings.HasPrefix(strings.TrimSpace(m.Line(line)), "@"); {
			line--
		}
		start = m.Offset(line, stmt.Col)
	}
	last := !slices.ContainsFunc(stmt.Parent.List(stmt.Field), func(other *source.Node) bool { return other != stmt && !m.Gone(other) })
	if last || !first || rest != "" && rest[0] != '#' {
		m.add(to, start, end, "pass")
		return
	}
	// A comment right above is about what goes, and so is the room above a definition.
	isDef := stmt.Is("FunctionDef", "AsyncFunctionDef", "ClassDef")
	for previous := previousEnd(stmt); line-1 > previous; line-- {
		if above := strings.TrimSpace(m.Line(line - 1)); !strings.HasPrefix(above, "#") && (above != "" || !isDef) {
			break
		}
	}
	m.add(to, m.Offset(line, 0), m.Offset(stmt.EndLine+1, 0), "")
}

// previousEnd returns the last line of the statement before this one in its block, or else the first line of the block's header.
func previousEnd(stmt *source.Node) int {
	block := stmt.Parent.List(stmt.Field)
	if at := slices.Index(block, stmt); at > 0 {
		return block[at-1].EndLine
	}
	return stmt.Parent.Line
}

// apply returns the text with the patches in place. One that lies within another is dropped.
func (m *Module) apply(patches ...[]Patch) string {
	all := slices.DeleteFunc(slices.Concat(patches...), func(p Patch) bool { return p.Module != m })
	slices.SortStableFunc(all, func(a, b Patch) int {
		return cmp.Or(a.Start-b.Start, min(a.End-a.Start, 1)-min(b.End-b.Start, 1), b.End-a.End)
	})
	var text strings.Builder
	at := 0
	for _, p := range all {
		if p.Start >= at {
			text.WriteString(m.Text[at:p.Start] + p.Text)
			at = p.End
		}
	}
	return text.String() + m.Text[at:]
}

// Again returns the patch that puts a second copy of a statement, with an edit in it, ahead of the first.
func (m *Module) Again(stmt *source.Node, edit Patch) Patch {
	start, end := m.Offset(stmt.Line, 0), m.Offset(stmt.EndLine+1, 0)
	inside := slices.DeleteFunc(slices.Concat(m.moves, m.relaxes), func(p Patch) bool { return p.Start < start || p.Start >= end })
	text := m.apply(inside, []Patch{{m, 0, start, ""}, edit, {m, end, len(m.Text), ""}})
	return Patch{m, start, start, strings.TrimSuffix(text, "\n") + "\n"}
}

// Callee returns the last part of the name that a call calls, or "".
func Callee(call *source.Node) string {
	if !call.Is("Call") {
		return ""
	}
	return LastName(call.Child("func"))
}

// LastName returns a name, or the last part of a dotted one.
func LastName(n *source.Node) string { return cmp.Or(n.Attr("id"), n.Attr("attr")) }

// Has reports whether a node or any node in it has one of the types.
func Has(root *source.Node, types ...string) (found bool) {
	root.Inspect(func(n *source.Node) bool {
		found = found || n.Is(types...)
		return !found
	})
	return found
}

// IsDef reports whether a node is a def statement.
func IsDef(n *source.Node) bool { return n.Is("FunctionDef", "AsyncFunctionDef") }

// IsString reports whether a node is a literal str.
func IsString(n *source.Node) bool { return n.Is("Constant") && n.Attr("kind") == "str" }

// StringOf returns what stands between the quotes of a literal str's or bytes' repr.
func StringOf(n *source.Node) string {
	repr := strings.TrimPrefix(n.Attr("value"), "b")
	return repr[1 : len(repr)-1]
}

// Statement returns the innermost statement that holds a node.
func Statement(n *source.Node) *source.Node {
	for n.Parent != nil && (!slices.Contains([]string{"body", "orelse", "finalbody"}, n.Field) || n.Parent.Is("Lambda", "IfExp")) {
		n = n.Parent
	}
	return n
}

// Owner returns the innermost def around a node, or nil.
func Owner(n *source.Node) *source.Node {
	for n = n.Parent; n != nil && !IsDef(n); {
		n = n.Parent
	}
	return n
}

// Keyword returns the value of a call's keyword argument, or nil.
func Keyword(call *source.Node, name string) *source.Node {
	for _, keyword := range call.List("keywords") {
		if keyword.Attr("arg") == name {
			return keyword.Child("value")
		}
	}
	return nil
}

// Params returns the names of a def's positional parameters, but for a method's first.
func Params(def *source.Node) []string {
	var names []string
	for i, param := range slices.Concat(def.Child("args").List("posonlyargs"), def.Child("args").List("args")) {
		if name := param.Attr("arg"); i > 0 || name != "self" && name != "cls" {
			names = append(names, name)
		}
	}
	return names
}
