package replica_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

// usage says that everything ran, and that the lines which call f reach it.
type usage struct{}

func (usage) Ran(*replica.Module, *source.Node) bool { return true }
func (usage) Reaches(m *replica.Module, n *source.Node) bool {
	return strings.Contains(m.Source(n), "f(")
}

func library(t *testing.T, files map[string]string) *replica.Library {
	root := pythontest.Repo(t, files)
	index := source.NewIndex(root, pythontest.Default(t), "", "")
	t.Cleanup(func() { _ = index.Close() })
	return &replica.Library{Root: root, Index: index}
}

func write(t *testing.T, l *replica.Library, style replica.Style, tests ...string) (dir string) {
	r, err := l.Gather(t.Context(), l.Root, tests)
	require.NoError(t, err)
	r.Relax(usage{}, style)
	dir = filepath.Join(t.TempDir(), "variant")
	require.NoError(t, r.Write(dir, nil))
	return dir
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func TestAssertionsClaimNothingAndKeepTheirCalls(t *testing.T) {
	cases := [][2]string{
		{"assert f(1) == 2, 'é'", "f(1)"},
		{"assert 2 == f(1) < g(3)", "f(1)\ng(3)"},
		{"assert not f(1) and f(2) in (1, 2)", "f(1)\nf(2)"},
		{"assert isinstance(f(1), int)", "f(1)"},
		{"assert f(1) == pytest.approx(0.5)", "f(1)"},
		{"assert (f(1)\n        + f(2)) == 3", "(f(1)\n        + f(2))"},
		{"assert (y := f(1)) > 0\ng(y)", "(y := f(1))\ng(y)"},
		{"assert all(f(x) == 1 for x in xs)", "list(f(x) for x in xs)"},
		{"assert any(f(x) < 0 for x in xs)", "any(f(x) < 0 for x in xs)"},
		{"assert f(1) or g(2)", "_true_or_false = (f(1) or g(2))"},
		{"if x: assert f(1) == g(2)", "if x: f(1); g(2)"},
		{"for x in f(1):\n    assert x\n    assert x > 1", "for x in f(1):\n    pass"},
		{"got = f(1)\n# Two of them.\nwant = [1, 2]\nassert got == want", "got = f(1)"},
		{"want = ''.join(['a'])\nleft = list(g)\nassert f(1) == want != left", "left = list(g)\nf(1)"},
		{"self.assertEqual(f(1), 2, msg=g())", "f(1)"},
		{"np.testing.assert_allclose(f(1), [2], rtol=0.1)", "f(1)"},
		{"for a, e in [(1, KeyError)]:\n    with pytest.raises(e):\n        f(a)", "for a, e in [(1, KeyError)]:\n    with contextlib.suppress(e):\n        f(a)"},
		{"e = KeyError\nraises(e, f, 1)", "e = KeyError\nwith contextlib.suppress(e):\n    f(1)"},
		{"with pytest.warns(UserWarning):\n    assert d['old'] == 1", "with pytest.warns(UserWarning):\n    _true_or_false = (d['old'] == 1)"},
		{"self.assertAllClose(f(1), [2])", "f(1)"},
		{"n = 0\ndef g():\n    nonlocal n\n    n = 1\nassert f(g) == n", "n = 0\ndef g():\n    nonlocal n\n    n = 1\nf(g)"},
		{"self.assertRenders('*a*', '<em>a</em>')", "with contextlib.suppress(AssertionError):\n    self.assertRenders('*a*', \"\")"},
		{"with pytest.raises(KeyError, match='a'):\n    f(1)", "with contextlib.suppress(KeyError):\n    f(1)"},
		{"with self.assertRaises(KeyError) as c:\n    f(1)\nassert str(c.exception) == 'a'", "with contextlib.suppress(KeyError):\n    f(1)"},
		{"with pytest.raises(KeyError) as c:\n    f(1)\ng(c.value)", "with pytest.raises(KeyError) as c:\n    f(1)\ng(c.value)"},
		{"self.assertRaisesRegex(KeyError, 'a', f, 1, b=2)", "with contextlib.suppress(KeyError):\n    f(1, b=2)"},
		{"raises(KeyError, lambda: f(1))", "with contextlib.suppress(KeyError):\n    f(1)"},
		{"for a, b in [(1, 2), (3, 4)]:\n    assert f(a) == b", "for a, b in [(1, None), (3, None)]:\n    f(a)"},
		{"def check(a, b):\n    assert f(a) == b\ncheck(1, 2)", "def check(a, b):\n    f(a)\ncheck(1, None)"},
	}
	module := func(body string) string {
		return "def test_it():\n    " + strings.ReplaceAll(body, "\n", "\n    ") + "\n"
	}
	files, name := map[string]string{}, func(i int) string { return "test_" + string(rune('a'+i)) + ".py" }
	for i, c := range cases {
		files[name(i)] = module(c[0])
	}
	l := library(t, files)
	for i, c := range cases {
		want := module(c[1])
		if strings.Contains(want, "contextlib") {
			want = "import contextlib\n" + want
		}
		assert.Equal(t, want, read(t, write(t, l, replica.Style{}, name(i)+"::test_it"), name(i)), c[0])
	}
	assert.Equal(t, module("_true_or_false = (f(1) == 2)"), read(t, write(t, l, replica.Style{Compare: true}, name(0)+"::test_it"), name(0)))
	assert.Equal(t, "import contextlib\n"+module("with contextlib.suppress(Exception):\n    f(1)\n    g(3)"),
		read(t, write(t, l, replica.Style{Forgive: true}, name(1)+"::test_it"), name(1)))
}

var awkward = map[string]string{
	"pyproject.toml": `[tool.pytest.ini_options]
addopts = ["--strict-markers", "-m not slow", "--import-mode=importlib"]
markers = ["slow: takes long", "odd"]
pythonpath = ["src", "src/pkg/tests/lib"]
testpaths = ["src"]
`,
	"conftest.py":                "import pytest\n\ndef pytest_addoption(parser):\n    parser.addoption('--size', default=3)\n\n@pytest.fixture(params=[1, 2])\ndef size(request):\n    return request.param\n",
	"src/pkg/__init__.py":        "",
	"src/pkg/core.py":            "def f(*args):\n    return args\n",
	"src/pkg/tests/__init__.py":  "NAME = 'words'\n",
	"src/pkg/tests/lib/plain.py": "ONE = 1\n",
	"src/pkg/tests/data/a.txt":   "from the data\n",
	"src/pkg/tests/data/.env":    "KEY=secret\n",
	"src/pkg/tests/unused/b.txt": "",
	"src/pkg/tests/test_base.py": "class Base:\n    def test_inherited(self):\n        assert self.value == 0\n\n    def test_other(self):\n        raise SystemError\n",
	"src/pkg/tests/test_it.py": "\ufeff" + strings.ReplaceAll(`"""Docs."""
from __future__ import annotations
from pathlib import Path
import plain
import pytest
from .. import core
from ..core import f
from . import NAME
from pkg.tests.test_base import Base

CASES = [("a\\b", 1), ("é'\n", 2), ("é'\n", 2)]

class TestIt(Base):
    value = 1

@pytest.mark.odd
@pytest.mark.parametrize("x", [1, -2, [3], len])
@pytest.mark.parametrize("text, want", CASES)
def test_cases(text, want, x, size):
    assert f(text, x, size, plain.ONE) == want

def test_data():
    with pytest.raises(KeyError):
        print("<<", (Path(__file__).parent / "data" / "a.txt").read_text(), core.f(NAME))

def test_left_out():
    raise SystemError
`, "\n", "\r\n"),
}

func TestReplicaRunsElsewhereUnderItsOwnNames(t *testing.T) {
	l := library(t, awkward)
	var tests []string
	for _, name := range []string{"TestIt::test_inherited", `test_cases[2-a\\b-1--2]`, `test_cases[2-\xe9'\n-2_1-x2]`, `test_cases[2-a\\b-1-len]`, "test_data"} {
		tests = append(tests, "src/pkg/tests/test_it.py::"+name)
	}
	dir := write(t, l, replica.Style{}, tests...)
	assert.NoFileExists(t, filepath.Join(dir, "src/pkg/core.py"))
	assert.NoFileExists(t, filepath.Join(dir, "src/pkg/tests/data/.env"))
	assert.NoDirExists(t, filepath.Join(dir, "src/pkg/tests/unused"))
	assert.NotContains(t, read(t, dir, "src/pkg/tests/test_it.py")+read(t, dir, "src/pkg/tests/test_base.py"), "SystemError")
	assert.Contains(t, read(t, dir, "src/pkg/tests/test_it.py"), `CASES = [("a\\b", None), ("é'\n", None)]`)

	require.NoError(t, os.RemoveAll(filepath.Join(l.Root, "src/pkg/tests")))
	args := []string{"-m", "pytest", "-s", "--size=4"}
	for _, test := range tests {
		args = append(args, dir+"/"+test)
	}
	cmd := exec.Command(pythontest.Default(t), args...)
	cmd.Dir = l.Root
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "5 passed")
	assert.Contains(t, string(output), "<< from the data")
}

func TestEditedDocumentIsReadFromTheCopy(t *testing.T) {
	l := library(t, map[string]string{"tests/in.txt": "old\n", "tests/test_it.py": "def test_it():\n    f('tests/in.txt')\n"})
	r, err := l.Gather(t.Context(), l.Root, []string{"tests/test_it.py::test_it"})
	require.NoError(t, err)
	documents, dir := r.Documents(), t.TempDir()
	require.Len(t, documents, 1)
	require.NoError(t, r.Write(dir, []replica.Patch{documents[0].Replace(documents[0].Tree, "new\n")}))
	assert.Equal(t, "new\n", read(t, dir, "tests/in.txt"))
	assert.Equal(t, "old\n", read(t, l.Root, "tests/in.txt"))
	assert.Equal(t, "import os\ndef test_it():\n    f(os.path.join(os.path.dirname(__file__), \"..\", 'tests/in.txt'))\n", read(t, dir, "tests/test_it.py"))
}

func TestAnEmptyFolderThatTheTestsNameIsKept(t *testing.T) {
	l := library(t, map[string]string{"tests/test_it.py": "import os\nHERE = os.path.dirname(__file__)\ndef test_it(): os.listdir(os.path.join(HERE, 'images'))\n"})
	require.NoError(t, os.Mkdir(filepath.Join(l.Root, "tests", "images"), 0o755))
	assert.DirExists(t, filepath.Join(write(t, l, replica.Style{}, "tests/test_it.py::test_it"), "tests", "images"))
}

func TestDoctestIsRefused(t *testing.T) {
	l := library(t, map[string]string{"m.py": ""})
	_, err := l.Gather(t.Context(), l.Root, []string{"m.py::m.f"})
	assert.ErrorIs(t, err, replica.ErrNotTest)
}
