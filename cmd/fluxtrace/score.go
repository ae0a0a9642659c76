package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func init() { commands = append(commands, newScoreCommand) }

func newScoreCommand() *cobra.Command {
	var (
		rulesName string
		variants  []string
		misses    int
		asJSON    bool
	)
	cmd := &cobra.Command{
		Use:   "score DIR [NAME=]ANSWERS...",
		Short: "Grade answers to a benchmark, and compare runs",
		Long: `Grade answers against the gold ones in DIR, a benchmark or a folder of SWE-Flux instances.

Each ANSWERS is a run: a file of {"id": ..., "answer": ...} lines, a folder that eval wrote, or a
folder of SWE-Flux's answer.json files. Those given one NAME are joined.`,
		Example: `  fluxtrace score bench answers.jsonl
  fluxtrace score bench runs/small runs/large --json
  fluxtrace score bench --variants harder small=runs/small small=runs/small-harder
  fluxtrace score qa_instances evaluations/llm/openai/gpt-5.3-codex --rules sweflux`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules := score.Rules(strings.ToLower(rulesName))
			if rules != score.Strict && rules != score.SWEFlux {
				return usagef("--rules must be %s or %s", score.Strict, score.SWEFlux)
			}
			if misses < 0 {
				return usagef("--misses cannot be negative")
			}
			records, err := score.ReadBenchmark(append([]string{args[0]}, variants...)...)
			if err != nil {
				return err
			}
			report, err := grade(cmd.ErrOrStderr(), records, args[1:], rules)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), report)
			}
			return report.WriteTable(cmd.OutOrStdout(), misses)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&rulesName, "rules", string(score.Strict), "strict, or sweflux for the verdicts of SWE-Flux's scorer")
	flags.StringArrayVar(&variants, "variants", nil, "add the questions of a `DIR` that perturb made, and compare them with their originals")
	flags.IntVar(&misses, "misses", 50, "list the first difference of up to `N` misses a run; --json has all")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

// grade reads and scores some runs, and warns of the lines in them that fit no question.
func grade(warnings io.Writer, records []questions.Record, answers []string, rules score.Rules) (*score.Report, error) {
	runs, err := score.ReadRuns(answers, records, rules)
	if err != nil {
		return nil, err
	}
	report, err := score.NewReport(records, runs, rules)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		warnOfProblems(warnings, run)
	}
	return report, nil
}

func warnOfProblems(w io.Writer, run *score.Run) {
	for _, problem := range []struct {
		what  string
		items []string
	}{
		{"duplicate ids, counted once, and as unreadable where their answers differ", run.Duplicates},
		{"unknown ids, left out", run.Unknown},
		{"unreadable lines", run.BadLines},
	} {
		if len(problem.items) > 0 {
			_, _ = fmt.Fprintln(w, render.Printable(fmt.Sprintf("fluxtrace: %s has %s: %s", run.Name, problem.what, suite.Few(problem.items))))
		}
	}
}
