package collector

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// recorder turns the agent's records into a trace: tests, outcomes and gaps here, events in frames.go.
type recorder struct {
	project *Project
	request Request
	scope   *scope
	writer  *trace.Writer
	listing listing
	abort   context.CancelCauseFunc
	clock   *time.Timer // for the current test; nil without a timeout

	frames
	values

	batches    atomic.Int64
	test       *trace.Test
	outcome    trace.Outcome
	doubt      string // the first failed self-check of this test
	progress   Progress
	result     Result
	ranOwnRepr bool  // a __repr__ of the program's may have run
	over       bool  // the last test has ended
	failure    error // why no more records are taken
}

func newRecorder(p *Project, request Request, scope *scope, writer *trace.Writer, listing listing) *recorder {
	r := &recorder{project: p, request: request, scope: scope, writer: writer, listing: listing, frames: newFrames(), values: p.newValues()}
	r.result.Files = map[string]string{}
	for _, target := range scope.Targets {
		r.declare(scope.targets[target.Func], false)
	}
	return r
}

func (r *recorder) handled() int { return int(r.batches.Load()) }

func (r *recorder) write(record trace.Record) {
	if err := r.writer.Write(record); err != nil && r.failure == nil {
		r.failure = err
	}
}

// consume takes one batch.
func (r *recorder) consume(batch string) error {
	if r.failure != nil {
		return r.failure
	}
	rest := cursor(batch)
	if rest.next(recordEnd) != r.batchHead() {
		r.failure = &gapError{"debugger", "a batch of events is missing"}
	}
	r.batches.Add(1)
	for rest != "" && r.failure == nil {
		switch record := rest.next(recordEnd); {
		case record == "":
			r.failure = errGarbled
		case len(record) == 1 || record[1] == itemEnd:
			r.note(record)
		case r.result.Events >= r.request.MaxEvents:
			r.failure = tooManyEvents(r.request.MaxEvents)
		default:
			r.event(record)
		}
	}
	if r.progress.Events = r.result.Events; r.request.Progress != nil {
		r.request.Progress(r.progress)
	}
	return r.failure
}

func (r *recorder) batchHead() string {
	return fmt.Sprintf("%c%c%d", batchNote, itemEnd, r.handled()+1)
}

// salvage takes the records that a dead process had not sent.
func (r *recorder) salvage(spool []byte) {
	text, _, _ := strings.Cut(string(spool), "\x00")
	if strings.HasPrefix(text, r.batchHead()+string(recordEnd)) {
		_ = r.consume(text[:strings.LastIndexByte(text, recordEnd)+1]) // The run has ended, and its gap follows.
	}
}

func (r *recorder) note(record string) {
	fields := strings.Split(record, string(itemEnd))[1:]
	for i, field := range fields {
		fields[i] = strings.ToValidUTF8(unescape(field), "\uFFFD")
	}
	switch kind := record[0]; {
	case kind == listingNote && len(fields) == 1:
		r.listing = listing{}
		r.failure = json.Unmarshal([]byte(fields[0]), &r.listing)
	case kind == testNote && len(fields) == 1:
		r.startTest(fields[0])
	case kind == phaseNote && len(fields) == 1:
		r.write(&trace.Phase{Name: fields[0]})
	case kind == reportNote && len(fields) == 4:
		r.report(fields[0], fields[1], fields[2] != "", fields[3])
	case kind == testEndNote:
		r.checkFramesEnded()
		r.endTest()
	case kind == childNote:
		child := describeChild(fields)
		if child.Test = r.test; !slices.Contains(r.result.Children, child) {
			r.result.Children = append(r.result.Children, child)
			r.write(&child)
		}
	case kind == gapNote && len(fields) == 2:
		r.gap(fields[0], explainGap(fields[0], fields[1]))
	case kind == overNote:
		r.over = true
		if r.clock != nil {
			r.clock.Stop()
		}
	default:
		r.failure = errGarbled
	}
}

func (r *recorder) startTest(position string) {
	at, err := strconv.Atoi(position)
	if err != nil || at < 0 || at >= len(r.listing.Tests) {
		r.failure = errGarbled
		return
	}
	if r.clock != nil {
		r.clock.Reset(r.request.Timeout)
	}
	listed := r.listing.Tests[at]
	if _, inside := r.project.relative(listed.Path); !inside {
		r.result.Files[filepath.Base(listed.Path)] = listed.Path
	}
	test := r.project.testOf(listed)
	r.test, r.outcome, r.progress.Test = &test, trace.Outcome{Test: &test}, test.ID
	r.write(r.test)
}

// report folds the outcome of a phase or a subtest into the test's. The first failure stands.
func (r *recorder) report(phase, outcome string, expected bool, failure string) {
	if r.outcome.Result == "failed" || r.outcome.Result == "error" || outcome == "passed" && phase != "call" {
		return
	}
	switch {
	case outcome == "failed" && phase != "call":
		outcome = "error"
	case expected && outcome == "skipped":
		outcome = "xfailed"
	case expected && outcome == "passed":
		outcome = "xpassed"
	}
	r.outcome.Result, r.outcome.Error = outcome, r.secrets.Replace(failure)
}

func (r *recorder) endTest() {
	if r.test == nil {
		return
	}
	r.flushDoubt()
	if r.outcome.Result == "" {
		r.gap("stopped", "pytest was stopped inside the test, as by pytest.exit or KeyboardInterrupt: leave this test out")
		r.outcome.Result = "error"
	}
	r.result.Outcomes = append(r.result.Outcomes, r.outcome)
	r.write(new(r.outcome))
	r.test = nil
	r.progress.Done++
}

// gap records a gap, once for each cause in a test.
func (r *recorder) gap(cause, detail string) {
	for _, gap := range slices.Backward(r.result.Gaps) {
		if gap.Test != r.test {
			break
		} else if gap.Cause == cause {
			return
		}
	}
	gap := trace.Gap{Test: r.test, Cause: cause, Detail: detail}
	r.result.Gaps = append(r.result.Gaps, gap)
	r.write(&gap)
}

// suspect notes a failed self-check. It becomes a gap at the test's end, unless a cause is known by then.
func (r *recorder) suspect(format string, args ...any) {
	r.doubt = cmp.Or(r.doubt, fmt.Sprintf(format, args...))
}

func (r *recorder) flushDoubt() {
	if gaps := r.result.Gaps; r.doubt != "" && (len(gaps) == 0 || gaps[len(gaps)-1].Test != r.test) {
		r.gap("events-lost", r.doubt+": try the other --mode, or leave this test out")
	}
	r.doubt = ""
}

// end closes the trace.
func (r *recorder) end() error {
	if r.test != nil { // The run ended inside it, and has said why.
		r.outcome.Result, r.outcome.Error = "error", cmp.Or(r.outcome.Error, "the test did not finish")
		r.endTest()
	}
	r.flushDoubt()
	end := trace.End{Events: r.result.Events, Complete: len(r.result.Gaps) == 0, Changed: r.result.Changed}
	return cmp.Or(r.writer.Write(&end), r.writer.Close())
}
