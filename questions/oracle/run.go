package oracle

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// run is one run of a batch's tests, with the answers from its trace.
type run struct {
	seed    string
	summary *collector.Result
	sheet   *questions.Sheet
	err     error
}

// blamesScope reports whether the run has a gap that a run with less in scope might not have.
func (r *run) blamesScope() bool {
	return r.summary != nil && slices.ContainsFunc(r.summary.Gaps, func(gap trace.Gap) bool {
		return !slices.Contains([]string{"timeout", "interrupted", "crashed", "stopped", "hook-replaced"}, gap.Cause)
	})
}

// runAll runs a batch under each hash seed, side by side. If that may have made a test fail, as it does
// where tests share a file or a port, it runs them again with no other run beside them.
func (a *asker) runAll(ctx context.Context, b *batch) []*run {
	runs := a.runTogether(ctx, b)
	if !slices.ContainsFunc(runs[1:], runs[0].collidesWith) {
		return runs
	}
	alone := make([]*run, len(runs))
	for i := range runs {
		alone[i] = a.run(ctx, a.enterAlone, a.repeat(b, i), a.queries(b))
	}
	// A test that passed once and fails now has met what the earlier runs left behind.
	if alone[0].err != nil || slices.ContainsFunc(runs, func(r *run) bool { return r.err == nil && r.failures() < alone[0].failures() }) {
		return runs
	}
	return alone
}

func (r *run) failures() int { return len(r.summary.Failures()) }

func (a *asker) runTogether(ctx context.Context, b *batch) []*run {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	runs := make([]*run, len(a.HashSeeds))
	var repeats sync.WaitGroup
	for i := 1; i < len(runs); i++ {
		repeats.Go(func() { runs[i] = a.run(ctx, a.enter, a.repeat(b, i), a.queries(b)) })
	}
	runs[0] = a.run(ctx, a.enter, a.repeat(b, 0), a.queries(b))
	needed := len(runs)
	// With no answer there is nothing to confirm, unless a collision is why there is none.
	if first := runs[0]; first.err != nil || !first.answers() && (first.failures() == 0 || len(first.summary.Gaps) > 0) {
		cancel()
		needed = 1
	}
	repeats.Wait()
	return runs[:needed]
}

func (r *run) answers() bool {
	return slices.ContainsFunc(r.sheet.Results, func(result questions.Result) bool { return result.Err == nil })
}

// collidesWith reports whether two runs show signs of having got in each other's way.
func (r *run) collidesWith(other *run) bool {
	return r.err == nil && other.err == nil && len(r.summary.Gaps)+len(other.summary.Gaps) == 0 && !r.endsAs(other)
}

// endsAs reports whether the tests of two runs have the same outcomes.
func (r *run) endsAs(other *run) bool {
	return slices.EqualFunc(r.summary.Outcomes, other.summary.Outcomes, func(a, b trace.Outcome) bool {
		return a.Test.ID == b.Test.ID && a.Result == b.Result
	})
}

// repeat returns the request for a batch's run under the i-th hash seed.
func (a *asker) repeat(b *batch, i int) collector.Request {
	request := a.request(b, a.scope(b), a.HashSeeds[i])
	// Forks of one process share its random state, so they would not confirm each other.
	request.Fork = request.Fork && !slices.Contains(a.HashSeeds[:i], request.HashSeed)
	if i == 0 {
		request.Progress = a.Running
	}
	return request
}

func (a *asker) request(b *batch, scope trace.Scope, seed string) collector.Request {
	return collector.Request{
		Tests: b.tests, Scope: scope, Mode: a.Mode, HashSeed: seed, Fork: !a.Cold, Raw: true, Unwatched: true,
		Timeout: a.Timeout, MaxEvents: a.MaxEvents, MaxValue: a.MaxValue, MaxMemory: a.MaxMemory,
	}
}

func (a *asker) queries(b *batch) []questions.Query {
	queries := make([]questions.Query, len(b.plans))
	for i, plan := range b.plans {
		queries[i] = questions.Query{Spec: plan.Spec, Explain: a.Explain, PinnedSeed: a.pinned}
	}
	return queries
}

// run answers from a run's trace while it is being made.
func (a *asker) run(ctx context.Context, enter func(collector.Request) func(), request collector.Request, queries []questions.Query) *run {
	defer enter(request)()
	r := &run{seed: request.HashSeed, err: ctx.Err()}
	if r.err != nil {
		return r
	}
	source, sink := io.Pipe()
	var reading sync.WaitGroup
	var readErr error
	reading.Go(func() {
		r.sheet, readErr = answerStream(ctx, source, queries)
		source.CloseWithError(cmp.Or(readErr, io.ErrClosedPipe))
	})
	r.summary, r.err = a.project.Record(ctx, request, sink)
	sink.CloseWithError(r.err)
	reading.Wait()
	r.err = cmp.Or(ctx.Err(), r.err, readErr)
	return r
}

func answerStream(ctx context.Context, stream io.Reader, queries []questions.Query) (*questions.Sheet, error) {
	reader, err := trace.NewRawReader(stream)
	if err != nil {
		return nil, err
	}
	sheet, err := questions.Answer(ctx, reader, queries)
	return sheet, errors.Join(err, reader.Close())
}
