package vet

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/oracle"
)

// repeats is the number of processes, each with a hash seed, addresses and unseeded random state of
// its own, that must give the draft's answer before a fresh one does. An answer that is a coin flip
// passes all ten once in 1,024 times.
const repeats = 9

// zones are 26 hours apart, so one of them always has another date than ours.
var zones = map[int]string{0: "TZ=<+14>-14", 1: "TZ=<-12>+12"}

// Confirm derives a candidate's answer again: after other tests and with its own in reverse, in each
// of the repeats, and at last from exactly its tests in a fresh process. Each run captures only what
// the question needs. others are a few more tests that reach its function, or none.
func (v *Vetter) Confirm(ctx context.Context, c *Candidate, others []string) error {
	plan, err := questions.NewPlan(ctx, c.Record.Spec, v.Project.Source)
	if err != nil {
		return err
	}
	if err := v.reorder(ctx, c, plan, others); err != nil {
		return err
	}
	for done := [repeats]bool{}; slices.Contains(done[:], false); {
		repeat, release := v.claim(done)
		done[repeat], err = true, v.repeat(ctx, c, plan, repeat)
		if release(); err != nil {
			return err
		}
	}
	v.alone.RLock()
	defer v.alone.RUnlock()
	gold := oracle.Ask(ctx, v.Project, []questions.Job{{Spec: c.Record.Spec, Tests: c.Tests}}, oracle.Options{
		Cold: true, Unconfirmed: true, Unwatched: true, HashSeeds: []string{strconv.Itoa(repeats + 1)},
		Timeout: v.Timeout, MaxMemory: v.MaxMemory,
	})[0]
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case gold.Run == nil:
		gold.Err = refusal(CannotRun, "%v", gold.Err)
	case gold.Err == nil:
		gold.Err = (&Run{Result: &collector.Result{Outcomes: gold.Run.Outcomes}}).Fault()
	}
	sameTests := func(o trace.Outcome, test string) bool { return o.Test.ID == test }
	same := gold.Err == nil && bytes.Equal(gold.Record.Answer, c.Record.Answer) && slices.EqualFunc(gold.Run.Outcomes, c.Record.Tests, sameTests)
	return verdict(gold.Err, same, questions.Unrepeatable, "in a fresh process")
}

// Foretaste finds in one run most of the candidates that Confirm would refuse, while others can still be
// sought: it has the tests in reverse, under another hash seed.
func (v *Vetter) Foretaste(ctx context.Context, c *Candidate, plan *questions.Plan) error {
	request := v.fork(slices.Clone(c.Tests), plan.Scope)
	slices.Reverse(request.Tests)
	request.HashSeed = "1"
	run, err := v.record(ctx, request)
	if err != nil {
		return err
	}
	return agrees(ctx, c, run.only(c.Record.Tests), questions.Unrepeatable, "in another process, with its tests in reverse")
}

// reorder checks that the answer holds after the others, with its own tests in reverse.
func (v *Vetter) reorder(ctx context.Context, c *Candidate, plan *questions.Plan, others []string) error {
	own := slices.Clone(c.Tests)
	slices.Reverse(own)
	tests := slices.Concat(others, own)
	if len(tests) == 1 {
		return nil
	}
	request := v.fork(tests, plan.Scope)
	request.MaxEvents = v.room * MaxEvents * (len(others) + 1)
	run, err := v.record(ctx, request)
	if err != nil {
		return err
	}
	return agrees(ctx, c, run.only(c.Record.Tests), TestOrder, "when tests run in another order")
}

// claim takes a repeat that is not done, if possible one whose process is idle. A kept process forks
// for one run at a time, and waiting for it is cheaper than starting another.
func (v *Vetter) claim(done [repeats]bool) (repeat int, release func()) {
	first := slices.Index(done[:], false)
	if len(v.collect) == 0 {
		return first, func() {}
	}
	for repeat := range repeats {
		if !done[repeat] && v.seeds[repeat].TryLock() {
			return repeat, v.seeds[repeat].Unlock
		}
	}
	v.seeds[first].Lock()
	return first, v.seeds[first].Unlock
}

func (v *Vetter) repeat(ctx context.Context, c *Candidate, plan *questions.Plan, repeat int) error {
	request := v.fork(c.Tests, plan.Scope)
	request.HashSeed = strconv.Itoa(repeat + 1)
	if zone, ok := zones[repeat]; ok {
		request.Env = []string{zone}
	}
	run, err := v.record(ctx, request)
	if err != nil {
		return err
	}
	return agrees(ctx, c, run, questions.Unrepeatable, "under another hash seed, time zone or random state")
}

// agrees refuses, for the given reason, a candidate to which a run gives another answer or none.
func agrees(ctx context.Context, c *Candidate, run *Run, reason questions.Reason, when string) error {
	result, _, err := answerFrom(ctx, run, c.Record.Spec)
	return verdict(err, bytes.Equal(result.Answer, c.Record.Answer) && slices.Equal(result.Tests, c.Record.Tests), reason, when)
}

func verdict(err error, same bool, reason questions.Reason, when string) error {
	switch fault := AsRefusal(err); {
	case err != nil && fault == nil:
		return err
	case err != nil && fault.Reason == Fails && reason != TestOrder:
		return refusal(Flaky, "a test fails %s", when)
	case err != nil && fault.Reason == Writes:
		return err
	case err != nil:
		return refusal(reason, "there is no answer %s (%s)", when, fault.Reason)
	case !same:
		return refusal(reason, "the answer is another %s", when)
	}
	return nil
}
