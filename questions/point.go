package questions

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// pointFields are the optional fields of a row that needs "at".
var pointFields = []string{"line", "hit", "invocation"}

// point follows one invocation past the spec's point.
type point struct {
	site   *site
	wanted bool // the point is on a continuation line, which has not run yet in this execution
}

// hits calls see each time that the point is passed up to an event, with the index of the move at which it
// is; at entry and exit that is len(m.moves). If the point may not have been passed, doubt says so.
func (p *point) hits(m *moment, see func(move int, doubt error)) {
	spec, stmt := p.site.q.spec, p.site.stmt
	if spec.At == AtEntry && m.Kind == trace.Call || spec.At == AtExit && m.Kind == trace.Return {
		see(len(m.moves), nil)
	}
	if stmt == nil {
		return
	}
	for i, move := range m.moves {
		var hit bool
		switch {
		case spec.At == AtAfter:
			hit = move.Kind == source.MoveFinish && move.Stmt == stmt
		case spec.Line == stmt.First:
			hit = move.Kind == source.MoveBegin && move.Stmt == stmt
		case move.Stmt == stmt:
			p.wanted = move.Kind == source.MoveBegin
		case move.Kind == source.MoveLine && move.Line == spec.Line:
			hit, p.wanted = p.wanted, false
		}
		if hit && move.Doubt {
			see(i, unsettled(p.site, spec.Line, "how often the point was passed"))
		} else if hit {
			see(i, nil)
		}
	}
}

// missesExit refuses if the point is the exit of an invocation that has ended without one.
func (in *invocation) missesExit() error {
	if in.ended || in.site.q.spec.At != AtExit {
		return nil
	}
	return in.unfinished()
}

func (in *invocation) unfinished() error {
	return Refuse(Unfinished, "invocation %d of %s never ended while the tests ran, as happens to a generator that is "+
		"not exhausted: ask about a line instead", in.number, in.site.fn.Name)
}

// pointLine is the line by which notes show the point.
func (m *moment) pointLine() int {
	if spec := m.in.site.q.spec; spec.Line != 0 {
		return spec.Line
	} else if spec.Loop != 0 {
		return spec.Loop
	} else if spec.At == AtEntry {
		return m.Func.DefLine
	}
	return m.Line
}

// probeAtPoint returns a probe that is evaluated at the events that show the spec's point.
func (s *site) probeAtPoint(expr string, truth bool) trace.Probe {
	spec := s.q.spec
	probe := trace.Probe{Expr: expr, Truth: truth, Entry: spec.At == AtEntry, Exit: spec.At == AtExit}
	switch {
	case s.stmt == nil:
	case spec.At == AtBefore && spec.Line != s.stmt.First:
		probe.Before = []int{spec.Line}
	case spec.At == AtBefore:
		probe.Before = s.ownLines(s.stmt)
		if s.stmt.Node.Is("While") && s.sharesLine(s.stmt) {
			probe.After = probe.Before // the test that ends a one-line while has no event of its own
		}
	default:
		probe.After = s.ownLines(s.stmt)
	}
	probe.Exit = probe.Exit || s.stmt != nil && s.fn.MayHide(spec.Line)
	return probe
}

// ownLines returns the lines of a statement, or of its header, that have code.
func (s *site) ownLines(stmt *source.Stmt) []int {
	return slices.DeleteFunc(slices.Clone(s.fn.Lines), func(line int) bool { return line < stmt.First || line > stmt.Last })
}

func (s *site) sharesLine(stmt *source.Stmt) bool {
	return len(s.fn.StmtsAt(stmt.First)) > 1 || len(s.fn.StmtsAt(stmt.Last)) > 1
}

// captureAtPoint is the capture of a row that reads the spec's variables or predicates at its point.
func captureAtPoint(s *site) {
	spec := s.q.spec
	if spec.Line != 0 && s.stmt == nil {
		return
	}
	for _, expr := range spec.expressions() {
		s.probe(s.probeAtPoint(expr, spec.Predicate != "" || spec.Predicates != nil))
	}
	s.guardConditions(func(stmt *source.Stmt) bool { return stmt == s.stmt && stmt.IsLoop() && spec.Loop == 0 })
}

// readAt returns the value that a probe had at one of the moves up to an event. An event shows the frame
// after all of them, which serves only if the later ones cannot have changed that value.
func (m *moment) readAt(move, probe int) (trace.Reading, error) {
	s := m.in.site
	want := s.need.Probes[probe]
	reading, ok := m.read(probe)
	line := m.pointLine()
	for i := move + 1; i < len(m.moves) && ok; i++ {
		later := m.moves[i]
		if later.Kind == source.MoveLeave && mentions(want.Expr, later.Stmt.Node.Binds()) {
			return reading, Refuse(Unsettled, "no event shows `%s` between line %d and the end of its except clause, "+
				"which unbinds the name: ask before that line", want.Expr, line)
		}
		ok = later.Kind != source.MoveBegin || later.Now || s.spares(later.Stmt, want, reading)
	}
	if ok && move < len(m.moves) && m.moves[move].Kind == source.MoveBegin && !m.moves[move].Now {
		ok = s.spares(m.moves[move].Stmt, want, reading)
	}
	if !ok {
		return reading, unsettled(s, line, "`"+want.Expr+"` between two statements")
	}
	return reading, nil
}

// spares reports whether a statement is sure to leave as it is what a probe reads.
func (s *site) spares(stmt *source.Stmt, probe trace.Probe, reading trace.Reading) bool {
	if slices.ContainsFunc(stmt.Writes, func(name source.Name) bool { return mentions(probe.Expr, name.ID) }) {
		return false
	}
	value := stmt.Node.Child("value")
	if stmt.Node.Is("Pass", "Break", "Continue", "Try") || stmt.Node.Is("Return") && (value == nil || value.Is("Name", "Constant")) {
		return true
	}
	fixed := reading.Status == trace.Unbound || reading.Status == trace.Read && isScalar(reading.Value)
	return fixed && slices.Contains(s.ownNames(), probe.Expr)
}

// ownNames returns the locals that no other frame can bind.
func (s *site) ownNames() []string {
	if s.private == nil {
		rebound := s.fn.Rebound()
		s.private = slices.DeleteFunc(append([]string{}, s.fn.Locals()...), func(name string) bool { return rebound[name] })
	}
	return s.private
}

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// mentions reports whether an expression may read a name.
func mentions(expr, name string) bool {
	return expr == name || strings.Contains(expr, name) && slices.Contains(identifier.FindAllString(expr, -1), name)
}

// observation is what the spec's expressions were when the point was passed once.
type observation struct {
	readings []trace.Reading
	err      error // why they are not known
}

// observe watches one invocation, and calls see with each observation. Its readings last until the next.
func observe(in *invocation, see func(candidate[observation])) watcher {
	p := point{site: in.site}
	readings := make([]trace.Reading, len(in.site.need.Probes)-len(in.site.guards))
	return watcher{func(m *moment) {
		p.hits(m, func(move int, doubt error) {
			c := candidate[observation]{at: m.mark(m.pointLine()), doubt: doubt, value: observation{readings: readings}}
			for i := 0; i < len(readings) && c.value.err == nil; i++ {
				readings[i], c.value.err = m.readAt(move, i)
			}
			see(c)
		})
	}, func() {
		if err := in.missesExit(); err != nil {
			see(candidate[observation]{at: mark{in: in, test: in.test}, doubt: err})
		}
	}}
}

// observeOne gives see the k-th observation, at the end of the trace.
func observeOne(q *question, k int, see func(mark, []trace.Reading), answer func() (any, error)) tally {
	hits := newPicker[observation](q, k)
	return tally{func(in *invocation) watcher {
		part := hits.open()
		w := observe(in, func(c candidate[observation]) {
			if !hits.full(0) {
				c.value.readings = slices.Clone(c.value.readings)
				part.add(c)
			}
		})
		return watcher{w.event, func() { w.end(); part.close() }}
	}, func() (any, error) {
		c, err := hits.pick(q.missingHit)
		if q.fail(err); q.err == nil {
			q.fail(c.value.err)
		}
		if q.err != nil {
			return nil, q.err
		}
		see(c.at, c.value.readings)
		return answer()
	}}
}

// observeAll gives see every observation, in any order, or only the one that the spec's hit picks.
func observeAll(q *question, see func(mark, []trace.Reading), answer func() (any, error)) tally {
	if q.spec.Hit != 0 {
		return observeOne(q, q.spec.Hit, see, answer)
	}
	passed := false
	each := func(c candidate[observation]) {
		if passed = true; q.settled(c) {
			see(c.at, c.value.readings)
		}
	}
	return tally{func(in *invocation) watcher { return observe(in, each) }, func() (any, error) {
		if !passed {
			return nil, q.missingHit(0)
		}
		return answer()
	}}
}

// settled reports whether an observation is sure and known, and refuses if it is not.
func (q *question) settled(c candidate[observation]) bool {
	q.fail(c.doubt)
	q.fail(c.value.err)
	return q.err == nil
}

// missingHit is the refusal for a point that is passed only so many times.
func (q *question) missingHit(count int) error {
	place := q.spec.At
	if q.spec.Line != 0 {
		place = fmt.Sprintf("%s line %d", place, q.spec.Line)
	}
	if count == 0 {
		return q.neverReached("the point %s", place)
	}
	return Refuse(NotReached, "the point (%s) is passed %s, so there is no hit %d", place, plural(count, "time"), q.spec.Hit)
}

func (q *question) neverReached(format string, args ...any) error {
	where := "these tests"
	if q.spec.Invocation != 0 {
		where = fmt.Sprintf("invocation %d", q.spec.Invocation)
	}
	return Refuse(NotReached, "%s never reaches %s in %s", q.spec.Func, fmt.Sprintf(format, args...), where)
}

// usable reports whether a reading of an expression has a value, and refuses if it raised.
func (q *question) usable(at mark, expr string, reading trace.Reading) bool {
	if reading.Status == trace.Threw {
		q.fail(threw(at, expr, reading))
	}
	return reading.Status == trace.Read
}

func threw(at mark, expr string, reading trace.Reading) error {
	return Refuse(Threw, "`%s` raises %s at %s: %.200s", expr, reading.Value.Type, at, reading.Value.Repr)
}

// repr returns the value of an expression that must have one, or refuses.
func (q *question) repr(at mark, expr string, reading trace.Reading) string {
	if !q.usable(at, expr, reading) {
		q.fail(q.unbound(expr, "at "+at.String()))
	}
	return q.exact(at, "`"+expr+"`", reading.Value)
}

func (q *question) unbound(expr, where string) error {
	s := q.firstSite()
	hint := ""
	if identifier.FindString(expr) == expr && !s.isVariable(expr) {
		hint = fmt.Sprintf(": %s has no such variable, only %s", s.fn.Name, list(slices.Concat(s.fn.Locals(), s.fn.Free()), "and"))
	}
	return Refuse(Unbound, "`%s` is unbound %s%s", expr, where, hint)
}

var flaws = map[trace.Flaw]string{
	trace.Cut: "is longer than the limit (see --max-value)", trace.Address: "holds a memory address",
	trace.Path: "holds a path of this machine", trace.Failed: "could not be taken",
	trace.Unstable: "changes each time it is taken", trace.Secret: "holds a value given with --env",
}

// exact returns a value's repr, and refuses if no answer may be built on it.
func (q *question) exact(at mark, what string, value trace.Value) string {
	if value.Inexact != "" {
		q.fail(Refuse(Inexact, "the text of %s at %s %s: ask for a part of it, such as an attribute or its len()",
			what, at, flaws[value.Inexact]))
	}
	return value.Repr
}

func (at mark) String() string { return fmt.Sprintf("line %d of invocation %d", at.line, at.in.number) }
