// Package oracle gives gold answers: it plans each question's capture, runs its tests, answers from the
// trace as it streams in, and confirms the answer by further runs.
package oracle

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// Options say how questions are asked. The zero value gives confirmed answers, on all cores.
type Options struct {
	Mode collector.Mode
	// HashSeeds are the seeds of the runs: the first gives the answer, and each other must give it again.
	// The default is 0 and 1, or twice the seed that the project's environment pins.
	HashSeeds []string
	// Unconfirmed takes the answer of the first run, with no further run of any kind.
	Unconfirmed bool
	// Cold starts every run as a fresh process. Otherwise the runs of several jobs are forked.
	Cold bool
	// Unwatched does not look for files that the tests change.
	Unwatched bool

	Timeout   time.Duration // these four are those of collector.Request
	MaxEvents int
	MaxValue  int
	MaxMemory int64

	Explain int    // see questions.Query
	Repo    string // the repository's name in records; default: its folder's

	Progress func(done, total int)    // called after each job, from one goroutine at a time
	Running  func(collector.Progress) // called during each job's first run, from any goroutine
}

// Result is what came of one job.
type Result struct {
	// Err is nil if there is a record. questions.ReasonOf classifies it.
	Err      error
	Record   questions.Record
	Features questions.Features
	Notes    []questions.Note
	More     int // notes beyond Options.Explain
	// Run is the first run, with its tests' outcomes and the files that any job changed; nil if none started.
	// A failing test is no error. Jobs that shared a run share this value.
	Run *collector.Result
}

// Ask answers the jobs, and returns a result for each, in their order.
//
// Jobs with the same tests share their runs if they take no values, or take just the same ones. So one
// job's repr or predicate, which may run the program's own code, never bears on another's answer.
func Ask(ctx context.Context, project *collector.Project, jobs []questions.Job, options Options) []Result {
	a := newAsker(ctx, project, options, len(jobs))
	var watch *collector.Watch
	if !options.Unwatched {
		watch = project.Watch()
	}
	var all errgroup.Group
	all.SetLimit(a.workers)
	batches := a.plan(ctx, jobs)
	if !a.Cold {
		a.expectForks(batches)
		all.SetLimit(lookahead * a.workers)
	}
	watch.Ready()
	for _, b := range batches {
		all.Go(func() error {
			a.answer(ctx, b)
			return nil
		})
	}
	_ = all.Wait() // errors go to the results
	changed := watch.Changed(nil)
	for _, result := range a.results {
		if result.Run != nil {
			result.Run.Changed = changed
		}
	}
	return a.results
}

// lookahead is how many batches are under way for each worker, so that one is ready while others wait for their process.
const lookahead = 6

// asker is one call of Ask.
type asker struct {
	Options
	project *collector.Project
	commit  func() string
	pinned  bool // the project's environment sets the hash seed
	*schedule

	mu      sync.Mutex
	results []Result
	done    int
}

// batch is jobs that share their runs.
type batch struct {
	tests []string
	jobs  []int
	plans []*questions.Plan
}

func newAsker(ctx context.Context, project *collector.Project, options Options, jobs int) *asker {
	a := &asker{Options: options, project: project, results: make([]Result, jobs)}
	a.schedule = newSchedule(max(runtime.GOMAXPROCS(0), 2))
	a.Repo = cmp.Or(a.Repo, filepath.Base(project.Root))
	a.Cold = a.Cold || jobs == 1
	a.commit = sync.OnceValue(func() string { return project.Commit(ctx) })
	seed := project.PinnedSeed()
	if a.pinned = seed != "" && len(a.HashSeeds) == 0; a.pinned {
		a.HashSeeds = []string{seed, seed}
	} else if len(a.HashSeeds) == 0 {
		a.HashSeeds = []string{"0", "1"}
	}
	if a.Unconfirmed {
		a.HashSeeds = a.HashSeeds[:1]
	}
	return a
}

// plan sorts the jobs into batches, with those of one test file together, so that they fork one process.
func (a *asker) plan(ctx context.Context, jobs []questions.Job) []*batch {
	var batches []*batch
	byKey := map[string]*batch{}
	for i, job := range jobs {
		plan, err := questions.NewPlan(ctx, job.Spec, a.project.Source)
		if err == nil && len(job.Tests) == 0 {
			err = &questions.SpecError{Message: "the question names no tests: give pytest ids or paths"}
		}
		if err != nil {
			a.finish(i, Result{Err: err})
			continue
		}
		key := fmt.Sprintf("%q", job.Tests)
		if plan.TakesValues {
			for _, target := range plan.Scope.Targets {
				key += fmt.Sprintf(" %p %#v", target.Func, target.Capture)
			}
		}
		if byKey[key] == nil {
			byKey[key] = &batch{tests: job.Tests}
			batches = append(batches, byKey[key])
		}
		b := byKey[key]
		b.jobs, b.plans = append(b.jobs, i), append(b.plans, plan)
	}
	slices.SortStableFunc(batches, func(a, b *batch) int { return slices.Compare(a.tests, b.tests) })
	return batches
}

func (a *asker) expectForks(batches []*batch) {
	var requests []collector.Request
	for _, b := range batches {
		for i := range a.HashSeeds {
			requests = append(requests, a.repeat(b, i))
		}
	}
	a.expect(requests)
}

func (a *asker) finish(job int, result Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.results[job] = result
	if a.done++; a.Progress != nil {
		a.Progress(a.done, len(a.results))
	}
}

func (a *asker) answer(ctx context.Context, b *batch) {
	runs := a.runAll(ctx, b)
	if len(b.jobs) > 1 && slices.ContainsFunc(runs, (*run).blamesScope) {
		for i, job := range b.jobs {
			a.answer(ctx, &batch{tests: b.tests, jobs: []int{job}, plans: b.plans[i : i+1]})
		}
		return
	}
	first, confirm := runs[0], a.confirmer(ctx, b, runs)
	for i, job := range b.jobs {
		if first.err != nil {
			a.finish(job, Result{Err: first.err, Run: first.summary})
			continue
		}
		answer := first.sheet.Results[i]
		if answer.Err == nil {
			answer.Err = confirm(i)
		}
		result := resultOf(answer, a.Repo, a.commit(), a.project.Python.Version)
		result.Run = first.summary
		result.Record.Tests = a.fromRoot(result.Record.Tests, first.summary.Files)
		a.finish(job, result)
	}
}

func resultOf(answer questions.Result, repo, commit, python string) Result {
	if answer.Err != nil {
		return Result{Err: answer.Err}
	}
	return Result{
		Record: answer.Record(repo, commit, python), Features: answer.Features, Notes: answer.Notes, More: answer.More,
	}
}

// fromRoot gives the tests that lie outside the repository a path that leads to them from its root.
func (a *asker) fromRoot(ids []string, outside map[string]string) []string {
	ids = slices.Clone(ids)
	for i, id := range ids {
		file := collector.FileOf(id)
		if path, ok := outside[file]; ok {
			if relative, err := filepath.Rel(a.project.Root, path); err == nil {
				ids[i] = filepath.ToSlash(relative) + id[len(file):]
			}
		}
	}
	return ids
}

// scope returns what the batch's runs capture.
func (a *asker) scope(b *batch) trace.Scope {
	scopes := make([]trace.Scope, len(b.plans))
	for i, plan := range b.plans {
		scopes[i] = plan.Scope
	}
	scope := questions.Merge(scopes...)
	if b.plans[0].TakesValues && !a.Unconfirmed {
		return questions.WithLines(scope) // for the path that a run without values must repeat
	}
	return scope
}
