package export

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// writeTask writes an Inspect AI task, whose samples hold the source that they concern.
func writeTask(ctx context.Context, bench *suite.Suite, dir string) error {
	type sample struct {
		ID       string `json:"id"`
		Input    string `json:"input"`
		Target   string `json:"target"`
		Metadata row    `json:"metadata"`
	}
	workspaces, err := workspace.Open(ctx, bench, bench.Records)
	if err != nil {
		return err
	}
	var samples []sample
	for _, record := range bench.Records {
		if err := ctx.Err(); err != nil {
			return err
		}
		metadata := rowOf(bench, record)
		metadata.Question, metadata.Answer = "", ""
		prompt := workspaces[record.ID].InlinePrompt(workspace.DefaultSourceSize)
		samples = append(samples, sample{record.ID, prompt, string(record.Answer), metadata})
	}
	return errors.Join(
		suite.WriteLines(filepath.Join(dir, "samples.jsonl"), samples),
		fill(filepath.Join(dir, "task.py"), "task.py", nil),
		fill(filepath.Join(dir, "README.md"), "inspect.md.tmpl", bench),
	)
}
