package questions

import (
	"fmt"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// tally is a row at work on one question.
type tally struct {
	// watch is called when a selected invocation starts, in order of entry.
	watch func(in *invocation) watcher
	// answer is called at the end of the trace, unless the question was refused before. Outside the Calls
	// topic, some selected invocation has run by then. Its value is encoded as JSON.
	answer func() (any, error)
}

// watcher follows one invocation. Either function may be nil.
type watcher struct {
	event func(m *moment) // each event, from the call on
	end   func()          // after its return, or at the end of the trace if it never ends
}

// forAll is the tally.watch of a row whose one watcher serves every invocation.
func (w watcher) forAll(*invocation) watcher { return w }

// invocation is one activation of a selected function.
type invocation struct {
	site    *site
	number  int // among the invocations of func, from 1; 0 for other functions
	test    *trace.Test
	chosen  bool // it is an invocation of func that the spec selects
	ended   bool
	watcher watcher
}

// moment is an event of an invocation. It lasts until the next one.
type moment struct {
	*trace.Event
	moves  []source.Move // since the frame's last event, if the site needs lines
	in     *invocation
	inside bool // the spec's within is on this thread's stack, or the spec has none
	frame  *frame
}

// read returns what the site's probe of that number read at this event, if it was evaluated here.
func (m *moment) read(number int) (trace.Reading, bool) {
	from := m.in.site.supply[number]
	if from.local != "" {
		value, ok := m.frame.locals[from.local]
		if !ok {
			return trace.Reading{Status: trace.Unbound}, true
		}
		return trace.Reading{Value: value}, true
	}
	for i := range m.Readings {
		if m.Readings[i].Probe == from.probe {
			return m.Readings[i], true
		}
	}
	return trace.Reading{}, false
}

// question is one query on its way through a trace.
type question struct {
	spec   Spec
	row    Row
	header trace.Header
	pinned bool
	sites  []*site
	tally  tally
	err    error // the first reason that there is no answer

	wanted  map[string]bool // Query.Tests
	active  bool            // the current test counts
	tests   []string        // those that count, so far
	reached []*trace.Test   // those in which a selected invocation ran

	invocations int // of func
	chosen      *invocation
	stacks      map[int]*stack       // by thread
	threads     map[*trace.Test]int  // the first thread that ran a selected function
	raced       map[*trace.Test]bool // another one did too
	events      int
	features    Features

	explain int
	notes   []Note
	more    int
}

// stack counts frames on one thread.
type stack struct{ selected, within int }

func newQuestion(query Query) (*question, error) {
	q := &question{
		explain: query.Explain, pinned: query.PinnedSeed,
		stacks: map[int]*stack{}, threads: map[*trace.Test]int{}, raced: map[*trace.Test]bool{},
	}
	if query.Tests != nil {
		q.wanted = map[string]bool{}
		for _, id := range query.Tests {
			q.wanted[id] = true
		}
	}
	var err error
	q.spec, err = query.Spec.Check()
	q.row, _ = Lookup(q.spec.Ask)
	return q, err
}

// fail ends the question with err, unless that is nil or it has ended already.
func (q *question) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

func (q *question) counts(test *trace.Test) bool {
	return test == nil || q.wanted == nil || q.wanted[test.ID]
}

func (q *question) startTest(test *trace.Test) {
	if q.active = q.counts(test); q.active {
		q.tests = append(q.tests, test.ID)
	}
}

// event takes an event of a site's function. slot is the frame's place for its invocation.
func (q *question) event(s *site, slot **invocation, m *moment) {
	if !q.active {
		if *slot != nil && !(*slot).ended {
			q.fail(Refuse(Unfinished, "an invocation of %s goes on in a test that is left out", s.fn.Name))
		}
		return
	}
	if m.Test == nil {
		q.fail(Refuse(Threads, "another thread ran %s between two tests, so what counts depends on timing: "+
			"choose tests that wait for their threads", s.fn.Name))
		return
	}
	m.inside = q.spec.Within == ""
	if m.Kind != trace.Line && m.Kind != trace.Raise {
		m.inside = q.moveStack(s, m) || m.inside
	}
	if !s.selected() {
		return
	}
	if *slot == nil {
		*slot = q.start(s, m)
	}
	in := *slot
	if in.ended || q.err != nil {
		return
	}
	if s.need.Lines && m.frame.lost != nil {
		q.fail(Refuse(Unsettled, "%v", m.frame.lost))
		return
	}
	if n := len(q.reached); n == 0 || q.reached[n-1] != m.Test {
		q.reached = append(q.reached, m.Test)
	}
	q.measure(s, m)
	m.in, in.ended = in, m.Kind == trace.Return
	if in.watcher.event != nil {
		in.watcher.event(m)
	}
}

// moveStack follows a frame onto or off its thread's stack, and reports whether within is on it.
func (q *question) moveStack(s *site, m *moment) bool {
	on := q.stacks[m.Thread]
	if on == nil {
		on = &stack{}
		q.stacks[m.Thread] = on
	}
	change := -1
	if m.Kind == trace.Call || m.Kind == trace.Resume {
		change = 1
	}
	if s.within {
		on.within += change
	}
	if s.selected() {
		on.selected += change
		q.features.Depth = max(q.features.Depth, on.selected)
	}
	return on.within > 0
}

// unselected stands for an invocation that the spec's invocation leaves out.
var unselected = &invocation{ended: true}

func (q *question) start(s *site, m *moment) *invocation {
	// Counting calls and frames is the one thing that needs no beginning.
	if m.Kind != trace.Call && (q.row.Topic != Calls || s.need.Lines) {
		q.fail(Refuse(Unfinished, "an invocation of %s began before the tests, which leaves its start and its number "+
			"unknown: choose tests that do not resume it", s.fn.Name))
		return unselected
	}
	if m.inside {
		q.seeThread(m)
	}
	in := &invocation{site: s, test: m.Test}
	if s.own {
		q.invocations++
		in.number = q.invocations
		if in.chosen = q.spec.Invocation == 0 || q.spec.Invocation == in.number; in.chosen {
			q.chosen = in
		} else if !s.listed {
			return unselected
		}
	}
	if s.lines == nil {
		s.lines = map[int]int{}
		q.features.Functions++
	}
	in.watcher = q.tally.watch(in)
	return in
}

func (q *question) seeThread(m *moment) {
	if thread, ok := q.threads[m.Test]; !ok {
		q.threads[m.Test] = m.Thread
	} else if thread != m.Thread {
		q.raced[m.Test] = true
	}
}

func (q *question) measure(s *site, m *moment) {
	q.events++
	switch {
	case m.Kind == trace.Line:
		q.features.LineEvents++
		s.lines[m.Line]++
	case m.Kind == trace.Raise:
		q.features.Exceptions++
	case m.Kind == trace.Call && m.inside:
		q.features.Calls++
	}
}

// inOrder refuses if the order of the invocations in one of the tests was up to the threads.
func (q *question) inOrder(tests ...*trace.Test) error {
	for _, test := range tests {
		if q.raced[test] {
			return Refuse(Threads, "in %s the code runs on several threads, and the answer depends on their order: "+
				"ask for a count or a set instead", test.ID)
		}
	}
	return nil
}

// unsettled refuses because of a move that is in doubt, or whose state no event shows.
func unsettled(s *site, line int, what string) error {
	return Refuse(Unsettled, "at line %d of %s a statement has no line event of its own, as when several share a line, "+
		"so nothing shows %s: ask about another line or function", line, s.fn.File.Path, what)
}

// mark is a moment that can be kept, to be noted later if it turns out to matter.
type mark struct {
	in           *invocation
	test         *trace.Test
	line, events int
}

func (m *moment) mark(line int) mark { return mark{m.in, m.Test, line, m.in.site.q.events} }

// noting reports whether notes are wanted, for rows to which making their arguments would be a cost.
func (q *question) noting() bool { return q.explain > 0 }

// note records that the answer rests on what happened at a mark.
func (q *question) note(at mark, format string, args ...any) {
	if len(q.notes) >= q.explain {
		q.more++
		return
	}
	fn := at.in.site.fn
	q.notes = append(q.notes, Note{
		Test: at.test.ID, Func: fn.Name, Invocation: at.in.number, File: fn.File.Path, Line: at.line,
		Source: strings.TrimSpace(fn.File.Line(at.line)), What: fmt.Sprintf(format, args...),
	})
}

func (q *question) result() Result {
	result := Result{Spec: q.spec, Tests: q.tests}
	q.fail(q.checkRun())
	var answer any
	if q.err == nil {
		var err error
		answer, err = q.tally.answer()
		q.fail(err)
	}
	if result.Err = q.err; q.err != nil {
		return result
	}
	result.Category, result.Question = q.row.Category(len(q.tests)), q.text()
	result.Template, result.Answer = q.row.Template, marshal(answer)
	result.Features, result.Notes = q.features, q.notes
	if q.explain > 0 {
		result.More = q.more
	}
	if result.Features.EventsBefore == 0 {
		result.Features.EventsBefore = q.events
	}
	for _, s := range q.sites {
		result.Features.DistinctLines += len(s.lines)
		for _, runs := range s.lines {
			result.Features.MostRuns = max(result.Features.MostRuns, runs)
		}
	}
	return result
}
