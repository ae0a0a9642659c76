package perturb_test

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/verify"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

var files = map[string]string{
	"steps.py": `import os


def collatz(n):
    count = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        count += 1
    return count


def tidy(number):
    try:
        os.remove(f"{os.environ['KEPT']}/{number}")
    except BaseException:
        pass
    return collatz(number)


def measure(text):
    return collatz(len(text))
`,
	"conftest.py":       "def pytest_configure():\n    pass\n",
	"tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef start():\n    return 6\n",
	// A try that took this helper from its parent would find the name taken.
	"tests/names.py": "TAKEN = set()\n\n\ndef take(name):\n    if name in TAKEN:\n        raise KeyError(name)\n    TAKEN.add(name)\n",
	"tests/test_fixture.py": `import names
import steps

names.take(__name__.rpartition(".")[2])


def test_fixture(start):
    assert steps.collatz(start) + 100 == 108
`,
	// Each is alone in its file, so that it cannot borrow another's cases.
	"tests/test_tidy.py": "import steps\n\n\ndef test_tidy():\n    assert steps.tidy(6)\n",
	"tests/test_path.py": "import steps\n\n\ndef test_path():\n    assert steps.measure('a/b.txt')\n",
}

// benchmark asks of each test how often collatz loops.
func benchmark(t *testing.T, config collector.Config) *suite.Suite {
	project, err := collector.Open(t.Context(), config)
	require.NoError(t, err)
	defer project.Close()
	repo, err := suite.Describe(t.Context(), project, "steps")
	require.NoError(t, err)
	repo.Used = []string{"steps.py"}
	s := &suite.Suite{Manifest: suite.Manifest{Repos: []suite.Repo{repo}}, Places: map[string]suite.Place{"steps": {Repo: project.Root, Python: config.Python}}}
	v := vet.New(project)
	for _, name := range []string{"fixture", "path", "tidy"} {
		seen, err := v.Observe(t.Context(), []string{"tests/test_" + name + ".py::test_" + name})
		require.NoError(t, err)
		c, err := v.Assess(t.Context(), seen, questions.Spec{Ask: "loop_iteration_count", Func: "steps.collatz", Invocation: 1, Loop: 6})
		require.NoError(t, err)
		c.Record.ID, c.Record.Repo = name, "steps"
		s.Records = append(s.Records, c.Record)
	}
	out, err := suite.Begin(filepath.Join(t.TempDir(), "bench"), suite.Job{Command: "harvest"})
	require.NoError(t, err)
	defer out.Close()
	require.NoError(t, out.Finish(s))
	return s
}

func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			all[name] = string(data)
		}
		return err
	}))
	return all
}

func TestVariants(t *testing.T) {
	python, root, work := pythontest.Default(t), pythontest.Repo(t, files), t.TempDir()
	// The original removes 6, which is not there. Its neighbours are.
	kept := pythontest.Repo(t, map[string]string{"5": "", "7": "", "8": "", "9": "", "12": "", "13": ""})
	config := collector.Config{Repo: root, Python: python, Env: []string{"KEPT=" + kept}}
	from, before, options := benchmark(t, config), contents(t, root), perturb.Options{Config: config}

	made, err := perturb.Run(t.Context(), from, filepath.Join(work, "whole"), options)
	require.NoError(t, err)
	assert.Equal(t, before, contents(t, root))
	assert.Len(t, contents(t, kept), 6)
	assert.Equal(t, map[string]int{"fenced": 1, "guarded-inputs": 1}, made.Report.Reasons("variant"))
	require.Len(t, made.Records, 1)
	variant, original := made.Records[0], from.Records[0]
	assert.Equal(t, "fixture", variant.VariantOf)
	assert.Equal(t, original.Spec, variant.Spec)
	assert.NotEqual(t, original.Answer, variant.Answer)
	assert.Greater(t, variant.Difficulty.Score, original.Difficulty.Score)
	assert.Contains(t, variant.Edit, "-    assert steps.collatz(start) + 100 == 108\n")
	assert.Contains(t, perturb.Summarize(from, made).Yield.String(), "1 of 3 questions have a variant; 1 of the 1 variants are harder")

	t.Run("merged shards, one of them resumed, equal the single run", func(t *testing.T) {
		shards := []string{filepath.Join(work, "0"), filepath.Join(work, "1")}
		ctx, interrupt := context.WithCancel(t.Context())
		cut := options
		cut.Shard, cut.Progress = suite.Shard{Count: 2}, func(int, int, string) { interrupt() }
		_, err := perturb.Run(ctx, from, shards[0], cut)
		require.ErrorIs(t, err, context.Canceled)
		for i, dir := range shards {
			part := options
			part.Shard = suite.Shard{Index: i, Count: 2}
			_, err := perturb.Run(t.Context(), from, dir, part)
			require.NoError(t, err)
		}
		_, err = suite.Merge(shards, filepath.Join(work, "merged"))
		require.NoError(t, err)
		assert.Equal(t, contents(t, made.Dir), contents(t, filepath.Join(work, "merged")))
	})

	t.Run("moved into the repository, it is a benchmark like any other", func(t *testing.T) {
		require.NoError(t, os.Rename(made.Dir, filepath.Join(root, "moved")))
		moved, err := suite.Open(filepath.Join(root, "moved"))
		require.NoError(t, err)
		again, err := perturb.Run(t.Context(), moved, filepath.Join(root, "again"), options)
		require.NoError(t, err)
		require.Len(t, again.Records, 1, again.Report)
		assert.Equal(t, variant.ID, again.Records[0].VariantOf)
		assert.NotEqual(t, variant.Answer, again.Records[0].Answer)
		report, err := verify.Run(t.Context(), again, verify.Options{Config: config})
		require.NoError(t, err)
		assert.NoError(t, report.Err())

		cmd := exec.Command(python, "-m", "pytest", again.Tests(again.Records[0])[0])
		cmd.Dir = root
		output, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s", output)
	})

	t.Run("changed source is named", func(t *testing.T) {
		require.NoError(t, os.WriteFile(filepath.Join(root, "steps.py"), nil, 0o644))
		_, err := perturb.Run(t.Context(), from, filepath.Join(work, "stale"), options)
		assert.ErrorContains(t, err, "steps has changed since its questions were made (steps.py)")
	})
}
