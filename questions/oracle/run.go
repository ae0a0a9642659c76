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

// runAll runs a batch under each hash seed, side by side.
func (a *asker) runAll(ctx context.Context, b *batch) []*run {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scope, runs := a.scope(b), make([]*run, len(a.HashSeeds))
	var repeats sync.WaitGroup
	started := make(chan struct{})
	for i, seed := range a.HashSeeds[1:] {
		request := a.request(b, scope, seed)
		// Forks of one process share its random state, so they would not confirm each other.
		request.Fork = request.Fork && !slices.Contains(a.HashSeeds[:i+1], seed)
		repeats.Go(func() {
			<-started
			a.slots <- struct{}{}
			runs[i+1] = a.run(ctx, request, a.queries(b, 0))
		})
	}
	request := a.request(b, scope, a.HashSeeds[0])
	request.Progress = a.Running
	a.slots <- struct{}{}
	close(started)
	first := a.run(ctx, request, a.queries(b, a.Explain))
	if first.err != nil || !slices.ContainsFunc(first.sheet.Results, func(r questions.Result) bool { return r.Err == nil }) {
		cancel()
		repeats.Wait()
		return []*run{first}
	}
	repeats.Wait()
	runs[0] = first
	return runs
}

func (a *asker) request(b *batch, scope trace.Scope, seed string) collector.Request {
	return collector.Request{
		Tests: b.tests, Scope: scope, Mode: a.Mode, HashSeed: seed, Fork: !a.Cold,
		Timeout: a.Timeout, MaxEvents: a.MaxEvents, MaxValue: a.MaxValue, MaxMemory: a.MaxMemory,
	}
}

func (a *asker) queries(b *batch, explain int) []questions.Query {
	queries := make([]questions.Query, len(b.plans))
	for i, plan := range b.plans {
		queries[i] = questions.Query{Spec: plan.Spec, Explain: explain, PinnedSeed: a.pinned}
	}
	return queries
}

// run answers from a run's trace while it is being made. It gives back the slot that its caller took.
func (a *asker) run(ctx context.Context, request collector.Request, queries []questions.Query) *run {
	defer func() { <-a.slots }()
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
	reader, err := trace.NewReader(stream)
	if err != nil {
		return nil, err
	}
	sheet, err := questions.Answer(ctx, reader, queries)
	return sheet, errors.Join(err, reader.Close())
}
