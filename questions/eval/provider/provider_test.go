package provider

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/questions/eval"
	"github.com/fluxtrace/fluxtrace/questions/eval/evaltest"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func each(t *testing.T, test func(*testing.T, dialect)) {
	for _, d := range dialects {
		t.Run(d.api, func(t *testing.T) { test(t, d) })
	}
}

func (f *fake) client(t *testing.T) eval.Model {
	require.NotEmpty(t, f.config.BaseURL)
	client, err := New(f.config)
	require.NoError(t, err)
	return client
}

// run evaluates a benchmark of one question.
func (f *fake) run(t *testing.T, bench *suite.Suite) (score.Verdict, *eval.Account, error) {
	dir := t.TempDir()
	account, failure := eval.Run(t.Context(), bench, dir, eval.Options{
		Settings: eval.Settings{Samples: 1, Protocol: eval.Protocol{Sampling: eval.Sampling{Model: "m"}, MaxTurns: 5, Repairs: 2}},
		Client:   f.client(t), Jobs: 1, Secrets: []string{f.config.Key()}, Progress: func(int, int, string) {},
	})
	transcript, err := os.ReadFile(filepath.Join(dir, "transcripts", "q0.0.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(transcript), key)
	runs, err := score.ReadRuns([]string{dir}, bench.Records, score.Strict)
	require.NoError(t, err)
	report, err := score.NewReport(bench.Records, runs, score.Strict)
	require.NoError(t, err)
	return report.Runs[0].Verdicts[0], account, failure
}

func TestAConversationOutlivesEveryMishap(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 1)
	each(t, func(t *testing.T, d dialect) {
		f := serve(t, d, d.limited, d.down, d.call, d.overflow, d.text(`{"loop_iter`, true), d.text("", false), d.text(evaltest.Gold, false))
		verdict, account, err := f.run(t, bench)
		require.NoError(t, err)
		assert.Equal(t, score.Correct, verdict.Status)
		assert.Equal(t, eval.Usage{Requests: 4, Input: 400, Cached: 160, Output: 80}, account.Usage)
		for i, parts := range map[int][]string{
			0: {"get_repo_map", "list_dir", "read_file", "search"},
			3: {"opaque", `_id":"call_1"`, "7|             yield item * rate()"},
			4: {"left out to fit the context", d.toolsOff},
			5: {"cut off"},
			6: {"(no reply)", "it is empty"},
		} {
			for _, part := range parts {
				assert.Contains(t, f.requests[i], part)
			}
		}
		assert.NotContains(t, f.requests[3], "tool_choice")
		assert.NotContains(t, f.requests[4], "yield item")
	})
}

func TestOnlyTheModelsOwnFaultsCountAgainstIt(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 1)
	each(t, func(t *testing.T, d dialect) {
		thrice := func(a answer) []answer { return []answer{a, a, a} }
		for _, c := range []struct {
			answers    []answer
			status     score.Status
			difference string
		}{
			{thrice(d.limited), score.Failed, "HTTP 429: Rate limit reached"},
			{thrice(d.down), score.Failed, "HTTP 5"},
			{[]answer{d.overflow}, score.Failed, "does not fit the model's context"},
			{[]answer{d.badKey}, score.Failed, "[secret]; check FAKE_KEY"},
			{[]answer{ok(`{}`)}, score.Failed, "holds no message"},
			{[]answer{ok(`null`)}, score.Failed, "holds no message"},
			{[]answer{ok(`{"id":`)}, score.Failed, ""},
			{thrice(d.text("", false)), score.Unreadable, "it is empty"},
			{thrice(d.text("Let me think", true)), score.Unreadable, "no complete JSON object"},
		} {
			verdict, _, err := serve(t, d, c.answers...).run(t, bench)
			assert.Equal(t, c.status == score.Failed, err != nil, c.answers[0].body)
			assert.Equal(t, c.status, verdict.Status, c.answers[0].body)
			assert.Contains(t, verdict.Difference, c.difference)
		}
	})
}

var hello = eval.Request{Sampling: eval.Sampling{Model: "m"}, Messages: []eval.Message{{Role: eval.User, Text: "hello"}}, MustAnswer: true}

func TestOnlyOptionsThatAreSetAreSent(t *testing.T) {
	each(t, func(t *testing.T, d dialect) {
		f, tuned := serve(t, d, d.text("a", false), d.text("b", false)), hello
		tuned.MaxTokens, tuned.Temperature, tuned.ReasoningEffort = 50, new(0.0), "low"
		var sent [2]map[string]any
		for i, request := range []eval.Request{hello, tuned} {
			_, err := f.client(t).Reply(t.Context(), request)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal([]byte(f.requests[i]), &sent[i]))
		}
		assert.Equal(t, d.bare, slices.Sorted(maps.Keys(sent[0])))
		require.NoError(t, json.Unmarshal([]byte(d.sampling), &sent[0]))
		assert.Equal(t, sent[0], sent[1])
	})
}

func TestARateLimitHoldsBackOtherRequests(t *testing.T) {
	each(t, func(t *testing.T, d dialect) {
		d.limited.retryAfter = "0.2"
		f := serve(t, d, d.limited, d.text("a", false))
		f.config.Retries = 0
		client := f.client(t)
		_, err := client.Reply(t.Context(), hello)
		require.Error(t, err)
		_, err = client.Reply(t.Context(), hello)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, f.times[1].Sub(f.times[0]), 200*time.Millisecond)
	})
}

// No request is made here.
func TestConfig(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"} {
		t.Setenv(name, "")
	}
	for model, want := range map[string][2]string{"gpt": {OpenAIResponses, "OPENAI_API_KEY"}, "claude-x": {Anthropic, "ANTHROPIC_API_KEY"}} {
		var config Config
		require.NoError(t, config.Complete(model))
		assert.Equal(t, want[0], config.API)
		_, err := New(config)
		assert.ErrorContains(t, err, want[1]+" is not set")
	}
	t.Setenv("OPENAI_BASE_URL", "http://me:password@localhost:8080/v1?key=secret")
	var config Config
	require.NoError(t, config.Complete("qwen"))
	assert.Equal(t, []string{OpenAIChat, "http://localhost:8080/v1"}, []string{config.API, config.Address()})
	assert.ErrorContains(t, (&Config{BaseURL: "localhost:8080"}).Complete("m"), "must look like")
}

func TestErrorsOfOtherServersAreExplained(t *testing.T) {
	each(t, func(t *testing.T, d dialect) {
		for _, c := range []struct {
			answer answer
			want   string
		}{
			{answer{status: 404, body: `{"error":"no model m"}`}, "HTTP 404: no model m; check --model"},
			{answer{status: 400, body: `{"error":"over the context length"}`}, eval.ErrOverflow.Error()},
			{answer{status: 400, body: `{"error":"m does not support tools"}`}, "pass --no-tools"},
			{answer{status: 401, body: strings.Repeat(".", 490) + key}, ".[secret]; check"},
			{ok(`<html>`), "not with JSON; check --base-url"},
		} {
			_, err := serve(t, d, c.answer).client(t).Reply(t.Context(), hello)
			assert.ErrorContains(t, err, c.want)
		}
		if d.api != Anthropic {
			_, err := serve(t, d, ok(`{"error":{"message":"overloaded"}}`)).client(t).Reply(t.Context(), hello)
			assert.ErrorContains(t, err, "overloaded")
		}
	})
}
