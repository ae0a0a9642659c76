package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/questions/eval/evaltest"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func open(t *testing.T, bench *suite.Suite, id string) *Workspace {
	workspaces, err := Open(t.Context(), bench, bench.Records)
	require.NoError(t, err)
	return workspaces[id]
}

func call(t *testing.T, w *Workspace, tool, arguments string) string {
	result, err := w.Call(tool, arguments)
	require.NoError(t, err)
	return result
}

func TestAnswersAndUntrackedFilesAreOutOfReach(t *testing.T) {
	bench, repo := evaltest.Benchmark(t, 2)
	w := open(t, bench, "q0")
	for _, path := range []string{
		"bench/questions.jsonl", "bench/manifest.json", "door/questions.jsonl", "gold.py", "keys.py", "far.py", "local.py",
		".env", "settings.py", ".git/index", "docs/copy.json", "docs/page.html", ".envrc",
		"old/oracle.json", "src/../bench/questions.jsonl",
		"../" + filepath.Base(repo) + "/.env", filepath.Join(repo, ".env"), "variants/v/test_cart.py",
	} {
		_, err := w.Call("read_file", fmt.Sprintf(`{"path": %q}`, path))
		assert.ErrorIs(t, err, errNoFile, path)
	}
	assert.Equal(t, "no line matches", call(t, w, "search", `{"pattern": "`+evaltest.Secret+`"}`))
	assert.Equal(t, "alias.py\ndocs/\nsrc/\ntests/", call(t, w, "list_dir", ""))

	copied := t.TempDir()
	require.NoError(t, w.CopyTo(copied))
	assert.FileExists(t, filepath.Join(copied, "alias.py"))
	assert.NoDirExists(t, filepath.Join(copied, "docs"))
	assert.Contains(t, call(t, open(t, bench, "q1"), "read_file", `{"path": "variants/v/test_cart.py"}`), "varied()")
}

func TestWithoutGitOnlyPythonIsShown(t *testing.T) {
	bench, repo := evaltest.Benchmark(t, 2)
	require.NoError(t, os.RemoveAll(filepath.Join(repo, ".git")))
	assert.Equal(t, "alias.py\nlocal.py\nsettings.py\nsrc/\ntests/", call(t, open(t, bench, "q0"), "list_dir", `{"path": "/"}`))
}

func TestChangedCodeIsRefused(t *testing.T) {
	bench, repo := evaltest.Benchmark(t, 2)
	require.NoError(t, os.WriteFile(filepath.Join(repo, "src/shop/cart.py"), []byte("\n"), 0o644))
	_, err := Open(t.Context(), bench, bench.Records)
	assert.ErrorContains(t, err, "src/shop/cart.py changed")
}

func TestTools(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 2)
	w := open(t, bench, "q0")
	assert.Equal(t, "src/shop/cart.py\n4| class Cart:\n5|     def total(self, items):\n", call(t, w, "get_repo_map", `{"path": "./src/shop/cart.py"}`))
	assert.Equal(t, "cart.py\ntax.py", call(t, w, "list_dir", `{"path": "src/shop/"}`))
	assert.Equal(t, "4| def rate():\n5|     return RATE\n[the file goes on to line 9]\n",
		call(t, w, "read_file", `{"path": "src/shop/tax.py", "start_line": "4", "end_line": 5}`))
	assert.Equal(t, "src/shop/tax.py:1| RATE = 2", call(t, w, "search", `{"pattern": "^RA", "path": "src"}`))
	for _, bad := range [][3]string{
		{"read_file", `{"path": "alias.py", "start_line": 1e99}`, "the file has 9"},
		{"search", `{"pattern": "("}`, "missing closing )"},
		{"search", `{"pattern`, "must be a JSON object"},
		{"bash", `{}`, "no such tool"},
	} {
		_, err := w.Call(bad[0], bad[1])
		assert.ErrorContains(t, err, bad[2])
	}
}

func TestInlineSourceFollowsNamesWhileThereIsRoom(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 2)
	w := open(t, bench, "q0")
	assert.Contains(t, w.source(DefaultSourceSize), "<file name=\"src/shop/tax.py\">\n1| RATE = 2\n...\n4| def rate():\n5|     return RATE\n...\n</file>")
	assert.Equal(t, `<file name="src/shop/cart.py">
...
4| class Cart:
5|     def total(self, items):
6|         for item in items:
7|             yield item * rate()
</file>

<file name="tests/test_cart.py">
...
4| def test_total():
5|     assert list(Cart().total([1]))
</file>

`, w.source(1))
}

func TestBlocks(t *testing.T) {
	lines := strings.Split(`@mark(
    x=1,
)
async def f(
    a,
):
    text = """
def not_a_function():
"""
# a comment at the margin
    def inner(): pass

class C:
    LIMIT: int = 3`, "\n")
	var found []string
	for _, b := range blocks(lines) {
		found = append(found, fmt.Sprint(b.qualname(), " ", b.first+1, b.end))
	}
	assert.Equal(t, []string{"f 1 11", "f.inner 11 11", "C 13 14", "C.LIMIT 14 14"}, found)
}
