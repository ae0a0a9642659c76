package inputs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

const (
	sharesOfLongShots = 4
	maxCase           = 6 // statements, from an edited one to the call that takes its value
)

// AddLongShots adds the edits that seldom leave a test as it was meant, for an answer that no value of
// the same kind changes: calls with other arguments, values of another type, and steps left out.
func (in *Inputs) AddLongShots(r *replica.Replica, guide Guide) {
	var literals, calls, arguments, steps []*Site
	for _, site := range in.Sites {
		if site.patch == nil && site.Node.Is("Constant", "List", "Tuple", "Dict") && site.Node.Field != "keys" && site.Node.Parent != nil {
			literals = append(literals, &Site{Module: site.Module, Node: site.Node, Weight: site.Weight, edits: []edit{(*editor).retype}})
		}
	}
	for _, m := range r.Modules {
		m.Walk(m.Tree, func(n *source.Node) bool {
			if isFixed(n) || replica.IsDef(n) && !guide.Ran(m, n) {
				return false
			}
			if n.Parent == nil || replica.Owner(n) == nil {
				return true
			}
			switch weight := in.flow.weight(m, n); {
			case weight == 0 || !m.Intact(n) || !n.Is("Call", "Expr", "Assign", "AugAssign", "Delete") || in.guard.actsOutward(m, n):
			case n.Is("Call"):
				calls = append(calls, &Site{Module: m, Node: n, Weight: weight, edits: []edit{(*editor).omit, (*editor).swap, (*editor).undefault, (*editor).strayOption}})
				for _, argument := range argumentsOf(n) {
					arguments = append(arguments, &Site{Module: m, Node: argument, Weight: weight, edits: []edit{(*editor).retype}})
				}
			case len(binds(n)) == 0 && n.Field != "finalbody" && !replica.Has(n, "Yield") && ownLines(m, n.Parent.List(n.Field)) && hasCompany(m, n):
				steps = append(steps, &Site{Module: m, Node: n, Weight: weight, Narrow: true, patch: func(*editor) (replica.Patch, bool) {
					return m.Over(n, n, ""), true
				}})
			}
			return true
		})
	}
	in.addGroups(sharesOfLongShots, literals, calls, arguments, steps)
}

// hasCompany reports whether a statement's block has another.
func hasCompany(m *replica.Module, stmt *source.Node) bool {
	return slices.ContainsFunc(stmt.Parent.List(stmt.Field), func(other *source.Node) bool { return other != stmt && !m.Gone(other) })
}

// argumentsOf returns the values that a call gives one by one.
func argumentsOf(call *source.Node) (values []*source.Node) {
	for _, argument := range call.Children[1:] {
		if argument.Attr("arg") != "" {
			values = append(values, argument.Child("value"))
		} else if !argument.Is("keyword", "Starred", "GeneratorExp") {
			values = append(values, argument)
		}
	}
	return values
}

// called returns a call with other arguments.
func called(m *replica.Module, call *source.Node, arguments []string) string {
	function := m.Source(call.Child("func"))
	if call.Child("args").Is("GeneratorExp") || !strings.HasPrefix(m.Source(call), function) {
		return ""
	}
	return function + "(" + strings.Join(arguments, ", ") + ")"
}

func sources(m *replica.Module, nodes []*source.Node) (texts []string) {
	for _, n := range nodes {
		texts = append(texts, m.Source(n))
	}
	return texts
}

// omit leaves out a keyword argument, or the last of the others.
func (e *editor) omit(site *Site) string {
	arguments := sources(site.Module, site.Node.Children[1:])
	first := max(len(site.Node.List("args"))-1, 0)
	if len(arguments) == 0 {
		return ""
	}
	at := first + e.rng.IntN(len(arguments)-first)
	return called(site.Module, site.Node, slices.Delete(arguments, at, at+1))
}

func (e *editor) swap(site *Site) string {
	arguments, count := sources(site.Module, site.Node.Children[1:]), len(site.Node.List("args"))
	if count < 2 {
		return ""
	}
	at := e.rng.IntN(count - 1)
	arguments[at], arguments[at+1] = arguments[at+1], arguments[at]
	return called(site.Module, site.Node, arguments)
}

// undefault gives a value to a parameter that the call leaves at its default.
func (e *editor) undefault(site *Site) string {
	call := site.Node
	positional := e.hints.Params[replica.Callee(call)]
	positional = positional[:min(len(positional), len(call.List("args")))]
	defaults := slices.DeleteFunc(slices.Clone(e.hints.Defaults[replica.Callee(call)]), func(d Default) bool {
		given := replica.Keyword(call, d.Name) != nil || slices.Contains(positional, d.Name)
		return given || placeName.MatchString(snake(d.Name)) || handleName.MatchString(snake(d.Name))
	})
	if len(defaults) == 0 {
		return ""
	}
	d := pick(e.rng, defaults)
	value := pick(e.rng, []string{"True", "2", "5", strconv.Quote(e.hint())})
	if number, ok := NumberOf(d.Value); ok {
		value = strconv.FormatFloat(e.nextTo(number, 1), 'f', -1, 64)
	} else if d.Value.Attr("kind") == "bool" {
		value = e.flag(&Site{Node: d.Value})
	} else if replica.IsString(d.Value) {
		value = strconv.Quote(e.hint())
	}
	if e.guard.looksOutward(strings.Trim(value, `"`)) {
		return ""
	}
	return called(site.Module, call, append(sources(site.Module, call.Children[1:]), d.Name+"="+value))
}

// strayOption gives a call a keyword argument that the file gives to any function, for one that takes them all.
func (e *editor) strayOption(site *Site) string {
	m, options := site.Module, e.donors.keywords[site.Module]
	if len(options) == 0 {
		return ""
	}
	option := pick(e.rng, options)
	if !e.donors.suits(m, option, site.Node) {
		return ""
	}
	return called(m, site.Node, append(sources(m, site.Node.Children[1:]), m.Source(option)))
}

// retype gives a value as another type, or as nothing.
func (e *editor) retype(site *Site) string {
	text := assignable(site.Module, site.Node)
	return pick(e.rng, []string{"None", "None", `""`, `"other"`, "0", "7", "2.5", "[]", "{}", "[" + text + "]", "[" + text + ", " + text + "]", `{"key": ` + text + "}"})
}

// Tolerate turns an edit that made a test fail into a further case, which is allowed to raise. The
// test's own cases stay as they were.
func (s *Site) Tolerate(edit replica.Patch, guide Guide) (replica.Patch, bool) {
	m, ok := s.Module, false
	if edit.Start == edit.End { // It is a further case already.
		edit.Text, ok = replica.Suppressed(edit.Text)
		return edit, ok
	}
	stmt := replica.Statement(s.Node)
	if s.patch != nil || replica.Owner(stmt) == nil || !ownLines(m, stmt.Parent.List(stmt.Field)) {
		return edit, false
	}
	block, text := stmt.Parent.List(stmt.Field), ""
	block = block[slices.Index(block, stmt):]
	for _, next := range block[:min(len(block), maxCase)] {
		if replica.Has(next, "Return", "Yield", "Break", "Continue") || callsOutward(m, next) {
			break
		}
		if next == stmt {
			text = m.Copy(stmt, edit)
		} else if !m.Gone(next) {
			text += m.Copy(next)
		}
		if guide.Reaches(m, next) {
			text, ok = replica.Suppressed(text)
			break
		}
	}
	return m.Before(stmt, text), ok
}
