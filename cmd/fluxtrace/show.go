package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func init() { commands = append(commands, newShowCommand) }

// showFlags holds the flags that are not options of render as they stand.
type showFlags struct {
	format, by string
	log        []string
}

func newShowCommand() *cobra.Command {
	var given showFlags
	options := showOptions()
	cmd := &cobra.Command{
		Use:   "show TRACE.flux",
		Short: "Print a trace",
		Long: `Print a trace, or the one on standard input for "-".

A trace that is cut short or has gaps is printed as far as it goes, and the exit status is 1.`,
		Example: `  fluxtrace show t.flux
  fluxtrace show t.flux --test test_total --func Cart.total --var result
  fluxtrace show t.flux --format jsonl --by invocation
  fluxtrace show t.flux --format sweflux --log TRACE_EVENTS=call,return > trace.log
  fluxtrace show t.flux --format perfetto > t.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := given.apply(&options); err != nil {
				return err
			}
			signal.Reset() // there is nothing to clean up, so Ctrl-C may end the process at once
			if options.Format != render.Invocations {
				debug.SetGCPercent(400) // little stays alive, and collecting it as often as usual takes a fifth of the time
			}
			reader, err := openTrace(cmd, args[0])
			if err != nil {
				return err
			}
			defer reader.Close()
			return render.Show(cmd.OutOrStdout(), reader, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&given.format, "format", "text", "text, jsonl, sweflux (its trace.log) or perfetto")
	flags.StringVar(&given.by, "by", "event", "jsonl: one line for each event or for each invocation")
	flags.StringArrayVar(&options.Tests, "test", nil, "only this test: an `ID`, a name, a class, a file or a folder")
	flags.StringArrayVar(&options.Funcs, "func", nil, "only this function: a `NAME`, a dotted suffix of one, or file.py:LINE")
	flags.StringArrayVar(&options.Vars, "var", nil, "only the changes of this local or watched expression, by `NAME`")
	flags.BoolVar(&options.Whole, "whole", false, fmt.Sprintf("text: do not shorten values to %d characters", render.ShortValue))
	flags.BoolVar(&options.Outcomes, "outcomes", false, "jsonl: add a line for each test's outcome")
	flags.StringArrayVar(&given.log, "log", nil, "sweflux: set `TRACE_NAME=VALUE`, which is otherwise read from the environment")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(showFormats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

var showFormats = []string{string(render.Text), string(render.JSONL), string(render.SWEFlux), string(render.Perfetto)}

// showOptions returns the options for printing a whole trace as text on stdout.
func showOptions() render.Options {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	return render.Options{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (f showFlags) apply(options *render.Options) error {
	options.Format = render.Format(strings.ToLower(f.format))
	switch {
	case !slices.Contains(showFormats, string(options.Format)):
		return usagef("there is no format %q: use %s", f.format, strings.Join(showFormats, ", "))
	case f.by != "event" && f.by != "invocation":
		return usagef("--by takes event or invocation, not %q", f.by)
	case options.Format != render.JSONL && (f.by != "event" || options.Outcomes):
		return usagef("--by and --outcomes need --format jsonl")
	case options.Format != render.SWEFlux && len(f.log) > 0:
		return usagef("--log needs --format sweflux")
	case f.by == "invocation":
		options.Format = render.Invocations
	case options.Format == render.SWEFlux:
		return f.applyLog(options)
	}
	return nil
}

func (f showFlags) applyLog(options *render.Options) error {
	options.Log = render.LogSettings{}
	for _, name := range render.LogVariables() {
		if value, ok := os.LookupEnv(name); ok {
			options.Log[name] = value
		}
	}
	for _, setting := range f.log {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return usagef("--log takes NAME=VALUE, not %q", setting)
		}
		options.Log[strings.ToUpper(name)] = value
	}
	if _, err := options.Log.Rules(""); err != nil {
		return usageError{err}
	}
	return nil
}

func openTrace(cmd *cobra.Command, path string) (*trace.Reader, error) {
	if path == "-" {
		return trace.NewReader(cmd.InOrStdin())
	}
	return trace.Open(path)
}
