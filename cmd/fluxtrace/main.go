// Command fluxtrace traces a Python repository's tests through debugpy, and compiles questions with
// gold answers from the traces.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
)

// commands holds the constructor of each command; a command's file adds its own.
var commands []func() *cobra.Command

// usageError marks a mistake in how a command was called, which exits with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	root, started := newRoot(), false
	for _, command := range root.Commands() {
		if body := command.RunE; body != nil {
			command.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return body(cmd, args)
			}
		}
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "fluxtrace: %v (see %s --help)\n", err, command.CommandPath())
		return 2
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "fluxtrace: interrupted")
	default:
		fmt.Fprintln(os.Stderr, "fluxtrace:", err)
	}
	return 1
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "fluxtrace",
		Short: "Trace a Python repository's tests, and ask what the code really did",
		Example: `  fluxtrace trace --func total tests/test_cart.py::test_total
  fluxtrace ask --ask call_count --func total tests/test_cart.py`,
		Version:       collector.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, build := range commands {
		root.AddCommand(build())
	}
	addDefaults(root)
	addCompletions(root)
	return root
}
