package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/questions/export"
)

func init() { commands = append(commands, newExportCommand) }

func newExportCommand() *cobra.Command {
	var (
		source         suiteFlags
		format, output string
		asJSON         bool
	)
	cmd := &cobra.Command{
		Use:   "export DIR --format FORMAT [-o OUT]",
		Short: "Write a benchmark for SWE-Flux, Hugging Face or Inspect AI",
		Long: `Write the benchmark DIR to a new folder, in one of these formats:

  sweflux   SWE-Flux's instance folders, and their answer-free copies
  hf        a dataset for datasets.load_dataset, with its card
  inspect   an Inspect AI task that grades with fluxtrace score`,
		Example: `  fluxtrace export bench --format hf -o dataset
  fluxtrace export bench --format inspect -o task && inspect eval task/task.py --model openai/gpt-5.4`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			formats := export.Formats()
			at := slices.IndexFunc(formats, func(f export.Format) bool { return strings.EqualFold(f.Name, format) })
			if at < 0 {
				return usagef("--format must be sweflux, hf or inspect")
			}
			bench, err := source.open(args[0], output)
			if err != nil {
				return err
			}
			if output == "" {
				output = bench.Dir + "-" + formats[at].Name
			}
			if err := formats[at].Write(cmd.Context(), bench, output); err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"format": formats[at].Name, "output": output, "questions": len(bench.Records)})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d questions exported to %s\n", len(bench.Records), output)
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "the `FORMAT`: sweflux, hf or inspect")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the folder to make, `OUT` (default: DIR-FORMAT)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "say what was written as JSON")
	source.addSource(cmd)
	return cmd
}
