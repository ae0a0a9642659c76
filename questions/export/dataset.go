package export

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// row is a record in columns of one type each, as Arrow needs: what varies in shape is JSON text.
type row struct {
	ID         string   `json:"id"`
	Repo       string   `json:"repo"`
	Commit     string   `json:"commit"`
	Python     string   `json:"python"`
	Category   string   `json:"category"`
	Difficulty string   `json:"difficulty"`
	VariantOf  string   `json:"variant_of"`
	Tests      []string `json:"tests"`
	Spec       string   `json:"spec"`
	Question   string   `json:"question,omitempty"`
	Template   string   `json:"template"`
	Answer     string   `json:"answer,omitempty"`
	Canary     string   `json:"canary"`
}

func rowOf(bench *suite.Suite, record questions.Record) row {
	spec, _ := json.Marshal(record.Spec) // strings and integers
	r := row{
		ID: record.ID, Repo: record.Repo, Commit: record.Commit, Python: record.Python, Category: record.Category,
		VariantOf: record.VariantOf, Tests: record.Tests, Spec: string(spec), Question: record.Question,
		Template: string(record.Template), Answer: string(record.Answer), Canary: bench.Manifest.Canary,
	}
	if record.Difficulty != nil {
		r.Difficulty = record.Difficulty.Level
	}
	return r
}

// writeDataset writes a Hugging Face dataset with its card. It needs no checkout.
func writeDataset(_ context.Context, bench *suite.Suite, dir string) error {
	var rows []row
	categories := map[string]int{}
	for _, record := range bench.Records {
		rows = append(rows, rowOf(bench, record))
		categories[record.Category]++
	}
	for name := range bench.Manifest.Files {
		if err := copyVariantFile(bench.Dir, dir, name); err != nil {
			return err
		}
	}
	return errors.Join(
		suite.WriteLines(filepath.Join(dir, score.DatasetFile), rows),
		fill(filepath.Join(dir, "README.md"), "card.md.tmpl", struct {
			*suite.Suite
			Categories map[string]int
		}{bench, categories}),
	)
}

// copyVariantFile refuses a name or a link that leads out of the variants' folder.
func copyVariantFile(from, to, name string) error {
	inner, err := filepath.Rel(suite.VariantsDir, name)
	if err != nil {
		return err
	}
	file, err := os.OpenInRoot(filepath.Join(from, suite.VariantsDir), inner)
	if err != nil {
		return err
	}
	defer file.Close()
	return suite.WriteFile(filepath.Join(to, name), func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
