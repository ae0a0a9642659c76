package inputs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

const (
	likelyLoans = 40
	maxLoans    = 100
	maxBorrowed = 12 // cases taken from another test at once
)

var (
	skipping = regexp.MustCompile(`^(skip(Test)?|xfail)$`)
	name     = regexp.MustCompile(`[\pL_][\pL\d_]*`)
)

// loan is what another test of the file can add to a test.
type loan struct {
	replica *replica.Replica
	module  *replica.Module
	stmts   []*source.Node   // its first, as far as they are safe
	tables  []*replica.Table // of its parameters
	rows    [][]*source.Node // for each table, those that are safe
}

// borrowedCases returns a site for each test of the file whose cases could be added to a test.
func (in *Inputs) borrowedCases(r *replica.Replica, m *replica.Module, test *source.Node, guide Guide) (sites []*Site) {
	body := slices.DeleteFunc(slices.Clone(test.List("body")), func(stmt *source.Node) bool { return m.Gone(stmt) || isDocstring(stmt) })
	if !isTest(test) || len(body) == 0 {
		return nil
	}
	calls := callees(slices.DeleteFunc(slices.Clone(body), func(stmt *source.Node) bool { return !guide.Reaches(m, stmt) }))
	indent, _ := m.Indent(body[0])
	m.Tree.Inspect(func(lender *source.Node) bool {
		l, fixtures := in.lendable(r, m, lender, test)
		if l == nil {
			return !replica.IsDef(lender)
		}
		site := &Site{Module: m, Node: lender, Weight: distant + guide.Heat(m, lender), Narrow: true, patch: func(e *editor) (replica.Patch, bool) {
			text, ok := replica.Indented(l.text(e), indent)
			rebinds := slices.ContainsFunc(l.columns(), func(column string) bool { return slices.Contains(replica.Params(test), column) })
			switch {
			case e.LastResort && e.lean == Shrink && !callsOutward(m, test):
				return m.Over(body[0], body[len(body)-1], text), ok
			case e.rng.IntN(2) == 0 && !rebinds || body[len(body)-1].Is("Return"):
				return m.Before(body[0], text), ok
			}
			return m.After(test, text), ok
		}}
		if len(fixtures) > 0 {
			site.Needs = []replica.Patch{m.Requesting(test, fixtures)}
		}
		// A test that calls the same functions is likely to reach those asked about.
		theirs := callees(l.stmts)
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			if theirs[name] {
				site.Weight += 1 / float64(len(calls))
			}
		}
		if lender.Parent != test.Parent {
			site.Weight /= 2
		}
		sites = append(sites, site)
		return false
	})
	return sites
}

// lendable returns what of another test is safe and could run in this one, or nil, and the fixtures that this one lacks for it.
func (in *Inputs) lendable(r *replica.Replica, m *replica.Module, lender, test *source.Node) (l *loan, fixtures []string) {
	if !isTest(lender) || lender == test || lender.Type != test.Type && lender.Is("AsyncFunctionDef") || !ownLines(m, lender.List("body")) || !runsAlike(m, lender, test) {
		return nil, nil
	}
	l = &loan{replica: r, module: m, tables: m.TablesOf(lender)}
	for _, table := range l.tables {
		if l.rows = append(l.rows, in.safeRows(m, table)); len(l.rows[len(l.rows)-1]) == 0 {
			return nil, nil
		}
	}
	for _, param := range replica.Params(lender) {
		if !slices.Contains(replica.Params(test), param) && !slices.Contains(l.columns(), param) {
			fixtures = append(fixtures, param)
		}
	}
	l.stmts = slices.DeleteFunc(slices.Clone(lender.List("body")), isDocstring)
	if end := slices.IndexFunc(l.stmts, func(stmt *source.Node) bool {
		return stmt.Is("Return") || skips(stmt) || in.guard.actsOutward(m, stmt)
	}); end >= 0 {
		l.stmts = l.stmts[:end]
	}
	if len(l.stmts) == 0 || len(fixtures) > 0 && (test.Child("args").Child("defaults") != nil || !in.safeFixtures(r, fixtures, maxHops)) {
		return nil, nil
	}
	return l, fixtures
}

// runsAlike reports whether a lender has nothing that the test lacks and that may keep it from running or
// make it safe: a mark, another decorator, or a mock that its class sets up.
func runsAlike(m *replica.Module, lender, test *source.Node) bool {
	shared := sources(m, test.List("decorator_list"))
	for n := lender; n.Parent != nil && !n.Contains(test.Span); n = n.Parent {
		differs := slices.ContainsFunc(n.List("decorator_list"), func(mark *source.Node) bool {
			name := replica.Callee(mark)
			plain := n == lender && name == "parametrize" && replica.Keyword(mark, "indirect") == nil || name == "filterwarnings"
			return !plain && !slices.Contains(shared, m.Source(mark))
		})
		if differs || n != lender && (!n.Is("ClassDef") || slices.ContainsFunc(n.List("body"), func(member *source.Node) bool {
			return !isTest(member) && (callsOutward(m, member) || slices.Contains(binds(member), "pytestmark"))
		})) {
			return false
		}
	}
	return true
}

// safeFixtures reports whether fixtures are the tests' own, and they and theirs act on nothing outside the process.
func (in *Inputs) safeFixtures(r *replica.Replica, names []string, depth int) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		found, safe := false, depth > 0
		for m, def := range r.Fixtures(name) {
			found, safe = true, safe && !in.guard.actsOutward(m, def) && in.safeFixtures(r, replica.Params(def), depth-1)
		}
		return !found || !safe
	})
}

func (l *loan) columns() (names []string) {
	for _, table := range l.tables {
		names = append(names, table.Names...)
	}
	return names
}

// text returns some of the cases, each after the statements and parameters that it needs.
func (l *loan) text(e *editor) string {
	m, texts := l.module, l.replica.Lend(l.module, l.stmts)
	last := max(e.rng.IntN(len(texts)), e.rng.IntN(len(texts)))
	first := max(0, last+1-pick(e.rng, []int{1, 3, maxBorrowed, maxBorrowed}))
	if e.lean == Whole {
		first, last = 0, min(len(texts), 2*maxBorrowed)-1
	}
	text, needed := "", map[string]bool{}
	keep := func(lines string) {
		text = lines + text
		for _, word := range name.FindAllString(lines, -1) {
			needed[word] = true
		}
	}
	for at := last; at >= 0; at-- {
		bound := binds(l.stmts[at])
		isCase := at >= first && (len(bound) == 0 || replica.Has(l.stmts[at], "Call") && !slices.ContainsFunc(bound, replica.Expected.MatchString))
		if isCase || slices.ContainsFunc(slices.Concat(bound, changes(l.stmts[at])), func(name string) bool { return needed[name] }) {
			keep(texts[at])
		}
	}
	indent, _ := m.Indent(l.stmts[0])
	for i, table := range l.tables {
		for column, cell := range table.Cells(pick(e.rng, l.rows[i])) {
			if needed[table.Names[column]] {
				text = indent + table.Names[column] + " = " + assignable(m, cell) + "\n" + text
			}
		}
	}
	return text
}

func skips(stmt *source.Node) (found bool) {
	stmt.Inspect(func(n *source.Node) bool {
		found = found || skipping.MatchString(replica.Callee(n))
		return !found
	})
	return found
}

// binds returns the names that an assignment, a definition or an import gives.
func binds(stmt *source.Node) (names []string) {
	switch {
	case stmt.Is("FunctionDef", "AsyncFunctionDef", "ClassDef"):
		return []string{stmt.Attr("name")}
	case stmt.Is("Assign", "AnnAssign", "Import", "ImportFrom"):
		stmt.Inspect(func(n *source.Node) bool {
			if n.Is("alias") {
				top, _, _ := strings.Cut(n.Attr("name"), ".")
				names = append(names, cmp.Or(n.Attr("asname"), top))
			} else if n.Is("Name") && n.Attr("ctx") == "Store" {
				names = append(names, n.Attr("id"))
			}
			return true
		})
	}
	return names
}

// changes returns the names that a statement other than an assertion may assign, or whose objects it may change.
func changes(stmt *source.Node) (names []string) {
	stmt.Inspect(func(n *source.Node) bool {
		method := n.Parent.Field == "func" && n.Parent.Parent.Parent.Is("Expr")
		if id := n.Attr("id"); id != "" && id != "self" && (n.Attr("ctx") == "Store" || n.Parent.Attr("ctx") == "Store" || method) {
			names = append(names, id)
		} else if n.Is("Attribute") && n.Attr("ctx") == "Store" {
			names = append(names, n.Attr("attr"))
		}
		return !n.Is("Assert")
	})
	return names
}

// assignable returns a value's text as it can stand after an equals sign.
func assignable(m *replica.Module, value *source.Node) string {
	if value.Line != value.EndLine && !value.Is("List", "Dict", "Set", "Tuple") || value.Is("Tuple") && !strings.HasPrefix(m.Source(value), "(") {
		return "(" + m.Source(value) + ")"
	}
	return m.Source(value)
}

func isTest(n *source.Node) bool {
	return replica.IsDef(n) && strings.HasPrefix(n.Attr("name"), "test")
}

func isDocstring(stmt *source.Node) bool {
	return stmt.Is("Expr") && stmt.Child("value").Is("Constant")
}

// callees returns the names of what statements call, but for the assertions of unittest.
func callees(stmts []*source.Node) map[string]bool {
	names := map[string]bool{}
	for _, stmt := range stmts {
		stmt.Inspect(func(n *source.Node) bool {
			if name := replica.Callee(n); name != "" && name != "assertEqual" && !machinery.MatchString(name) {
				names[name] = true
			}
			return true
		})
	}
	return names
}
