package randprog

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

func TestASeedDecidesTheProgram(t *testing.T) {
	first := Program(7, 10)
	assert.NotEqual(t, first, Program(8, 10))
	assert.Equal(t, first, Program(7, 10))
}

func TestProgramsEndAndRunEveryKindOfStatement(t *testing.T) {
	census, err := filepath.Abs("testdata/census.py")
	require.NoError(t, err)
	pythontest.Each(t, func(t *testing.T, path string) {
		interpreter, err := python.Find(t.Context(), "", path)
		require.NoError(t, err)
		cmd := exec.CommandContext(t.Context(), path, census)
		var complaints strings.Builder
		cmd.Dir, cmd.Stderr = pythontest.Repo(t, Repo(0, 100, interpreter.Minor)), &complaints
		missed, err := cmd.Output()
		require.NoError(t, err, complaints.String())
		assert.Empty(t, strings.Fields(string(missed)))
	})
}
