package vet

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// HangLimit is the only bound by the clock. It is far above what a test within MaxEvents needs,
// so that the speed of a machine does not change a benchmark.
const HangLimit = 2 * time.Minute

// Run is a trace, held in memory.
type Run struct {
	Header  trace.Header
	Records []trace.Record
	*collector.Result
}

// Events yields the run's events.
func (r *Run) Events(yield func(*trace.Event) bool) {
	for _, record := range r.Records {
		if event, ok := record.(*trace.Event); ok && !yield(event) {
			return
		}
	}
}

// Fork runs tests that have been observed once more, in a fork of a kept process.
func (v *Vetter) Fork(ctx context.Context, tests []string, scope trace.Scope) (*Run, error) {
	return v.record(ctx, v.fork(tests, scope))
}

func (v *Vetter) fork(tests []string, scope trace.Scope) collector.Request {
	return collector.Request{Tests: tests, Scope: scope, Fork: true, Collect: v.collect, Late: v.late, Unwatched: true}
}

// record leaves in Changed only files that these tests write each time: other runs, and other
// programs, may be writing into the repository meanwhile.
func (v *Vetter) record(ctx context.Context, request collector.Request) (*Run, error) {
	request.Timeout, request.MaxMemory, request.Raw = v.Timeout, v.MaxMemory, true
	request.MaxEvents = cmp.Or(request.MaxEvents, v.room*MaxEvents)
	v.alone.RLock()
	run, err := v.recordOnce(ctx, request)
	v.alone.RUnlock()
	if err != nil || len(run.Changed) == 0 {
		return run, err
	}
	v.alone.Lock()
	defer v.alone.Unlock()
	for retries := 2; retries > 0 && err == nil && len(run.Changed) > 0; retries-- {
		for _, file := range run.Changed {
			v.written.Store(path.Base(file), true)
		}
		run, err = v.recordOnce(ctx, request)
	}
	return run, err
}

func (v *Vetter) recordOnce(ctx context.Context, request collector.Request) (*Run, error) {
	var stream bytes.Buffer
	result, err := v.Project.Record(ctx, request, &stream)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, questions.Refuse(CannotRun, "%v", err)
	}
	result.Changed = slices.DeleteFunc(result.Changed, v.isOutput)
	reader, err := trace.NewRawReader(&stream)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	run := &Run{Header: reader.Header(), Result: result}
	for record, err := range reader.Records() {
		if err != nil {
			return nil, err
		}
		run.Records = append(run.Records, record)
	}
	return run, nil
}

// isOutput reports whether a file of the repository lies in a folder that fluxtrace is writing.
func (v *Vetter) isOutput(file string) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if suite.IsOutput(filepath.Join(v.Project.Root, dir)) {
			return true
		}
	}
	return false
}

// Fault says why no question may rest on the run, if there is a reason.
func (r *Run) Fault() error {
	if len(r.Gaps) > 0 {
		return gapFault(&r.Gaps[0])
	}
	for _, outcome := range r.Outcomes {
		if fault := outcomeFault(&outcome); fault != nil {
			return fault
		}
	}
	return r.WriteFault()
}

// WriteFault refuses a run that changed files of the repository.
func (r *Run) WriteFault() error {
	if len(r.Changed) > 0 {
		return refusal(Writes, "it changes %s", suite.Few(r.Changed))
	}
	return nil
}

func gapFault(gap *trace.Gap) *questions.Refusal {
	if gap.Cause == "too-many-events" {
		return refusal(TooLong, "it runs too many events")
	}
	return refusal(questions.Gap, "%s: %s", gap.Cause, gap.Detail)
}

func outcomeFault(outcome *trace.Outcome) *questions.Refusal {
	first, _, _ := strings.Cut(outcome.Error, "\n")
	switch outcome.Result {
	case "passed":
		return nil
	case "failed", "error":
		return refusal(Fails, "%s", first)
	}
	return refusal(Skipped, "its outcome is %s", outcome.Result)
}

// only turns the run into one of just these tests, in this order.
func (r *Run) only(tests []string) *Run {
	part := &Run{Header: r.Header, Result: &collector.Result{Gaps: r.Gaps}}
	part.Header.Tests = tests
	segments, current := map[string][]trace.Record{}, ""
	for _, record := range r.Records {
		switch record := record.(type) {
		case *trace.Func:
			part.Records = append(part.Records, record)
			continue
		case *trace.Test:
			current = record.ID
		}
		segments[current] = append(segments[current], record)
		if outcome, ok := record.(*trace.Outcome); ok {
			if current = ""; slices.Contains(tests, outcome.Test.ID) {
				part.Outcomes = append(part.Outcomes, *outcome)
			}
		}
	}
	for _, test := range tests {
		part.Records = append(part.Records, segments[test]...)
	}
	frames := map[int]int{0: 0} // frames are numbered in order of appearance
	for event := range part.Events {
		if _, ok := frames[event.Frame]; !ok {
			frames[event.Frame] = len(frames)
		}
		event.Frame, event.Parent = frames[event.Frame], frames[event.Parent]
	}
	return part
}
