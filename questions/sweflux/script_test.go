package sweflux

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScriptIsReadAsAShellWouldRunIt(t *testing.T) {
	const text = `#!/bin/bash
ROOT="${1:-/elsewhere}"
HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
NAME=one TEST_ID="qa/${NAME}_test.py::test_a[x y]"
export TRACE_FUNC='m.f' TRACE_OUT="$ROOT/logs/$NAME.log" # export TRACE_FUNC=other
if [[ ! -f "$ROOT/m.py" ]]; then TRACE_FUNC=never; exit 1; fi
echo "running pytest"
for run in $(seq 1 2) {3..3}; do
  PYTHONHASHSEED=$run "$(which python)" -m pytest -s -p qa.trace_plugin "$TEST_ID" 2>&1 | tee -a out || true
done
python "$HERE/files/parser.py" \
  --out="$ROOT/out.json" | tee log
`
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		script, err := readScript(text)
		require.NoError(t, err)
		require.Len(t, script.runs, 3)
		assert.Equal(t, pytestRun{
			tests: []string{"qa/one_test.py::test_a[x y]"}, args: []string{"-s"},
			env: map[string]string{"TRACE_FUNC": "m.f", "TRACE_OUT": "/testbed/logs/one.log", "PYTHONHASHSEED": "3"},
		}, script.runs[2])
		assert.Equal(t, []string{ownFolder + "/files/parser.py", "--out=/testbed/out.json"}, script.parser)
	}
}

func TestScriptsThatCannotBeFollowed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "neither runs pytest nor sets TEST_ID",
		`pytest "t.py`:                           "eval.sh:1:8",
		"pytest -q":                              "without naming a test",
		"pytest $(cat ids)":                      "without running a command",
		"TRACE_FUNC=`cat f` pytest t.py":         "without running a command",
		"while true; do pytest t.py; done":       "how often the loop at line 1",
		"for i in $(ls); do pytest t.py; done":   "how often the loop at line 1",
		"for i in {1..101}; do pytest t.py;done": "over 100 times",
		"for i in {1..999}; do for j in {1..999}; do :; done; done": "over 10000 commands",
		"A=t.py; for i in {1..99}; do A=$A$A; done; pytest $A":      "without running a command",
	} {
		_, err := readScript(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestTheAnswerIsFoundInAnOracle(t *testing.T) {
	parse := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&value))
		return value
	}
	several := parse(`[{"question": "p", "oracle_answer": "no"}, {"question": "q", "oracle_answer": "yes"}]`)
	want, _, err := answersOf(several, parse(`{"question": "q", "oracle_answer": null}`))
	require.NoError(t, err)
	assert.Equal(t, "yes", want)
	_, _, err = answersOf(several, parse(`{"question": "r", "oracle_answer": "yes"}`))
	require.ErrorContains(t, err, "none is the one")
	_, _, err = answersOf(parse(`{}`), parse(`{}`))
	require.ErrorContains(t, err, "oracle.json has no oracle_answer")
}
