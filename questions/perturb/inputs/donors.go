package inputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

const (
	maxDonor   = 2000 // bytes
	maxOptions = 40   // of one function
)

// donors are the values that the tests of a file, those left out of the replica included, put in
// one slot: an argument of a function, a variable, or a column of a table.
type donors struct {
	guard    *guard
	slots    map[slot][]*source.Node
	options  map[slot][]*source.Node            // the keyword arguments that each function is given
	keywords map[*replica.Module][]*source.Node // those of all functions
	known    map[*source.Node]map[string]bool   // the names that a def, or a module's tree, has for use
	cells    map[*source.Node]slot
	fit      map[slot]map[*source.Node][]*source.Node // by the def that takes them
}

type slot struct {
	module *replica.Module
	name   string
}

func newDonors(r *replica.Replica, guard *guard) *donors {
	d := &donors{
		guard: guard, keywords: map[*replica.Module][]*source.Node{}, options: map[slot][]*source.Node{}, slots: map[slot][]*source.Node{}, known: map[*source.Node]map[string]bool{},
		cells: map[*source.Node]slot{}, fit: map[slot]map[*source.Node][]*source.Node{},
	}
	for _, m := range r.Modules {
		for i, table := range m.Tables {
			for _, row := range table.Rows[0].Parent.List("elts") {
				for column, cell := range table.Cells(row) {
					d.cells[cell] = slot{m, fmt.Sprint("table ", i, column)}
				}
			}
		}
		m.Tree.Inspect(func(n *source.Node) bool {
			if s := d.slotOf(m, n); s.name != "" && len(m.Source(n)) <= maxDonor {
				d.slots[s] = append(d.slots[s], n)
			}
			if s := (slot{m, replica.Callee(n.Parent)}); n.Is("keyword") && n.Attr("arg") != "" && len(d.options[s]) < maxOptions {
				d.options[s], d.keywords[m] = append(d.options[s], n), append(d.keywords[m], n)
			}
			return true
		})
	}
	return d
}

func (d *donors) slotOf(m *replica.Module, n *source.Node) slot {
	switch parent := n.Parent; {
	case d.cells[n].name != "":
		return d.cells[n]
	case !n.Is("Constant", "UnaryOp", "List", "Tuple", "Set", "Dict", "Call", "BinOp", "Name", "Attribute", "Lambda"):
	case n.Field == "args" && replica.Callee(parent) != "" && !strings.HasPrefix(replica.Callee(parent), "assert"):
		return slot{m, fmt.Sprint(replica.Callee(parent), " ", slices.Index(parent.List("args"), n))}
	case n.Field == "args" && n == parent.Child("args") && !n.Is("Call", "Name", "Attribute", "Lambda"):
		return slot{m, replica.Callee(parent)}
	case parent.Is("keyword") && parent.Attr("arg") != "":
		return slot{m, replica.Callee(parent.Parent) + " " + parent.Attr("arg")}
	case parent.Is("Dict") && n.Field == "values":
		return slot{m, "key " + parent.List("keys")[slices.Index(parent.List("values"), n)].Attr("value")}
	case parent.Is("Assign") && n.Field == "value" && replica.Owner(n) != nil:
		return slot{m, replica.LastName(parent.Child("targets"))}
	}
	return slot{}
}

// of returns the other values that could stand in a node's place.
func (d *donors) of(m *replica.Module, n *source.Node) []*source.Node {
	s, owner := d.slotOf(m, n), replica.Owner(n)
	if s.name == "" {
		return nil
	}
	if d.fit[s] == nil {
		d.fit[s] = map[*source.Node][]*source.Node{}
	}
	fit, ok := d.fit[s][owner]
	if !ok {
		seen := map[string]bool{}
		for _, donor := range d.slots[s] {
			if text := m.Source(donor); !seen[text] && (replica.Owner(donor) != owner || owner == nil || !replica.Has(donor, "Call")) && d.usable(m, donor, owner) && !d.guard.covers(m, donor) {
				seen[text], fit = true, append(fit, donor)
			}
		}
		d.fit[s][owner] = fit
	}
	return slices.DeleteFunc(slices.Clone(fit), func(donor *source.Node) bool { return m.Source(donor) == m.Source(n) })
}

// usable reports whether a value uses only names that its new place has.
func (d *donors) usable(m *replica.Module, donor, owner *source.Node) bool {
	usable := true
	donor.Inspect(func(n *source.Node) bool {
		if name := n.Attr("id"); name != "" {
			usable = usable && (d.names(m, m.Tree)[name] || d.names(m, owner)[name])
		}
		if n.Is("Constant") && embedded.MatchString(n.Attr("value")) {
			usable = false
		}
		recurs := owner != nil && replica.Callee(n) == owner.Attr("name")
		if recurs || n.Is("Call") && outwardCall.MatchString(m.Source(n.Child("func"))) || n.Is("Yield", "YieldFrom", "Await", "NamedExpr") {
			usable = false
		}
		return usable
	})
	return usable
}

// names returns those that a def uses, or that a module binds at its top level.
func (d *donors) names(m *replica.Module, scope *source.Node) map[string]bool {
	if d.known[scope] == nil {
		names := map[string]bool{}
		for name := range strings.FieldsSeq("range list tuple dict set frozenset float int str") {
			names[name] = true
		}
		m.Walk(scope, func(n *source.Node) bool {
			for _, attr := range []string{"id", "name", "asname"} {
				names[n.Attr(attr)] = true
			}
			return scope != m.Tree || !replica.IsDef(n)
		})
		d.known[scope] = names
	}
	return d.known[scope]
}

// borrow takes a value that another test has in this place.
func (e *editor) borrow(site *Site) string {
	m, donors := site.Module, e.donors.of(site.Module, site.Node)
	donor := pick(e.rng, donors)
	for range 2 {
		if other := pick(e.rng, donors); e.lean != Any && (e.lean == Grow) == (len(m.Source(other)) > len(m.Source(donor))) {
			donor = other
		}
	}
	if site.Node.Parent.Is("Assign") || donor.Is("Tuple") {
		return assignable(m, donor)
	}
	return m.Source(donor)
}

// optionsFor returns the keyword arguments that other calls of a function have, and this one lacks.
func (d *donors) optionsFor(m *replica.Module, call *source.Node) []*source.Node {
	if replica.Callee(call) == "" || call.Child("args").Is("GeneratorExp") || strings.HasPrefix(replica.Callee(call), "assert") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.options[slot{m, replica.Callee(call)}]), func(option *source.Node) bool { return !d.suits(m, option, call) })
}

// suits reports whether a call lacks a keyword argument, and could safely be given it.
func (d *donors) suits(m *replica.Module, option, call *source.Node) bool {
	value := option.Child("value")
	return replica.Keyword(call, option.Attr("arg")) == nil && d.usable(m, value, replica.Owner(call)) && !d.guard.covers(m, value)
}

// option gives a call a keyword argument that another test gives that function.
func (e *editor) option(site *Site) string {
	m, call := site.Module, site.Node
	head := strings.TrimRight(strings.TrimSuffix(m.Source(call), ")"), " \t\n")
	if strings.Contains(head[strings.LastIndex(head, "\n")+1:], "#") {
		return ""
	}
	if len(call.Children) > 1 {
		head = strings.TrimSuffix(head, ",") + ", "
	}
	return head + m.Source(pick(e.rng, e.donors.optionsFor(m, call))) + ")"
}
