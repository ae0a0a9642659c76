package exactness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

var modes = []collector.Mode{collector.Flow, collector.Step}

// subject is some tests of a repository, and the code to watch while they run.
type subject struct {
	repo, python string
	tests, under []string
	path         []string // more folders for PYTHONPATH
	vars         []string // more NAME=VALUE
	args         []string // for pytest
	truthArgs    []string // for the runs without fluxtrace
}

// testRun is what one test did, by either account.
type testRun struct {
	ID       string
	Outcome  string
	Events   []event
	gaps     []trace.Gap
	children []trace.Child
}

// event is the part of an event that both accounts give.
type event struct {
	shape
	Thread  int
	Result  string // the value returned or yielded, or the exception's message
	Changed map[string]string
	Deleted []string
	locals  map[string]string // all of them
}

// shape is an event without its values.
type shape struct {
	Kind          string // as in show, and "unwind" for a return by an exception
	Func          string // file:first line:name
	Line          int
	Frame, Parent int
	Direct        bool
	Exception     string
}

// inexact stands for a value on which fluxtrace makes no claim.
const inexact = "\x00inexact"

func testdata(parts ...string) string {
	return filepath.Join(pythontest.Root(), "collector", "exactness", "testdata", filepath.Join(parts...))
}

func (s subject) env() []string {
	return append([]string{"PYTHONPATH=" + strings.Join(append([]string{testdata("plugins")}, s.path...), ":")}, s.vars...)
}

// truth runs the tests under sys.settrace, or untraced if there is no code to watch.
func (s subject) truth(t *testing.T) []*testRun {
	t.Helper()
	out := filepath.Join(t.TempDir(), "truth.jsonl")
	interpreter, err := python.Find(t.Context(), "", s.python)
	require.NoError(t, err)
	env, _, err := python.Environ(append(s.env(), "PYTHONHASHSEED=0", "TRUTH_OUT="+out,
		"PYTHONPYCACHEPREFIX="+filepath.Join(pythontest.Root(), ".cache", "bytecode", interpreter.Version),
		"HYPOTHESIS_STORAGE_DIRECTORY="+t.TempDir(), "TRUTH_UNDER="+strings.Join(s.under, ":")))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), s.python, slices.Concat(
		strings.Fields("-m pytest -q -p steady -p truth -o cache_dir="+t.TempDir()), s.args, s.truthArgs, s.tests)...)
	cmd.Dir, cmd.Env = s.repo, env
	printed, err := cmd.CombinedOutput()
	require.Contains(t, []int{0, 1}, cmd.ProcessState.ExitCode(), "%v\n%s", err, printed)

	file, err := os.Open(out)
	require.NoError(t, err, "%s", printed)
	defer file.Close()
	var runs []*testRun
	for decoder := json.NewDecoder(file); decoder.More(); {
		run := new(testRun)
		require.NoError(t, decoder.Decode(run))
		runs = append(runs, run)
	}
	require.NotEmpty(t, runs, "%s", printed)
	return fillLocals(runs)
}

func open(t *testing.T, config collector.Config) *collector.Project {
	t.Helper()
	project, err := collector.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, project.Close()) })
	return project
}

func everythingUnder(paths ...string) trace.Scope {
	return trace.Scope{Under: paths, Rest: trace.Capture{Lines: true, Locals: true, Results: true}}
}

// traced runs the tests under fluxtrace.
func (s subject) traced(t *testing.T, mode collector.Mode) []*testRun {
	t.Helper()
	request := collector.Request{Tests: s.tests, Scope: everythingUnder(s.under...), Mode: mode, Recheck: true}
	project := open(t, collector.Config{Repo: s.repo, Python: s.python, Env: s.env(), PytestArgs: append([]string{"-p", "steady"}, s.args...)})
	var flux bytes.Buffer
	_, err := project.Record(t.Context(), request, &flux)
	require.NoError(t, err)
	runs, _ := readRuns(t, flux.Bytes())
	return runs
}

// readRuns reads a whole trace. A gap or child outside a test goes to the test that it names, else to
// the one before it, or the first.
func readRuns(t *testing.T, flux []byte) (runs []*testRun, end *trace.End) {
	t.Helper()
	reader, err := trace.NewReader(bytes.NewReader(flux))
	require.NoError(t, err)
	defer reader.Close()
	runs = []*testRun{{}}
	for record, err := range reader.Records() {
		require.NoError(t, err)
		run := runs[len(runs)-1]
		switch record := record.(type) {
		case *trace.Test:
			if run.ID == "" {
				run.ID = record.ID
			} else {
				runs = append(runs, &testRun{ID: record.ID})
			}
		case *trace.Event:
			run.Events = append(run.Events, eventOf(record))
		case *trace.Outcome:
			run.Outcome = record.Result
		case *trace.Gap:
			for _, named := range runs {
				if strings.HasPrefix(record.Detail, named.ID+" ") {
					run = named
				}
			}
			run.gaps = append(run.gaps, *record)
		case *trace.Child:
			run.children = append(run.children, *record)
		case *trace.End:
			end = record
		}
	}
	return fillLocals(runs), end
}

func eventOf(e *trace.Event) event {
	out := event{
		shape: shape{
			Kind: e.Kind.String(), Func: fmt.Sprintf("%s:%d:%s", e.Func.File.Path, e.Func.FirstLine, e.Func.CodeName),
			Line: e.Line, Frame: e.Frame, Parent: e.Parent, Direct: e.Direct,
		},
		Thread: e.Thread, Result: textOf(e.Value), Changed: map[string]string{}, Deleted: e.Deleted,
	}
	if e.Raised {
		out.Kind = "unwind"
	}
	if e.Kind == trace.Raise {
		out.Exception, out.Result = e.Exception.Type, textOf(e.Exception.Message)
	}
	for _, local := range e.Locals {
		out.Changed[local.Name] = textOf(&local.Value)
	}
	return out
}

func textOf(value *trace.Value) string {
	switch {
	case value == nil:
		return ""
	case value.Inexact != "":
		return inexact
	}
	return value.Repr
}

func fillLocals(runs []*testRun) []*testRun {
	frames := map[int]map[string]string{}
	for _, run := range runs {
		for n := range run.Events {
			e := &run.Events[n]
			if len(e.Changed)+len(e.Deleted) > 0 {
				locals := map[string]string{}
				maps.Copy(locals, frames[e.Frame])
				maps.Copy(locals, e.Changed)
				for _, name := range e.Deleted {
					delete(locals, name)
				}
				frames[e.Frame] = locals
			}
			e.locals, e.Changed = frames[e.Frame], nil
		}
	}
	return runs
}
