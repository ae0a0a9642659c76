package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/questions/eval"
	"github.com/fluxtrace/fluxtrace/questions/eval/provider"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
)

func init() {
	commands = append(commands, newEvalCommand)
	afterMerge[eval.Command] = func(cmd *cobra.Command, dir string, asJSON bool) error {
		account, err := eval.ReadAccount(dir)
		if err != nil {
			return err
		}
		return printAccount(cmd, account, dir, asJSON)
	}
}

// The flags that mean something for only one kind of run.
var (
	modelFlags = strings.Fields(`model provider base-url api-key-env max-tokens temperature reasoning-effort
		no-tools source-bytes max-turns repairs retries price max-cost`)
	agentFlags = strings.Fields(`agent-mount env allow-execution unconfined`)
)

type evalFlags struct {
	eval.Options
	source          suiteFlags
	server          provider.Config
	output, price   string
	temperature     float64
	sourceBytes     int
	noTools, asJSON bool
}

func newEvalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval DIR (--model M | --agent COMMAND) -o RUN",
		Short: "Put a benchmark's questions to a model or an agent",
		Long: `Ask each question of the benchmark DIR, and keep the answers, settings and transcripts in RUN, for
fluxtrace score. The same command resumes a run, and pays for nothing twice.

A model gets read-only tools over the repository's tracked files. Its key comes from OPENAI_API_KEY or
ANTHROPIC_API_KEY. An agent gets the question on standard input and in question.json, in a copy of those
files, and leaves its answer in answer.json or on standard output.`,
		Example: `  fluxtrace eval bench --model gpt-5.4 --price 2.5,15 --max-cost 20 -o runs/gpt
  fluxtrace eval bench --model qwen --base-url http://localhost:8080/v1 --no-tools -o runs/qwen
  fluxtrace eval bench --agent 'claude -p' --env ANTHROPIC_API_KEY -o runs/agent`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(cmd); err != nil {
				return usageError{err}
			}
			return f.run(cmd, args[0])
		},
	}
	f.add(cmd)
	return cmd
}

func (f *evalFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "the run's folder, `RUN`")
	flags.StringVar(&f.Model, "model", "", "the model's name at its server")
	flags.StringVar(&f.server.API, "provider", "",
		"the API: openai, openai-responses or anthropic (default: anthropic for claude*, else openai with a base URL, else openai-responses)")
	flags.StringVar(&f.server.BaseURL, "base-url", "", "a compatible server's `URL` (default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, else the provider's)")
	flags.StringVar(&f.server.KeyEnv, "api-key-env", "", "take the key from the variable `NAME`")
	flags.Int64Var(&f.MaxTokens, "max-tokens", 0, "the most tokens in a reply")
	flags.Float64Var(&f.temperature, "temperature", 0, "the sampling temperature")
	flags.StringVar(&f.ReasoningEffort, "reasoning-effort", "", "a `LEVEL` that the model knows, such as low or high")
	flags.BoolVar(&f.noTools, "no-tools", false, "put the relevant source in the prompt, for a model without tools")
	flags.IntVar(&f.sourceBytes, "source-bytes", workspace.DefaultSourceSize, "about how much source --no-tools puts there")
	flags.IntVar(&f.MaxTurns, "max-turns", 30, "the most requests for one answer, repairs aside")
	flags.IntVar(&f.Repairs, "repairs", 2, "how often to ask again for an answer of the wrong shape")
	flags.IntVar(&f.server.Retries, "retries", 6, "how often to repeat a request that met a rate limit or a fault of the server")
	flags.StringVar(&f.price, "price", "", "dollars a million tokens, as `INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]`")
	flags.Float64Var(&f.MaxCost, "max-cost", 0, "stop before the run costs more than these `DOLLARS`; needs --price")
	flags.StringVar(&f.Agent, "agent", "", "a shell `COMMAND` that answers one question")
	flags.StringArrayVar(&f.Sandbox.Mounts, "agent-mount", nil, "let the confined agent read this `PATH`, such as its installation")
	flags.StringArrayVar(&f.Sandbox.Env, "env", nil, "pass the variable `NAME[=VALUE]` to the agent")
	flags.BoolVar(&f.Executes, "allow-execution", false, "give the agent Python; the run is marked, and never pooled with others")
	flags.BoolVar(&f.Unconfined, "unconfined", false, "run the agent without bubblewrap, with all your rights; marked as --allow-execution is")
	flags.IntVar(&f.Limit, "limit", 0, "ask only `N` questions, a fixed sample that a higher limit adds to")
	flags.IntVar(&f.Samples, "samples", 1, "ask each question `N` times")
	flags.IntVarP(&f.Jobs, "jobs", "j", 4, "ask `N` questions at once")
	flags.DurationVar(&f.server.Timeout, "timeout", 10*time.Minute, "the limit of one request, or of an agent on one question")
	addShardFlag(cmd, &f.Shard)
	f.source.addSource(cmd)
	flags.BoolVar(&f.asJSON, "json", false, "print the account as JSON")
}

// complete checks the flags, and turns them into options.
func (f *evalFlags) complete(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	foreign, kind := agentFlags, "--agent"
	if f.Agent = strings.TrimSpace(f.Agent); f.Agent != "" {
		foreign, kind = modelFlags, "a model, not for --agent"
	}
	for _, name := range foreign {
		if given(name) {
			return fmt.Errorf("--%s is for %s", name, kind)
		}
	}
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{f.Model == "" && f.Agent == "", "say whom to ask, with --model or --agent"},
		{f.output == "", "name the run's folder with -o RUN"},
		{given("limit") && f.Limit < 1 || given("max-tokens") && f.MaxTokens < 1, "--limit and --max-tokens must be at least 1"},
		{min(f.Jobs, f.MaxTurns, f.sourceBytes) < 1, "--jobs, --max-turns and --source-bytes must be at least 1"},
		{f.Samples < 1 || f.Samples > 1000, "--samples must be from 1 to 1000"},
		{min(f.Repairs, f.server.Retries) < 0, "--repairs and --retries cannot be negative"},
		{f.server.Timeout <= 0, "--timeout must be above 0"},
		{!(f.temperature >= 0) || math.IsInf(f.temperature, 0), "--temperature must be a number from 0"},
		{given("max-cost") && !(f.MaxCost > 0), "--max-cost must be above 0"},
		{given("max-cost") && f.price == "", "--max-cost needs --price, to know what tokens cost"},
		{given("source-bytes") && !f.noTools, "--source-bytes needs --no-tools"},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	if f.Agent != "" {
		f.Executes, f.Sandbox.Timeout, f.MaxTurns, f.Repairs = f.Executes || f.Unconfined, f.server.Timeout, 0, 0
		return nil
	}
	if given("temperature") {
		f.Temperature = &f.temperature
	}
	if f.noTools {
		f.Inline, f.MaxTurns = f.sourceBytes, 0
	}
	if given("price") {
		if f.Price, err = eval.ParsePrice(f.price); err != nil {
			return fmt.Errorf("--price: %w", err)
		}
	}
	return f.server.Complete(f.Model)
}

func (f *evalFlags) run(cmd *cobra.Command, dir string) error {
	bench, err := f.source.open(dir, f.output)
	if err != nil {
		return err
	}
	if f.Agent == "" {
		if f.Client, err = provider.New(f.server); err != nil {
			return err
		}
		f.Provider, f.Server, f.Secrets = f.server.API, f.server.Address(), []string{f.server.Key()}
	}
	progress := newProgress("asking")
	f.Progress = progress.Update
	account, err := eval.Run(cmd.Context(), bench, f.output, f.Options)
	progress.Close()
	if err != nil && cmd.Context().Err() == nil {
		err = errors.New(render.Printable(err.Error())) // it may quote a server or an agent
	}
	if account == nil {
		return err
	}
	if printed := printAccount(cmd, *account, f.output, f.asJSON); printed != nil || err != nil {
		return cmp.Or(err, printed)
	}
	_, err = fmt.Fprintf(cmd.ErrOrStderr(), "Grade it with: fluxtrace score %s %s\n", dir, f.output)
	return err
}

func printAccount(cmd *cobra.Command, account eval.Account, dir string, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), account)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", dir, account)
	return err
}
