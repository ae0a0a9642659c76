package exactness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

// install returns a folder with a repository's requirements. They stay out of the test environment,
// where they would load into every run.
func install(t *testing.T, python, repo string) string {
	t.Helper()
	list := filepath.Join(repo, "requirements.txt")
	text, err := os.ReadFile(list)
	require.NoError(t, err)
	dir := filepath.Join(pythontest.Root(), ".cache", fmt.Sprintf("plugins3.%d-%.4x", minorOf(t, python), sha256.Sum256(text)))
	if _, err := os.Stat(dir); err != nil {
		printed, err := exec.CommandContext(t.Context(), python, "-m", "pip", "install",
			"--quiet", "--no-deps", "--no-compile", "--upgrade", "--target", dir+".part", "-r", list).CombinedOutput()
		require.NoError(t, err, "%s", printed)
		require.NoError(t, os.Rename(dir+".part", dir))
	}
	return dir
}

// Traps 13 and 15. The truth is a run with the disturbing plugins turned off by hand.
func TestPluginsInAddopts(t *testing.T) {
	t.Parallel()
	pythontest.Each(t, func(t *testing.T, python string) {
		repo := unpack(t, "plugins")
		s := subject{
			repo: repo, python: python, under: []string{"app.py", "switching.py"}, path: []string{install(t, python, repo)},
			truthArgs: strings.Fields("-o addopts= --disable-socket -p no:randomly -p no:timeout -p no:rerunfailures"),
		}
		before := pythontest.Snapshot(t, repo)
		truth := s.truth(t)
		for _, run := range truth {
			require.Equal(t, strings.HasSuffix(run.ID, "test_fails_once_only"), run.Outcome != "passed", run.ID)
		}
		eachMode(t, func(t *testing.T, mode collector.Mode) {
			got := s.traced(t, mode)
			if last := len(truth) - 1; len(got) == len(truth) && got[last].gaps != nil {
				assertExact(t, got[:last], truth[:last]) // greenlets may be refused
			} else {
				assertExact(t, got, truth)
			}
			assert.Equal(t, before, pythontest.Snapshot(t, repo))
		})
	})
}
