package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/corpus"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func init() { commands = append(commands, newTraceCommand) }

type traceCommand struct {
	config    collector.Config
	selection collector.Selection
	request   collector.Request
	output    string
	json      bool
	jobs      int
	megabytes int64
	shard     suite.Shard
}

func newTraceCommand() *cobra.Command {
	t := traceCommand{request: collector.Request{Recheck: true}}
	cmd := &cobra.Command{
		Use:   "trace [flags] TEST... [-- PYTEST_ARGS]",
		Short: "Record what tests really do",
		Long: `Run tests under debugpy and record each call, line, changed local, result and exception in scope.
Without --func or --file the scope is the repository's own code, with its tests left out.
Without -o the trace is printed as "fluxtrace show" prints it. With -o DIR/ each test runs alone and gets
its own trace, the limits hold for each (--timeout defaults to 10m), and the same command resumes.

A failing test is a recorded outcome. A trace with a gap is still written, and the exit status is 1.`,
		Example: `  fluxtrace trace --func total tests/test_cart.py::test_total
  fluxtrace trace --func shop/cart.py:41 --watch 'len(self.items)' tests/test_cart.py
  fluxtrace trace --repo ../shop --file shop/pricing -o pricing.flux tests -- -k discount
  fluxtrace trace -o traces/ --jobs 8 --timeout 1m tests`,
		RunE: t.run,
	}
	flags := cmd.Flags()
	addSelectionFlags(cmd, &t.selection)
	flags.StringArrayVar(&t.selection.Watch, "watch", nil, "also record the Python expression `EXPR` at every event")
	flags.StringVarP(&t.output, "output", "o", "", "write the trace to `T.flux`; to DIR/, one trace a test and an index")
	addLimitFlags(cmd, &t.request.Timeout, &t.request.MaxEvents, &t.request.MaxValue)
	flags.BoolVar(&t.json, "json", false, "print a summary of the run as JSON")
	flags.Int64Var(&t.megabytes, "max-memory", 0, "limit the tests to `MB` of address space (default: no limit)")
	flags.IntVar(&t.jobs, "jobs", 0, "with -o DIR/, tests at once (default: the number of cores)")
	addShardFlag(cmd, &t.shard)
	addModeFlag(cmd, &t.request.Mode)
	addProjectFlags(cmd, &t.config)
	return cmd
}

func (t *traceCommand) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	t.request.Tests, t.config.PytestArgs = splitArgs(cmd, args)
	switch {
	case len(t.request.Tests) == 0:
		return usagef("name the tests to trace, such as tests/test_cart.py::test_total, or . for all")
	case t.jobs < 0 || t.megabytes < 0:
		return usagef("--jobs and --max-memory must be positive")
	case !t.toFolder() && (t.jobs > 0 || cmd.Flags().Changed("shard")):
		return usagef("--jobs and --shard write one trace a test: name a folder with -o DIR/")
	}
	t.request.MaxMemory = t.megabytes << 20
	if err := checkLimits(t.request.Timeout, t.request.MaxEvents, t.request.MaxValue); err != nil {
		return err
	}
	project, err := collector.Open(ctx, t.config)
	if err != nil {
		return err
	}
	defer project.Close()
	if t.toFolder() {
		return t.recordEach(cmd, project)
	}
	if t.request.Scope, err = project.FullScope(ctx, t.selection); err != nil {
		return err
	}
	path := t.output
	if path == "" {
		scratch, err := collector.TempDir()
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		path = filepath.Join(scratch, "trace.flux")
	}
	result, err := t.record(ctx, project, path)
	if result == nil {
		return err
	}
	if t.json {
		err = cmp.Or(err, printJSON(cmd.OutOrStdout(), result))
	} else if t.output == "" && err == nil {
		err = printTrace(cmd, path)
	}
	reportRun(cmd.ErrOrStderr(), result)
	if t.output != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", t.output, result.Summary())
	}
	return cmp.Or(result.Incomplete(), err)
}

func (t *traceCommand) record(ctx context.Context, project *collector.Project, path string) (*collector.Result, error) {
	bar := newProgress("tracing")
	defer bar.Close()
	t.request.Progress = bar.UpdateRun
	return project.RecordFile(ctx, t.request, path)
}

func (t *traceCommand) toFolder() bool {
	info, err := os.Stat(t.output)
	return strings.HasSuffix(t.output, "/") || err == nil && info.IsDir()
}

func (t *traceCommand) recordEach(cmd *cobra.Command, project *collector.Project) error {
	bar := newProgress("tracing")
	summary, err := corpus.Record(cmd.Context(), project, t.output, corpus.Options{
		Selection: t.selection, Request: t.request, Jobs: t.jobs, Shard: t.shard, Progress: bar.Update,
	})
	bar.Close()
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %d events from %d tests, of which %d failed\n", t.output, summary.Events, summary.Tests, summary.Failed)
	if t.json {
		err = printJSON(cmd.OutOrStdout(), summary)
	}
	return cmp.Or(err, summary.Err())
}

func printTrace(cmd *cobra.Command, path string) error {
	reader, err := trace.Open(path)
	if err != nil {
		return err
	}
	defer reader.Close()
	return render.Show(cmd.OutOrStdout(), reader, showOptions())
}

// reportRun tells what a user must know of a run besides its events.
func reportRun(w io.Writer, result *collector.Result) {
	failures := result.Failures()
	for _, outcome := range failures {
		cause, _, _ := strings.Cut(outcome.Error, "\n")
		fmt.Fprintf(w, "%s %s: %s\n", render.Printable(outcome.Test.ID), outcome.Result, render.Printable(cause))
	}
	if len(failures) > 0 && len(result.Gaps) == 0 {
		fmt.Fprintln(w, collector.Withheld)
	}
	for _, child := range result.Children {
		if child.Python {
			fmt.Fprintf(w, "A child process (%s) ran, and its code is not traced.\n", render.Printable(child.Program))
			break
		}
	}
	if changed := result.Changed; len(changed) > 0 {
		fmt.Fprintf(w, "The tests changed %d of the repository's files: %s\n", len(changed),
			render.Printable(strings.Join(changed[:min(len(changed), 10)], ", ")))
	}
	if result.Events == 0 && len(result.Gaps) == 0 {
		fmt.Fprintln(w, "No function in scope ran in these tests.")
	}
}
