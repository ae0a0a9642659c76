// Package vet decides whether a question may enter a benchmark: that its tests are sound, that it is
// worth asking, how hard it is, and that its answer owes nothing to luck. Harvested questions and
// their variants pass the same three steps: Observe, Assess and Confirm.
//
// A question that does not pass gives a *questions.Refusal. Any other error ends the job.
package vet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// The most events, in all the repository's code, of one test and of all a question's tests.
const (
	MaxTestEvents = 50_000
	MaxEvents     = 100_000
	VariantRoom   = 2 // times as many, for a variant
)

// The reasons for dropping a test or a question, beside those of package questions.
const (
	CannotRun  questions.Reason = "cannot-run" // pytest does not collect the test again
	Fails      questions.Reason = "fails"
	Skipped    questions.Reason = "skipped"
	Flaky      questions.Reason = "flaky"  // it passes in one run and not in another
	Writes     questions.Reason = "writes" // into the repository
	Hypothesis questions.Reason = "hypothesis"
	Clock      questions.Reason = "clock"
	Random     questions.Reason = "random"
	Machine    questions.Reason = "machine" // paths, the host, the user
	TestOrder  questions.Reason = "test-order"
	TooLong    questions.Reason = "too-long"
	Trivial    questions.Reason = "trivial"
	GivenAway  questions.Reason = "given-away"
)

func refusal(reason questions.Reason, format string, args ...any) *questions.Refusal {
	return &questions.Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// AsRefusal returns the refusal that an error stands for, or nil if it is one that ends the job.
func AsRefusal(err error) *questions.Refusal {
	if questions.ReasonOf(err) == questions.BadSpec {
		return refusal(questions.BadSpec, "%v", err)
	}
	found, _ := errors.AsType[*questions.Refusal](err)
	return found
}

// Vetter vets the questions of one repository. It is safe for concurrent use.
type Vetter struct {
	Project   *collector.Project
	Timeout   time.Duration // for each test; default: HangLimit
	MaxMemory int64         // bytes of address space; default: no limit

	collect []string
	late    bool // see CollectingLate
	seeded  luck // see Copies
	room    int  // times the limits of events
	*shared
}

type shared struct {
	luck    *luckReader
	alone   sync.RWMutex // held alone to find out which run writes into the repository
	written sync.Map     // base names of files that some run changed
	seeds   [repeats]sync.Mutex
}

// New returns a Vetter.
func New(project *collector.Project) *Vetter {
	return &Vetter{Project: project, Timeout: HangLimit, room: 1, shared: &shared{luck: newLuckReader(project.Root, project.Source)}}
}

// Collecting returns a Vetter for tests in the given files. It forks all its runs, but for the one
// that gives the gold answer, from processes that collected all the files: one for each hash seed
// in place of one for each seed and file.
func (v *Vetter) Collecting(files []string) *Vetter {
	wider := *v
	wider.collect = files
	return &wider
}

// CollectingLate is Collecting for tests in other files than the given ones, which are there only for
// what they import. Each fork collects its own tests.
func (v *Vetter) CollectingLate(files []string) *Vetter {
	wider := v.Collecting(files)
	wider.late = true
	return wider
}

// Copies returns a Vetter for copies of tests, which may run longer. Their conftest files lie outside the
// repository and are not traced, so it must be told whether they seed: see Observation.HelpersSeed.
func (v *Vetter) Copies(seeded bool) *Vetter {
	copies := *v
	copies.room = VariantRoom
	if seeded {
		copies.seeded = seeds
	}
	return &copies
}

// Candidate is a question that is worth asking. Its answer is a draft until Confirm has passed it.
type Candidate struct {
	// Record has all but its id and provenance. Its Tests are as a trace names them.
	Record questions.Record
	Tests  []string // as they were given to Observe
	Reach  float64  // see Reach; under 1, the question is marked easy
	Files  []string // the repository's files whose functions its tests run
}

// Assess answers a spec over the observed tests, screens the question and measures its difficulty.
func (v *Vetter) Assess(ctx context.Context, seen *Observation, spec questions.Spec) (*Candidate, error) {
	plan, err := questions.NewPlan(ctx, spec, v.Project.Source)
	if err != nil {
		return nil, err
	}
	result, _, err := answerFrom(ctx, seen.Run, plan.Spec)
	if questions.ReasonOf(err) == questions.NotCaptured || questions.ReasonOf(err) == questions.Unsettled {
		var run *Run
		if run, err = v.Fork(ctx, seen.Tests, questions.WithLines(plan.Scope)); err != nil {
			return nil, err
		}
		if result, _, err = answerFrom(ctx, run, plan.Spec); err == nil && !sameLines(seen, run, Subjects(plan.Spec)) {
			err = refusal(questions.Disturbed, "the function takes another path when its values are taken")
		}
	}
	if err != nil {
		return nil, err
	}
	c := &Candidate{Record: result.Record("", "", v.Project.Python.Version), Tests: seen.Tests, Files: seen.Files()}
	s := screening{answer: parseAnswer(result.Answer), record: c.Record, seen: seen, activity: seen.Activity(plan.Spec.Func)}
	var activities []*Activity
	for _, name := range Subjects(plan.Spec) {
		if activity := seen.Activity(name); activity.Invocations > 0 {
			activities = append(activities, activity)
		}
	}
	for _, target := range plan.Scope.Targets {
		if target.Func.Name == plan.Spec.Func {
			s.fn = target.Func
		}
	}
	if err := s.screen(); err != nil {
		return nil, err
	}
	features := measure(seen.Run, plan.Spec)
	features["answer_size"] = len(s.leaves)
	c.Reach = Reach(result.Category, len(s.leaves), activities...)
	c.Record.Difficulty = difficulty(features, c.Reach >= 1)
	return c, v.checkPaths(ctx, seen, plan)
}

// sameLines reports whether the functions of a run ran each line as often as they did in the observation.
func sameLines(seen *Observation, run *Run, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		hits := map[int]int{}
		for event := range run.Events {
			if event.Kind == trace.Line && event.Func.Name == name && event.Test != nil {
				hits[event.Line]++
			}
		}
		return !maps.Equal(hits, seen.Activity(name).Hits)
	})
}

// checkPaths refuses a question about a function that handles a path of this machine: even a count
// of its iterations may be another in another folder.
func (v *Vetter) checkPaths(ctx context.Context, seen *Observation, plan *questions.Plan) error {
	if !slices.ContainsFunc(seen.Profiles, func(p *Profile) bool { return p.seesPaths }) {
		return nil
	}
	var scope trace.Scope
	for _, target := range plan.Scope.Targets {
		var capture trace.Capture
		for _, name := range target.Func.Locals() {
			capture.Probes = append(capture.Probes, trace.Probe{Expr: name, Entry: true, Exit: true})
		}
		scope.Targets = append(scope.Targets, trace.Target{Func: target.Func, Capture: capture})
	}
	run, err := v.Fork(ctx, seen.Tests, scope)
	if err != nil {
		return err
	}
	for event := range run.Events {
		for _, reading := range event.Readings {
			if reading.Value.Inexact == trace.Path {
				return refusal(Machine, "%s of %s holds a path of this machine", event.Func.Capture.Probes[reading.Probe].Expr, event.Func.Name)
			}
		}
	}
	return nil
}

// answerFrom also returns the digests of the paths that the spec's functions took.
func answerFrom(ctx context.Context, run *Run, spec questions.Spec) (questions.Result, map[string]uint64, error) {
	if err := run.Fault(); err != nil {
		return questions.Result{}, nil, err
	}
	sheet, err := questions.Answer(ctx, questions.Replay{Head: run.Header, Items: run.Records}, []questions.Query{{Spec: spec}})
	if err != nil {
		return questions.Result{}, nil, err
	}
	return sheet.Results[0], sheet.Paths, sheet.Results[0].Err
}
