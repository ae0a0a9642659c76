package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/view"
)

func init() { commands = append(commands, newViewCommand) }

type viewCommand struct {
	places suiteFlags
	filter render.Filter
	output string
	json   bool
}

func newViewCommand() *cobra.Command {
	var v viewCommand
	cmd := &cobra.Command{
		Use:   "view (TRACE.flux | DIR [[NAME=]ANSWERS...]) -o PAGE.html",
		Short: "Write a trace or a benchmark as one HTML page",
		Long: `Write one page that needs no network. A trace's page steps through its events beside the source.
A benchmark's page lists its questions, and charts the scores of the ANSWERS, which are given as to
"fluxtrace score" (default: the runs inside DIR). It holds the gold answers.

A trace that is cut short or has gaps is written as far as it goes, and the exit status is 1.`,
		Example: `  fluxtrace view t.flux -o trace.html
  fluxtrace view t.flux --test test_total --func Cart.total -o total.html
  fluxtrace view bench runs/small runs/large -o bench.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: v.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&v.output, "output", "o", "", "write the page to `PAGE.html`")
	flags.StringArrayVar(&v.filter.Tests, "test", nil, "of a trace, only this test: an `ID`, a name, a class, a file or a folder")
	flags.StringArrayVar(&v.filter.Funcs, "func", nil, "of a trace, only this function: a `NAME`, a dotted suffix of one, or file.py:LINE")
	flags.StringArrayVar(&v.filter.Vars, "var", nil, "of a trace, only this local or watched expression, by `NAME`")
	flags.StringArrayVar(&v.places.pythons, "python", nil, "the interpreter that reads a repository's source, as `[NAME=]PATH` (default: the one it was harvested with)")
	flags.BoolVar(&v.json, "json", false, "print a summary of the page as JSON")
	v.places.addSource(cmd)
	return cmd
}

func (v *viewCommand) run(cmd *cobra.Command, args []string) error {
	info, err := os.Stat(args[0])
	isBenchmark := err == nil && (info.IsDir() || info.Name() == suite.QuestionsFile)
	switch {
	case v.output == "":
		return usagef("name the page with -o PAGE.html")
	case wouldReplaceData(v.output):
		return usagef("%s is there already and is not a page: give -o another name, such as page.html", v.output)
	case isBenchmark && len(v.filter.Tests)+len(v.filter.Funcs)+len(v.filter.Vars) > 0:
		return usagef("--test, --func and --var narrow a trace; a benchmark's page has filters of its own")
	case !isBenchmark && len(args) > 1 && err == nil:
		return usagef("a page holds one trace; answers go with a benchmark's folder")
	}
	file, err := trace.CreateFile(v.output)
	if err != nil {
		return err
	}
	defer file.Discard()
	write := v.writeTrace
	if isBenchmark {
		write = v.writeBenchmark
	}
	summary, err := write(cmd, file, args)
	if err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	if v.json {
		if err := printJSON(cmd.OutOrStdout(), summary); err != nil {
			return err
		}
	}
	if !isBenchmark && len(summary.Warnings) > 0 {
		return fmt.Errorf("%s is written, but %s", v.output, render.Printable(summary.Warnings[0]))
	}
	for _, warning := range summary.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "fluxtrace:", render.Printable(warning))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Open %s in a browser.\n", v.output)
	return nil
}

// wouldReplaceData guards a trace or a benchmark's file against a slip of the hand after -o.
func wouldReplaceData(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && !strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm")
}

func (v *viewCommand) writeTrace(cmd *cobra.Command, w io.Writer, args []string) (view.Summary, error) {
	reader, err := openTrace(cmd, args[0])
	if err != nil {
		return view.Summary{}, err
	}
	defer reader.Close()
	return view.Trace(cmd.Context(), w, reader, filepath.Base(args[0]), v.filter)
}

func (v *viewCommand) writeBenchmark(cmd *cobra.Command, w io.Writer, args []string) (view.Summary, error) {
	bench, err := v.places.open(args[0], v.output)
	if err != nil {
		return view.Summary{}, err
	}
	answers := args[1:]
	if len(answers) == 0 {
		answers = view.RunsIn(bench)
	}
	var report *score.Report
	if len(answers) > 0 {
		if report, err = grade(cmd.ErrOrStderr(), bench.Records, answers, score.Strict); err != nil {
			return view.Summary{}, err
		}
	}
	return view.Benchmark(cmd.Context(), w, bench, report)
}
