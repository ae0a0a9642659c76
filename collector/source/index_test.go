package source_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/source"
)

func newTestIndex(t *testing.T, python string, files map[string]string) *source.Index {
	t.Helper()
	x := source.NewIndex(pythontest.Repo(t, files), python, "test", t.TempDir())
	t.Cleanup(func() { assert.NoError(t, x.Close()) })
	return x
}

func funcNames(funcs []*source.Func) []string {
	var names []string
	for _, fn := range funcs {
		names = append(names, fn.Name)
	}
	return names
}

func TestQualnamesAreTheSameOnEveryVersion(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		file, err := newTestIndex(t, python, map[string]string{"m.py": `
class Cart:
    @(lambda f: f)
    async def total(self, key=lambda: 0):
        global helper
        def helper(): pass
        class Line:
            def price(self): yield
        return [lambda: i for i in (j for j in self)], (lambda: k for k in self)
pair = lambda: first, lambda: second.third
if False:
    def dead(): pass
`}).File(t.Context(), "m.py")
		require.NoError(t, err)
		require.Equal(t, []string{
			"m.Cart.total", "m.Cart.<lambda>", "m.Cart.<lambda>", "m.helper", "m.Cart.total.<locals>.Line.price",
			"m.Cart.total.<locals>.<lambda>", "m.Cart.total.<locals>.<genexpr>", "m.Cart.total.<locals>.<genexpr>",
			"m.Cart.total.<locals>.<genexpr>.<lambda>", "m.<lambda>", "m.<lambda>", "m.dead",
		}, funcNames(file.Funcs))

		total, price := file.Funcs[0], file.Funcs[4]
		assert.Equal(t, []int{3, 4, 9}, []int{total.FirstLine, total.DefLine, total.EndLine})
		assert.Equal(t, []string{"Line", "key", "self"}, total.Locals())
		assert.True(t, total.Resumable && price.Resumable)
		assert.Equal(t, "_Line__cost", price.Mangle("__cost"))
		for i, readsAttribute := range map[int]bool{9: false, 10: true} {
			var ops []string
			for _, in := range file.Funcs[i].Code() {
				ops = append(ops, in.Op)
			}
			assert.Equal(t, readsAttribute, strings.Contains(strings.Join(ops, " "), "LOAD_ATTR"), "each lambda has its own code")
		}
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "def f(é):\n    return 'ü' + é\n"
	pythontest.Each(t, func(t *testing.T, python string) {
		files := map[string]string{
			"bom.py":    "\ufeff" + clean,
			"crlf.py":   strings.ReplaceAll(clean, "\n", "\r\n"),
			"cr.py":     strings.ReplaceAll(clean, "\n", "\r"),
			"cut.py":    strings.TrimSuffix(clean, "\n"),
			"feed.py":   "\f\n" + clean,
			"latin1.py": "# coding: latin-1\n" + strings.NewReplacer("é", "\xe9", "ü", "\xfc").Replace(clean),
		}
		x := newTestIndex(t, python, files)
		for name := range files {
			file, err := x.File(t.Context(), name)
			require.NoError(t, err, name)
			fn := file.Funcs[0]
			stmt := fn.Stmts()[0]
			assert.Equal(t, "def f(é):", file.Line(fn.DefLine), name)
			assert.Equal(t, "return 'ü' + é", file.Text[stmt.Start:stmt.End], name)
			assert.Equal(t, "é", file.Source(stmt.Reads[0].Node), name)
		}
	})
}

func TestSourceThatDoesNotCompile(t *testing.T) {
	x := newTestIndex(t, pythontest.Default(t), map[string]string{
		"colon.py": "x = 1\ndef f()\n", "bytes.py": "x = '\xff'\n", "nul.py": "x\x00", "fine.py": "def g(): pass\n",
	})
	for _, name := range []string{"colon.py", "bytes.py", "nul.py"} {
		_, err := x.File(t.Context(), name)
		var syntax *source.SyntaxError
		require.ErrorAs(t, err, &syntax, name)
	}
	_, err := x.Resolve(t.Context(), "colon.f")
	require.ErrorContains(t, err, "colon.py: syntax error on line 2")
	_, err = x.Expr(t.Context(), "a +")
	require.ErrorContains(t, err, `"a +" is not a Python expression`)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = x.File(cancelled, "fine.py")
	require.ErrorIs(t, err, context.Canceled)
	file, err := x.File(t.Context(), "fine.py")
	require.NoError(t, err)
	tree, err := file.Tree(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "g", tree.Child("body").Attr("name"))
	expr, err := x.Expr(t.Context(), " a < 1 <= b ")
	require.NoError(t, err)
	assert.Equal(t, []string{"Lt", "LtE"}, expr.Attrs("ops"))
}

func TestCacheNeedsNoInterpreterAndSurvivesDamage(t *testing.T) {
	python, cache := pythontest.Default(t), t.TempDir()
	root := pythontest.Repo(t, map[string]string{"m.py": "def f(): pass\n"})
	load := func(python, version string) (*source.File, error) {
		x := source.NewIndex(root, python, version, cache)
		defer x.Close()
		return x.File(t.Context(), "m.py")
	}
	first, err := load(python, "1")
	require.NoError(t, err)
	again, err := load("no-such-python", "1")
	require.NoError(t, err)
	assert.Equal(t, first.Funcs[0].Facts(), again.Funcs[0].Facts())
	_, err = load("no-such-python", "2")
	require.ErrorContains(t, err, "start no-such-python")

	entries, err := filepath.Glob(filepath.Join(cache, "*"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(entries[0], 40))
	again, err = load(python, "1")
	require.NoError(t, err)
	assert.Equal(t, first.Funcs[0].Facts(), again.Funcs[0].Facts())
}

func TestOnePathGivesOneFile(t *testing.T) {
	root := pythontest.Repo(t, map[string]string{"a/m.py": "def f(): pass\n"})
	x := source.NewIndex(root, pythontest.Default(t), "test", "")
	defer x.Close()
	paths := []string{"a/m.py", "./a/m.py", filepath.Join(root, "a", "m.py")}
	files := make([]*source.File, len(paths))
	var group sync.WaitGroup
	for i, path := range paths {
		group.Go(func() { files[i], _ = x.File(t.Context(), path) })
	}
	group.Wait()
	require.NotNil(t, files[0])
	assert.Same(t, files[0], files[1])
	assert.Same(t, files[0], files[2])

	outside := pythontest.Repo(t, map[string]string{"test_out.py": "def test_a(): pass\n"})
	file, err := x.File(t.Context(), filepath.Join(outside, "test_out.py"))
	require.NoError(t, err)
	assert.Equal(t, "test_out.py", file.Path)
	assert.Equal(t, "test_out.test_a", file.Funcs[0].Name)
}

func TestLayout(t *testing.T) {
	modules := map[string]string{
		"top.py": "top", "pkg/__init__.py": "pkg", "pkg/build/step.py": "pkg.build.step", "ns/sub/m.py": "ns.sub.m",
		"src/shop/cart.py": "shop.cart", "lib/yaml/__init__.py": "yaml", "lib/util.py": "lib.util",
		"my-tools/run.py": "run", "tests/test_a.py": "test_a", "pkg/tests/__init__.py": "pkg.tests",
		"pkg/tests/test_b.py": "pkg.tests.test_b",
	}
	skipped := []string{".tox/a.py", "env/pyvenv.cfg", "env/bin/a.py", "build/lib/top.py", "x/site-packages/a.py", "notes.txt"}
	files := map[string]string{}
	for _, name := range skipped {
		files[name] = ""
	}
	for name := range modules {
		files[name] = ""
	}
	x := newTestIndex(t, pythontest.Default(t), files)
	listed, err := x.List([]string{".", "pkg/"}, false)
	require.NoError(t, err)
	assert.Len(t, listed, len(modules))
	for name := range files {
		module, wanted := modules[name]
		assert.Equal(t, wanted, x.Covers([]string{"."}, false, name), name)
		if wanted {
			assert.Contains(t, listed, name)
			file, err := x.File(t.Context(), name)
			require.NoError(t, err)
			assert.Equal(t, module, file.Module)
		}
	}
	listed, err = x.List([]string{"pkg", "top.py", ".tox"}, true)
	require.NoError(t, err)
	assert.Equal(t, []string{".tox/a.py", "pkg/__init__.py", "pkg/build/step.py", "top.py"}, listed)
	assert.False(t, x.Covers([]string{"pk"}, false, "pkg/__init__.py"))
	for path, problem := range map[string]string{"nope": "no file or folder", "..": "outside", "notes.txt": "not a Python file"} {
		_, err = x.List([]string{path}, false)
		require.ErrorContains(t, err, problem)
	}
}

func TestResolve(t *testing.T) {
	x := newTestIndex(t, pythontest.Default(t), map[string]string{
		"src/shop/cart.py": `class Cart:
    @property
    def size(self): pass
    @size.setter
    def size(self, n): pass
    def total(self):
        return lambda: 0
def price(): pass
`,
		"tests/test_cart.py": "def price(): pass\n",
		"short.py":           "class s:\n    def f(): pass\n",
		"old.py":             "print 'no function here'\n",
	})
	for name, want := range map[string][]string{
		"shop.cart.Cart.total":    {"shop.cart.Cart.total"},
		"s.f":                     {"short.s.f"},
		"total":                   {"shop.cart.Cart.total"},
		"src.shop.cart.price":     {"shop.cart.price"},
		"cart.price":              {"shop.cart.price"},
		"total.<locals>.<lambda>": {"shop.cart.Cart.total.<locals>.<lambda>"},
		"Cart.size":               {"shop.cart.Cart.size", "shop.cart.Cart.size"},
		"src/shop/cart.py:7":      {"shop.cart.Cart.total"},
		"cart.py:2":               {"shop.cart.Cart.size", "shop.cart.Cart.size"},
	} {
		funcs, err := x.Resolve(t.Context(), name)
		require.NoError(t, err, name)
		assert.Equal(t, want, funcNames(funcs), name)
		if name != "src.shop.cart.price" {
			matched, err := source.Match(funcs[0].File.Funcs, name)
			require.NoError(t, err, name)
			assert.Equal(t, funcs, matched, name)
		}
	}
	for name, problem := range map[string]string{
		"price":     "shop.cart.price (src/shop/cart.py:8), test_cart.price (tests/test_cart.py:1)",
		"otal":      "the nearest: shop.cart.Cart.total",
		"Cart.Size": "the nearest: shop.cart.Cart.size",
		"cart.py:1": "in no function",
		"cart.py:x": "not a line number",
		"nope.py:1": "no file",
		"":          "empty",
	} {
		_, err := x.Resolve(t.Context(), name)
		require.ErrorContains(t, err, problem, name)
	}
}
