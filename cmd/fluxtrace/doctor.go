package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/doctor"
	"github.com/fluxtrace/fluxtrace/collector/render"
)

func init() { commands = append(commands, newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	var config collector.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [flags] [TEST...] [-- PYTEST_ARGS]",
		Short: "Check that a repository's tests can be traced",
		Long: `Check the interpreter, pytest, debugpy, the tests, pytest's plugins and whether the tests import this
checkout, then trace a small sample in both modes. Each fault comes with its remedy.

The repository's tests are collected and not run; name some to collect fewer. The exit status is 1 if a
check failed, and 0 if there are only warnings.`,
		Example: `  fluxtrace doctor
  fluxtrace doctor --repo ../shop --python ../shop/.venv/bin/python tests/test_cart.py`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var tests, failed []string
			var checks []doctor.Check
			tests, config.PytestArgs = splitArgs(cmd, args)
			err := doctor.Run(cmd.Context(), config, tests, func(check doctor.Check) {
				if checks = append(checks, check); check.Status == doctor.Failed {
					failed = append(failed, check.Name)
				}
				if asJSON {
					return
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-8s %-12s %s\n", check.Status, check.Name, render.Printable(check.Detail))
				if check.Remedy != "" {
					fmt.Fprintf(cmd.OutOrStdout(), "%21s remedy: %s\n", "", render.Printable(check.Remedy))
				}
			})
			if err == nil && asJSON {
				err = printJSON(cmd.OutOrStdout(), map[string]any{"ok": len(failed) == 0, "checks": checks})
			}
			if err == nil && len(failed) > 0 {
				err = fmt.Errorf("checks failed: %s", strings.Join(failed, ", "))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the checks as JSON")
	addProjectFlags(cmd, &config)
	return cmd
}
