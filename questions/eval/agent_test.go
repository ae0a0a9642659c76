package eval

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/eval/evaltest"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func agentOptions(command string) Options {
	o := options(nil)
	o.Protocol, o.Sandbox.Timeout = Protocol{Agent: command}, time.Minute
	return o
}

func needBubblewrap(t *testing.T) {
	if err := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true").Run(); err != nil {
		t.Skip("bubblewrap is not installed, or may not make namespaces here:", err)
	}
}

// replyOf is what the agent printed for its only question.
func replyOf(t *testing.T, dir string) (reply string) {
	require.NoError(t, readTranscripts(dir, func(t *transcript) { reply = t.Messages[1].Text + t.Log }))
	return reply
}

func TestConfinedAgentSeesOnlyItsCopy(t *testing.T) {
	needBubblewrap(t)
	bench, repo := evaltest.Benchmark(t, 1)
	t.Setenv("AGENT_KEY", "sk-given-0123")
	t.Setenv("OTHER_KEY", "sk-withheld-0123")
	t.Chdir(pythontest.Repo(t, map[string]string{"my agent.sh": `
		grep -c 'How often' - question.json
		ls src/shop variants/v
		grep -rs ` + evaltest.Secret[:5] + ` . "$1"
		for python in python3 /usr/bin/python3 "$2"; do "$python" -c 'print("ran")' 2>/dev/null; done
		touch /usr/mark 2>/dev/null && echo wrote
		echo "$AGENT_KEY/$OTHER_KEY"
		echo '{"loop_iteration_count": 3}' > answer.json`}))
	dir, o := t.TempDir(), agentOptions(fmt.Sprintf(`sh 'my agent.sh' '%s' '%s'`, repo, pythontest.Default(t)))
	// A mount that holds the benchmark does not show it.
	o.Sandbox.Env, o.Sandbox.Mounts = []string{"AGENT_KEY"}, []string{filepath.Dir(repo)}
	require.NoError(t, os.Remove(filepath.Join(filepath.Dir(repo), "002", "private.py")))
	_, err := Run(t.Context(), bench, dir, o)
	require.NoError(t, err)
	assert.Equal(t, "(standard input):1\nquestion.json:1\nsrc/shop:\ncart.py\ntax.py\n\nvariants/v:\ntest_cart.py\n[secret]/\n", replyOf(t, dir))
	run := scores(t, bench, dir)
	assert.Equal(t, "$.loop_iteration_count: expected 424242, got 3", run.Verdicts[0].Difference)
	assert.False(t, run.Executes)
}

func TestExecutionIsOptedIntoAndMarked(t *testing.T) {
	needBubblewrap(t)
	bench, repo := evaltest.Benchmark(t, 1)
	dir, o := t.TempDir(), agentOptions(fmt.Sprintf(`'%s' -c 'print(6 * 7)'; ls -A '%s'; : > /tmp/mine`, pythontest.Default(t), bench.Dir))
	_, err := Run(t.Context(), bench, dir, o)
	require.ErrorContains(t, err, "needs Python")

	o.Executes, bench.Places["shop"] = true, suite.Place{Repo: repo, Python: pythontest.Default(t)}
	_, err = Run(t.Context(), bench, dir, o)
	require.NoError(t, err)
	assert.Equal(t, "42\n", replyOf(t, dir))
	assert.True(t, scores(t, bench, dir).Executes)
}

func TestAgentIsRefusedWithoutBubblewrap(t *testing.T) {
	bench, repo := evaltest.Benchmark(t, 1)
	require.NoError(t, os.RemoveAll(filepath.Join(repo, ".git")))
	t.Setenv("PATH", t.TempDir())
	_, err := Run(t.Context(), bench, t.TempDir(), agentOptions("true"))
	assert.ErrorContains(t, err, "bubblewrap (bwrap), which is not installed")
}

func TestHowAnAgentEnds(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 1)
	gold := filepath.Join(pythontest.Repo(t, map[string]string{"gold": evaltest.Gold}), "gold")
	for command, status := range map[string]score.Status{
		"echo 'So:'; cat " + gold:              score.Correct,
		"cp " + gold + " answer.json; exit 3":  score.Correct,
		"ln -s " + gold + " answer.json":       score.Unreadable,
		"mkfifo answer.json; echo no idea":     score.Unreadable,
		"echo 'rate limit reached' >&2; false": score.Failed,
		"no-such-agent":                        score.Failed,
		"sleep 60":                             score.Missing,
	} {
		dir, o := t.TempDir(), agentOptions(command)
		if o.Unconfined, o.Executes = true, true; status == score.Missing {
			o.Sandbox.Timeout = 50 * time.Millisecond
		}
		_, err := Run(t.Context(), bench, dir, o)
		assert.Equal(t, status == score.Failed, err != nil, "%s: %v", command, err)
		assert.Equal(t, status, scores(t, bench, dir).Verdicts[0].Status, command)
	}
}

func TestAMissingAgentIsNotCalledAModel(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 1)
	o := agentOptions("no-such-agent")
	o.Unconfined, o.Executes = true, true
	_, err := Run(t.Context(), bench, t.TempDir(), o)
	require.Error(t, err)
	assert.Regexp(t, `^the agent cannot start: .*no-such-agent.*; check --agent$`, err.Error())
}
