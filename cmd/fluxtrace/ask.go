package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/oracle"
)

func init() { commands = append(commands, newAskCommand) }

// maxNotes is how many events --explain shows.
const maxNotes = 500

type askCommand struct {
	config                         collector.Config
	options                        oracle.Options
	spec                           questions.Spec
	specFile, specsFile, traceFile string
	json, explain, list            bool
}

func newAskCommand() *cobra.Command {
	var a askCommand
	cmd := &cobra.Command{
		Use:   "ask [flags] TEST... [-- PYTEST_ARGS]",
		Short: "Ask what the code did in a run, and get the gold answer",
		Long: `Run the tests, capture only what one question needs, and print the question with its answer.
The question is a spec: a JSON file, or the same fields as flags. --list shows what can be asked.

The answer is confirmed by a second run under another hash seed. If the runs differ, or the events do not
settle the answer, there is none: ask says why, and the exit status is 1. A failing test still answers.
An answer from --trace is that of the one stored run, and is not confirmed.`,
		Example: `  fluxtrace ask --ask loop_iteration_count --func total --loop 34 tests/test_cart.py
  fluxtrace ask --ask observed_state --func total --at exit --variables 'amount,len(self.items)' tests/test_cart.py
  fluxtrace ask --spec question.json --json tests/test_cart.py
  fluxtrace ask --trace cart.flux --ask value_history --func total --variable amount --explain
  fluxtrace ask --specs many.jsonl --json`,
		RunE: a.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&a.specFile, "spec", "", "read the spec from the JSON `FILE` (- is stdin)")
	flags.StringVar(&a.specsFile, "specs", "", "answer each {spec, tests} line of `FILE.jsonl`; TEST serves lines without tests")
	flags.StringVar(&a.traceFile, "trace", "", "answer from the stored trace `T.flux`, and run nothing")
	flags.BoolVar(&a.list, "list", false, "print the catalogue of questions, with an example of each")
	flags.BoolVar(&a.explain, "explain", false, "also print the events that the answer rests on")
	flags.BoolVar(&a.json, "json", false, "print the question's record; with --specs, a list of them")
	for _, field := range [][2]string{
		{"ask", "the `ROW` of the catalogue"},
		{"func", "the function `F`: a full name, a unique suffix or file.py:LINE"},
		{"funcs", "several functions, as `F,F`"},
		{"under", "every function in the files or folders `P,P`"},
		{"within", "count only what happens while `F` is on the stack"},
		{"invocation", "the `K`-th invocation of the function, from 1 (default: all)"},
		{"loop", "the `LINE` of a for or while"},
		{"iteration", "the `K`-th iteration of the loop, from 1"},
		{"at", "the `POINT`: entry, exit, or before or after --line"},
		{"line", "the `LINE` of the point, the break or the call"},
		{"hit", "the `K`-th time that the point is passed, from 1"},
		{"variable", "a name or an expression `EXPR`"},
		{"variables", "several, as `EXPR,EXPR`"},
		{"predicate", "a Python expression `EXPR`, evaluated in the live frame"},
		{"predicates", "several, as `EXPR,EXPR`"},
		{"combine", "`HOW` the tests' sets are joined: union (default) or intersection"},
		{"unit", "the `UNIT` of a path: line (default) or statement"},
	} {
		flags.Func(field[0], field[1], func(text string) error { return a.spec.Set(field[0], text) })
	}
	flags.BoolVar(&a.spec.Nested, "nested", false, "count the lines of nested functions and classes too")
	flags.BoolVar(&a.options.Unconfirmed, "no-confirm", false, "run the tests once, and take that run's answer")
	addLimitFlags(cmd, &a.options.Timeout, &a.options.MaxEvents, &a.options.MaxValue)
	addModeFlag(cmd, &a.options.Mode)
	addProjectFlags(cmd, &a.config)
	return cmd
}

func (a *askCommand) run(cmd *cobra.Command, args []string) error {
	out := cmd.OutOrStdout()
	if a.list {
		return a.printCatalogue(out)
	}
	if err := checkLimits(a.options.Timeout, a.options.MaxEvents, a.options.MaxValue); err != nil {
		return err
	}
	var tests []string
	tests, a.config.PytestArgs = splitArgs(cmd, args)
	jobs, err := a.jobs(cmd, tests)
	if err != nil {
		return err
	}
	if a.explain {
		a.options.Explain = maxNotes
	}
	results, err := a.ask(cmd.Context(), jobs)
	if err = cmp.Or(cmd.Context().Err(), err); err != nil {
		return err
	}
	reported := map[string]bool{}
	for _, result := range results {
		var report strings.Builder
		if result.Run != nil {
			reportRun(&report, result.Run)
		}
		if !reported[report.String()] {
			reported[report.String()] = true
			fmt.Fprint(cmd.ErrOrStderr(), report.String())
		}
	}
	if a.specsFile != "" {
		return a.printAll(cmd, jobs, results)
	}
	if results[0].Err != nil {
		return results[0].Err
	}
	if a.json {
		return printJSON(out, answered(results[0]))
	}
	return printAnswer(out, results[0])
}

// jobs returns the questions that the flags ask.
func (a *askCommand) jobs(cmd *cobra.Command, tests []string) ([]questions.Job, error) {
	file, byFlags := cmp.Or(a.specFile, a.specsFile), !reflect.ValueOf(a.spec).IsZero()
	switch {
	case file == "" && !byFlags:
		return nil, usagef("give a question, with --spec FILE or with --ask ROW and its fields; --list shows the rows")
	case file != "" && byFlags || a.specFile != "" && a.specsFile != "":
		return nil, usagef("give the question in one way: --spec, --specs, or its fields as flags")
	case a.traceFile != "" && (cmd.Flags().Changed("mode") || len(a.config.Env)+len(a.config.PytestArgs) > 0):
		return nil, usagef("--trace runs nothing, so it takes no --mode, --env or pytest arguments")
	}
	jobs := []questions.Job{{Tests: tests}}
	data, err := readSpecs(cmd.InOrStdin(), file)
	switch {
	case err != nil:
		return nil, err
	case byFlags:
		jobs[0].Spec, err = a.spec.Check()
	case a.specFile != "":
		jobs[0].Spec, err = questions.ParseSpec(data)
	default:
		jobs, err = questions.ParseJobs(data, tests)
	}
	if err != nil {
		return nil, usagef("%s: %w", cmp.Or(file, "the spec"), err)
	}
	for _, job := range jobs {
		if len(job.Tests) == 0 && a.traceFile == "" {
			return nil, usagef("name the tests to run for %s, such as tests/test_cart.py::test_total", job.Spec.Ask)
		}
	}
	return jobs, nil
}

func readSpecs(stdin io.Reader, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the spec: %w", err)
		}
		defer file.Close()
		stdin = file
	}
	return io.ReadAll(io.LimitReader(stdin, questions.MaxSpecBytes+1))
}

func (a *askCommand) ask(ctx context.Context, jobs []questions.Job) ([]oracle.Result, error) {
	bar := newProgress("asking")
	defer bar.Close()
	if a.traceFile != "" {
		root, err := filepath.Abs(a.config.Repo)
		if err != nil {
			return nil, err
		}
		a.options.Repo = filepath.Base(root)
		return oracle.AskTrace(ctx, a.traceFile, jobs, a.options)
	}
	project, err := collector.Open(ctx, a.config)
	if err != nil {
		return nil, err
	}
	defer project.Close()
	if len(jobs) > 1 {
		a.options.Progress = func(done, total int) { bar.Update(done, total, "") }
	} else {
		a.options.Running = bar.UpdateRun
	}
	return oracle.Ask(ctx, project, jobs, a.options), nil
}

// answered is a result as --json prints it.
func answered(result oracle.Result) any {
	return struct {
		questions.Record
		Explain []questions.Note `json:"explain,omitempty"`
		More    int              `json:"explain_more,omitempty"`
	}{result.Record, result.Notes, result.More}
}

func printAnswer(w io.Writer, result oracle.Result) error {
	var text strings.Builder
	for line := range strings.SplitSeq(result.Record.Question, "\n") {
		fmt.Fprintln(&text, render.Printable(line))
	}
	var last questions.Note
	for i, note := range result.Notes {
		if i == 0 {
			text.WriteString("\nThe answer rests on:\n")
		}
		if note.Test != last.Test || note.Func != last.Func || note.Invocation != last.Invocation {
			heading := note.Test + ": " + note.Func
			if note.Invocation > 0 {
				heading += fmt.Sprint(", invocation ", note.Invocation)
			}
			fmt.Fprintln(&text, render.Printable(heading))
		}
		fmt.Fprintln(&text, render.Printable(fmt.Sprintf("  %s:%-4d %-40s # %s", note.File, note.Line, note.Source, note.What)))
		last = note
	}
	if result.More > 0 {
		fmt.Fprintf(&text, "  and %d more events\n", result.More)
	}
	_, err := fmt.Fprintf(w, "%s\nAnswer: %s\n", text.String(), render.Printable(string(result.Record.Answer)))
	return err
}

// printAll prints what came of each line of --specs, in their order.
func (a *askCommand) printAll(cmd *cobra.Command, jobs []questions.Job, results []oracle.Result) error {
	type refused struct {
		questions.Job
		Reason questions.Reason `json:"reason"`
		Error  string           `json:"error"`
	}
	out, entries, failed := cmd.OutOrStdout(), make([]any, len(results)), 0
	for i, result := range results {
		if entries[i] = answered(result); result.Err != nil {
			entries[i] = refused{jobs[i], questions.ReasonOf(result.Err), result.Err.Error()}
			fmt.Fprintf(cmd.ErrOrStderr(), "question %d (%s): %s\n", i+1, jobs[i].Spec.Ask, render.Printable(result.Err.Error()))
			failed++
		} else if !a.json {
			fmt.Fprintf(out, "== Question %d of %d\n", i+1, len(results))
			if err := printAnswer(out, result); err != nil {
				return err
			}
			fmt.Fprintln(out)
		}
	}
	if a.json {
		if err := printJSON(out, entries); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d questions have no answer", failed, len(results))
	}
	return nil
}

func (a *askCommand) printCatalogue(w io.Writer) error {
	if a.json {
		return printJSON(w, questions.Catalogue())
	}
	var text strings.Builder
	var topic questions.Topic
	for _, row := range questions.Catalogue() {
		if row.Topic != topic {
			topic = row.Topic
			fmt.Fprintf(&text, "%s\n", topic)
		}
		fields := strings.Join(row.Needs, " ")
		for _, name := range row.Takes {
			fields += " [" + name + "]"
		}
		fmt.Fprintf(&text, "  %s: %s\n    fields   %s\n    example  %s\n    answer   %s\n\n",
			row.Name, row.Summary, fields, row.Example, row.Template)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
