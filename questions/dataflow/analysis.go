// Package dataflow works out which loads and stores of a function's variables really ran, from the events
// of its frames. Where they do not tell, it says that something may have happened, and never guesses.
//
// Each statement becomes a small graph of the ways through it. The lines that had events, the branch that
// was taken, the offset of an exception and a guard each rule some ways out. What lies on all the
// remaining ways ran, and what lies on none did not.
package dataflow

import (
	"slices"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Analysis is what is known of one function before it runs. It is not safe for concurrent use.
type Analysis struct {
	Guards []Guard // Event.Guard names them by index

	fn        *source.Func
	code      *bytecode
	variables map[string]int // by mangled name
	names     []string       // mangled
	written   []string       // as in the source
	shared    []bool         // a nested function can rebind it
	declared  func() map[string]bool
	groups    []*group             // by the index of a statement; nil if it never runs
	patterns  map[*source.Stmt]int // by case clause: its pattern's decision in the match statement's guard

	key   []byte // buffers
	pairs []Use
}

// New analyses a function. Its guards settle the given variables, or all if there are none.
func New(fn *source.Func, variables []string) *Analysis {
	a := &Analysis{
		fn: fn, code: newBytecode(fn), variables: map[string]int{}, patterns: map[*source.Stmt]int{},
		groups:   make([]*group, len(fn.Stmts())),
		declared: sync.OnceValue(func() map[string]bool { return declaredNames(fn.File.Text) }),
	}
	rebound := fn.Rebound()
	for _, name := range fn.Locals() {
		a.variables[fn.Mangle(name)] = len(a.names)
		a.names, a.written, a.shared = append(a.names, fn.Mangle(name)), append(a.written, name), append(a.shared, rebound[name])
	}
	wanted := func(variable int) bool { return len(variables) == 0 || slices.Contains(variables, a.written[variable]) }

	stmts := slices.DeleteFunc(slices.Clone(fn.Stmts()), func(s *source.Stmt) bool { return !s.Runs() })
	for len(stmts) > 0 {
		size := 1
		for size < len(stmts) && stmts[size].First <= stmts[size-1].Last {
			size++
		}
		g := a.build(stmts[:size])
		for _, m := range g.members {
			a.groups[m.stmt.Index] = g
		}
		small := len(g.program) <= maxProgram && len(g.decisions) <= maxDecisions
		if len(g.decisions) > 0 && small && !a.isGenerator() && a.needsGuard(g, wanted) {
			g.guard, a.Guards = len(a.Guards), append(a.Guards, a.guardOf(g))
		}
		stmts = stmts[size:]
	}
	return a
}

// isGenerator reports whether the function is a generator expression.
func (a *Analysis) isGenerator() bool { return a.fn.Node().Is("GeneratorExp") }

// inText reports whether a node lies in an f-string of several lines.
func (a *Analysis) inText(n *source.Node) bool {
	for ; n != nil; n = n.Parent {
		if n.Is("JoinedStr") && n.Line != n.EndLine {
			return true
		}
	}
	return false
}
