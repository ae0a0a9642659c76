package export

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/eval"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// oracle is SWE-Flux's oracle.json and, without its answer, its question.json.
type oracle struct {
	Canary string          `json:"canary"`
	Answer json.RawMessage `json:"oracle_answer,omitempty"`
	eval.Question
}

// writeInstances writes SWE-Flux's instance folders, and their answer-free copies.
func writeInstances(ctx context.Context, bench *suite.Suite, dir string) error {
	workspaces, err := workspace.Open(ctx, bench, bench.Records)
	if err != nil {
		return err
	}
	for _, record := range bench.Records {
		name := filepath.Join(eval.FileName(record.Repo), eval.FileName(record.ID))
		full, blank := filepath.Join(dir, "qa_instances", name), filepath.Join(dir, "qa_instances_eval", name)
		question, files := eval.QuestionOf(record), workspaces[record.ID]
		script := filepath.Join(full, "eval.sh")
		if err := errors.Join(
			ctx.Err(),
			suite.WriteJSON(filepath.Join(full, "oracle.json"), oracle{bench.Manifest.Canary, record.Answer, question}),
			suite.WriteJSON(filepath.Join(full, "spec.json"), record.Spec),
			fill(script, "eval.sh.tmpl", struct {
				questions.Record
				Setup *suite.Repo
			}{record, bench.Repo(record.Repo)}),
			os.Chmod(script, 0o755),
			files.CopyTestsTo(filepath.Join(full, "files")),
			suite.WriteJSON(filepath.Join(blank, eval.QuestionFile), oracle{bench.Manifest.Canary, nil, question}),
			files.CopyTestsTo(filepath.Join(blank, "files")),
		); err != nil {
			return err
		}
	}
	return fill(filepath.Join(dir, "README.md"), "sweflux.md.tmpl", bench)
}
