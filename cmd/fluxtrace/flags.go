package main

import (
	"fmt"
	"io"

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
