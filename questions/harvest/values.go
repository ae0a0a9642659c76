package harvest

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/harvest/invariant"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

const (
	maxWatched    = 12 // expressions whose values are followed
	maxStructural = 8
)

// table holds a function's values at each event, for choosing what to ask. No answer comes from it.
type table struct {
	exprs      []string // the values that can be written down
	sized      []string // collections of which only the length is followed
	structural []invariant.Predicate
	frames     [][]moment // by invocation
}

// moment is the state at an event.
type moment struct {
	stmt   *source.Stmt // that is about to run; nil at the entry and the exit
	values map[string]trace.Reading
}

func (m moment) value(expr string) (trace.Value, bool) {
	reading, ok := m.values[expr]
	return reading.Value, ok && reading.Status == trace.Read
}

func writable(value trace.Value) bool { return value.Inexact == "" && vet.Readable(value.Repr) }

// watch runs the lead's tests with one capture of its function, and returns each invocation's events.
func (d *drafting) watch(capture trace.Capture) [][]*trace.Event {
	run, err := d.vetter.Fork(d.ctx, d.tests, trace.Scope{Targets: []trace.Target{{Func: d.Func, Capture: capture}}})
	if err == nil {
		err = run.Fault()
	}
	if d.err = err; err != nil {
		return nil
	}
	return invocations(run, d.Name)
}

// written returns the variables, and the attributes of self, that a statement assigns or calls a method of.
func written(stmt *source.Stmt) []string {
	var exprs []string
	for _, name := range stmt.Writes {
		exprs = append(exprs, name.ID)
	}
	changed := slices.Concat(stmt.Node.List("targets"), stmt.Node.List("target"))
	if call := stmt.Node.Child("value"); stmt.Node.Is("Expr") && call.Is("Call") && call.Child("func").Is("Attribute") {
		changed = append(changed, call.Child("func").Child("value"))
	}
	for _, node := range changed {
		if node.Is("Subscript") {
			node = node.Child("value")
		}
		if node.Is("Name") {
			exprs = append(exprs, node.Attr("id"))
		} else if node.Is("Attribute") && node.Child("value").Attr("id") == "self" && !strings.HasPrefix(node.Attr("attr"), "__") {
			exprs = append(exprs, "self."+node.Attr("attr"))
		}
	}
	return unique(exprs)
}

// table follows the function's values. A look at each exit first finds those that are small: taking a
// large object's repr at every line could take minutes.
func (d *drafting) table(structural bool) *table {
	var exprs []string
	for _, stmt := range ranked(d.Stmts(), func(stmt *source.Stmt) float64 { return float64(runs(d.activity, stmt)) }) {
		if runs(d.activity, stmt) > 0 {
			exprs = append(exprs, written(stmt)...)
		}
	}
	exprs = slices.DeleteFunc(unique(append(exprs, d.Params()...)), func(expr string) bool {
		return expr == "self" || expr == "cls" || expr == "_" || !strings.HasPrefix(expr, "self.") && !slices.Contains(d.Locals(), expr)
	})
	var look trace.Capture
	for _, expr := range first(exprs, 2*maxWatched) {
		look.Probes = append(look.Probes, trace.Probe{Expr: expr, Exit: true})
	}
	types, large, hasLen := map[string]string{}, map[string]bool{}, map[string]bool{}
	for _, event := range slices.Concat(d.watch(look)...) {
		for _, reading := range event.Readings {
			if expr := exprs[reading.Probe]; reading.Status == trace.Read {
				types[expr], large[expr] = reading.Value.Type, large[expr] || !writable(reading.Value)
				hasLen[expr] = hasLen[expr] || reading.Value.HasLen
			}
		}
	}
	t, follow := &table{}, trace.Capture{Lines: true}
	for _, expr := range exprs {
		switch {
		case types[expr] == "" || len(follow.Probes) == maxWatched || d.err != nil:
		case !large[expr]:
			t.exprs, follow.Probes = append(t.exprs, expr), append(follow.Probes, trace.Probe{Expr: expr, Always: true})
		case hasLen[expr]:
			expr = "len(" + expr + ")"
			t.sized, follow.Probes = append(t.sized, expr), append(follow.Probes, trace.Probe{Expr: expr, Always: true})
		}
	}
	if structural {
		t.structural = first(ranked(invariant.Structural(t.exprs, types), func(p invariant.Predicate) float64 { return d.luck(p.Expr) }), maxStructural)
	}
	for _, p := range t.structural {
		follow.Probes = append(follow.Probes, trace.Probe{Expr: p.Expr, Truth: true, Always: true})
	}
	if len(follow.Probes) > 0 {
		for _, events := range d.watch(follow) {
			t.frames = append(t.frames, d.moments(events, follow.Probes))
		}
	}
	return t
}

// moments keeps an invocation's entry, its exit and the start of each statement.
func (d *drafting) moments(events []*trace.Event, probes []trace.Probe) []moment {
	var moments []moment
	for _, event := range events {
		m := moment{values: map[string]trace.Reading{}}
		if stmts := d.StmtsAt(event.Line); event.Kind == trace.Line && len(stmts) > 0 {
			if m.stmt = stmts[0]; len(moments) > 0 && moments[len(moments)-1].stmt == m.stmt {
				continue
			}
		} else if event.Kind != trace.Call && event.Kind != trace.Return {
			continue
		}
		for _, reading := range event.Readings {
			m.values[probes[reading.Probe].Expr] = reading
		}
		moments = append(moments, m)
	}
	return moments
}

// point is the moment after a statement, or before it.
type point struct {
	stmt  *source.Stmt
	after bool
}

func (p point) in(spec questions.Spec) questions.Spec {
	if spec.At, spec.Line = questions.AtBefore, p.stmt.Line; p.after {
		spec.At = questions.AtAfter
	}
	return spec
}

// at returns the observations of a point in the selected invocations.
func (t *table) at(p point, invocation int) []moment {
	var observations []moment
	for _, moments := range selected(t.frames, invocation) {
		for i, m := range moments {
			if m.stmt == p.stmt && !p.after {
				observations = append(observations, m)
			} else if m.stmt == p.stmt && i+1 < len(moments) {
				observations = append(observations, moments[i+1])
			}
		}
	}
	return observations
}

// reprs returns an expression's values where it is bound, or nothing if one cannot be written down.
func reprs(moments []moment, expr string) []string {
	var all []string
	for _, m := range moments {
		if value, ok := m.value(expr); ok && !writable(value) {
			return nil
		} else if ok {
			all = append(all, value.Repr)
		}
	}
	return all
}

// steps returns the points after the statements that change something and ran so often.
func (d *drafting) steps(times int) []point {
	var points []point
	for _, stmt := range d.ran(times, append([]string{"Expr"}, assignments...)...) {
		if len(written(stmt)) > 0 {
			points = append(points, point{stmt, true})
		}
	}
	return points
}
