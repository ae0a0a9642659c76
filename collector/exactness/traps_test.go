package exactness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// unpack writes an archive of testdata out as a repository.
func unpack(t *testing.T, name string) string {
	t.Helper()
	archive, err := txtar.ParseFile(testdata(name + ".txtar"))
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = strings.Replace(string(file.Data), "# 300 blank lines", strings.Repeat("\n", 300), 1)
	}
	return pythontest.Repo(t, files)
}

func eachMode(t *testing.T, test func(t *testing.T, mode collector.Mode)) {
	t.Helper()
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) { test(t, mode) })
	}
}

func causes(run *testRun) []string {
	var causes []string
	for _, gap := range run.gaps {
		causes = append(causes, gap.Cause)
	}
	return causes
}

// callsOf returns the call events of the functions with this name.
func callsOf(run *testRun, name string) []event {
	return slices.DeleteFunc(slices.Clone(run.Events), func(e event) bool {
		return e.Kind != "call" || !strings.HasSuffix(e.Func, ":"+name)
	})
}

func TestTraps(t *testing.T) {
	t.Parallel()
	pythontest.Each(t, func(t *testing.T, python string) {
		s := subject{repo: unpack(t, "traps"), python: python, under: []string{"app"}, vars: []string{"PYDEVD_USE_FRAME_EVAL=YES"}}
		truth := s.truth(t)
		for _, run := range truth {
			require.Equal(t, "passed", run.Outcome, run.ID)
			require.NotEmpty(t, run.Events, run.ID)
		}
		eachMode(t, func(t *testing.T, mode collector.Mode) { assertExact(t, s.traced(t, mode), truth) })
	})
}

func TestAwkwardTestsAreWholeOrRefused(t *testing.T) {
	t.Parallel()
	mayRefuse := map[string]string{
		"test_01_recursion_error_out_of_scope": "recursion-limit",
		"test_01_recursion_error_in_scope":     "recursion-limit",
		"test_13_another_tracer":               "hook-replaced",
		"test_18_repr_that_mutates":            "repr-mutates",
		"test_18_held_locals":                  "locals-held",
	}
	pythontest.Each(t, func(t *testing.T, python string) {
		s := subject{repo: unpack(t, "awkward"), python: python, under: []string{"app.py"}}
		eachMode(t, func(t *testing.T, mode collector.Mode) {
			runs := s.traced(t, mode)
			require.Len(t, runs, 17, "the last gaps: %v", runs[len(runs)-1].gaps)
			for _, run := range runs {
				_, name, _ := strings.Cut(run.ID, "::")
				assert.Equal(t, "passed", run.Outcome, name)
				if run.gaps != nil || name == "test_18_repr_that_mutates" {
					assert.Equal(t, []string{mayRefuse[name]}, slices.Compact(causes(run)), name)
					continue
				}
				if marks := callsOf(run, "mark"); assert.Len(t, marks, 1, name) {
					assert.Equal(t, "1", marks[0].locals["n"], name)
				}
				assert.Equal(t, strings.HasPrefix(name, "test_14"), run.children != nil, name)
				assert.Equal(t, strings.HasPrefix(name, "test_14") && name != "test_14_native_child",
					slices.ContainsFunc(run.children, func(child trace.Child) bool { return child.Python }), name)
				for _, call := range callsOf(run, "holds") {
					assert.Equal(t, inexact, call.locals["value"], name)
				}
			}
		})
	})
}

// Trap 8: pydevd takes a condition that raises for false, and hides locals from generator expressions.
func TestProbesThatRaiseOrNestScopes(t *testing.T) {
	t.Parallel()
	repo := pythontest.Repo(t, map[string]string{
		"app.py":      "later = 1\ndef f(xs, k):\n    later = 2\n",
		"test_app.py": "import app\ndef test():\n    app.f([1, 5], 3)\n",
	})
	want := map[string]trace.Status{
		"any(v > k for v in xs)": trace.True, "all(v > k for v in xs)": trace.False,
		"missing": trace.Unbound, "later": trace.Unbound, "xs[k]": trace.Threw,
	}
	scope := trace.Scope{Under: []string{"app.py"}}
	for expr := range want {
		scope.Rest.Probes = append(scope.Rest.Probes, trace.Probe{Expr: expr, Truth: true, Entry: true})
	}
	project := open(t, collector.Config{Repo: repo, Python: pythontest.Default(t)})
	eachMode(t, func(t *testing.T, mode collector.Mode) {
		var flux bytes.Buffer
		_, err := project.Record(t.Context(), collector.Request{Scope: scope, Mode: mode}, &flux)
		require.NoError(t, err)
		reader, err := trace.NewReader(&flux)
		require.NoError(t, err)
		defer reader.Close()
		got := map[string]trace.Status{}
		for record, err := range reader.Records() {
			require.NoError(t, err)
			if e, ok := record.(*trace.Event); ok {
				for _, reading := range e.Readings {
					got[scope.Rest.Probes[reading.Probe].Expr] = reading.Status
				}
			}
		}
		assert.Equal(t, want, got)
	})
}

// Trap 16: the code runs from another path than the repository's.
func TestCodeRunFromAnotherPath(t *testing.T) {
	t.Parallel()
	const code = "def f(n):\n    return n + 1\n"
	files := map[string]string{"src/app/__init__.py": code, "test_app.py": "import app\ndef test():\n    assert app.f(1) == 2\n"}
	run := func(t *testing.T, repo, importFrom string, under string) *testRun {
		return subject{repo: repo, python: pythontest.Default(t), under: []string{under}, path: []string{importFrom}}.traced(t, collector.Flow)[0]
	}
	t.Run("symbolic link", func(t *testing.T) {
		link := filepath.Join(t.TempDir(), "link")
		require.NoError(t, os.Symlink(pythontest.Repo(t, files), link))
		got := run(t, link, filepath.Join(link, "src"), "src")
		assert.Empty(t, got.gaps)
		assert.Len(t, callsOf(got, "f"), 1)
	})
	t.Run("installed copy", func(t *testing.T) {
		site := pythontest.Repo(t, map[string]string{"site-packages/app/__init__.py": code})
		got := run(t, pythontest.Repo(t, files), filepath.Join(site, "site-packages"), "src")
		assert.True(t, got.gaps != nil || len(callsOf(got, "f")) == 1, "neither traced nor refused")
	})
	t.Run("installed copy that differs", func(t *testing.T) {
		site := pythontest.Repo(t, map[string]string{"site-packages/app/__init__.py": "def f(n):\n    return n * 2\n"})
		assert.NotEmpty(t, run(t, pythontest.Repo(t, files), filepath.Join(site, "site-packages"), "src").gaps)
	})
	t.Run("moved with its bytecode", func(t *testing.T) {
		repo, moved := pythontest.Repo(t, files), filepath.Join(t.TempDir(), "moved")
		plain := exec.CommandContext(t.Context(), pythontest.Default(t), "-m", "pytest")
		plain.Dir, plain.Env = repo, []string{"PYTHONPATH=src"}
		require.NoError(t, plain.Run())
		require.NoError(t, os.Rename(repo, moved))
		require.DirExists(t, filepath.Join(moved, "__pycache__"))
		got := run(t, moved, "src", "test_app.py")
		assert.Empty(t, got.gaps)
		assert.Len(t, callsOf(got, "test"), 1)
	})
}
