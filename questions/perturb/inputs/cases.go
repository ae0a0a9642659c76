package inputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

const sharesOfCases = 3 // repeating, choosing and borrowing them

// AddCases lets edits change which cases a test has. A case is a statement that reaches the functions
// asked about. Some answers depend on nothing but how many there are, and others, such as the lines
// covered, change only with a case of another kind. These sites weigh as much as all the others.
func (in *Inputs) AddCases(r *replica.Replica, guide Guide) {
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
	slices.SortStableFunc(borrowed, func(a, b *Site) int { return cmp.Compare(b.Weight, a.Weight) })
	in.Loans = borrowed[:min(len(borrowed), maxLoans)]
	in.addGroups(sharesOfCases, repeated, chosen, borrowed[:min(len(borrowed), likelyLoans)])
}

// addGroups gives each group of sites one of so many shares of the weight that there is.
func (in *Inputs) addGroups(shares float64, groups ...[]*Site) {
	share := max(totalWeight(in.Sites), near) / shares
	for _, sites := range groups {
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
		case e.LastResort && (len(cases) == 1 || e.lean == Grow && roll < 3):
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

// safeRows returns the unused rows of a table that could be run.
func (in *Inputs) safeRows(m *replica.Module, table *replica.Table) []*source.Node {
	return slices.DeleteFunc(table.Unused(), func(row *source.Node) bool {
		return table.Cells(row) == nil || replica.Callee(row) == "param" && replica.Keyword(row, "marks") != nil || in.guard.actsOutward(m, row)
	})
}

// addRows adds a site for each case of a table, which takes the values of a case that the tests do not use.
func (in *Inputs) addRows(m *replica.Module, table *replica.Table) {
	others, weight := in.safeRows(m, table), distant
	for _, name := range table.Names {
		weight = max(weight, in.flow.names[name])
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
