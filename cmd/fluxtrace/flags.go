package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// addProjectFlags adds the flags of every command that runs a repository's tests.
func addProjectFlags(cmd *cobra.Command, config *collector.Config) {
	cmd.Flags().StringVar(&config.Repo, "repo", ".", "the repository's root")
	cmd.Flags().StringVar(&config.Python, "python", "",
		"the interpreter (default: the active or the repo's virtual environment, else python3)")
	addProcessFlags(cmd, config)
}

// addProcessFlags adds the flags of addProjectFlags but --repo and --python, which a benchmark's commands take per repository.
func addProcessFlags(cmd *cobra.Command, config *collector.Config) {
	flags := cmd.Flags()
	flags.StringArrayVar(&config.Env, "env", nil, "pass the variable `NAME[=VALUE]` to the tests; its value is never stored")
	flags.StringVar(&config.Debugpy, "debugpy", "", "a `DIR` that holds the pinned debugpy, for offline machines")
	flags.BoolVar(&config.NoTTY, "no-tty", false, "run the tests on pipes, not on a pseudo-terminal")
}

// splitArgs separates a command's own arguments from those after "--", which go to pytest.
func splitArgs(cmd *cobra.Command, args []string) (own, pytest []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// modeFlag is the value of --mode.
type modeFlag collector.Mode

func addModeFlag(cmd *cobra.Command, mode *collector.Mode) {
	*mode = collector.Flow
	cmd.Flags().Var((*modeFlag)(mode), "mode", "flow (fast) or step (a second opinion)")
}

func (m *modeFlag) String() string { return string(*m) }
func (m *modeFlag) Type() string   { return "MODE" }

func (m *modeFlag) Set(text string) error {
	if mode := collector.Mode(text); mode != collector.Flow && mode != collector.Step {
		return fmt.Errorf("use %s or %s", collector.Flow, collector.Step)
	}
	*m = modeFlag(text)
	return nil
}

// printJSON prints the one value that --json promises.
func printJSON(w io.Writer, value any) error { return suite.Encode(w, value, "  ") }

// addSelectionFlags adds the flags that say what is traced.
func addSelectionFlags(cmd *cobra.Command, selection *collector.Selection) {
	cmd.Flags().StringArrayVar(&selection.Funcs, "func", nil, "trace the function `F`: a full name, a unique suffix or file.py:LINE")
	cmd.Flags().StringArrayVar(&selection.Files, "file", nil, "trace every function in the file or folder `P`")
}

// addLimitFlags adds the flags that checkLimits checks.
func addLimitFlags(cmd *cobra.Command, timeout *time.Duration, maxEvents, maxValue *int) {
	flags := cmd.Flags()
	flags.DurationVar(timeout, "timeout", 0, "end a test that runs longer than this, such as 30s (default: no limit)")
	flags.IntVar(maxEvents, "max-events", collector.DefaultMaxEvents, "end the run after this many events")
	flags.IntVar(maxValue, "max-value", collector.DefaultMaxValue, "keep this many characters of a repr")
}

func checkLimits(timeout time.Duration, maxEvents, maxValue int) error {
	if maxEvents < 1 || timeout < 0 {
		return usagef("--max-events and --timeout must be positive")
	}
	if maxValue < 100 || maxValue > collector.LargestValue {
		return usagef("--max-value must be from 100 to %d", collector.LargestValue)
	}
	return nil
}
