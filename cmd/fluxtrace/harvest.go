package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/harvest"
)

func init() { commands = append(commands, newHarvestCommand) }

func newHarvestCommand() *cobra.Command {
	var options harvest.Options
	var output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "harvest [-n N] [--seed S] -o DIR [TEST...] [-- PYTEST_ARG...]",
		Short: "Build a benchmark from a repository's own tests",
		Long: `Survey a sample of the tests, choose questions evenly over the 13 categories, confirm each gold
answer by further runs, and write DIR/questions.jsonl. The same seed gives the same benchmark.
After an interruption the same command resumes. With too few good questions it keeps those it
has, and exits with status 1.`,
		Example: `  fluxtrace harvest -o bench
  fluxtrace harvest -n 100 --since 2025-06-01 --exclude 'src/*/compat.py' -o bench tests/unit
  fluxtrace harvest -n 20 --category loops,S4 --difficulty medium,hard -o bench
  fluxtrace harvest -n 2000 --shard 3/16 -o shards/3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Tests, options.Config.PytestArgs = splitArgs(cmd, args)
			if err := checkHarvestFlags(&options, output); err != nil {
				return err
			}
			bar := newProgress("harvest")
			options.Progress = bar.Update
			s, err := harvest.Run(cmd.Context(), options, output)
			bar.Close()
			if errors.Is(err, context.Canceled) {
				fmt.Fprintln(cmd.ErrOrStderr(), "The same command resumes.")
			}
			if s == nil {
				return err
			}
			return errors.Join(printSummary(cmd, s.Summary(), output, asJSON), err)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "the `DIR` to make")
	flags.IntVarP(&options.N, "questions", "n", 40, "how many questions, over all shards")
	flags.Int64Var(&options.Seed, "seed", 0, "chooses the sample of tests and the questions")
	flags.StringVar(&options.RepoName, "name", "", "the repository's name in the benchmark (default: that of its folder)")
	flags.StringArrayVar(&options.Funcs, "func", nil, "ask only about the function `F`: a full name, a unique suffix or file.py:LINE")
	flags.StringArrayVar(&options.Files, "file", nil, "ask only about code in the file or folder `P`")
	flags.StringArrayVar(&options.Exclude, "exclude", nil, "ask nothing about the file, folder, pattern or function `X`")
	flags.StringVar(&options.Since, "since", "", "ask only about functions with a line written after the git `REV|DATE`")
	flags.StringSliceVar(&options.Categories, "category", nil, "only these categories, such as S2, Loops or M4_DataFlow")
	flags.StringSliceVar(&options.Difficulty, "difficulty", nil, "only these levels: easy, medium, hard")
	flags.BoolVar(&asJSON, "json", false, "print the summary as JSON")
	addJobsFlag(cmd, &options.Jobs)
	addShardFlag(cmd, &options.Shard)
	addProjectFlags(cmd, &options.Config)
	return cmd
}

func checkHarvestFlags(options *harvest.Options, output string) (err error) {
	switch {
	case output == "":
		return usagef("name the benchmark's folder with -o DIR")
	case options.N < 1 || options.N > harvest.MaxQuestions:
		return usagef("-n is from 1 to %d, not %d", harvest.MaxQuestions, options.N)
	case options.Jobs < 0:
		return usagef("--jobs cannot be %d", options.Jobs)
	case strings.ContainsAny(options.RepoName, "=/"):
		return usagef("--name cannot hold = or /")
	}
	for i, level := range options.Difficulty {
		if options.Difficulty[i] = strings.ToLower(strings.TrimSpace(level)); !slices.Contains(questions.Levels, options.Difficulty[i]) {
			return usagef("--difficulty is %s, not %q", strings.Join(questions.Levels, ", "), level)
		}
	}
	if options.Categories, err = harvest.ParseCategories(options.Categories); err != nil {
		return usageError{err}
	}
	return nil
}
