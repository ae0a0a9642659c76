package exactness

import (
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

func TestARunLeavesTheRepositoryAndItsEnvironmentAlone(t *testing.T) {
	t.Parallel()
	repo := pythontest.Repo(t, map[string]string{
		"app.py":      "def f():\n    import tomb, wave\n",
		"test_app.py": "import app\ndef test_passes(tmp_path):\n    app.f()\ndef test_fails():\n    assert False\n",
	})
	// An environment without pip or bytecode, which borrows pytest.
	const setUp = `import pytest, sysconfig, pathlib, venv
venv.create(".venv", symlinks=True)
site = next(pathlib.Path(".venv").glob("lib/*/site-packages"))
(site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
(site / "tomb.py").touch()`
	cmd := exec.CommandContext(t.Context(), pythontest.Default(t), "-c", setUp)
	cmd.Dir = repo
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	before := pythontest.Snapshot(t, repo)

	project := open(t, collector.Config{Repo: repo, Python: filepath.Join(repo, ".venv")})
	eachMode(t, func(t *testing.T, mode collector.Mode) {
		result, err := project.Record(t.Context(), collector.Request{Scope: everythingUnder("."), Mode: mode}, io.Discard)
		require.NoError(t, err)
		assert.Equal(t, "passed", result.Outcomes[0].Result, result.Outcomes[0].Error)
		assert.Empty(t, result.Changed)
		assert.Equal(t, before, pythontest.Snapshot(t, repo))
	})
}

func TestSecretsStayOutOfTheTrace(t *testing.T) {
	t.Setenv("WITHHELD_TOKEN", "withheld-4f9a1c")
	t.Setenv("PASSED_TOKEN", "passed-77b2e0")
	repo := pythontest.Repo(t, map[string]string{
		"app.py": `import os
def leak():
    everything = {name: value for name, value in os.environ.items() if "TOKEN" in name}
    header = "Bearer " + os.environ["PASSED_TOKEN"]
    raise KeyError(os.environ["GIVEN_TOKEN"], header)
`,
		"test_app.py": "import app\ndef test():\n    app.leak()\n",
	})
	project := open(t, collector.Config{Repo: repo, Python: pythontest.Default(t), Env: []string{"PASSED_TOKEN", "GIVEN_TOKEN=given-90d3aa"}})
	var flux bytes.Buffer
	result, err := project.Record(t.Context(), collector.Request{Scope: everythingUnder("app.py")}, &flux)
	require.NoError(t, err)
	assert.Contains(t, result.Outcomes[0].Error, "Bearer", "the test saw both variables that it was given")

	frame := bytes.Index(flux.Bytes(), []byte("\x28\xb5\x2f\xfd")) // where the compressed records start
	require.GreaterOrEqual(t, frame, 0)
	decoder, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer decoder.Close()
	records, err := decoder.DecodeAll(flux.Bytes()[frame:], nil)
	require.NoError(t, err)
	assert.Contains(t, string(records), "'Bearer ")
	for _, secret := range []string{"WITHHELD_TOKEN", "withheld-4f9a1c", "passed-77b2e0", "given-90d3aa", repo} {
		assert.False(t, bytes.Contains(records, []byte(secret)), secret)
	}
}
