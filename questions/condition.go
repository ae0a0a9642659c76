package questions

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/dataflow"
)

// condition is a guard for a one-line if or while, whose events can be the same whether its body runs or not.
type condition struct {
	dataflow.Condition
	probe int
}

// guardConditions adds a guard for each such statement among those that matter to the row.
func (s *site) guardConditions(matters func(*source.Stmt) bool) {
	stmts := slices.DeleteFunc(slices.Clone(s.fn.Stmts()), func(stmt *source.Stmt) bool {
		return !s.fn.HidesOutcome(stmt) || !matters(stmt)
	})
	for _, c := range dataflow.Conditions(s.fn, stmts) {
		s.conditions = append(s.conditions, condition{c, s.guard(trace.Probe{Expr: c.Expr, Before: []int{c.Stmt.First}})})
	}
}

// foresee tells the frame's walker what a guard has found out about the statement that begins at an event.
func (f *frame) foresee(event *trace.Event, moves []source.Move) {
	for _, reading := range event.Readings {
		c, ok := f.fn.conditions[reading.Probe]
		if !ok || !slices.Contains(moves, source.Move{Kind: source.MoveBegin, Stmt: c[event.Line].Stmt, Now: true}) {
			continue
		}
		if enters, known := c[event.Line].Outcome(reading.Value.Number); known {
			f.walker.Foresee(enters)
		}
	}
}
