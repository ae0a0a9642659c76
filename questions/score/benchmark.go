package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// DatasetFile holds the questions of a benchmark that was exported for Hugging Face.
const DatasetFile = "data/test.jsonl"

// ReadBenchmark reads the questions of some folders as one list. Each is a benchmark, of which only
// questions.jsonl is needed, an exported dataset, or a folder of SWE-Flux instances.
func ReadBenchmark(dirs ...string) (records []questions.Record, err error) {
	seen := map[string]bool{}
	add := func(_ int, record questions.Record) error {
		switch {
		case record.ID == "" || len(record.Answer) == 0:
			return errors.New(`a question needs an "id" and a gold "answer"`)
		case seen[record.ID]:
			return fmt.Errorf("two questions have the id %s; remove one", record.ID)
		}
		seen[record.ID], records = true, append(records, record)
		return nil
	}
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("cannot read the benchmark: %w", err)
		}
		before := len(records)
		switch file := filepath.Join(dir, suite.QuestionsFile); {
		case filepath.Base(dir) == suite.QuestionsFile:
			err = suite.ReadLines(dir, add)
		case exists(file):
			err = suite.ReadLines(file, add)
		case exists(filepath.Join(dir, DatasetFile)):
			err = readDataset(filepath.Join(dir, DatasetFile), add)
		default:
			err = readInstances(dir, add)
		}
		if err != nil {
			return nil, err
		}
		if len(records) == before {
			return nil, fmt.Errorf("%s holds no questions: name a folder with %s, or with SWE-Flux's <id>/oracle.json", dir, suite.QuestionsFile)
		}
	}
	return records, nil
}

func readDataset(path string, add func(int, questions.Record) error) error {
	type row struct {
		questions.Record
		Spec       string `json:"spec"`
		Template   string `json:"template"`
		Answer     string `json:"answer"`
		Difficulty string `json:"difficulty"`
	}
	return suite.ReadLines(path, func(line int, r row) error {
		r.Record.Template, r.Record.Answer = json.RawMessage(r.Template), json.RawMessage(r.Answer)
		r.Record.Difficulty = &questions.Difficulty{Level: r.Difficulty}
		return add(line, r.Record)
	})
}
