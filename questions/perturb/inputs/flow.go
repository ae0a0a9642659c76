package inputs

import (
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

// The weights of code that does not call the functions asked about. Code that does has up to 1.
const (
	near    = 0.3  // it prepares what such a call is given
	distant = 0.02 // it only ran first
	perHop  = 0.7
	maxHops = 5
)

// flow is how much each name has to do with the calls of the functions asked about. It goes by
// spelling alone, so that it leads through fixtures, attributes and other modules alike.
type flow struct {
	guide      Guide
	names      map[string]float64
	statements map[*source.Node]float64
}

// step is a statement with the names that it may change and those that it reads.
type step struct {
	module        *replica.Module
	node          *source.Node
	writes, reads []string
}

func traceNames(r *replica.Replica, guide Guide) *flow {
	f := &flow{guide: guide, names: map[string]float64{}, statements: map[*source.Node]float64{}}
	var steps []step
	for _, m := range r.Modules {
		m.Walk(m.Tree, func(n *source.Node) bool {
			if n.Parent != nil && replica.Statement(n) == n && !n.Is("ClassDef") && (replica.Owner(n) == nil && !replica.IsDef(n) || guide.Ran(m, n)) {
				steps = append(steps, stepOf(m, n))
			}
			return true
		})
	}
	for range maxHops {
		for _, s := range steps {
			weight := 0.0
			if replica.Owner(s.node) == nil || guide.Early(s.module, s.node) {
				if s.node.Child("body") == nil || s.node.Is("For", "With") {
					weight = guide.Heat(s.module, s.node)
				}
				for _, name := range s.writes {
					weight = max(weight, f.names[name]*perHop)
				}
			}
			f.statements[s.node] = weight
			for _, name := range s.reads {
				f.names[name] = max(f.names[name], weight)
			}
		}
	}
	return f
}

func stepOf(m *replica.Module, stmt *source.Node) step {
	s := step{module: m, node: stmt}
	if replica.IsDef(stmt) {
		s.writes = replica.Params(stmt) // for their defaults
		return s
	}
	if stmt.Is("Return") || stmt.Child("value").Is("Yield") {
		s.writes = append(s.writes, replica.Owner(stmt).Attr("name"))
	}
	m.Walk(stmt, func(n *source.Node) bool {
		if n != stmt && replica.Statement(n) == n {
			return false
		}
		if name := replica.LastName(n); name != "" && name != "self" {
			if n.Attr("ctx") != "Store" {
				s.reads = append(s.reads, name)
			}
			// A call that is made for its effect changes its object or its arguments.
			changed := n.Attr("ctx") == "Store" || n.Parent.Attr("ctx") == "Store" ||
				stmt.Is("Expr") && n.Field != "func" && (n.Parent.Field == "func" || n.Parent.Parent == stmt)
			if changed {
				s.writes = append(s.writes, name)
			}
		}
		return true
	})
	return s
}

// weight is how likely an edit of a node is to change the answer.
func (f *flow) weight(m *replica.Module, n *source.Node) float64 {
	stmt := replica.Statement(n)
	weight := f.statements[stmt]
	if replica.Owner(stmt) != nil && f.guide.Early(m, stmt) {
		weight = max(weight, distant)
	}
	if stmt.Is("Assign") {
		weight *= discount(replica.LastName(stmt.Child("targets")))
	}
	// Of what an assertion compared, the later values were the expected ones.
	for ; n != stmt; n = n.Parent {
		compared := n.Parent.Parent == stmt && stmt.Is("Expr") && n.Field == "args" && !m.Intact(n.Parent) && n != n.Parent.Child("args")
		if n.Field == "comparators" && stmt.Is("Assert") || compared {
			return weight / 3
		}
	}
	return weight
}

func discount(name string) float64 {
	if replica.Expected.MatchString(name) {
		return 0.2
	}
	return 1
}
