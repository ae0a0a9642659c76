// Package evaltest gives tests a small benchmark that lies inside its own repository, among things that no
// model may see.
package evaltest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

const (
	// Secret is in every file that is out of bounds.
	Secret = "424242"
	// Gold answers every question.
	Gold = `{"loop_iteration_count":` + Secret + `}`
)

// Benchmark has n questions, q0 and up, whose texts end in their ids. The last is a variant of the first.
func Benchmark(t *testing.T, n int) (bench *suite.Suite, repo string) {
	t.Helper()
	repo = pythontest.Repo(t, map[string]string{
		"src/shop/cart.py":   "from .tax import rate\n\n\nclass Cart:\n    def total(self, items):\n        for item in items:\n            yield item * rate()\n",
		"src/shop/tax.py":    "RATE = 2\n\n\ndef rate():\n    return RATE\n\n\ndef unrelated():\n    return 0\n",
		"tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_total():\n    assert list(Cart().total([1]))\n",
		"docs/copy.json":     `{"id": "q0", "gold": ` + Secret + `}`,
		"docs/page.html":     `<meta name="generator" content="fluxtrace">` + Secret,
		"old/oracle.json":    Secret,
		".envrc":             Secret,
	})
	out, err := suite.Begin(filepath.Join(repo, "bench"), suite.Job{Command: "harvest"})
	require.NoError(t, err)
	defer out.Close()
	hashes, err := suite.HashSources(repo)
	require.NoError(t, err)
	bench = &suite.Suite{Places: map[string]suite.Place{"shop": {Repo: repo}}}
	bench.Manifest.Repos = []suite.Repo{{Name: "shop", Python: "3.12.0", Used: []string{"src/shop/cart.py"}, Files: hashes}}
	for i := range n {
		bench.Records = append(bench.Records, questions.Record{
			ID: fmt.Sprint("q", i), Category: "S2_Loops", Repo: "shop", Tests: []string{"tests/test_cart.py::test_total"},
			Spec:     questions.Spec{Ask: "loop_iteration_count", Func: "shop.cart.Cart.total", Loop: 6},
			Question: fmt.Sprint("How often does the loop run? q", i),
			Template: json.RawMessage(`{"loop_iteration_count":"int"}`), Answer: json.RawMessage(Gold),
		})
	}
	variant := &bench.Records[n-1]
	variant.VariantOf, variant.Tests = "q0", []string{"variants/v/test_cart.py::test_total"}
	require.NoError(t, os.MkdirAll(filepath.Join(out.Dir, "variants", "v"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(out.Dir, "variants", "v", "test_cart.py"), []byte("def test_total():\n    varied()\n"), 0o644))
	require.NoError(t, out.Finish(bench))

	outside := filepath.Join(pythontest.Repo(t, map[string]string{"private.py": Secret}), "private.py")
	for link, target := range map[string]string{
		"gold.py": "bench/questions.jsonl", "door": "bench", "keys.py": ".env", "far.py": outside, "local.py": "settings.py",
		"alias.py": "src/shop/tax.py",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(repo, link)))
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}} {
		require.NoError(t, exec.Command("git", append([]string{"-C", repo}, args...)...).Run())
	}
	for _, untracked := range []string{".env", "settings.py"} {
		require.NoError(t, os.WriteFile(filepath.Join(repo, untracked), []byte(Secret), 0o600))
	}
	return bench, repo
}
