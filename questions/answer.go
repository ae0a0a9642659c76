package questions

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Query is one spec to answer from a trace.
type Query struct {
	Spec Spec // with full function names, as in Plan.Spec
	// Tests, if set, are the ids of the only tests that count. The answer is then a draft: the other
	// tests may have changed what these did, and their gaps are overlooked.
	Tests []string
	// Explain is how many notes to keep of the events that the answer rests on.
	Explain int
	// PinnedSeed says that the answer holds only for the trace's hash seed, which the text then states.
	PinnedSeed bool
}

// Result is the answer to one query, or why there is none.
type Result struct {
	Err      error // a *Refusal or a *SpecError; if it is set, only Spec and Tests are
	Spec     Spec
	Tests    []string // the ids of those that count, in the order they ran
	Category string
	Question string
	Template json.RawMessage
	Answer   json.RawMessage
	Features Features
	Notes    []Note
	More     int // notes beyond Query.Explain
}

// Features are measures of the work behind an answer, over the invocations that the spec selects. Those
// of lines are 0 if the trace has no line events.
type Features struct {
	EventsBefore  int `json:"events_before"` // up to the one moment asked about; else all events
	LineEvents    int `json:"line_events"`
	DistinctLines int `json:"distinct_lines"`
	MostRuns      int `json:"most_runs"` // of one line
	Calls         int `json:"calls"`
	Functions     int `json:"functions"` // that ran
	Depth         int `json:"depth"`     // the most frames of the selected functions on one stack
	Exceptions    int `json:"exceptions"`
	Chain         int `json:"chain"` // the longest chain of definitions and uses; dataflow rows only
}

// Note is one event that an answer rests on.
type Note struct {
	Test       string `json:"test"`
	Func       string `json:"func"`
	Invocation int    `json:"invocation,omitempty"`
	File       string `json:"file"`
	Line       int    `json:"line"`
	Source     string `json:"source"`
	What       string `json:"what"`
}

// Sheet is what one pass over a trace gives.
type Sheet struct {
	Results  []Result // one for each query
	Outcomes []trace.Outcome
	Events   int
	// Paths has, for each function that a query names and that ran, a digest of its frames' lines and
	// endings. It does not depend on the order of the frames.
	Paths map[string]uint64
	// RanCode says that the run took a value or evaluated a probe in a way that may have run the
	// program's own code. Reading a variable that holds a number or a string does not.
	RanCode bool
}

// Trace is what answers are read from: a *trace.Reader, or a Replay.
type Trace interface {
	Header() trace.Header
	Records() iter.Seq2[trace.Record, error]
}

// Replay is a trace in memory. Each function must come ahead of its events, and each test ahead of its own.
type Replay struct {
	Head  trace.Header
	Items []trace.Record
}

// Header returns Head.
func (r Replay) Header() trace.Header { return r.Head }

// Records yields Items.
func (r Replay) Records() iter.Seq2[trace.Record, error] {
	return func(yield func(trace.Record, error) bool) {
		for _, record := range r.Items {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// Answer answers all the queries in one pass over a trace, which may hold more than they need. It takes
// time in proportion to the trace, and memory in proportion to the answers. An error says that the trace
// could not be read.
func Answer(ctx context.Context, reader Trace, queries []Query) (*Sheet, error) {
	p := pass{
		sheet:  Sheet{Results: make([]Result, len(queries)), Paths: map[string]uint64{}},
		funcs:  map[*trace.Func]*function{},
		frames: map[int]*frame{},
		under:  reader.Header().Under,
	}
	for _, query := range queries {
		q, err := newQuestion(query)
		if q.header, q.err = reader.Header(), err; err == nil {
			q.tally = q.row.tally(q)
		}
		p.questions = append(p.questions, q)
	}
	count := 0
	for record, err := range reader.Records() {
		if count++; err == nil && count%4096 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		p.take(record)
	}
	for _, id := range slices.Sorted(maps.Keys(p.frames)) {
		p.end(p.frames[id])
	}
	for i, q := range p.questions {
		q.bindIdle(p.whole)
		p.sheet.Results[i] = q.result()
	}
	return &p.sheet, nil
}

// pass routes a trace's records to the questions. What several of them need of a frame is worked out once.
type pass struct {
	sheet     Sheet
	questions []*question
	funcs     map[*trace.Func]*function // only those that a question concerns
	frames    map[int]*frame            // their frames that have not ended
	last      *frame
	under     []string       // Header.Under
	started   bool           // a test has
	whole     []*source.File // files that were in scope with all their functions
	moment    moment
}

// function is a function of the trace, with the questions that concern it.
type function struct {
	*trace.Func
	sites      []*site
	walk       *source.Walk // nil if no site needs moves
	keepLocals bool
	conditions map[int]map[int]condition // by the trace's probe, then by line
	harmless   []bool                    // by probe: it only looks up a variable, or is a guard
}

type frame struct {
	id          int
	fn          *function
	walker      source.Walker
	lost        error // why the walker has stopped
	locals      map[string]trace.Value
	path        uint64
	invocations []*invocation // by site; nil where the spec does not select this one
}

func (p *pass) take(record trace.Record) {
	switch record := record.(type) {
	case *trace.Event:
		p.sheet.Events++
		p.event(record)
	case *trace.Func:
		// What is declared once the tests run was not named, and so came into scope with its file.
		if p.started && IsUnder(record.File.Path, p.under) && !slices.Contains(p.whole, record.File) {
			p.whole = append(p.whole, record.File)
		}
		p.declare(record)
	case *trace.Test:
		p.started = true
		for _, q := range p.questions {
			q.startTest(record)
		}
	case *trace.Outcome:
		p.sheet.Outcomes = append(p.sheet.Outcomes, *record)
	case *trace.Gap:
		p.spoil(record.Test, Refuse(Gap, "the trace is not whole (%s): %s", record.Cause, record.Detail))
	case *trace.Child:
		if record.Python {
			p.spoil(record.Test, Refuse(ChildProcess, "the run started another process (%s), whose code is not traced "+
				"and may bear on the answer: choose tests that start none", record.Program))
		}
	}
}

// spoil refuses the questions over a test. It overrules other refusals, which it may have caused.
func (p *pass) spoil(test *trace.Test, err error) {
	for _, q := range p.questions {
		if reason := ReasonOf(q.err); q.counts(test) && reason != BadSpec && reason != Gap {
			q.err = err
		}
	}
}

func (p *pass) declare(declared *trace.Func) {
	fn := &function{Func: declared, conditions: map[int]map[int]condition{}, harmless: make([]bool, len(declared.Capture.Probes))}
	for _, q := range p.questions {
		if ReasonOf(q.err) == BadSpec {
			continue
		}
		s := q.bind(declared.Func)
		if s == nil {
			continue
		}
		if q.fail(s.connect(declared.Capture)); q.err != nil {
			continue
		}
		fn.sites = append(fn.sites, s)
		if s.need.Lines && fn.walk == nil {
			fn.walk = source.NewWalk(declared.Func)
		}
		for _, c := range s.conditions {
			if probe := s.supply[c.probe].probe; probe >= 0 {
				if fn.conditions[probe] == nil {
					fn.conditions[probe] = map[int]condition{}
				}
				fn.conditions[probe][c.Stmt.First] = c
			}
		}
		for number, from := range s.supply {
			fn.keepLocals = fn.keepLocals || from.local != ""
			if from.probe >= 0 && (slices.Contains(s.guards, number) || s.isVariable(s.need.Probes[number].Expr)) {
				fn.harmless[from.probe] = !s.need.Probes[number].Truth || slices.Contains(s.guards, number)
			}
		}
	}
	if len(fn.sites) > 0 {
		p.funcs[declared] = fn
	}
}

func (p *pass) event(event *trace.Event) {
	f := p.last
	if f == nil || f.id != event.Frame {
		fn := p.funcs[event.Func]
		if fn == nil {
			return
		}
		if f = p.frames[event.Frame]; f == nil {
			f = p.open(fn, event)
		}
		p.last = f
	}
	p.sheet.RanCode = p.sheet.RanCode || f.fn.ranCode(event)
	p.moment = moment{Event: event, moves: f.advance(event), frame: f}
	for i, s := range f.fn.sites {
		if s.q.err == nil {
			s.q.event(s, &f.invocations[i], &p.moment)
		}
	}
	if event.Kind == trace.Return {
		p.end(f)
	}
}

func (p *pass) open(fn *function, event *trace.Event) *frame {
	f := &frame{id: event.Frame, fn: fn, invocations: make([]*invocation, len(fn.sites))}
	if fn.walk != nil {
		f.walker = fn.walk.Start()
	}
	if fn.keepLocals {
		f.locals = map[string]trace.Value{}
	}
	p.frames[f.id] = f
	return f
}

func (p *pass) end(f *frame) {
	for _, in := range f.invocations {
		if in == nil || in == unselected {
			continue
		}
		if !in.ended && in.site.need.Lines && f.walker.Behind() {
			in.site.q.fail(in.unfinished())
		}
		if in.watcher.end != nil && in.site.q.err == nil {
			in.watcher.end()
		}
	}
	p.sheet.Paths[f.fn.Name] += f.path
	delete(p.frames, f.id)
	p.last = nil
}

// advance brings the frame up to an event, and returns the moves that led there.
func (f *frame) advance(event *trace.Event) []source.Move {
	step := event.Step()
	if step.Kind == source.StepCall || step.Kind == source.StepLine || step.Kind == source.StepReturn {
		const prime = 1099511628211
		f.path = (f.path ^ f.path>>29 ^ uint64(event.Line)<<3 ^ uint64(step.Kind)) * prime
	}
	if f.locals != nil {
		for _, local := range event.Locals {
			f.locals[local.Name] = local.Value
		}
		for _, name := range event.Deleted {
			delete(f.locals, name)
		}
	}
	if f.fn.walk == nil || f.lost != nil {
		return nil
	}
	moves, err := f.walker.Next(step, event.Thrown())
	if f.lost = err; len(f.fn.conditions) > 0 {
		f.foresee(event, moves)
	}
	return moves
}

func (fn *function) ranCode(event *trace.Event) bool {
	for _, reading := range event.Readings {
		if reading.Probe >= len(fn.harmless) || !fn.harmless[reading.Probe] ||
			reading.Status == trace.Read && !isScalar(reading.Value) {
			return true
		}
	}
	return len(event.Locals) > 0 || event.Value != nil && !isScalar(*event.Value) ||
		event.Exception != nil && event.Exception.Message != nil
}

// isScalar reports whether a value is of a built-in type that holds no other object and never changes.
func isScalar(value trace.Value) bool {
	switch value.Type {
	case "int", "float", "bool", "str", "bytes", "complex", "NoneType":
		return true
	}
	return false
}
