package bench

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
)

//go:embed workloads/*.py workloads/*.jsonl
var workloadFiles embed.FS

// Workload is some tests and a scope, traced with all locals and results.
type Workload struct {
	Name      string
	Tests     []string
	Selection collector.Selection
}

// Questions is a file for `ask --specs`, with the run that an injected tracer needs for each line of it.
type Questions struct {
	File  string
	Tests []string // for the lines that name none
	Runs  []Workload
}

// questionsWorkload names the built-in file of specs.
const questionsWorkload = "questions"

// BuiltIn is a temporary copy of the built-in repository.
type BuiltIn struct {
	Project *collector.Project
	dir     string
}

// OpenBuiltIn unpacks the built-in repository, to run with another project's interpreter.
func OpenBuiltIn(ctx context.Context, like *collector.Project) (*BuiltIn, error) {
	dir, err := collector.TempDir()
	if err != nil {
		return nil, err
	}
	built, config := &BuiltIn{dir: dir}, like.Config
	config.Repo, config.Python = dir, like.Python.Path
	files, _ := fs.Sub(workloadFiles, "workloads")
	if err = os.CopyFS(dir, files); err == nil {
		built.Project, err = collector.Open(ctx, config)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return built, nil
}

// Close removes the copy.
func (b *BuiltIn) Close() error { return errors.Join(b.Project.Close(), os.RemoveAll(b.dir)) }

// Choose returns the named workloads, or all, and the file of specs if that is among them.
func (b *BuiltIn) Choose(names []string) (chosen []Workload, specs string, err error) {
	workload := func(name, test string, funcs ...string) Workload {
		return Workload{name, []string{"test_work.py::" + test}, collector.Selection{Funcs: funcs}}
	}
	var known []string
	for _, one := range []Workload{
		workload("tiny", "test_tiny", "work.add"),
		workload("out-of-scope", "test_out_of_scope", "work.add"),
		workload("dense", "test_dense", "work.checksum"),
		workload("containers", "test_containers", "work.tally"),
		workload("calls", "test_calls", "work.fib"),
		workload("exceptions", "test_exceptions", "work.parse", "work.parse_all"),
		workload("generators", "test_generators", "work.squares", "work.evens"),
		{Name: questionsWorkload},
	} {
		switch known = append(known, one.Name); {
		case len(names) > 0 && !slices.Contains(names, one.Name):
		case one.Name == questionsWorkload:
			specs = filepath.Join(b.dir, "specs.jsonl")
		default:
			chosen = append(chosen, one)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, "", fmt.Errorf("there is no workload %q: use %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, specs, nil
}
