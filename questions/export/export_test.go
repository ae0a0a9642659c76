package export

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/eval/evaltest"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func TestExportsAreWholeAndHoldNoLocalPath(t *testing.T) {
	bench, repo := evaltest.Benchmark(t, 2)
	want := map[string]string{
		"sweflux": `README.md qa_instances/shop/q0/eval.sh qa_instances/shop/q0/files/tests/test_cart.py qa_instances/shop/q0/oracle.json
			qa_instances/shop/q0/spec.json qa_instances/shop/q1/eval.sh qa_instances/shop/q1/files/variants/v/test_cart.py
			qa_instances/shop/q1/oracle.json qa_instances/shop/q1/spec.json qa_instances_eval/shop/q0/files/tests/test_cart.py
			qa_instances_eval/shop/q0/question.json qa_instances_eval/shop/q1/files/variants/v/test_cart.py
			qa_instances_eval/shop/q1/question.json`,
		"hf":      "README.md data/test.jsonl variants/v/test_cart.py",
		"inspect": "README.md samples.jsonl task.py",
	}
	for _, format := range Formats() {
		dir := t.TempDir()
		require.NoError(t, format.Write(t.Context(), bench, dir))
		require.ErrorContains(t, format.Write(t.Context(), bench, dir), "is in use")
		var names []string
		require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(filepath.Join(dir, name))
			assert.NotContains(t, string(data), repo)
			holdsGold := entry.Name() == "oracle.json" || filepath.Ext(name) == ".jsonl"
			assert.Equal(t, holdsGold, strings.Contains(string(data), evaltest.Secret), name)
			names = append(names, name)
			return err
		}))
		assert.Equal(t, strings.Fields(want[format.Name]), names)

		if format.Name == "inspect" {
			require.NoError(t, suite.ReadLines(filepath.Join(dir, "samples.jsonl"), func(_ int, sample struct{ Input, Target string }) error {
				assert.Contains(t, sample.Input, "6|         for item in items:")
				assert.NotContains(t, sample.Input, evaltest.Secret)
				assert.JSONEq(t, evaltest.Gold, sample.Target)
				return nil
			}))
			continue
		}
		records, err := score.ReadBenchmark(dir)
		require.NoError(t, err)
		require.Len(t, records, 2)
		verdict, err := score.Grade(records[1], json.RawMessage(evaltest.Gold), score.Strict)
		require.NoError(t, err)
		assert.Equal(t, score.Verdict{ID: "q1", Status: score.Correct, Partial: 1}, verdict)
	}
}

func TestNamesStayText(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 2)
	const test = "tests/test_cart.py::test_total[$(echo x)-`echo y`-\"\\-']"
	bench.Records = bench.Records[:1]
	bench.Records[0].ID, bench.Records[0].Tests = "../up", []string{test}
	dir := t.TempDir()
	require.NoError(t, Formats()[0].Write(t.Context(), bench, dir))
	scripts, err := filepath.Glob(filepath.Join(dir, "qa_instances", "shop", "_up-*", "eval.sh"))
	require.NoError(t, err)
	require.Len(t, scripts, 1)

	bin := pythontest.Repo(t, map[string]string{"fluxtrace": "#!/bin/sh\nprintf '%s\\n' \"$@\"\n"})
	require.NoError(t, os.Chmod(filepath.Join(bin, "fluxtrace"), 0o755))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := exec.Command(scripts[0], dir).Output()
	require.NoError(t, err)
	assert.Equal(t, "ask\n--json\n--spec\n"+filepath.Join(filepath.Dir(scripts[0]), "spec.json")+"\n"+test+"\n", string(out))
	assert.Equal(t, `\<b\>a\|b c`, markdown("<b>a|b\nc"))
}
