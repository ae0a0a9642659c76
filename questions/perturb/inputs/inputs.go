// Package inputs finds the inputs of a replica's tests that are safe to change, and proposes edits
// that keep their type and form.
package inputs

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

// Guide is what a trace of the original tests says about their inputs.
type Guide interface {
	replica.Usage
	// Heat is, from 0 to 1, how much of what the question asks about ran from a node's lines.
	Heat(*replica.Module, *source.Node) float64
	// Early reports whether a node ran before the last of that did.
	Early(*replica.Module, *source.Node) bool
	// Received reports whether a text stands in the arguments of the functions asked about.
	Received(text string) bool
}

// Hints are what the functions asked about say about their inputs.
type Hints struct {
	Numbers  []float64            // that their branches compared
	Strings  []string             // likewise, as between the quotes of a repr
	Params   map[string][]string  // the positional parameters of functions, by their last name
	Defaults map[string][]Default // likewise
	Answer   string               // the original's
}

// Default is a parameter that has a default value.
type Default struct {
	Name  string
	Value *source.Node
}

// Learn notes the parameters of a function that ran, under the name by which it is called.
func (h *Hints) Learn(fn *source.Func) {
	name, args := strings.TrimSuffix(strings.TrimSuffix(fn.Name, ".__init__"), ".__new__"), fn.Node().Child("args")
	name = name[strings.LastIndex(name, ".")+1:]
	if h.Params == nil {
		h.Params, h.Defaults = map[string][]string{}, map[string][]Default{}
	}
	if _, known := h.Params[name]; known {
		return
	}
	h.Params[name] = replica.Params(fn.Node())
	params, values := slices.Concat(args.List("args"), args.List("kwonlyargs")), slices.Concat(args.List("defaults"), args.List("kw_defaults"))
	for back := 1; back <= min(len(params), len(values)); back++ {
		if value := values[len(values)-back]; value.Type != "" {
			h.Defaults[name] = append(h.Defaults[name], Default{params[len(params)-back].Attr("arg"), value})
		}
	}
}

// Site is an expression, or a set of statements, that can be edited.
type Site struct {
	Module *replica.Module
	Node   *source.Node
	Weight float64 // how likely an edit is to matter
	// Narrow says that one failed edit speaks for all: the site is a flag, or its type is a guess.
	Narrow bool
	Needs  []replica.Patch // what goes with each of its edits

	edits []edit
	patch func(*editor) (replica.Patch, bool) // in place of edits, for what changes more than the node
}

// edit returns other text for a site, or "" if it has none to offer.
type edit func(*editor, *Site) string

// Inputs are the sites of a replica.
type Inputs struct {
	Sites   []*Site
	Guarded int // literals that were left alone as paths, commands or addresses
	// Loans add the cases of another test. The likeliest come first, and only those are among the Sites.
	Loans []*Site
	// LastResort lets a case be made again just as it is, another test's cases take the place of all of a
	// test's own, and any tuple change its shape.
	LastResort bool

	hints  Hints
	guard  *guard
	donors *donors
	flow   *flow
}

// Find returns the sites in the code that ran, or whose values that code names.
func Find(r *replica.Replica, guide Guide, hints Hints) *Inputs {
	in := &Inputs{hints: hints, guard: newGuard(r, hints.Params)}
	in.donors = newDonors(r, in.guard)
	in.flow = traceNames(r, guide)
	for _, m := range r.Modules {
		m.Walk(m.Tree, func(n *source.Node) bool {
			switch {
			case isFixed(n), replica.IsDef(n) && !guide.Ran(m, n):
				return false
			case n.Is("Constant", "UnaryOp", "List", "Tuple", "Set", "Dict", "Name", "Attribute", "Call", "BinOp"):
				in.add(m, n, guide, in.flow.weight(m, n))
			}
			return !isNumber(n)
		})
		for _, table := range m.Tables {
			for _, row := range table.Rows {
				for i, cell := range table.Cells(row) {
					in.addCell(m, cell, table.Names[i], guide)
				}
			}
			in.addRows(m, table)
		}
	}
	for _, d := range r.Documents() {
		if weight := in.flow.weight(d.NamedIn, d.NamedBy); weight > 0 || len(in.Sites) == 0 {
			in.Sites = append(in.Sites, &Site{Module: d.Module, Node: d.Tree, Weight: 4 * max(weight, near), edits: []edit{(*editor).document}})
		}
	}
	return in
}

// addCell adds the sites of a parameter's value, in place of any that its constant gave.
func (in *Inputs) addCell(m *replica.Module, cell *source.Node, name string, guide Guide) {
	in.Sites = slices.DeleteFunc(in.Sites, func(s *Site) bool {
		return s.Module == m && (cell.Contains(s.Node.Span) || s.Node.Contains(cell.Span))
	})
	m.Walk(cell, func(n *source.Node) bool {
		if !isFixed(n) && n.Line > 0 {
			in.add(m, n, guide, max(in.flow.names[name], distant)*discount(name))
		}
		return !isFixed(n) && !isNumber(n)
	})
}

// isFixed reports whether a node, with all that is in it, is no input.
func isFixed(n *source.Node) bool {
	return n.Is("JoinedStr", "TemplateStr", "Import", "ImportFrom", "Raise", "match_case") ||
		slices.Contains([]string{"decorator_list", "annotation", "returns", "bases", "targets", "target", "type"}, n.Field) ||
		n.Is("Expr") && n.Child("value").Is("Constant") ||
		n.Is("Call") && machinery.MatchString(replica.Callee(n)) ||
		n.Is("If") && replica.Owner(n) == nil
}

var (
	// machinery names the calls that run a test, and take no input of it.
	machinery = regexp.MustCompile(`^(raises|warns|suppress|skip\w*|xfail|fail|importorskip|filterwarnings|simplefilter|catch_warnings|` +
		`subTest|[gs]etattr|hasattr|isinstance|issubclass|super|print|sleep|getfixturevalue|addoption|getoption|addinivalue_line|symbols|assertRaises\w*|assertWarns\w*)$`)
	seeding = regexp.MustCompile(`(?i)seed|^(Random|RandomState|default_rng)$`)
)

func (in *Inputs) add(m *replica.Module, n *source.Node, guide Guide, weight float64) {
	if weight == 0 || !m.Intact(n) {
		return
	}
	site := &Site{Module: m, Node: n, Weight: weight}
	argument := n.Field == "args" && n.Parent.Is("Call") || n.Parent.Is("keyword") && n.Parent.Attr("arg") != ""
	switch kind := n.Attr("kind"); {
	case argument && (seeding.MatchString(replica.Callee(n.Parent)) || seeding.MatchString(n.Parent.Attr("arg"))):
		site.edits, site.Weight = []edit{(*editor).seed}, 2*max(weight, near)
	case isNumber(n):
		site.edits = []edit{(*editor).number}
	case kind == "bool":
		site.edits, site.Narrow, site.Weight = []edit{(*editor).flag}, true, weight/2
	case kind == "str" || kind == "bytes":
		site.edits, site.Weight = slices.Repeat([]edit{(*editor).text}, 3), weight*(0.7+float64(min(len(n.Attr("value")), 120))/20)
	case n.Is("List", "Tuple", "Set", "Dict") && n.Attr("ctx") != "Store" && len(n.Children) > 0 && n.Field != "slice":
		site.edits, site.Weight = slices.Repeat([]edit{(*editor).collection}, 3), weight*(2+float64(min(len(n.Children), 12))/2)
	case len(in.donors.optionsFor(m, n)) > 0:
		site.edits, site.Weight = []edit{(*editor).option}, weight*0.7
	case n.Is("Name", "BinOp") && (argument || n.Parent.Is("BinOp")) && !isObject(n):
		site.edits, site.Narrow, site.Weight = []edit{(*editor).formula}, true, weight/8
	}
	if donors := in.donors.of(m, n); len(donors) > 0 {
		if site.Narrow = site.Narrow && len(donors) < 3; site.edits == nil {
			site.Weight, site.Narrow = weight/2, len(donors) < 3
		}
		site.edits = append(site.edits, (*editor).borrow)
	}
	switch {
	case site.edits == nil:
		return
	case in.guard.covers(m, n):
		if n.Is("Constant") {
			in.Guarded++
		}
		return
	case n.Field == "slice": // It picks from a result, and seldom from an input.
		site.Weight, site.Narrow = site.Weight/40, true
	case n.Field == "keys" || n.Field == "comparators" || n.Parent.Is("Attribute"):
		site.Weight /= 6
	case n.Is("Constant") && len(n.Attr("value")) > 1 && guide.Received(strings.Trim(n.Attr("value"), `'"`)):
		site.Weight *= 2
	}
	if n.Field == "elts" { // A long table weighs no more than a short one.
		site.Weight /= max(1, float64(len(n.Parent.Children))/3)
	}
	if value := strings.Trim(m.Source(n), `'"`); len(value) > 1 && strings.Contains(in.hints.Answer, value) {
		site.Weight *= 2
	}
	in.Sites = append(in.Sites, site)
}

// isObject reports whether a name is, by its spelling, no operand of arithmetic.
func isObject(n *source.Node) bool {
	name := n.Attr("id")
	return name == "self" || name == "cls" || name == "request" || name == "kwargs" || len(name) > 2 && name[0] >= 'A' && name[0] <= 'Z' && strings.ToUpper(name) != name
}

// Lean is the way in which edits tend to change the work that an input makes.
type Lean int

// The leans.
const (
	Any Lean = iota
	Grow
	Shrink
	Whole // of a loan: as much as it has
)

// editor makes one edit.
type editor struct {
	*Inputs
	rng  *rand.Rand
	lean Lean
}

// Edit proposes a change to a site.
func (in *Inputs) Edit(rng *rand.Rand, site *Site, lean Lean) (replica.Patch, bool) {
	e := &editor{in, rng, lean}
	if site.patch != nil {
		return site.patch(e)
	}
	for range 4 {
		if text := pick(rng, site.edits)(e, site); text != "" && text != site.Module.Source(site.Node) {
			return site.Module.Replace(site.Node, text), true
		}
	}
	return replica.Patch{}, false
}

func pick[T any](rng *rand.Rand, items []T) T { return items[rng.IntN(len(items))] }

func totalWeight(sites []*Site) (total float64) {
	for _, site := range sites {
		total += site.Weight
	}
	return total
}

// Pick draws a site by weight, or returns nil if none has any.
func Pick(rng *rand.Rand, sites []*Site) *Site {
	at := rng.Float64() * totalWeight(sites)
	for _, site := range sites {
		if at -= site.Weight; at < 0 {
			return site
		}
	}
	return nil
}
