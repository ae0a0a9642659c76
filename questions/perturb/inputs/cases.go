package inputs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

const (
	maxLenders    = 30 // tests from which one test may take cases
	maxBorrowed   = 12 // statements taken from another test
	sharesOfCases = 3  // repeating, choosing and borrowing them
)

// AddCases lets edits change which cases a test has. A case is a statement that reaches the functions
// asked about. Some answers depend on nothing but how many there are, and others, such as the lines
// covered, change only with a case of another kind. These sites weigh as much as all the others.
func (in *Inputs) AddCases(r *replica.Replica, guide Guide) {
	share := max(totalWeight(in.Sites), near) / sharesOfCases
	repeated := in.repeatedCases(guide)
	var chosen, borrowed []*Site
	for _, m := range r.Modules {
		m.Walk(m.Tree, func(def *source.Node) bool {
			if replica.IsDef(def) && guide.Reaches(m, def) && ownLines(m, def.List("body")) {
				chosen = append(chosen, choiceOfCases(m, def, guide)...)
				borrowed = append(borrowed, in.borrowedCases(r, m, def, guide)...)
			}
			return !replica.IsDef(def)
		})
	}
	for _, sites := range [][]*Site{repeated, chosen, borrowed} {
		scale := share / totalWeight(sites)
		for _, site := range sites {
			site.Weight *= scale
		}
		in.Sites = append(in.Sites, sites...)
	}
}

// ownLines reports whether each statement begins a line.
func ownLines(m *replica.Module, stmts []*source.Node) bool {
	return !slices.ContainsFunc(stmts, func(stmt *source.Node) bool {
		_, first := m.Indent(stmt)
		return !first
	})
}

// repeatedCases returns sites that make a case once more, with other inputs.
func (in *Inputs) repeatedCases(guide Guide) (sites []*Site) {
	for _, site := range in.Sites {
		if !site.Node.Is("Constant", "UnaryOp", "List", "Tuple", "Set", "Dict") || replica.Owner(site.Node) == nil {
			continue
		}
		m, stmt := site.Module, replica.Statement(site.Node)
		if stmt.Parent.Is("With") && len(stmt.Parent.List("body")) == 1 {
			stmt = stmt.Parent
		}
		if _, first := m.Indent(stmt); first && stmt.Is("Expr", "Assert", "Assign", "With") && guide.Reaches(m, stmt) {
			sites = append(sites, &Site{Module: m, Node: stmt, Weight: site.Weight, Narrow: site.Narrow, patch: func(e *editor) (replica.Patch, bool) {
				edit, ok := e.Edit(e.rng, site, e.lean)
				return m.Before(stmt, m.Copy(stmt, edit)), ok
			}})
		}
	}
	return sites
}

// choiceOfCases returns the site that repeats, reorders or leaves out the cases of a def.
func choiceOfCases(m *replica.Module, def *source.Node, guide Guide) []*Site {
	body := slices.DeleteFunc(slices.Clone(def.List("body")), m.Gone)
	var cases, movable []int // Those that bind no name can move.
	needed := 0              // statements, up to the last that may clean up or that gives the def's result
	for at, stmt := range body {
		ends, outward := replica.Has(stmt, "Return", "Yield") && !replica.IsDef(stmt), callsOutward(m, stmt)
		if ends || outward {
			needed = at + 1
		}
		if guide.Reaches(m, stmt) && !ends && !outward && !stmt.Is("FunctionDef", "AsyncFunctionDef", "ClassDef") {
			if cases = append(cases, at); !stmt.Is("Assign", "AnnAssign") {
				movable = append(movable, at)
			}
		}
	}
	if len(cases) == 0 {
		return nil
	}
	return []*Site{{Module: m, Node: def, Weight: guide.Heat(m, def) * float64(min(len(cases), 4)), patch: func(e *editor) (replica.Patch, bool) {
		texts := make([]string, len(body))
		for at, stmt := range body {
			texts[at] = m.Copy(stmt)
		}
		at := pick(e.rng, cases)
		switch roll := e.rng.IntN(6); {
		case e.Repeats && (len(cases) == 1 || e.lean == Grow && roll < 3):
			return m.Before(body[at], strings.Repeat(texts[at], 1+e.rng.IntN(2))), true
		case len(cases) == 1:
			return replica.Patch{}, false
		case len(movable) > 1 && (e.lean == Grow || roll == 0):
			a, b := pick(e.rng, movable), pick(e.rng, movable)
			texts[a], texts[b] = texts[b], texts[a]
		case roll < 3:
			texts = texts[:max(at+1, needed)]
		default:
			for _, other := range movable {
				if other < at || other > at && roll > 3 {
					texts[other] = ""
				}
			}
		}
		return m.Over(body[0], body[len(body)-1], strings.Join(texts, "")), true
	}}}
}

// borrowedCases returns a site for each test of the file whose first statements could be added to a test.
func (in *Inputs) borrowedCases(r *replica.Replica, m *replica.Module, test *source.Node, guide Guide) (sites []*Site) {
	body := slices.DeleteFunc(slices.Clone(test.List("body")), func(stmt *source.Node) bool { return m.Gone(stmt) || isDocstring(stmt) })
	if !isTest(test) || len(body) == 0 {
		return nil
	}
	calls := callees(slices.DeleteFunc(slices.Clone(body), func(stmt *source.Node) bool { return !guide.Reaches(m, stmt) }))
	m.Tree.Inspect(func(lender *source.Node) bool {
		stmts := in.lendable(m, lender, test)
		if len(stmts) == 0 {
			return !replica.IsDef(lender)
		}
		site := &Site{Module: m, Node: lender, Weight: distant, Narrow: true, patch: func(e *editor) (replica.Patch, bool) {
			text := r.Lend(m, stmts[:1+max(e.rng.IntN(len(stmts)), e.rng.IntN(len(stmts)))])
			if e.rng.IntN(2) == 0 || body[len(body)-1].Is("Return") {
				return m.Before(body[0], text), text != "\n"
			}
			return m.After(test, text), text != "\n"
		}}
		// A test that calls the same functions is likely to reach those asked about.
		theirs := callees(stmts)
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
	slices.SortStableFunc(sites, func(a, b *Site) int { return cmp.Compare(b.Weight, a.Weight) })
	return sites[:min(len(sites), maxLenders)]
}

// lendable returns the first statements of another test, as far as they are safe and could run in this one.
func (in *Inputs) lendable(m *replica.Module, lender, test *source.Node) []*source.Node {
	if !isTest(lender) || !m.Gone(lender) || lender.Type != test.Type || lender.Child("decorator_list") != nil ||
		lender.Child("body").Col != test.Child("body").Col || !ownLines(m, lender.List("body")) ||
		slices.ContainsFunc(replica.Params(lender), func(name string) bool { return !slices.Contains(replica.Params(test), name) }) {
		return nil
	}
	stmts := slices.DeleteFunc(slices.Clone(lender.List("body")), isDocstring)
	stmts = stmts[:min(len(stmts), maxBorrowed)]
	if end := slices.IndexFunc(stmts, func(stmt *source.Node) bool {
		return stmt.Is("Return") || in.guard.actsOutward(m, stmt)
	}); end >= 0 {
		return stmts[:end]
	}
	return stmts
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

// addRows adds a site for each case of a table, which takes the values of a case that the tests do not use.
func (in *Inputs) addRows(m *replica.Module, table *replica.Table, flow *flow) {
	others := slices.DeleteFunc(table.Unused(), func(row *source.Node) bool {
		return table.Cells(row) == nil || replica.Callee(row) == "param" && len(row.List("keywords")) > 0 || in.guard.actsOutward(m, row)
	})
	weight := distant
	for _, name := range table.Names {
		weight = max(weight, flow.names[name])
	}
	for _, row := range table.Rows {
		cells := table.Cells(row)
		if len(others) == 0 || len(cells) < 2 {
			continue
		}
		in.Sites = append(in.Sites, &Site{Module: m, Node: row, Weight: 2 * weight, patch: func(e *editor) (replica.Patch, bool) {
			var texts []string
			for i, cell := range table.Cells(pick(e.rng, others)) {
				if texts = append(texts, m.Source(cell)); m.Gone(cells[i]) {
					texts[i] = "None" // an expected value
				}
			}
			start, _ := m.Range(cells[0])
			_, end := m.Range(cells[len(cells)-1])
			return replica.Patch{Module: m, Start: start, End: end, Text: strings.Join(texts, ", ")}, true
		}})
	}
}
