package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/bench"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

func init() { commands = append(commands, newBenchCommand) }

type benchCommand struct {
	config    collector.Config
	selection collector.Selection
	bench     bench.Bench
	only      []string
	specs     string
	chart     string
	json      bool
}

func newBenchCommand() *cobra.Command {
	var b benchCommand
	cmd := &cobra.Command{
		Use:   "bench [flags] [TEST...] [-- PYTEST_ARGS]",
		Short: "Measure what tracing costs, beside other tracers",
		Long: `Time whole commands in interleaved rounds, with warm bytecode caches, all locals and return values.
Without tests it runs a built-in set of workloads. The sides:

  plain      pytest alone
  flow, step fluxtrace trace, in each mode
  stock      debugpy as it comes, stopping at each line (sampled)
  injected   a sys.settrace tracer that works as SWE-Flux's does
  tuned      the best injected tracer we could write, on sys.monitoring where there is one
  pysnooper, hunter, viztracer   where they are installed

Each side that logs lines is checked to have recorded the same ones as flow.`,
		Example: `  fluxtrace bench --svg overhead.svg
  fluxtrace bench --func total --sides flow,injected tests/test_cart.py
  fluxtrace bench --specs questions.jsonl --json`,
		RunE: b.run,
	}
	flags := cmd.Flags()
	addSelectionFlags(cmd, &b.selection)
	flags.StringSliceVar(&b.bench.Sides, "sides", nil, "run only these sides, and plain")
	flags.StringSliceVar(&b.only, "workloads", nil, "run only these built-in workloads")
	flags.IntVar(&b.bench.Rounds, "rounds", 3, "timed rounds, after one that warms up")
	flags.StringVar(&b.specs, "specs", "", "time ask --specs `FILE` against one injected run for each question")
	flags.StringVar(&b.chart, "svg", "", "also write a chart to `FILE`")
	flags.BoolVar(&b.json, "json", false, "print the figures as JSON")
	addProjectFlags(cmd, &b.config)
	return cmd
}

func (b *benchCommand) run(cmd *cobra.Command, args []string) (err error) {
	var tests []string
	tests, b.config.PytestArgs = splitArgs(cmd, args)
	builtIn := len(tests) == 0 && b.specs == ""
	for _, side := range b.bench.Sides {
		if !slices.Contains(bench.Sides, side) {
			return usagef("there is no side %q: use %s", side, strings.Join(bench.Sides, ", "))
		}
	}
	switch {
	case b.bench.Rounds < 1:
		return usagef("--rounds must be at least 1")
	case len(tests) == 0 && len(b.selection.Funcs)+len(b.selection.Files) > 0:
		return usagef("--func and --file need the tests to run")
	case !builtIn && len(b.only) > 0:
		return usagef("--workloads chooses among the built-in workloads: leave out the tests and --specs")
	}
	var chart *trace.File
	if b.chart != "" {
		if chart, err = trace.CreateFile(b.chart); err != nil {
			return err
		}
		defer chart.Discard()
	}
	report, err := b.measure(cmd.Context(), tests, builtIn)
	if err != nil {
		return err
	}
	if b.json {
		err = printJSON(cmd.OutOrStdout(), report)
	} else {
		err = report.WriteTable(cmd.OutOrStdout())
	}
	if err != nil || chart == nil {
		return err
	}
	if err := report.WriteChart(chart); err != nil {
		return err
	}
	return chart.Commit()
}

func (b *benchCommand) measure(ctx context.Context, tests []string, builtIn bool) (report bench.Report, err error) {
	if b.bench.Binary, err = os.Executable(); err != nil {
		return report, err
	}
	project, err := collector.Open(ctx, b.config)
	if err != nil {
		return report, err
	}
	defer project.Close()
	b.bench.Project = project
	var workloads []bench.Workload
	if len(tests) > 0 && b.specs == "" {
		workloads = []bench.Workload{{Name: strings.Join(tests, " "), Tests: tests, Selection: b.selection}}
	}
	if builtIn {
		repo, err := bench.OpenBuiltIn(ctx, project)
		if err != nil {
			return report, err
		}
		defer repo.Close()
		if workloads, b.specs, err = repo.Choose(b.only); err != nil {
			return report, usageError{err}
		}
		b.bench.Project = repo.Project
	}
	bar := newProgress("timing")
	defer bar.Close()
	report = bench.Report{Python: project.Python.Version, Rounds: b.bench.Rounds}
	for i, workload := range workloads {
		b.bench.Progress = func(side string) { bar.Update(i, len(workloads), fmt.Sprintf("%s, %s", workload.Name, side)) }
		result, err := b.bench.Run(ctx, workload)
		if err != nil {
			return report, err
		}
		report.Results = append(report.Results, result)
	}
	if b.specs == "" {
		return report, nil
	}
	b.bench.Progress = func(side string) { bar.Update(len(workloads), len(workloads)+1, "questions, "+side) }
	result, err := b.timeQuestions(ctx, tests)
	report.Results = append(report.Results, result)
	return report, err
}

func (b *benchCommand) timeQuestions(ctx context.Context, tests []string) (bench.Result, error) {
	data, err := readSpecs(strings.NewReader(""), b.specs)
	if err != nil {
		return bench.Result{}, err
	}
	jobs, err := questions.ParseJobs(data, tests)
	if err != nil {
		return bench.Result{}, usagef("%s: %w", b.specs, err)
	}
	asked := bench.Questions{File: b.specs, Tests: tests}
	for _, job := range jobs {
		asked.Runs = append(asked.Runs, bench.Workload{Tests: job.Tests, Selection: collector.Selection{Funcs: job.Spec.Functions(), Files: job.Spec.Under}})
	}
	return b.bench.RunQuestions(ctx, asked)
}
