package view

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// catalog is the data of a benchmark's page.
type catalog struct {
	Title      string        `json:"title"`
	Warnings   []string      `json:"warnings"`
	Questions  []entry       `json:"questions"`
	Excerpts   []excerpt     `json:"excerpts"`
	Scores     *score.Report `json:"scores"`
	Dimensions []string      `json:"dimensions"`
}

// entry is a record whose JSON values are text, since JavaScript would round their large integers.
type entry struct {
	questions.Record
	Template string `json:"template"`
	Answer   string `json:"answer"`
	Excerpts []int  `json:"excerpts"`
}

// Benchmark writes the page of a benchmark, with the scores of some runs if scores is not nil. Source
// that is gone or has changed is left out, with a warning. After an error, what was written is not a page.
func Benchmark(ctx context.Context, w io.Writer, s *suite.Suite, scores *score.Report) (Summary, error) {
	sources := newExcerpts(s)
	defer sources.close()
	data := catalog{Title: filepath.Base(s.Dir), Questions: []entry{}, Scores: scores, Dimensions: score.Dimensions}
	for _, record := range s.Records {
		data.Questions = append(data.Questions, entry{record, indented(record.Template), indented(record.Answer), sources.of(ctx, record)})
		if err := ctx.Err(); err != nil {
			return Summary{}, err
		}
	}
	data.Excerpts, data.Warnings = sources.list, sources.warnings()
	out := newPage(w, "benchmark", "scores.js", "benchmark.js")
	out.json("catalog", data)
	return Summary{Questions: len(s.Records), Warnings: data.Warnings}, out.close()
}

// RunsIn returns the folders of answers that lie in a benchmark's folder, at most two deep.
func RunsIn(s *suite.Suite) (runs []string) {
	for _, pattern := range []string{"*/", "*/*/"} {
		files, _ := fs.Glob(os.DirFS(s.Dir), pattern+score.AnswersFile) // Only a bad pattern gives an error.
		for _, file := range files {
			runs = append(runs, filepath.Join(s.Dir, filepath.Dir(file)))
		}
	}
	return runs
}

func indented(value json.RawMessage) string {
	var text bytes.Buffer
	_ = json.Indent(&text, value, "", "  ") // A value that is absent gives no text.
	return text.String()
}
