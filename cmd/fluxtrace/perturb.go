package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/questions/perturb"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func init() { commands = append(commands, newPerturbCommand) }

func newPerturbCommand() *cobra.Command {
	var (
		options   perturb.Options
		places    suiteFlags
		output    string
		gibibytes int64
		asJSON    bool
	)
	cmd := &cobra.Command{
		Use:   "perturb DIR -o DIR2",
		Short: "Make fresh, harder variants of a benchmark's questions",
		Long: `Ask a benchmark's questions again, over copies of their tests with edited inputs. Each variant
has its original's spec and another answer, and is confirmed as a harvested question is. The copies
are kept in DIR2, and the repository is not changed. DIR2/report.json says why any question has no
variant. If the run is cut short, the same command resumes it.`,
		Example: `  fluxtrace perturb bench -o bench2
  fluxtrace perturb bench -o bench3 --variants 3 --seed 7
  fluxtrace perturb bench -o shards/0 --shard 0/4`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case output == "":
				return usagef("name the folder for the variants with -o DIR2")
			case options.Variants < 1 || options.Variants > perturb.MaxVariants:
				return usagef("--variants takes a number from 1 to %d", perturb.MaxVariants)
			case options.Jobs < 0 || options.Timeout <= 0 || gibibytes < 1 || gibibytes > 1<<20:
				return usagef("--jobs, --timeout and --max-memory take amounts above 0")
			}
			from, err := places.open(args[0], output)
			if err != nil {
				return err
			}
			if err := from.CheckNotEmpty(); err != nil {
				return err
			}
			progress := newProgress("perturb")
			options.Config, options.MaxMemory, options.Progress = places.config, gibibytes<<30, progress.Update
			made, err := perturb.Run(cmd.Context(), from, output, options)
			progress.Close()
			if errors.Is(err, suite.ErrFinished) {
				made, err = suite.Open(output)
			}
			if err != nil {
				return err
			}
			summary := perturb.Summarize(from, made)
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), summary)
			} else {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d variants in %s\n%s  %s\n", summary.Questions, output, summary.Summary, summary.Yield)
			}
			if err == nil && summary.Questions == 0 && options.Shard.Whole() {
				return fmt.Errorf("no question has a variant: %s says why", filepath.Join(output, suite.ReportFile))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "the `DIR` to make")
	flags.IntVar(&options.Variants, "variants", 1, "make up to `K` variants of each question, each with another answer")
	flags.Int64Var(&options.Seed, "seed", 0, "the same seed gives the same variants")
	flags.DurationVar(&options.Timeout, "timeout", perturb.DefaultTimeout, "end a test that hangs for this long")
	flags.Int64Var(&gibibytes, "max-memory", perturb.DefaultMaxMemory>>30, "the address space of each try, in `GiB`")
	flags.BoolVar(&asJSON, "json", false, "print the summary as JSON, with the yield by repository and category")
	addJobsFlag(cmd, &options.Jobs)
	addShardFlag(cmd, &options.Shard)
	places.addRun(cmd)
	return cmd
}
