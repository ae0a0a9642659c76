package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func init() { commands = append(commands, newMergeCommand) }

// afterMerge holds, by the command that made the shards, what sums up their merged folder.
var afterMerge = map[string]func(cmd *cobra.Command, dir string, asJSON bool) error{}

func newMergeCommand() *cobra.Command {
	var output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "merge DIR... -o DIR",
		Short: "Join benchmarks, or the shards of a run",
		Long: `Join several benchmarks as one, or the folders that --shard made as the one that a single run
would have made. The order does not matter. A missing, repeated or foreign shard is named.`,
		Example: `  fluxtrace merge bench/sympy bench/faker -o bench/all
  fluxtrace merge shards/* -o bench`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if output == "" {
				return usagef("name the merged folder with -o DIR")
			}
			job, err := suite.Merge(dirs, output)
			if err != nil && !errors.Is(err, suite.ErrFinished) {
				return cmp.Or(suite.CheckApart(output, dirs...), err)
			}
			if sumUp := afterMerge[job.Command]; sumUp != nil {
				return sumUp(cmd, output, asJSON)
			}
			if !suite.IsOutput(output) {
				if asJSON {
					return printJSON(cmd.OutOrStdout(), job)
				}
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "%d shards of %s are joined in %s\n", len(dirs), job.Command, output)
				return err
			}
			s, err := suite.Open(output)
			if err != nil {
				return err
			}
			return printSummary(cmd, s.Summary(), output, asJSON)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `DIR` to make")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the summary as JSON")
	return cmd
}

// printSummary says what a benchmark holds.
func printSummary(cmd *cobra.Command, summary suite.Summary, dir string, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), summary)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%d questions in %s\n%s", summary.Questions, dir, summary)
	return err
}
