package questions

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/dataflow"
)

// site is one definition of a function, as one question concerns it.
type site struct {
	q   *question
	fn  *source.Func
	ref funcRef

	// Its parts in the spec: it is func, it is nested in func, funcs or under select it, it is within.
	own, nested, listed, within bool

	loop *source.Stmt // the spec's loop, if it is in this definition
	stmt *source.Stmt // the first statement on the spec's line, likewise

	flow *dataflow.Analysis // for a Dataflow row

	need    trace.Capture
	guards  []int    // the needed probes that a trace may lack
	supply  []supply // for each needed probe
	numbers bool     // the probes' values must be measured

	conditions []condition
	counts     []bool      // by statement: Stmt.Counts
	private    []string    // see ownNames
	lines      map[int]int // line events, by line; nil until the function runs
}

// supply is where a trace has the value of a needed probe.
type supply struct {
	probe int    // among the trace's own, or -1
	local string // else the local that stands in for it, if any
}

// bind returns the question's site for a function, or nil if it has no part in the spec.
func (q *question) bind(fn *source.Func) *site {
	spec := q.spec
	s := &site{
		q: q, fn: fn, ref: funcRef{fn.File.Path, fn.Name},
		own:    fn.Name == spec.Func,
		nested: spec.Nested && strings.HasPrefix(fn.Name, spec.Func+".<locals>."),
		listed: slices.Contains(spec.Funcs, fn.Name) || IsUnder(fn.File.Path, spec.Under),
		within: fn.Name == spec.Within,
	}
	if !s.selected() && !s.within {
		return nil
	}
	if s.own {
		s.loop = firstOf(fn.StmtsAt(spec.Loop), func(stmt *source.Stmt) bool { return stmt.IsLoop() && stmt.First == spec.Loop })
		s.stmt = firstOf(fn.StmtsAt(spec.Line), (*source.Stmt).Runs)
	}
	if s.selected() && q.row.capture != nil {
		q.row.capture(s)
	}
	if q.spec.Unit == UnitStatement {
		for _, stmt := range fn.Stmts() {
			s.counts = append(s.counts, stmt.Counts())
		}
	}
	q.sites = append(q.sites, s)
	return s
}

// bindIdle binds the functions that the spec names, and that never ran although the trace would have shown it.
func (q *question) bindIdle(files []*source.File) {
	names := slices.DeleteFunc(q.spec.Functions(), q.hasSite)
	for _, file := range files {
		for _, fn := range file.Outline {
			switch {
			case !slices.Contains(names, fn.Name):
			case fn.Name == q.spec.Func && (q.row.Topic != Calls || q.spec.Line != 0):
				q.fail(neverRan(fn.Name))
			case q.err == nil:
				q.bind(fn)
			}
		}
	}
}

func (q *question) hasSite(name string) bool {
	return slices.ContainsFunc(q.sites, func(s *site) bool { return s.fn.Name == name })
}

// selected reports whether the question is about the function, and does not only name it as within.
func (s *site) selected() bool { return s.own || s.nested || s.listed }

func firstOf[T any](items []T, fits func(T) bool) (first T) {
	if at := slices.IndexFunc(items, fits); at >= 0 {
		return items[at]
	}
	return first
}

// IsUnder reports whether a file is one of the places, or lies in one.
func IsUnder(path string, places []string) bool {
	return slices.ContainsFunc(places, func(place string) bool {
		return place == "." || place == path || strings.HasPrefix(path, place+"/")
	})
}

// captureLines is the capture of a row that needs moves and no values.
func captureLines(s *site) { s.need.Lines = true }

// probe asks for an expression's value, and returns the number by which moment.read gives it.
func (s *site) probe(p trace.Probe) int {
	s.need.Lines = s.need.Lines || len(p.Before)+len(p.After) > 0
	s.need.Probes = append(s.need.Probes, p)
	return len(s.need.Probes) - 1
}

// guard is probe for an expression that runs none of the program's code, and that a trace may lack.
func (s *site) guard(p trace.Probe) int {
	number := s.probe(p)
	s.guards = append(s.guards, number)
	return number
}

// connect finds what the site needs in what a trace captured, or refuses with what it lacks.
func (s *site) connect(have trace.Capture) error {
	lacks := func(what string) error {
		return Refuse(NotCaptured, "the trace lacks %s of %s: %s", what, s.fn.Name, askAfresh)
	}
	if s.need.Lines && !have.Lines {
		return lacks("the lines")
	}
	if s.need.Results && !have.Results {
		return lacks("the results and exception messages")
	}
	for number, want := range s.need.Probes {
		from := supply{probe: slices.IndexFunc(have.Probes, func(p trace.Probe) bool { return serves(p, want) })}
		if from.probe < 0 && have.Locals && !want.Truth && (have.Measure || !s.numbers) && s.isVariable(want.Expr) {
			from.local = s.fn.Mangle(want.Expr)
		}
		if from.probe < 0 && from.local == "" && !slices.Contains(s.guards, number) {
			if want.Truth {
				return lacks("the truth of `" + want.Expr + "`, which only the live frame can tell, at this point")
			}
			return lacks("the value of `" + want.Expr + "` at this point")
		}
		s.supply = append(s.supply, from)
	}
	return nil
}

const askAfresh = "leave out --trace, and ask captures what the question needs"

// isVariable reports whether an expression is just the name of a local or a free variable.
func (s *site) isVariable(expr string) bool {
	return slices.ContainsFunc(slices.Concat(s.fn.Locals(), s.fn.Free()), func(name string) bool {
		return s.fn.Mangle(name) == s.fn.Mangle(expr)
	})
}

// serves reports whether a probe has a reading wherever the wanted one would.
func serves(p, want trace.Probe) bool {
	covers := func(have, lines []int) bool {
		return !slices.ContainsFunc(lines, func(line int) bool { return !slices.Contains(have, line) })
	}
	if strings.TrimSpace(p.Expr) != want.Expr || p.Truth != want.Truth {
		return false
	}
	return p.Always || !want.Always && (p.Entry || !want.Entry) && (p.Exit || !want.Exit) &&
		covers(p.Before, want.Before) && covers(p.After, want.After)
}

// siteWith returns the first definition of func that fits, or nil.
func (q *question) siteWith(fits func(*site) bool) *site {
	return firstOf(q.sites, func(s *site) bool { return s.own && fits(s) })
}

// firstSite returns the first definition of func, or nil.
func (q *question) firstSite() *site { return q.siteWith(func(*site) bool { return true }) }

// linesOf returns the first lines of the statements of func that fit, ascending.
func (q *question) linesOf(fits func(*source.Stmt) bool) []int {
	var lines []int
	for _, s := range q.sites {
		for _, stmt := range s.fn.Stmts() {
			if s.own && fits(stmt) {
				lines = append(lines, stmt.First)
			}
		}
	}
	return joinLines(lines, nil)
}
