package inputs_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

// guide says that every line ran, and reached the function.
type guide struct{}

func (guide) Ran(*replica.Module, *source.Node) bool     { return true }
func (guide) Reaches(*replica.Module, *source.Node) bool { return true }
func (guide) Early(*replica.Module, *source.Node) bool   { return true }
func (guide) Heat(*replica.Module, *source.Node) float64 { return 1 }
func (guide) Received(string) bool                       { return false }

func find(t *testing.T, text string, hints inputs.Hints) (*inputs.Inputs, *replica.Replica, *source.Index) {
	return findIn(t, text, "test_it", hints)
}

func findIn(t *testing.T, text, test string, hints inputs.Hints) (*inputs.Inputs, *replica.Replica, *source.Index) {
	root := pythontest.Repo(t, map[string]string{"test_it.py": text, "NOTES": ""})
	index := source.NewIndex(root, pythontest.Default(t), "", "")
	t.Cleanup(func() { _ = index.Close() })
	r, err := (&replica.Library{Root: root, Index: index}).Gather(t.Context(), root, []string{"test_it.py::" + test})
	require.NoError(t, err)
	r.Relax(guide{}, replica.Style{})
	return inputs.Find(r, guide{}, hints), r, index
}

func TestPathsCommandsAndAddressesAreNoInputs(t *testing.T) {
	in, _, _ := find(t, `
def wipe(what):
    shutil.rmtree(what)

def test_it(tmp_path):
    f("/var/data", "build/out", "notes.txt", "NOTES", "https://example.org/1", "10.0.0.1", "db:5432", "rm -r x", "a@b.org")
    f(outputDir="a", port=81, options={"host": "b"})
    subprocess.run(["ls", "c"])
    f(tmp_path / "d")
    first = "e"
    second = first
    os.remove(second)
    wipe("g")
    clean("h")
    f("kept", "1/2/2020", "/users/[id]", 7, True)
`, inputs.Hints{Params: map[string][]string{"clean": {"folder"}}})
	var literals []string
	for _, site := range in.Sites {
		if site.Node.Is("Constant", "List", "Dict") {
			literals = append(literals, site.Module.Source(site.Node))
		}
	}
	assert.Equal(t, []string{`"host"`, `"kept"`, `"1/2/2020"`, `"/users/[id]"`, "7", "True"}, literals)
}

func TestEditsKeepTheirTypeAndUseTheHints(t *testing.T) {
	in, _, index := find(t, `
def test_other():
    g("borrowed", strict=True)

def test_it():
    g("2021-03-04")
    g("see [1](http://a.org/2), or /usr/lib/x")
    f(40, -2.5, 0xff, b"\x00a b", r"a\d, b\"", 'it\'s é', ("a, b"  # "c"
      " c, d"), """x = "1"
y = 2
""", [1, 2], (3,), {"k": 1}, {4}, "")
`, inputs.Hints{Numbers: []float64{1000}, Strings: []string{"magic"}})
	rng, all := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for _, site := range in.Sites {
		var texts []string
		for i := range 150 {
			if edit, ok := in.Edit(rng, site, inputs.Lean(i%3)); ok {
				texts, all[edit.Text] = append(texts, "("+edit.Text+")"), true
			}
		}
		require.NotEmpty(t, texts, site.Module.Source(site.Node))
		list, err := index.Expr(t.Context(), "["+strings.Join(texts, ",\n")+"]")
		require.NoError(t, err, site.Module.Source(site.Node))
		for i, edited := range list.List("elts") {
			assert.Equal(t, typeOf(site.Node), typeOf(edited), texts[i])
		}
	}
	for text := range all {
		for _, url := range regexp.MustCompile(`\w+://[\w./]*`).FindAllString(text, -1) {
			assert.Equal(t, "http://a.org/2", url, text)
		}
	}
	for _, want := range []string{"999", "1000", "1001", `"borrowed"`, `"magic"`, "[2, 1]", `g("2021-03-04", strict=True)`} {
		assert.Contains(t, all, want)
	}
}

func typeOf(n *source.Node) string {
	if n.Is("UnaryOp") {
		n = n.Child("operand")
	}
	return n.Type + n.Attr("kind")
}

func written(t *testing.T, r *replica.Replica, edits ...replica.Patch) string {
	dir := t.TempDir()
	require.NoError(t, r.Write(dir, edits))
	text, err := os.ReadFile(filepath.Join(dir, "test_it.py"))
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

// outcomes returns each text that one edit of the test's file gives.
func outcomes(t *testing.T, in *inputs.Inputs, r *replica.Replica) map[string]bool {
	rng, all, done := rand.New(rand.NewPCG(1, 2)), map[string]bool{}, map[replica.Patch]bool{}
	for _, site := range in.Sites {
		for i := range 200 {
			if edit, ok := in.Edit(rng, site, inputs.Lean(i%3)); ok && !done[edit] {
				all[written(t, r, edit)], done[edit] = true, true
			}
		}
	}
	return all
}

func TestCasesAreRepeatedChosenAndBorrowed(t *testing.T) {
	in, r, _ := find(t, `
def test_lends():
    assert h(None) == 1
    os.remove(name)
    f(...)

def test_needs_a_fixture(other):
    f(other)

def test_it():
    assert f(True) == 3
    assert g() == 4`, inputs.Hints{})
	in.AddCases(r, guide{})
	assert.NotContains(t, outcomes(t, in, r), "def test_it():\n    f(True)\n    f(True)\n    g()")
	in.LastResort = true
	var want []string
	for _, body := range []string{
		"f(False); g()", "f(False); f(True); g()", // an edit, and a repeat with it
		"f(True); f(True); g()", "f(True); f(True); f(True); g()", "f(True); g(); g()", "f(True); g(); g(); g()",
		"f(True); g()", "g(); f(True)", "f(True)", "g()",
		"f(...); g()", "f(...); f(True); g()", // a value from the other test
		"h(None); f(True); g()", "f(True); g(); h(None)", "h(None)", // its statement
	} {
		want = append(want, "def test_it():\n    "+strings.ReplaceAll(body, "; ", "\n    "))
	}
	assert.ElementsMatch(t, want, slices.Collect(maps.Keys(outcomes(t, in, r))))
}

func TestALoanBringsTheParametersAndFixturesThatItNeeds(t *testing.T) {
	const head = "@pytest.fixture\ndef shop():\n    return Shop()\n\n@pytest.fixture\ndef disk():\n    return open(name)\n\n"
	in, r, _ := findIn(t, head+`class TestOthers:
    @pytest.mark.parametrize("size, want", [(big, 1)])
    def test_lends(self, shop, size, want):
        unused = 5
        box = Box(size)
        assert shop.sell(box) == want

def test_writes(disk):
    f(disk)

def test_unknown(database):
    f(database)

@pytest.mark.skip
def test_marked():
    f(marked)

@pytest.mark.network
class TestMarked:
    def test_in_a_marked_class(self):
        f(marked)

class TestMocked:
    def setUp(self):
        mock.patch(sender).start()

    def test_behind_a_mock(self):
        f(mocked)

def test_skips():
    pytest.skip()
    f(skipped)

def test_it():
    f()
`, "test_it", inputs.Hints{})
	in.AddCases(r, guide{})
	require.Len(t, in.Loans, 1)
	edit, ok := in.Edit(rand.New(rand.NewPCG(1, 2)), in.Loans[0], inputs.Whole)
	require.True(t, ok)
	assert.Equal(t, "    size = big\n    box = Box(size)\n    shop.sell(box)\n", edit.Text)
	assert.Contains(t, written(t, r, append(in.Loans[0].Needs, edit)...), "def test_it(shop):\n")
}

func TestLongShotsChangeTheCallButNothingThatReachesOutward(t *testing.T) {
	_, r, index := find(t, "def test_it():\n    a.reset()\n    f(a, b, k=c)\n    g(a, 'x/y.txt')\n", inputs.Hints{})
	file, err := index.File(t.Context(), pythontest.Repo(t, map[string]string{"m.py": "def f(a, b=0, strict=False, *, k=None, timeout=3): pass\n"})+"/m.py")
	require.NoError(t, err)
	var hints inputs.Hints
	hints.Learn(file.Funcs[0])
	in := inputs.Find(r, guide{}, hints)
	in.Sites = nil
	in.AddLongShots(r, guide{})
	all := outcomes(t, in, r)
	for _, call := range []string{"f(a, b)", "f(a, k=c)", "f(b, a, k=c)", "f(a, b, k=c, strict=True)", "f(None, b, k=c)", "f(a, b, k=[c])"} {
		assert.Contains(t, all, "def test_it():\n    a.reset()\n    "+call+"\n    g(a, 'x/y.txt')")
	}
	assert.Contains(t, all, "def test_it():\n    f(a, b, k=c)\n    g(a, 'x/y.txt')")
	for text := range all {
		assert.True(t, strings.HasSuffix(text, "g(a, 'x/y.txt')"), text)
		assert.NotContains(t, text, "timeout")
		assert.NotContains(t, text, " b=")
	}
}

// reaching says that only calls of f reach the function.
type reaching struct{ guide }

func (reaching) Reaches(m *replica.Module, n *source.Node) bool {
	return strings.Contains(m.Source(n), "f(")
}

func TestAnEditThatFailsBecomesAFurtherCase(t *testing.T) {
	in, r, _ := find(t, "def test_it():\n    on = True\n    assert f(on) == 1\n    g()\n", inputs.Hints{})
	edit, _ := in.Edit(rand.New(rand.NewPCG(1, 2)), in.Sites[0], inputs.Any)
	edit, ok := in.Sites[0].Tolerate(edit, reaching{})
	require.True(t, ok)
	assert.Equal(t, `import contextlib
def test_it():
    with contextlib.suppress(Exception):
        on = False
        f(on)
    on = True
    f(on)
    g()`, written(t, r, edit))
}

func TestCleaningUpIsNeverLeftOut(t *testing.T) {
	in, r, _ := find(t, "def test_it():\n    f()\n    g()\n    os.remove(made)\n    h()\n", inputs.Hints{})
	in.AddCases(r, guide{})
	all := outcomes(t, in, r)
	assert.Contains(t, all, "def test_it():\n    f()\n    g()\n    os.remove(made)")
	for text := range all {
		assert.Equal(t, 1, strings.Count(text, "os.remove(made)"), text)
	}
}

func TestACaseOfATableTakesAnotherRowWhole(t *testing.T) {
	const table = "@pytest.mark.parametrize('a, b, want', [(x, y, 1), (u, v, 2)])\ndef test_it(a, b, want):\n    assert f(a, b) == want\n"
	in, r, _ := findIn(t, table, "test_it[x-y-1]", inputs.Hints{})
	assert.Contains(t, outcomes(t, in, r), "@pytest.mark.parametrize('a, b, want', [(u, v, None)], ids=[\"x-y-1\"])\ndef test_it(a, b, want):\n    f(a, b)")
}
