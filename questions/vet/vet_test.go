package vet

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
)

const testFile = "tests/test_lib.py"

func id(name string) string { return testFile + "::test_" + name }

func reasonOf(t *testing.T, err error) questions.Reason {
	t.Helper()
	if err == nil {
		return ""
	}
	require.NotNil(t, AsRefusal(err), err)
	return AsRefusal(err).Reason
}

func TestVetting(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS("testdata/repo")))
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: pythontest.Default(t)})
	require.NoError(t, err)
	defer project.Close()
	v := New(project).Collecting([]string{testFile})
	assess := func(test string, spec questions.Spec) (*Candidate, error) {
		seen, err := v.Observe(t.Context(), []string{id(test)})
		require.NoError(t, err)
		return v.Assess(t.Context(), seen, spec)
	}
	passes := questions.Spec{Ask: "loop_iteration_count", Func: "lib.collatz", Loop: 13}
	spins := questions.Spec{Ask: "loop_iteration_count", Func: "lib.spin", Loop: 49}

	t.Run("tests", func(t *testing.T) {
		for test, want := range map[string]questions.Reason{
			"plain": "", "clock": Clock, "clock_not_read": "", "constant": Clock, "unseeded": Random, "seeded": "",
			"folder": Machine, "fails": Fails, "skipped": Skipped, "writes": Writes,
		} {
			_, err := v.Observe(t.Context(), []string{id(test)})
			assert.Equal(t, want, reasonOf(t, err), test)
		}
	})

	t.Run("profiles", func(t *testing.T) {
		seen, err := v.Observe(t.Context(), []string{id("fixture_and_import"), id("sleeps")})
		require.NoError(t, err)
		// The fixture and the imported module each call straight once, and the test does so once.
		straight := seen.Profiles[0].Funcs["lib.straight"]
		assert.Equal(t, 3, straight.Invocations)
		assert.Equal(t, straight.Lines()/3*2, straight.Incidental)
		assert.Equal(t, []bool{false, true}, []bool{seen.Profiles[0].Slow, seen.Profiles[1].Slow})
	})

	t.Run("screen", func(t *testing.T) {
		for _, c := range []struct {
			test string
			spec questions.Spec
			want questions.Reason
		}{
			{"tells_the_count", passes, GivenAway},
			{"tells_the_value", questions.Spec{Ask: "return_value", Func: "lib.collatz", Invocation: 1}, GivenAway},
			{"plain", questions.Spec{Ask: "return_value", Func: "lib.collatz", Invocation: 1}, ""},
			{"long_answer", questions.Spec{Ask: "executed_path", Func: "lib.collatz"}, TooLong},
			{"straight", questions.Spec{Ask: "covered_lines", Func: "lib.straight"}, Trivial},
			{"path", questions.Spec{Ask: "loop_iteration_count", Func: "lib.letters", Loop: 69}, Machine},
		} {
			_, err := assess(c.test, c.spec)
			assert.Equal(t, c.want, reasonOf(t, err), c.test)
		}
	})

	t.Run("a sound question", func(t *testing.T) {
		c, err := assess("plain", passes)
		require.NoError(t, err)
		require.NoError(t, v.Confirm(t.Context(), c, []string{id("long_answer")}))
		assert.JSONEq(t, `{"loop_iteration_count": 16}`, string(c.Record.Answer))
		// One line before the loop, four in each of 16 passes, the last test of its header and the return: under the floor of 80.
		assert.Equal(t, 67, c.Record.Difficulty.Features["function_lines"])
		assert.Equal(t, Easy, c.Record.Difficulty.Level)
		longer, err := assess("long_answer", passes)
		require.NoError(t, err)
		assert.Greater(t, longer.Record.Difficulty.Score, c.Record.Difficulty.Score)
	})

	t.Run("luck", func(t *testing.T) {
		for test, want := range map[string]questions.Reason{"hash": questions.Unrepeatable, "zone": questions.Unrepeatable, "order": TestOrder} {
			c, err := assess(test, spins)
			require.NoError(t, err, test)
			assert.Equal(t, want, reasonOf(t, v.Confirm(t.Context(), c, []string{id("order_too")})), test)
		}
	})
}

func TestBlankLinesDoNotEndADef(t *testing.T) {
	text := "import time\nSTART = time.time()\ndef f():\n    a = 1\n\n    now = time.time()\n"
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
		constants := newLuckReader("", nil).module(text).constants
		assert.Equal(t, clock, constants["START"])
		assert.Zero(t, constants["now"])
	}
	assert.NotPanics(t, func() { newLuckReader("", nil).module("class A:\n    def f(self):\n        pass\n    ") })
}

func TestReadable(t *testing.T) {
	for repr, want := range map[string]bool{
		"[1.25, 'deadbeef']": true, "0.30000000000000004": false, "{'da39a3ee5e6b4b0d3255bfef95601890afd80709': 1}": false,
	} {
		assert.Equal(t, want, Readable(repr), repr)
	}
}

func TestAlike(t *testing.T) {
	lines := []byte(`{"covered_lines": [1, 2, 3, 4, 5, 6, 7, 8]}`)
	assert.True(t, Alike(lines, []byte(`{"covered_lines": [1, 2, 3, 4, 5, 6, 7, 9]}`)))
	assert.False(t, Alike(lines, []byte(`{"covered_lines": [1, 2, 3, 4]}`)))
}
