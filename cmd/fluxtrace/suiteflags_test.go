package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/eval/evaltest"
)

func TestAnInputIsRefusedAsTheOutputWithoutAdviceToRemoveIt(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 2)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(bench.Dir, link))
	before := pythontest.Snapshot(t, bench.Dir)
	for _, command := range [][]string{
		{"eval", "--agent", "true", "--unconfined"}, {"verify"}, {"perturb"}, {"export", "--format", "hf"}, {"merge", link},
	} {
		for _, output := range []string{bench.Dir + "/", link} {
			root := newRoot()
			root.SetOut(io.Discard)
			root.SetArgs(append(command, bench.Dir, "-o", output))
			assert.EqualError(t, root.ExecuteContext(t.Context()),
				output+" is what this command reads, so it cannot be the output too: name a new folder with -o", command[0])
		}
	}
	assert.Equal(t, before, pythontest.Snapshot(t, bench.Dir))
}
