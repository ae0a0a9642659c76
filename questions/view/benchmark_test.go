package view

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func TestABenchmarkInTheBrowser(t *testing.T) {
	b, project := newBrowser(t), sampleProject(t)
	hashes, err := suite.HashSources(project.Root)
	require.NoError(t, err)
	bench := &suite.Suite{
		Dir:      t.TempDir(),
		Manifest: suite.Manifest{Repos: []suite.Repo{{Name: "sample", Files: hashes}}},
		Places:   map[string]suite.Place{"sample": {Repo: project.Root, Python: project.Python.Path}},
		Records: []questions.Record{{
			ID: "one", Repo: "sample", Category: "S2_Loops", Question: "How often does `for` run?\n\nRules:\n- Count.",
			Spec:  questions.Spec{Ask: "loop_iteration_count", Func: "sample.total", Loop: 3},
			Tests: []string{"test_sample.py::test_total"}, Template: json.RawMessage(`{"n":"int"}`), Answer: json.RawMessage(`{"n":12345678901234567891}`),
		}, {
			ID: "two", Repo: "sample", Category: "S5_Exceptions", Question: markup,
			Spec:  questions.Spec{Ask: "caught_exceptions", Func: "sample.parse"},
			Tests: []string{"test_sample.py::test_parse[<img src=x>]"}, Template: json.RawMessage(`{"n":"int"}`), Answer: json.RawMessage(`{"n":2}`),
		}},
	}
	answers := filepath.Join(bench.Dir, "runs", "<img>", "answers.jsonl")
	require.NoError(t, os.MkdirAll(filepath.Dir(answers), 0o700))
	require.NoError(t, os.WriteFile(answers, []byte(`{"id":"one","answer":{"n":1}}`+"\n"+`{"id":"two","answer":{"n":2}}`), 0o600))
	runs, err := score.ReadRuns(RunsIn(bench), bench.Records, score.Strict)
	require.NoError(t, err)
	report, err := score.NewReport(bench.Records, runs, score.Strict)
	require.NoError(t, err)
	open := func(report *score.Report) Summary {
		var page bytes.Buffer
		summary, err := Benchmark(t.Context(), &page, bench, report)
		require.NoError(t, err)
		b.open(page.Bytes())
		return summary
	}

	assert.Empty(t, open(report).Warnings)
	b.shows(".asking > p", "How often does for run?", markup)
	b.shows(".sources summary code", "total", "test_total", "parse", "test_parse")
	b.shows(".row.current", "3    for price in prices:")
	b.shows(".chart .group", "<img>50%1/2", "S2_Loops0%0/1", "S5_Exceptions100%1/1")
	b.shows("img")
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("main").textContent`))
	require.NoError(t, err)
	assert.NotContains(t, text, "1234567")
	b.click(".answer summary", "")
	b.shows(".gold", "{\n  \"n\": 12345678901234567891\n}")
	b.choose("<img>: correct")
	b.shows(".question h2 code", "two")
	b.choose("Verdict: all")
	b.run("#search", "", `it.focus()`)
	b.press("HOW OFTEN")
	b.shows(".question h2 code", "one")

	require.NoError(t, os.WriteFile(filepath.Join(project.Root, "sample.py"), []byte("def total(): pass\ndef parse(): pass\n"), 0o600))
	open(nil)
	b.shows("#warnings p", "some source is left out: sample.py of sample has changed since the questions were made")
	b.shows(".sources summary code", "test_total", "test_parse")
	b.shows(".chart")

	bench.Places["sample"] = suite.Place{Repo: filepath.Join(project.Root, "gone")}
	assert.Contains(t, open(nil).Warnings[0], "--repo sample=DIR")
	b.shows(".question h2 code", "one", "two")
}

func TestAPageIsMarkedSoThatEvalWithholdsIt(t *testing.T) {
	var page bytes.Buffer
	_, err := Benchmark(t.Context(), &page, &suite.Suite{}, nil)
	require.NoError(t, err)
	assert.Contains(t, page.String(), workspace.PageMark)
}
