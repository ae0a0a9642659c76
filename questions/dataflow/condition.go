package dataflow

import (
	"math"
	"math/big"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Condition is a guard that foresees whether an if or a while will enter its body.
type Condition struct {
	Stmt     *source.Stmt
	Expr     string // to evaluate when the statement begins
	decision int
}

// Conditions returns the guards of if and while statements of fn. That of a while is for its first test.
func Conditions(fn *source.Func, stmts []*source.Stmt) []Condition {
	if len(stmts) == 0 {
		return nil
	}
	var conditions []Condition
	a := New(fn, []string{""})
	for _, stmt := range stmts {
		g := &group{first: stmt.First, last: stmt.Last, blocks: []block{{}}, owners: map[int]int{}, members: []*member{{stmt: stmt}}}
		b := builder{group: g, a: a, stmt: stmt}
		test := b.expr(stmt.Node.Child("test"))
		g.program, g.loops = form("test", number(len(g.decisions)), test), nil
		expr := a.guardOf(g).Expr
		if instrs := a.code.within(g); stmt.IsLoop() && len(instrs) > 0 {
			passes := tuple(number(a.code.instrs[instrs[0]].Offset+1), number(math.MaxInt32))
			expr = a.outside(expr, passes)
		}
		if len(g.program) <= maxProgram {
			conditions = append(conditions, Condition{stmt, expr, len(g.decisions)})
		}
	}
	return conditions
}

// Outcome interprets the number that the guard read.
func (c Condition) Outcome(number string) (enters, known bool) {
	bits, _ := new(big.Int).SetString(number, 10)
	flags := verdict(bits, c.decision) & (canYes | canNo)
	return flags == canYes, flags == canYes || flags == canNo
}
