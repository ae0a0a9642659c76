package exactness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/python/randprog"
)

func isLong() bool { return os.Getenv("FLUXTRACE_TEST_LONG") != "" }

func minorOf(t *testing.T, path string) int {
	t.Helper()
	interpreter, err := python.Find(t.Context(), "", path)
	require.NoError(t, err)
	return interpreter.Minor
}

func TestTheShopFixture(t *testing.T) {
	t.Parallel()
	pythontest.Each(t, func(t *testing.T, python string) {
		shop := subject{repo: filepath.Join(pythontest.Root(), "fixtures", "shop"), python: python, under: []string{"shop"}}
		if !isLong() {
			shop.tests = []string{"tests/test_cart.py::test_total", "tests/test_catalog.py::test_search_stops_at_the_limit", "tests/test_checkout.py"}
		}
		truth := shop.truth(t)
		eachMode(t, func(t *testing.T, mode collector.Mode) { t.Log(assertExact(t, shop.traced(t, mode), truth)) })
	})
}

// TestRandomPrograms gives each Python version and mode seeds of its own.
func TestRandomPrograms(t *testing.T) {
	t.Parallel()
	const perProcess = 100
	programs := map[collector.Mode]int{collector.Flow: 15, collector.Step: 1}
	if isLong() {
		programs = map[collector.Mode]int{collector.Flow: 400, collector.Step: 40}
	}
	pythontest.Each(t, func(t *testing.T, python string) {
		minor := minorOf(t, python)
		for n, mode := range modes {
			for done := 0; done < programs[mode]; done += perProcess {
				first, count := minor*10_000+n*5_000+done, min(perProcess, programs[mode]-done)
				t.Run(fmt.Sprintf("%s/%d", mode, first), func(t *testing.T) {
					files := randprog.Repo(first, count, minor)
					s := subject{repo: pythontest.Repo(t, files), python: python}
					delete(files, randprog.TestFile)
					s.under = slices.Sorted(maps.Keys(files))
					t.Log(assertExact(t, s.traced(t, mode), s.truth(t)))
				})
			}
		}
	})
}
