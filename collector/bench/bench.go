// Package bench times fluxtrace beside plain pytest and other tracers, as whole commands in one run.
package bench

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
)

// The sides of a benchmark.
const (
	Plain     = "plain"     // pytest alone
	Flow      = "flow"      // fluxtrace trace
	Step      = "step"      // fluxtrace trace --mode step
	Stock     = "stock"     // debugpy as it comes: stop, stackTrace, scopes, variables, continue
	Injected  = "injected"  // a sys.settrace tracer that works as SWE-Flux's does
	Tuned     = "tuned"     // the best injected tracer that we could write
	PySnooper = "pysnooper" // these three where they are installed
	Hunter    = "hunter"
	VizTracer = "viztracer"
)

// Sides lists the sides in the order of a report.
var Sides = []string{Plain, Flow, Step, Stock, Injected, Tuned, PySnooper, Hunter, VizTracer}

// Bench runs workloads of one repository.
type Bench struct {
	Project  *collector.Project
	Binary   string   // fluxtrace itself, which is timed as a whole command like the other sides
	Sides    []string // default: all that are installed
	Rounds   int
	Progress func(side string) // before each timed command

	scratch string
}

// Result is one workload on each side.
type Result struct {
	Workload string `json:"workload"`
	Events   int    `json:"events"` // in fluxtrace's trace
	Rows     []Row  `json:"sides"`
}

// Row is one side of a workload. Times are of the whole command, in seconds.
type Row struct {
	Side    string  `json:"side"`
	Seconds float64 `json:"seconds"` // the median of the rounds
	Min     float64 `json:"min_seconds"`
	Max     float64 `json:"max_seconds"`
	// Sampled says that the side was stopped early, and Seconds is plain pytest's time plus the
	// sampled rate over all lines.
	Sampled        bool    `json:"sampled"`
	Slowdown       float64 `json:"slowdown,omitempty"`     // against plain pytest
	Speedup        float64 `json:"speedup,omitempty"`      // against the injected tracer
	PerEvent       float64 `json:"us_per_event,omitempty"` // beyond plain pytest
	LinesPerSecond float64 `json:"lines_per_second,omitempty"`
	PeakBytes      int64   `json:"peak_bytes,omitempty"` // resident, of the command's largest process
	TraceBytes     int64   `json:"trace_bytes,omitempty"`
	SameLines      *bool   `json:"same_lines,omitempty"` // as flow; absent for a side that logs none
}

// measurement is one round of one side.
type measurement struct {
	elapsed time.Duration
	peak    int64
	size    int64
	rate    float64 // lines a second, if it was sampled
	sampled bool
	same    *bool
}

// side runs one round. It reads back what was recorded only if verify is set.
type side func(ctx context.Context, verify bool) (measurement, error)

// Run times a workload.
func (b *Bench) Run(ctx context.Context, workload Workload) (Result, error) {
	return b.inScratch(func() (Result, error) {
		reference, err := b.reference(ctx, workload)
		if err != nil {
			return Result{}, err
		}
		sides := map[string]side{}
		names, err := b.available(ctx)
		for _, name := range names {
			sides[name] = b.sideFor(name, reference)
		}
		if err != nil {
			return Result{}, err
		}
		return b.race(ctx, workload.Name, sides, reference)
	})
}

// RunQuestions times `ask --specs`, its confirming runs included, against one injected run for each question.
func (b *Bench) RunQuestions(ctx context.Context, questions Questions) (Result, error) {
	return b.inScratch(func() (Result, error) {
		var runs []side
		for _, workload := range questions.Runs {
			reference, err := b.reference(ctx, workload)
			if err != nil {
				return Result{}, err
			}
			runs = append(runs, b.rival(Injected, reference))
		}
		ask := func(ctx context.Context, _ bool) (measurement, error) {
			return timeCommand(ctx, b.fluxtrace("ask", questions.Tests, "--specs", questions.File, "--json"))
		}
		each := func(ctx context.Context, _ bool) (total measurement, err error) {
			for _, run := range runs {
				one, err := run(ctx, false)
				if err != nil {
					return total, err
				}
				total.elapsed, total.peak = total.elapsed+one.elapsed, max(total.peak, one.peak)
			}
			return total, nil
		}
		return b.race(ctx, fmt.Sprintf("%d questions", len(runs)), map[string]side{Flow: ask, Injected: each}, &reference{})
	})
}

func (b *Bench) inScratch(run func() (Result, error)) (_ Result, err error) {
	if b.scratch, err = collector.TempDir(); err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(b.scratch)
	return run()
}

// available returns the sides to run: those asked for, or all but the libraries that are not installed.
func (b *Bench) available(ctx context.Context) ([]string, error) {
	packages, err := b.Project.Python.Packages(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range Sides {
		missing := slices.Contains([]string{PySnooper, Hunter, VizTracer}, name) && packages[name] == ""
		switch asked := slices.Contains(b.Sides, name); {
		case asked && missing:
			return nil, fmt.Errorf("%s is not installed for %s: install it, or leave it out of --sides", name, b.Project.Python.Path)
		case asked || len(b.Sides) == 0 && !missing || name == Plain: // Every figure is relative to plain pytest.
			names = append(names, name)
		}
	}
	return names, nil
}

// race interleaves the sides, so that a slow spell of the machine falls on all alike. An untimed
// round comes first: it warms the bytecode caches, and checks what each side recorded.
func (b *Bench) race(ctx context.Context, name string, sides map[string]side, ref *reference) (Result, error) {
	rounds := map[string][]measurement{}
	for round := range b.Rounds + 1 {
		for _, name := range Sides {
			if earlier := rounds[name]; sides[name] == nil || round > 1 && earlier[0].sampled {
				continue
			}
			if b.Progress != nil {
				b.Progress(name)
			}
			one, err := sides[name](ctx, round == 0)
			if err != nil {
				return Result{}, fmt.Errorf("the %s side failed: %w", name, err)
			}
			rounds[name] = append(rounds[name], one)
		}
	}
	return summarise(name, rounds, ref), nil
}

func summarise(workload string, rounds map[string][]measurement, ref *reference) Result {
	result := Result{Workload: workload, Events: ref.events}
	var plain, injected float64
	for _, name := range Sides {
		if rounds[name] == nil {
			continue
		}
		row := Row{Side: name, SameLines: rounds[name][0].same}
		var seconds []float64
		for _, one := range rounds[name][1:] {
			row.Sampled, row.LinesPerSecond = one.sampled, one.rate
			row.PeakBytes, row.TraceBytes = max(row.PeakBytes, one.peak), one.size
			if seconds = append(seconds, one.elapsed.Seconds()); one.sampled && one.rate > 0 {
				seconds[len(seconds)-1] = plain + float64(ref.lineCount)/one.rate
			}
		}
		slices.Sort(seconds)
		row.Min, row.Max = seconds[0], seconds[len(seconds)-1]
		row.Seconds = (seconds[(len(seconds)-1)/2] + seconds[len(seconds)/2]) / 2
		switch name {
		case Plain:
			plain = row.Seconds
		case Injected:
			injected = row.Seconds
		}
		if plain > 0 {
			row.Slowdown, row.PerEvent = row.Seconds/plain, max(row.Seconds-plain, 0)*1e6/float64(ref.events)
		}
		result.Rows = append(result.Rows, row)
	}
	for i := range result.Rows {
		result.Rows[i].Speedup = injected / result.Rows[i].Seconds
	}
	return result
}
