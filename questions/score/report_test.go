package score

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
)

// numbered makes the questions q0, q1..., whose answers are their numbers.
func numbered(n int) (records []questions.Record) {
	for i := range n {
		records = append(records, questions.Record{
			ID: fmt.Sprint("q", i), Repo: "shop", Category: "S2_Loops", Tests: []string{"t.py::a"},
			Answer: json.RawMessage(fmt.Sprintf(`{"n":%d}`, i)),
		})
	}
	return records
}

func right(numbers ...int) (lines string) {
	for _, i := range numbers {
		lines += fmt.Sprintf(`{"id":"q%d","answer":{"n":%[1]d}}`+"\n", i)
	}
	return lines
}

func report(t *testing.T, records []questions.Record, files map[string]string, sources ...string) (*Report, error) {
	t.Chdir(pythontest.Repo(t, files))
	runs, err := ReadRuns(sources, records, Strict)
	if err != nil {
		return nil, err
	}
	return NewReport(records, runs, Strict)
}

func TestStatisticsMatchPublishedValues(t *testing.T) {
	// Newcombe (1998), Statistics in Medicine 17:857, the score method on 81/263 and 0/20.
	interval := wilson(81.0/263, 263)
	assert.InDeltaSlice(t, []float64{0.2553, 0.3662}, interval[:], 5e-5)
	interval = wilson(0, 20)
	assert.InDeltaSlice(t, []float64{0, 0.1611}, interval[:], 5e-5)
	assert.InDelta(t, 2*(1+10)/1024.0, signTest(9, 1), 1e-12)
	assert.InDelta(t, 1, signTest(0, 0), 0)
	assert.InDelta(t, 0.0466, signTest(5100, 4900), 1e-4)
}

func TestEveryLineIsAccountedFor(t *testing.T) {
	got, err := report(t, numbered(7), map[string]string{"a.jsonl": right(0, 0, 1, 99) + `{"id":"q1","answer":{"n":5}}
{"id":"q2","answer":{"n":
{"id":"q3","failed":"HTTP 500"}
{"id":"q4","answer":{"n":NaN}}
{"id":"q5","reply":{"n":5}}
`}, "a.jsonl")
	require.NoError(t, err)
	run := got.Runs[0]
	assert.Equal(t, []int{6, 1, 1, 3, 1, 1}, []int{run.Total, run.Correct, run.Wrong, run.Unreadable, run.Missing, run.Failed})
	assert.Equal(t, Problems{
		Duplicates: []string{"q0", "q1"}, Unknown: []string{"q99"},
		BadLines: []string{"a.jsonl:6: unexpected end of JSON input", `a.jsonl:9: the key "answer" is missing`},
	}, run.Problems)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(right(0, 1))
	require.NoError(t, err)
	for _, text := range []string{
		utf16, "\uFEFF" + strings.ReplaceAll(right(0, 1), "\n", "\r\n \r\n"), strings.ReplaceAll(right(0, 1), `"id"`, `"ID"`),
	} {
		got, err := report(t, numbered(2), map[string]string{"a": text}, "a")
		require.NoError(t, err)
		assert.Equal(t, 2, got.Correct)
		assert.Zero(t, got.Runs[0].Problems)
	}
	for text, problem := range map[string]string{
		"id,answer\nq0,0\n": `a:1: not a JSON object; each line must be one {"id": ..., "answer": ...}`,
		right(7):            `a answers another benchmark: all its ids are unknown, such as "q7"`,
		right(0) + `{"id":"q1","answer":1,"executes_code":true}`: "a: answers made with and without executing code cannot be one run; score them as two",
	} {
		_, err := report(t, numbered(2), map[string]string{"a": text}, "a")
		assert.EqualError(t, err, problem)
	}
}

func TestRunsAndVariantsArePaired(t *testing.T) {
	records := numbered(6)
	records[4].VariantOf, records[5].VariantOf = "q0", "q0"
	got, err := report(t, records, map[string]string{
		"a": right(0, 1, 2), "a2": right(4), "b/answers.jsonl": right(0, 3) + `{"id":"q1","answer":9}`,
		"b/settings.json": `{"executes_code":false}`, "c": `{"id":"q0","answer":0,"executes_code":true}`,
	}, "first=a", "b", "c", "first=a2")
	require.NoError(t, err)
	assert.Equal(t, 4, got.Correct)
	assert.Equal(t, 3, got.Runs[1].NotAsked)
	require.Len(t, got.Comparisons, 1, "the run that executed code is paired with no other")
	pair := got.Comparisons[0]
	assert.Equal(t, []any{"first", "b", 3, 1, 1}, []any{pair.A, pair.B, pair.Pairs, pair.BetterA, pair.BetterB})
	// With 1.5 pairs on each side among 5, the variance is 3/25.
	assert.InDeltaSlice(t, []float64{-0.679, 0.679}, pair.Interval[:], 1e-3)
	assert.InDelta(t, 0.5, got.Runs[0].Variants.Difference, 1e-12)
}

func TestSamplesDoNotNarrowTheInterval(t *testing.T) {
	lines := right(1)
	for sample := range 4 {
		lines += fmt.Sprintf(`{"id":"q0","sample":%d,"answer":%[1]d}`+"\n", sample)
	}
	got, err := report(t, numbered(2), map[string]string{"a": lines}, "a")
	require.NoError(t, err)
	assert.Equal(t, []int{5, 2, 2}, []int{got.Total, got.Correct, got.AnyCorrect})
	assert.InDelta(t, (0.25+1)/2, got.Accuracy, 1e-12)
	assert.Equal(t, wilson(0.625, 2), got.Interval)
}

func TestSWEFluxFolders(t *testing.T) {
	oracle := `{"question_kind":"M2_Loops","oracle_answer":[1,2]}`
	root := pythontest.Repo(t, map[string]string{
		"qa_instances/A/same/oracle.json": oracle, "qa_instances/A/bad/oracle.json": oracle, "qa_instances/A/none/oracle.json": oracle,
		"qa_instances/A/qa_artifacts/same/oracle.json": oracle, "qa_instances/B/same/oracle.json": oracle,
		"qa_instances/Unrun/x/oracle.json": oracle,
		"model/A/same/answer.json":         `{"answer":[1,2]}`, "model/A/bad/answer.json": "```\n[1,2]\n```", "model/B/same/answer.json": "[2]",
	})
	for _, c := range []struct {
		questions, answers string
		rules              Rules
		want               []int
	}{
		{".", "model", SWEFlux, []int{4, 1, 1, 1}},
		{"qa_instances", "model", Strict, []int{5, 2, 2, 0}},
		{"qa_instances/A", "model", SWEFlux, []int{3, 1, 1, 1}},
		{"qa_instances/A", "model/A", SWEFlux, []int{3, 1, 1, 1}},
	} {
		records, err := ReadBenchmark(filepath.Join(root, c.questions))
		require.NoError(t, err)
		runs, err := ReadRuns([]string{filepath.Join(root, c.answers)}, records, c.rules)
		require.NoError(t, err)
		got, err := NewReport(records, runs, c.rules)
		require.NoError(t, err)
		assert.Equal(t, c.want, []int{got.Total, got.Correct, got.Missing, got.Unreadable}, "%+v", c)
		assert.Equal(t, "multi", got.Runs[0].By["tests"][0].Name)
	}
}

func TestAnotherHarnessMustAnswerEveryQuestion(t *testing.T) {
	got, err := report(t, numbered(4), map[string]string{"run/answers.jsonl": right(0), "run/settings.json": `{"model":"m"}`}, "run")
	require.NoError(t, err)
	assert.Equal(t, []int{4, 1, 3}, []int{got.Total, got.Correct, got.Missing})
}
