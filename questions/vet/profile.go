package vet

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// Profile sums up what one test did in the repository.
type Profile struct {
	Test   string
	Fault  *questions.Refusal   `json:",omitempty"` // why no question may rest on the test
	Funcs  map[string]*Activity `json:",omitempty"` // by name; test code is left out
	Events int
	// Expects says that the test's code expects an exception.
	Expects bool `json:",omitempty"`
	// Slow says that it draws a figure or sleeps, and so takes far longer than its events suggest.
	Slow bool `json:",omitempty"`
	// Unforked says that it needed a process of its own.
	Unforked bool `json:",omitempty"`

	files       map[string]bool
	code        []*source.Func // the test with its fixtures and helpers
	luck        luck
	evidence    map[luck]string
	seesPaths   bool
	helperSeeds bool
	drawn       bool // a seeded number has been drawn
}

// Activity is what a function did.
type Activity struct {
	File        string
	Invocations int
	Hits        map[int]int    // line events, by line
	Exceptions  int            `json:",omitempty"` // raised in it, or arriving from a callee
	Escapes     int            `json:",omitempty"` // invocations that ended by one
	Calls       int            `json:",omitempty"` // of named functions, at any depth beneath it
	Callees     map[string]int `json:",omitempty"` // its own calls of named functions
	Indirect    bool           `json:",omitempty"` // no test called it itself
	// Incidental counts the line events outside the test's own def, as in a fixture, and those beneath an import.
	Incidental int  `json:",omitempty"`
	Drawn      bool `json:",omitempty"` // it ran after a seeded draw, whose result no reader can work out
}

// Lines returns the number of line events.
func (a *Activity) Lines() (sum int) {
	for _, hits := range a.Hits {
		sum += hits
	}
	return sum
}

// Sum adds up the activities of a function in several tests. It skips nil ones.
func Sum(activities ...*Activity) *Activity {
	sum := &Activity{Hits: map[int]int{}, Callees: map[string]int{}, Indirect: true}
	for _, a := range activities {
		if a == nil {
			continue
		}
		sum.File, sum.Indirect = a.File, sum.Indirect && a.Indirect
		sum.Drawn = sum.Drawn || a.Drawn
		sum.Invocations += a.Invocations
		sum.Exceptions += a.Exceptions
		sum.Escapes += a.Escapes
		sum.Calls += a.Calls
		sum.Incidental += a.Incidental
		for line, hits := range a.Hits {
			sum.Hits[line] += hits
		}
		for name, calls := range a.Callees {
			sum.Callees[name] += calls
		}
	}
	return sum
}

// Observation is a run with the line events of all the repository's code, and no values.
type Observation struct {
	Tests    []string // as they were given
	Run      *Run
	Profiles []*Profile // of the tests that started, in order
}

// Activity returns what a function did in all the tests.
func (o *Observation) Activity(name string) *Activity {
	var all []*Activity
	for _, profile := range o.Profiles {
		all = append(all, profile.Funcs[name])
	}
	return Sum(all...)
}

// HelpersSeed reports whether test code outside the tests' own files, such as a conftest, seeded a generator.
func (o *Observation) HelpersSeed() bool {
	return slices.ContainsFunc(o.Profiles, func(p *Profile) bool { return p.helperSeeds })
}

// Files returns the repository's files whose functions ran.
func (o *Observation) Files() []string {
	files := map[string]bool{}
	for _, profile := range o.Profiles {
		maps.Copy(files, profile.files)
	}
	return slices.Sorted(maps.Keys(files))
}

// Survey runs tests together for their profiles, and ends the run after maxEvents.
func (v *Vetter) Survey(ctx context.Context, tests []string, maxEvents int) (*Observation, error) {
	scope := trace.Scope{Under: []string{"."}, Rest: trace.Capture{Lines: true}}
	outside := map[string]bool{}
	for _, test := range tests {
		// Under does not reach a test file outside the repository. One that cannot be read fails below.
		path := collector.FileOf(test)
		if file, err := v.Project.Source.File(ctx, path); err == nil && !outside[path] && !v.covers(path) {
			outside[path] = true
			for _, fn := range file.Funcs {
				scope.Targets = append(scope.Targets, trace.Target{Func: fn, Capture: scope.Rest})
			}
		}
	}
	request := v.fork(tests, scope)
	request.MaxEvents, request.Unwatched = maxEvents, false
	run, err := v.record(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Observation{Tests: tests, Run: run, Profiles: v.profiles(run)}, nil
}

func (v *Vetter) covers(path string) bool {
	path = strings.TrimPrefix(path, v.Project.Root+"/")
	return !strings.HasPrefix(path, "/") && v.Project.Source.Covers([]string{"."}, false, path)
}

// Observe runs a question's tests, and refuses them if no question may rest on one of them.
func (v *Vetter) Observe(ctx context.Context, tests []string) (*Observation, error) {
	o, err := v.Survey(ctx, tests, v.room*MaxEvents)
	if err != nil {
		return nil, err
	}
	for _, profile := range o.Profiles {
		if profile.Fault != nil {
			return nil, profile.Fault
		}
	}
	return o, o.Run.Fault()
}

// isTestCode tells a test, its fixtures and its helpers from the code under test.
func isTestCode(fn *source.Func, test *trace.Test) bool {
	return source.IsTest(fn.File.Path) || fn.File.Path == collector.FileOf(test.Name())
}

// IsNamed reports whether a function is a def, and not a lambda or a generator expression.
func IsNamed(name string) bool { return !strings.HasSuffix(name, ">") }

var importing = regexp.MustCompile(`\bimport\b|import_module\(|__import__\(`)

type frame struct {
	activity   *Activity // nil in test code
	owner      *frame    // itself, or for a lambda or a generator expression the named function beneath
	parent     *frame
	findings   map[int]finding
	calls      int
	text       string // of the line that it has come to
	incidental bool
}

func (v *Vetter) profiles(run *Run) []*Profile {
	var profiles []*Profile
	var p *Profile
	frames, findings := map[int]*frame{}, map[*trace.Func]map[int]finding{}
	fail := func(fault *questions.Refusal) {
		if p != nil && p.Fault == nil {
			p.Fault = fault
		}
	}
	for _, record := range run.Records {
		switch record := record.(type) {
		case *trace.Test:
			p = &Profile{Test: record.ID, Unforked: !run.Forked, luck: v.seeded, Funcs: map[string]*Activity{}, files: map[string]bool{}, evidence: map[luck]string{}}
			profiles = append(profiles, p)
			if record.Hypothesis {
				fail(refusal(Hypothesis, "Hypothesis chooses its inputs"))
			}
		case *trace.Func:
			findings[record] = v.luck.lines(record.Func)
		case *trace.Event:
			if record.Test != nil {
				p.add(record, frames, findings[record.Func])
			}
		case *trace.Child:
			if record.Python {
				fail(refusal(questions.ChildProcess, "it starts %s, which is not traced", record.Program))
			}
		case *trace.Gap:
			if p != nil {
				fail(p.luckFault())
			}
			fail(gapFault(record))
		case *trace.Outcome:
			fail(p.luckFault()) // first, as it holds whether or not a flaky test passed
			fail(outcomeFault(record))
			p.Expects, p.Slow = expectsException.MatchString(textOf(p.code)), p.luck&slow != 0
			fail(v.writeFault(p))
			if p.Events > v.room*MaxTestEvents {
				fail(refusal(TooLong, "it runs too many events"))
			}
		}
	}
	return profiles
}

func (p *Profile) add(event *trace.Event, frames map[int]*frame, findings map[int]finding) {
	p.Events++
	f := frames[event.Frame]
	if f == nil {
		f = &frame{parent: frames[event.Parent], findings: findings}
		frames[event.Frame] = f
		p.enter(f, event)
	}
	if event.Kind == trace.Line {
		f.text = event.Func.File.Line(event.Line)
		p.note(f.findings[event.Line], event)
	}
	if event.Kind == trace.Return {
		delete(frames, event.Frame)
		if f.parent != nil {
			f.parent.calls += f.calls
		}
	}
	switch a := f.activity; {
	case a == nil:
	case event.Kind == trace.Line:
		if a.Hits[event.Line]++; f.incidental {
			a.Incidental++
		}
	case event.Kind == trace.Raise && event.Exception != nil && !strings.HasPrefix(event.Exception.Type, "Stop") && event.Exception.Type != "GeneratorExit":
		a.Exceptions++
	case event.Kind == trace.Return:
		a.Calls, a.Drawn = a.Calls+f.calls, a.Drawn || p.drawn
		if event.Raised && (event.Exception == nil || event.Exception.Type != "GeneratorExit") {
			a.Escapes++
		}
	}
}

func (p *Profile) enter(f *frame, event *trace.Event) {
	fn := event.Func.Func
	p.files[fn.File.Path] = true
	p.note(f.findings[0], event)
	if f.owner = f; !IsNamed(fn.Name) && f.parent != nil {
		f.owner = f.parent.owner
	}
	f.incidental = f.parent == nil || f.parent.incidental || !event.Direct && importing.MatchString(f.parent.text)
	if isTestCode(fn, event.Test) {
		name, _, _ := strings.Cut(event.Test.ID, "[")
		f.incidental = f.incidental && !strings.HasSuffix(name, "::"+fn.CodeName)
		if IsNamed(fn.Name) && !slices.Contains(p.code, fn) {
			p.code = append(p.code, fn)
		}
		return
	}
	if f.activity = p.Funcs[fn.Name]; f.activity == nil {
		f.activity = &Activity{File: fn.File.Path, Hits: map[int]int{}, Callees: map[string]int{}, Indirect: true}
		p.Funcs[fn.Name] = f.activity
	}
	f.activity.Invocations++
	if f.parent == nil || f.parent.activity == nil {
		f.activity.Indirect = false
	} else if caller := f.parent.owner.activity; IsNamed(fn.Name) && caller != nil {
		f.parent.calls++
		caller.Callees[fn.Name]++
	}
}

func (p *Profile) note(found finding, event *trace.Event) {
	l := found.luck
	if l&ownPath != 0 {
		if p.seesPaths = true; l&opensFile == 0 && strings.HasSuffix(found.name, "__file__") {
			l |= machine
		}
	}
	if p.luck&seeds != 0 {
		p.drawn, l = p.drawn || l&draws != 0, l&^draws
	}
	for _, kind := range []luck{clock, entropy, draws, machine} {
		if l&kind != 0 && p.evidence[kind] == "" {
			p.evidence[kind] = event.Func.Name + " uses " + found.name
		}
	}
	if p.luck |= l; l&seeds != 0 && source.IsTest(event.Func.File.Path) && event.Func.File.Path != collector.FileOf(event.Test.ID) {
		p.helperSeeds = true
	}
}

func (p *Profile) luckFault() *questions.Refusal {
	for _, kind := range []struct {
		luck   luck
		reason questions.Reason
	}{{clock, Clock}, {entropy, Random}, {draws, Random}, {machine, Machine}} {
		if p.luck&kind.luck != 0 {
			return refusal(kind.reason, "%s", p.evidence[kind.luck])
		}
	}
	return nil
}

// writeFault finds a test that made a file only because it was missing, which no later run shows.
func (v *Vetter) writeFault(p *Profile) (fault *questions.Refusal) {
	v.written.Range(func(name, _ any) bool {
		if strings.Contains(quotesAndSpace.Replace(textOf(p.code)), name.(string)+"'") {
			fault = refusal(Writes, "it changes %s", name)
		}
		return fault == nil
	})
	return fault
}

// textOf returns the source of functions, with their decorators.
func textOf(funcs []*source.Func) string {
	var text strings.Builder
	for _, fn := range funcs {
		text.WriteString(fn.Text())
	}
	return text.String()
}
