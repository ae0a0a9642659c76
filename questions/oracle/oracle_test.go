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

var files = map[string]string{
	"m.py": `import os


def same(value):
    return value


class Lazy:
    loaded = False

    def __repr__(self):
        self.loaded = True
        return "Lazy()"


def use(item):
    if not item.loaded:
        same(0)
    return item.loaded
`,
	"test_m.py": `import os
import time

from m import *


def test_hash(): same(hash("text"))
def test_random(): same(os.urandom(8))
def test_lazy(): use(Lazy())
def test_fails(): assert same(1) == 2
def test_exits(): same(1), os._exit(3)


def test_lock():
    os.mkdir("lock")
    time.sleep(0.5)
    os.rmdir("lock")
    same(1)
`,
}

func open(t *testing.T, env ...string) *collector.Project {
	config := collector.Config{Repo: pythontest.Repo(t, files), Python: pythontest.Default(t), Env: env}
	project, err := collector.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, project.Close()) })
	return project
}

func job(test string, spec questions.Spec) questions.Job {
	return questions.Job{Spec: spec, Tests: []string{"test_m.py::" + test}}
}

var (
	returned = questions.Spec{Ask: "return_value", Func: "same"}
	calls    = questions.Spec{Ask: "call_count", Func: "same"}
)

func TestOnlyAnswersThatHoldAgainAreGiven(t *testing.T) {
	done := 0
	results := oracle.Ask(t.Context(), open(t), []questions.Job{
		job("test_hash", returned),
		job("test_random", returned),
		job("test_lazy", questions.Spec{Ask: "observed_state", Func: "use", At: "entry", Variables: []string{"item"}}),
		job("test_exits", calls),
		job("test_missing", calls),
		job("test_hash", questions.Spec{Ask: "call_count", Func: "absent"}),
		// The repr of the third job must not reach these.
		job("test_lazy", calls),
		job("test_lazy", questions.Spec{Ask: "covered_lines", Func: "use"}),
		job("test_lazy", questions.Spec{Ask: "return_value", Func: "use"}),
		job("test_fails", returned),
	}, oracle.Options{Progress: func(jobs, _ int) { done = jobs }})
	assert.Equal(t, len(results), done)

	for i, want := range []questions.Reason{
		questions.HashSeed, questions.Unrepeatable, questions.Disturbed, questions.Gap, questions.Failed, questions.BadSpec,
	} {
		require.Error(t, results[i].Err, i)
		assert.Equal(t, want, questions.ReasonOf(results[i].Err), results[i].Err)
	}
	for i, want := range []string{
		`{"function_call_count":1}`, `{"covered_lines":[17,18,19]}`, `{"return_value":"False"}`, `{"return_value":"1"}`,
	} {
		require.NoError(t, results[6+i].Err)
		assert.JSONEq(t, want, string(results[6+i].Record.Answer))
	}
	assert.Same(t, results[6].Run, results[7].Run, "jobs that take no values share a run")
	assert.NotSame(t, results[6].Run, results[8].Run)
	assert.Len(t, results[9].Run.Failures(), 1)
	assert.Equal(t, questions.Features{EventsBefore: 5, LineEvents: 3, DistinctLines: 3, MostRuns: 1, Calls: 1, Functions: 1, Depth: 1},
		results[7].Features)
}

func TestAnotherJobsImportsDoNotSpoilAConfirmation(t *testing.T) {
	project, err := collector.Open(t.Context(), collector.Config{Python: pythontest.Default(t), Repo: pythontest.Repo(t, map[string]string{
		"m.py":      "SIZE = 1\ndef same(value):\n    return value\n",
		"test_a.py": "import m\ndef test_a(): m.same(m.SIZE)\ndef test_hash(): m.same(hash('text'))\n",
		"test_b.py": "import m\nm.SIZE = 2\ndef test_b(): m.same(m.SIZE), open('made', 'a').close()\n",
	})})
	require.NoError(t, err)
	defer project.Close()
	var jobs []questions.Job
	for _, test := range []string{"test_a.py::test_a", "test_b.py::test_b", "test_a.py::test_hash"} {
		jobs = append(jobs, questions.Job{Spec: returned, Tests: []string{test}})
	}
	results := oracle.Ask(t.Context(), project, jobs, oracle.Options{})
	for i, want := range []string{`{"return_value":"1"}`, `{"return_value":"2"}`} {
		require.NoError(t, results[i].Err)
		assert.JSONEq(t, want, string(results[i].Record.Answer))
	}
	assert.Equal(t, questions.HashSeed, questions.ReasonOf(results[2].Err))
	assert.Equal(t, []string{"made"}, results[1].Run.Changed)
}

func TestAPinnedSeedIsPartOfTheQuestion(t *testing.T) {
	result := oracle.Ask(t.Context(), open(t, "PYTHONHASHSEED=7"), []questions.Job{job("test_hash", returned)}, oracle.Options{})[0]
	require.NoError(t, result.Err)
	assert.Contains(t, result.Record.Question, "PYTHONHASHSEED=7")
}

func TestRunsThatShareAFileAreRepeatedAlone(t *testing.T) {
	result := oracle.Ask(t.Context(), open(t), []questions.Job{job("test_lock", calls)}, oracle.Options{})[0]
	require.NoError(t, result.Err)
	assert.JSONEq(t, `{"function_call_count":1}`, string(result.Record.Answer))
	assert.Empty(t, result.Run.Failures())
}

func TestARecordOfAnOutsideTestCanBeAskedAgain(t *testing.T) {
	project, once := open(t), oracle.Options{Unconfirmed: true}
	outside := pythontest.Repo(t, map[string]string{"test_far.py": "import m\ndef test_a(): m.same(1)\n"})
	first := oracle.Ask(t.Context(), project, []questions.Job{{Spec: calls, Tests: []string{filepath.Join(outside, "test_far.py")}}}, once)[0]
	require.NoError(t, first.Err)
	assert.NotContains(t, first.Record.Question, outside)
	assert.False(t, filepath.IsAbs(first.Record.Tests[0]))
	again := oracle.Ask(t.Context(), project, []questions.Job{{Spec: first.Record.Spec, Tests: first.Record.Tests}}, once)[0]
	require.NoError(t, again.Err)
	assert.Equal(t, first.Record, again.Record)
}
