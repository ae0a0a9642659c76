package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/questions/verify"
)

func init() {
	commands = append(commands, newVerifyCommand)
	afterMerge["verify"] = func(cmd *cobra.Command, dir string, asJSON bool) error {
		report, err := verify.Read(dir)
		if err != nil {
			return err
		}
		return printVerdicts(cmd, report, asJSON)
	}
}

func newVerifyCommand() *cobra.Command {
	var benchmark suiteFlags
	var options verify.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Derive every gold answer of a benchmark again, from cold",
		Long: `Run each question's tests in a fresh process, and compare the answer with the benchmark's. It
exits with status 1 on any difference. Where a source file or the environment has changed, it
names that, and does not call the answers wrong.`,
		Example: `  fluxtrace verify bench
  fluxtrace verify bench --mode step --sample 100
  fluxtrace verify bench --repo sympy=../sympy --python sympy=../sympy/.venv/bin/python
  fluxtrace verify bench --shard 3/16 -o verdicts/3`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Sample < 0 || options.Jobs < 0 {
				return usagef("--sample and --jobs cannot be negative")
			}
			s, err := benchmark.open(args[0], options.Output)
			if err != nil {
				return err
			}
			bar := newProgress("verify")
			options.Config, options.Progress = benchmark.config, bar.Update
			report, err := verify.Run(cmd.Context(), s, options)
			bar.Close()
			if err != nil {
				return err
			}
			return printVerdicts(cmd, report, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.IDs, "id", nil, "verify only the questions with these `IDs`")
	flags.IntVar(&options.Sample, "sample", 0, "verify only `N` questions, chosen by --seed")
	flags.Int64Var(&options.Seed, "seed", 0, "chooses the sample")
	flags.StringVarP(&options.Output, "output", "o", "", "keep the verdicts in `DIR`, to resume there or to merge shards")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	addModeFlag(cmd, &options.Mode)
	addJobsFlag(cmd, &options.Jobs)
	addShardFlag(cmd, &options.Shard)
	benchmark.addRun(cmd)
	return cmd
}

func printVerdicts(cmd *cobra.Command, report *verify.Report, asJSON bool) error {
	if asJSON {
		return errors.Join(printJSON(cmd.OutOrStdout(), report), report.Err())
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), report)
	return errors.Join(err, report.Err())
}
