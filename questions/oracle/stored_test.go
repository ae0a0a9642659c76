package oracle_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/oracle"
)

func TestNamesMeanWhatTheWholeTraceSays(t *testing.T) {
	project, err := collector.Open(t.Context(), collector.Config{Python: pythontest.Default(t), Repo: pythontest.Repo(t, map[string]string{
		"early.py":   "def run():\n    for _ in range(15000):\n        pass\n",
		"late.py":    "def run(): pass\ndef finish(): pass\n",
		"test_it.py": "import early, late\ndef test_it(): early.run(), late.run(), late.finish(), late.finish()\n",
	})})
	require.NoError(t, err)
	defer project.Close()
	scope, err := project.FullScope(t.Context(), collector.Selection{})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "t.flux")
	_, err = project.RecordFile(t.Context(), collector.Request{Scope: scope}, path)
	require.NoError(t, err)

	ask := func(spec questions.Spec) oracle.Result {
		results, err := oracle.AskTrace(t.Context(), path, []questions.Job{{Spec: spec}}, oracle.Options{})
		require.NoError(t, err)
		return results[0]
	}
	assert.JSONEq(t, `{"function_call_count": 2}`, string(ask(questions.Spec{Ask: "call_count", Func: "finish"}).Record.Answer))
	assert.ErrorContains(t, ask(questions.Spec{Ask: "call_count", Func: "run"}).Err, "late.run")
	assert.ErrorContains(t, ask(questions.Spec{Ask: "invocation_counts", Funcs: []string{"run"}}).Err, "late.run")
}
