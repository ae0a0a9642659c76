package replica

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Table is the cases of a parametrize mark or of a fixture's params.
type Table struct {
	Owner *source.Node   // the def or class that the mark decorates
	Names []string       // of its columns
	Rows  []*source.Node // those that the tests use

	mark, values, list *source.Node // the call; its argument; the display which that is or names, or nil
	ids                map[int]string
	lost               bool // some test has a case that no row is known to make
}

// Cells returns the values of a row, one for each column, or nil if they are not written out.
func (t *Table) Cells(row *source.Node) []*source.Node {
	cells := []*source.Node{row}
	switch {
	case Callee(row) == "param":
		cells = row.List("args")
	case len(t.Names) > 1 || !IsString(t.mark.Child("args")) && Callee(t.mark) == "parametrize":
		cells = row.List("elts")
	}
	if len(cells) != len(t.Names) || slices.ContainsFunc(cells, func(n *source.Node) bool { return n.Is("Starred") }) {
		return nil
	}
	return cells
}

// Unused returns the rows that are left out of the replica.
func (t *Table) Unused() []*source.Node {
	return slices.DeleteFunc(slices.Clone(t.list.List("elts")), func(row *source.Node) bool { return slices.Contains(t.Rows, row) })
}

// pinCases keeps, of each table, the cases that the tests' ids name, and spells those ids out:
// pytest would else make them anew from the edited values.
func (r *Replica) pinCases() {
	for _, m := range r.Modules {
		tables := map[*source.Node]*Table{}
		var order []*Table
		tablesOf := func(owner *source.Node) (found []*Table) {
			for _, mark := range slices.Backward(owner.List("decorator_list")) {
				if tables[mark] == nil && (Callee(mark) == "parametrize" || Callee(mark) == "fixture" && Keyword(mark, "params") != nil) {
					tables[mark] = m.readTable(owner, mark)
					order = append(order, tables[mark])
				}
				if tables[mark] != nil {
					found = append(found, tables[mark])
				}
			}
			return found
		}
		m.Walk(m.Tree, func(def *source.Node) bool {
			for _, test := range r.Tests {
				switch _, names, param := splitID(test); {
				case !IsDef(def) || !strings.HasSuffix(test, "]"):
				case fixtureMark(def) != nil:
					matchCases(param, tablesOf(def), `(?:-.*)?`)
				case def.Attr("name") == names[len(names)-1]:
					matchCases(param, slices.Concat(tablesOf(def), tablesOf(def.Parent)), "")
				}
			}
			return !IsDef(def)
		})
		for _, table := range order {
			if !table.lost && len(table.ids) > 0 {
				m.pin(table)
			}
		}
	}
}

// TablesOf returns the tables of a test's parametrize marks, with all their rows unused.
func (m *Module) TablesOf(test *source.Node) (tables []*Table) {
	for _, mark := range test.List("decorator_list") {
		if Callee(mark) == "parametrize" {
			tables = append(tables, m.readTable(test, mark))
		}
	}
	return tables
}

func (m *Module) readTable(owner, mark *source.Node) *Table {
	t := &Table{Owner: owner, mark: mark, ids: map[int]string{}}
	args := mark.List("args")
	if Callee(mark) == "fixture" {
		t.Names, t.values = []string{owner.Attr("name")}, Keyword(mark, "params")
	} else if len(args) == 2 {
		t.values = args[1]
		args[0].Inspect(func(n *source.Node) bool {
			if IsString(n) {
				t.Names = append(t.Names, strings.Fields(strings.ReplaceAll(StringOf(n), ",", " "))...)
			}
			return true
		})
	}
	start, _ := m.Range(t.values)
	list, ids := m.display(t.values), Keyword(mark, "ids")
	if list != nil && len(t.Names) > 0 && !strings.HasSuffix(strings.TrimSpace(m.Text[:start]), "(") &&
		(ids == nil || len(ids.List("elts")) == len(list.List("elts"))) {
		t.list = list
	}
	return t
}

// display returns the list or tuple that a node is, or that it alone names.
func (m *Module) display(n *source.Node) *source.Node {
	if n.Is("Name") {
		var others []*source.Node
		m.Walk(m.Tree, func(other *source.Node) bool {
			if other != n && LastName(other) == n.Attr("id") {
				others = append(others, other)
			}
			return true
		})
		if len(others) != 1 || !others[0].Parent.Is("Assign", "AnnAssign") {
			return nil
		}
		n = others[0].Parent.Child("value")
	}
	if !n.Is("List", "Tuple") || slices.ContainsFunc(n.List("elts"), func(row *source.Node) bool { return row.Is("Starred") }) {
		return nil
	}
	return n
}

// matchCases finds the row of each table that an id names. The ids of fixtures' cases come before them.
func matchCases(id string, tables []*Table, after string) {
	for _, unknown := range []string{`\z.`, `.*?`} {
		var parts []string
		for i, t := range tables {
			parts = append(parts, t.pattern(i, unknown))
		}
		pattern, err := regexp.Compile(`(?s)^(?:.*?-)??` + strings.Join(parts, "-") + after + `$`)
		if err != nil {
			break // too large
		}
		if found := pattern.FindStringSubmatchIndex(id); found != nil {
			for group, name := range pattern.SubexpNames() {
				var table, row int
				if _, err := fmt.Sscanf(name, "t%dr%d", &table, &row); err == nil && found[2*group] >= 0 {
					tables[table].ids[row] = id[found[2*group]:found[2*group+1]]
				}
			}
			return
		}
	}
	for _, t := range tables {
		t.lost = t.lost || after == ""
	}
}

// pattern matches the id of any row, in a group that is named after the row.
func (t *Table) pattern(number int, unknown string) string {
	if t.list == nil {
		return `.*?`
	}
	var rows []string
	repeats := map[string]int{}
	for i, row := range t.list.List("elts") {
		id := t.rowPattern(i, row, unknown)
		// pytest numbers the ids that would be equal.
		rows = append(rows, fmt.Sprintf(`(?P<t%dr%d>%s(?:_?%d)?)`, number, i, id, repeats[id]))
		repeats[id]++
	}
	return "(?:" + strings.Join(rows, "|") + ")"
}

func (t *Table) rowPattern(index int, row *source.Node, unknown string) string {
	if id := Keyword(row, "id"); IsString(id) && Callee(row) == "param" {
		return regexp.QuoteMeta(idOf(id))
	}
	if ids := Keyword(t.mark, "ids").List("elts"); ids != nil && IsString(ids[index]) {
		return regexp.QuoteMeta(idOf(ids[index]))
	}
	cells := t.Cells(row)
	if cells == nil {
		return unknown
	}
	var parts []string
	for i, cell := range cells {
		numbered := regexp.QuoteMeta(fmt.Sprint(t.Names[i], index))
		switch {
		case cell.Is("Constant"):
			parts = append(parts, regexp.QuoteMeta(idOf(cell)))
		case cell.Is("UnaryOp") && cell.Attr("op") == "USub" && cell.Child("operand").Is("Constant"):
			parts = append(parts, regexp.QuoteMeta("-"+idOf(cell.Child("operand"))))
		case cell.Is("List", "Tuple", "Dict", "Set", "ListComp", "DictComp"):
			parts = append(parts, numbered)
		case cell.Is("Name", "Attribute"):
			parts = append(parts, `(?:`+numbered+`|(?:\w+\.)?`+LastName(cell)+`|`+unknown+`)`)
		default:
			parts = append(parts, `(?:`+numbered+`|<lambda>|`+unknown+`)`)
		}
	}
	return strings.Join(parts, "-")
}

var escapedQuote = strings.NewReplacer(`\\`, `\\`, `\'`, `'`)

// idOf returns the id that pytest gives a constant: a string with Python's escapes for all but printable ASCII.
func idOf(constant *source.Node) string {
	if kind := constant.Attr("kind"); kind != "str" && kind != "bytes" {
		return constant.Attr("value")
	}
	var id strings.Builder
	for _, char := range escapedQuote.Replace(StringOf(constant)) {
		switch {
		case char < 0x80:
			id.WriteRune(char)
		case char < 0x100:
			fmt.Fprintf(&id, `\x%02x`, char)
		case char < 0x10000:
			fmt.Fprintf(&id, `\u%04x`, char)
		default:
			fmt.Fprintf(&id, `\U%08x`, char)
		}
	}
	return id.String()
}

func (m *Module) pin(t *Table) {
	rows := t.list.List("elts")
	var ids []string
	named := true
	for _, at := range slices.Sorted(maps.Keys(t.ids)) {
		t.Rows = append(t.Rows, rows[at])
		ids = append(ids, `"`+strings.ReplaceAll(t.ids[at], `"`, `\"`)+`"`)
		named = named && Callee(rows[at]) == "param" && Keyword(rows[at], "id") != nil
	}
	if len(t.Rows) < len(rows) {
		glue := slices.Repeat([]string{", "}, len(t.Rows)+1)
		glue[0], glue[len(t.Rows)] = "[", "]"
		if indent, first := m.Indent(t.Rows[0]); first {
			outer, _ := m.Indent(t.list)
			glue = slices.Repeat([]string{",\n" + indent}, len(t.Rows)+1)
			glue[0], glue[len(t.Rows)] = "[\n"+indent, ",\n"+outer+"]"
		}
		m.keepOnly(&m.moves, t.list, t.Rows, glue)
	}
	list := "[" + strings.Join(ids, ", ") + "]"
	if own := Keyword(t.mark, "ids"); own != nil {
		m.put(&m.moves, own, list)
	} else if _, end := m.Range(t.values); !named {
		m.add(&m.moves, end, end, ", ids="+list)
	}
	m.Tables = append(m.Tables, t)
}
