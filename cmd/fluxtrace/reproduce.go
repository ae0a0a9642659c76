package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/questions/sweflux"
)

func init() { commands = append(commands, newReproduceCommand) }

// reproduceReport is what `reproduce --json` prints.
type reproduceReport struct {
	Total       int              `json:"total"`
	Same        int              `json:"same"`
	Different   int              `json:"different"`
	CouldNotRun int              `json:"could_not_run"`
	Instances   []sweflux.Result `json:"instances"`
}

func newReproduceCommand() *cobra.Command {
	var config sweflux.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "reproduce INSTANCE...",
		Short: "Get published SWE-Flux answers again, without patching the repository",
		Long: `Trace the test of each published SWE-Flux instance, run the instance's own parser on the log,
and compare with its oracle.json: same, different or could not run. The exit status is 0 if all are
the same. An INSTANCE is a folder with eval.sh, oracle.json and files/, or a folder of those.

This runs the instance's code, its test and its parser, with your rights: use instances that you
trust. eval.sh is read, never run. The checkout is only read: instances run in a temporary copy.`,
		Example: `  fluxtrace reproduce --repo faker SWE-Flux/qa_instances/faker_qa/barcode_ean_def_use
  fluxtrace reproduce --repo yt-dlp --python .venv --keep logs --json SWE-Flux/qa_instances/yt_dlp`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if config.Timeout <= 0 {
				return usagef("--timeout must be above 0")
			}
			report, err := reproduceAll(cmd, config, args, asJSON)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), report)
			} else {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d of %d reproduced\n", report.Same, report.Total)
			}
			if err == nil && report.Same < report.Total {
				return fmt.Errorf("%d of %d instances were not reproduced", report.Total-report.Same, report.Total)
			}
			return err
		},
	}
	addProjectFlags(cmd, &config.Config)
	addModeFlag(cmd, &config.Mode)
	flags := cmd.Flags()
	_ = flags.MarkHidden("no-tty") // instances always run on pipes
	flags.DurationVar(&config.Timeout, "timeout", sweflux.DefaultTimeout, "the longest that a test or a parser may take")
	flags.StringVar(&config.Keep, "keep", "", "keep each instance's log in this `DIR`")
	flags.BoolVar(&asJSON, "json", false, "print the results as JSON, with both answers")
	return cmd
}

func reproduceAll(cmd *cobra.Command, config sweflux.Config, paths []string, quiet bool) (*reproduceReport, error) {
	folders, err := sweflux.FindInstances(paths)
	if err != nil {
		return nil, err
	}
	reproducer, err := sweflux.Open(cmd.Context(), config)
	if err != nil {
		return nil, err
	}
	defer reproducer.Close()
	bar := newProgress("reproducing")
	defer bar.Close()
	var results []sweflux.Result
	counts := map[sweflux.Status]int{}
	for done, folder := range folders {
		bar.Update(done, len(folders), filepath.Base(folder))
		result, err := reproducer.Reproduce(cmd.Context(), folder)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
		if counts[result.Status]++; !quiet {
			bar.Print(func() { printReproduced(cmd.OutOrStdout(), result) })
		}
	}
	return &reproduceReport{len(results), counts[sweflux.Same], counts[sweflux.Different], counts[sweflux.CouldNotRun], results}, nil
}

func printReproduced(w io.Writer, result sweflux.Result) {
	text := fmt.Sprintf("%-13s  %s\n", result.Status, render.Printable(result.Instance))
	for line := range strings.Lines(strings.Join(append([]string{result.Detail}, result.Notes...), "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			text += fmt.Sprintf("%17s%s\n", "", render.Printable(line))
		}
	}
	_, _ = io.WriteString(w, text) // the summary's write reports a failure
}
