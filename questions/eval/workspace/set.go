package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Open makes the workspace of each of some records of a benchmark, by id. The benchmark's folder and
// those in hidden stay out of sight. It refuses a repository whose code has changed under the questions.
func Open(ctx context.Context, bench *suite.Suite, records []questions.Record, hidden ...string) (map[string]*Workspace, error) {
	checkouts, workspaces := map[string]*checkout{}, map[string]*Workspace{}
	for _, record := range records {
		var err error
		if checkouts[record.Repo] == nil {
			if checkouts[record.Repo], err = openRepo(ctx, bench, record.Repo, hidden); err != nil {
				return nil, err
			}
		}
		outside, err := variantFiles(bench, record)
		if err != nil {
			return nil, err
		}
		if workspaces[record.ID], err = newWorkspace(record, checkouts[record.Repo], outside); err != nil {
			return nil, err
		}
	}
	return workspaces, nil
}

func openRepo(ctx context.Context, bench *suite.Suite, name string, hidden []string) (*checkout, error) {
	root, err := bench.Root(name)
	if err != nil {
		return nil, err
	}
	if changed := bench.Repo(name).ChangedUsed(root); len(changed) > 0 {
		return nil, fmt.Errorf("the gold answers may not fit %s, where %s changed since they were made: restore the code, or name another checkout with --repo",
			root, suite.Few(changed))
	}
	return openCheckout(ctx, root, append([]string{bench.Dir}, hidden...))
}

// variantFiles places the files that a variant keeps in the benchmark's folder: its tests, and what lies
// with them in their folder under VariantsDir.
func variantFiles(bench *suite.Suite, record questions.Record) (map[string]string, error) {
	files := map[string]string{}
	if record.VariantOf == "" {
		return files, nil
	}
	for _, test := range bench.TestFiles(record, "") {
		files[test.Name] = test.Path
		parts := strings.SplitN(test.Name, "/", 3)
		own := strings.Join(parts[:min(len(parts), 2)], "/")
		for name := range bench.Manifest.Files {
			if Within(own, name) {
				files[name] = filepath.Join(bench.Dir, name)
			}
		}
	}
	folder, _ := RealPath(bench.Dir)
	for _, place := range files {
		if resolved, err := RealPath(place); err != nil || !Within(filepath.Join(folder, suite.VariantsDir), resolved) {
			return nil, fmt.Errorf("question %s: %s is missing, or leads out of %s/; make the variants again", record.ID, place, suite.VariantsDir)
		}
	}
	return files, nil
}
