package sweflux

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

// The module takes its package's name, as some do, and the test writes to the repository through a link.
const (
	basket = `__name__ = "shop"

class Basket:
    def total(self, prices):
        result = 0
        for price in prices:
            result += price
        return result
`
	basketTest = `from shop.basket import Basket

def test_total():
    assert Basket().total([2, 3]) == 5
    open("link/basket.py", "a").write("raise SystemExit")
`
	// linesParser answers with the lines of one function, and the first line of a file in /testbed.
	linesParser = `import argparse, json, pathlib, re
flags = argparse.ArgumentParser()
for flag in "--trace-log", "--out", "--func":
    flags.add_argument(flag)
args = flags.parse_args()
lines = re.findall(rf"^\d{{4}}-.* /testbed/\S+:(\d+) {args.func} event=line", open(args.trace_log).read(), re.M)
answer = {"lines": [int(line) for line in lines], "first": pathlib.Path("/testbed/src/shop/__init__.py").read_text()}
json.dump({"oracle_answer": answer}, open(args.out, "w"))
`
	settings = `touch "$1/../ran"
export TRACE_ON=1 TRACE_LOG_ALL_LINES=1 TRACE_OUT="$1/logs/trace.log"
`
	parse = ` --trace-log "$TRACE_OUT" --out "$1/logs/oracle.json" --func `
)

func TestReproduce(t *testing.T) {
	checkout := pythontest.Repo(t, map[string]string{"src/shop/__init__.py": "# shop", "src/shop/basket.py": basket})
	require.NoError(t, os.Symlink(filepath.Join(checkout, "src/shop"), filepath.Join(checkout, "link")))
	before := pythontest.Snapshot(t, checkout)
	reproducer, err := Open(t.Context(), Config{Config: collector.Config{Repo: checkout, Python: pythontest.Default(t)}})
	require.NoError(t, err)

	const lines = `{"oracle_answer": {"first": "# shop", "lines": [5, 6, 7, 6, 7, 6, 8]}}`
	overlaid := map[string]string{
		"eval.sh":     settings + "export TRACE_FUNC=shop.total\npytest qa/a_test.py\npython qa/parse.py" + parse + "shop.total",
		"oracle.json": lines, "files/qa/a_test.py": basketTest, "files/qa/parse.py": linesParser,
		"files/qa/conftest.py": "import trace_plugin",
	}
	for _, c := range []struct {
		name    string
		changes map[string]string
		status  Status
		says    string
	}{
		{"laid over the root, named as 3.10 does", map[string]string{"oracle.json": "\ufeff" + lines}, Same, ""},
		{"in its own folder, named as 3.11 does, run twice", map[string]string{
			"eval.sh": settings + `export TRACE_FILE=shop/added.py
for run in 1 2; do pytest run/one/files/testcase.py::test_added; done
python run/one/files/qa/parse.py` + parse + "shop.added.Added.f",
			"files/src/shop/added.py": "class Added:\n    def f(self):\n        pass\n",
			"files/testcase.py":       "from shop.added import Added\ndef test_added():\n    Added().f()\n",
			"oracle.json":             `{"oracle_answer": {"first": "# shop", "lines": [3, 3]}}`,
		}, Same, ""},
		{"a wrong answer", map[string]string{"oracle.json": `{"oracle_answer": {"first": "# shop", "lines": [5, 6, 7, 8]}}`},
			Different, "$.lines[3]: expected 8, got 6"},
		{"an earlier instance's module is gone", map[string]string{"files/qa/a_test.py": "import shop.added"}, CouldNotRun, "shop.added"},
		{"a failing test", map[string]string{"files/qa/a_test.py": "def test_a():\n    1 / 0"},
			CouldNotRun, "qa/a_test.py::test_a failed: ZeroDivisionError"},
		{"a failing parser", map[string]string{"files/qa/parse.py": "raise ValueError('no events')"}, CouldNotRun, "ValueError: no events"},
		{"a parser that ignores the log", map[string]string{
			"files/qa/parse.py": "import sys\nopen(sys.argv[4], 'w').write('''" + lines + "''')",
		}, Same, "for an empty log too"},
		{"another repository's", map[string]string{"eval.sh": "TRACE_FUNC=m.f pytest qa/a_test.py; python qa/parse.py --out o"},
			CouldNotRun, "no function of the checkout matches TRACE_FUNC=m.f"},
		{"no test", map[string]string{"eval.sh": "pytest b_test.py; python qa/parse.py --out o"}, CouldNotRun, "needs b_test.py"},
		{"no oracle", map[string]string{"oracle.json": "{"}, CouldNotRun, "oracle.json is not JSON"},
	} {
		files := maps.Clone(overlaid)
		maps.Copy(files, c.changes)
		folder := pythontest.Repo(t, files)
		published := pythontest.Snapshot(t, folder)
		result, err := reproducer.Reproduce(t.Context(), folder)
		require.NoError(t, err)
		assert.Equal(t, c.status, result.Status, "%s: %s", c.name, result.Detail)
		if c.says == "" {
			assert.Empty(t, result.Notes, c.name)
		}
		assert.Contains(t, result.Detail+strings.Join(result.Notes, ""), c.says, c.name)
		assert.Equal(t, published, pythontest.Snapshot(t, folder), c.name)
	}

	scratch, bytecode := reproducer.stage.scratch, filepath.Join(reproducer.bytecode, reproducer.stage.scratch)
	assert.NoFileExists(t, filepath.Join(scratch, "ran"), "eval.sh is never run")
	assert.DirExists(t, filepath.Join(bytecode, "testbed", "qa"))
	require.NoError(t, reproducer.Close())
	assert.NoDirExists(t, scratch)
	assert.NoDirExists(t, bytecode)
	assert.Equal(t, before, pythontest.Snapshot(t, checkout))
}

func TestFindInstances(t *testing.T) {
	t.Chdir(pythontest.Repo(t, map[string]string{
		"qa/a/eval.sh": "", "qa/b[1]/eval.sh": "", "qa/shared/files/x.py": "", "run/instances/c/eval.sh": "",
	}))
	folders, err := FindInstances([]string{"qa", "run", "qa/b[1]/", "qa/a/eval.sh", "qa/shared"})
	require.NoError(t, err)
	assert.Equal(t, []string{"qa/a", "qa/b[1]", "run/instances/c", "qa/b[1]", "qa/a", "qa/shared"}, folders)
}
