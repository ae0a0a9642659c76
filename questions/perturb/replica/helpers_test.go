package replica_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

func TestOnlyHelpersThatNoEditBearsOnAreBorrowed(t *testing.T) {
	l := library(t, map[string]string{
		"tests/__init__.py": "class Base: pass\n",
		"tests/alone.py":    "",
		"tests/second.py":   "import tests.alone as alone\n",
		"tests/edited.py":   "SIZE = 1\n",
		"tests/user.py":     "from .edited import SIZE\n",
		"tests/further.py":  "import tests.user as user\n",
		"tests/derived.py":  "from . import Base\n",
		"tests/reader.py":   "HERE = __file__\n",
		"tests/loader.py":   "def load():\n    return open('tests/in.txt').read()\n",
		"tests/in.txt":      "old",
		"tests/relaxed.py":  "def check(x):\n    assert f(x) == 1\n",
		"tests/test_it.py": `from . import alone, second, edited, user, further, derived, reader, loader, relaxed
def test_it():
    borrowed = [m for m in (alone, second, edited, user, further, derived, reader, relaxed) if m.__name__.startswith("lender.")]
    print("<<", *[m.__name__ for m in borrowed], further.user.SIZE, second.alone is alone, loader.load(), ">>")
`,
	})
	r, err := l.Gather(t.Context(), l.Root, []string{"tests/test_it.py::test_it"})
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, r.Write(filepath.Join(folder, "lender"), nil))
	r.Relax(usage{}, replica.Style{})
	edited := r.Modules[slices.IndexFunc(r.Modules, func(m *replica.Module) bool { return m.Name == "tests/edited.py" })]
	at := strings.Index(edited.Text, "1")
	dir, edits := filepath.Join(folder, "borrower"), []replica.Patch{{Module: edited, Start: at, End: at + 1, Text: "2"}}
	edits = append(edits, r.Documents()[0].Replace(r.Documents()[0].Tree, "new"))
	require.NoError(t, r.WriteBorrowing(dir, "lender", edits))

	output, err := exec.Command(pythontest.Default(t), "-m", "pytest", "-s", filepath.Join(dir, "tests/test_it.py")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "<< lender.tests.alone lender.tests.second 2 True new >>")
}
