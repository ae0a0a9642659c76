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

	moves   []Patch  // what lets it run elsewhere: imports, and the removal of other tests
	relaxes []Patch  // what lets it run on other inputs
	touched []bool   // for each byte, whether one of those patches replaces it
	imports []string // the names of other modules of the replica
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
	m.touch(start, end)
}

func (m *Module) touch(start, end int) {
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
	line := m.firstLine(stmt)
	if line != stmt.Line {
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

// edited is apply, with the import that relaxed assertions need.
func (m *Module) edited(patches ...[]Patch) string {
	if slices.ContainsFunc(slices.Concat(patches...), func(p Patch) bool { return p.Module == m && strings.Contains(p.Text, "contextlib.suppress(") }) {
		patches = append(patches, m.importing("contextlib"))
	}
	return m.apply(patches...)
}

// lines returns the range of the whole lines from one statement, with its decorators, to another.
func (m *Module) lines(first, last *source.Node) (start, end int) {
	return m.Offset(m.firstLine(first), 0), m.Offset(last.EndLine+1, 0)
}

func (m *Module) firstLine(stmt *source.Node) int {
	decorator := stmt.Child("decorator_list")
	if decorator == nil {
		return stmt.Line
	}
	line := decorator.Line
	for line > 1 && !strings.HasPrefix(strings.TrimSpace(m.Line(line)), "@") {
		line--
	}
	return line
}

func endLine(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }

// Copy returns the lines of a statement as the replica has them, with edits.
func (m *Module) Copy(stmt *source.Node, edits ...Patch) string {
	start, end := m.lines(stmt, stmt)
	inside := slices.DeleteFunc(slices.Concat(m.moves, m.relaxes), func(p Patch) bool { return p.Start < start || p.Start >= end })
	return endLine(m.apply(inside, edits, []Patch{{m, 0, start, ""}, {m, end, len(m.Text), ""}}))
}

// Before returns the patch that puts lines ahead of a statement.
func (m *Module) Before(stmt *source.Node, lines string) Patch {
	start, _ := m.lines(stmt, stmt)
	return Patch{m, start, start, lines}
}

// After returns the patch that puts lines behind a statement.
func (m *Module) After(stmt *source.Node, lines string) Patch {
	_, end := m.lines(stmt, stmt)
	if m.Text[end-1] != '\n' {
		lines = "\n" + lines
	}
	return Patch{m, end, end, lines}
}

// Over returns the patch that puts lines in the place of some statements.
func (m *Module) Over(first, last *source.Node, lines string) Patch {
	start, end := m.lines(first, last)
	return Patch{m, start, end, lines}
}
