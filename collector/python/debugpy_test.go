package python_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

func TestRacingInstallsForAnEnvironmentWithoutPip(t *testing.T) {
	cache, venv := t.TempDir(), t.TempDir()
	t.Setenv("FLUXTRACE_CACHE", cache)
	interpreter := find(t, "", bareVenv(t, venv))
	before := pythontest.Snapshot(t, venv)

	var racers errgroup.Group
	var dirs [2]string
	for n := range dirs {
		racers.Go(func() (err error) {
			dirs[n], err = interpreter.Debugpy(t.Context(), "")
			return err
		})
	}
	require.NoError(t, racers.Wait())
	assert.Equal(t, dirs[0], dirs[1])
	assert.FileExists(t, filepath.Join(dirs[0], "pydevd.py"))
	assert.Equal(t, before, pythontest.Snapshot(t, venv))
	entries, err := os.ReadDir(filepath.Join(cache, "debugpy"))
	require.NoError(t, err)
	require.Len(t, entries, 1)

	home := filepath.Join(cache, "debugpy", entries[0].Name())
	for _, supplied := range []string{home, filepath.Join(home, "debugpy")} {
		dir, err := interpreter.Debugpy(t.Context(), supplied)
		require.NoError(t, err)
		assert.Equal(t, dirs[0], dir)
	}
}

func TestOfflineInstallNamesTheFlagAndLeavesNothing(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("FLUXTRACE_CACHE", cache)
	t.Setenv("PATH", t.TempDir())
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", t.TempDir())
	_, err := find(t, "", pythontest.Default(t)).Debugpy(t.Context(), "")
	require.ErrorContains(t, err, "--debugpy DIR")
	assert.Empty(t, pythontest.Snapshot(t, filepath.Join(cache, "debugpy")))
}

func TestProbesAndInstallersGetTheirSettingsAndNoKeys(t *testing.T) {
	seen := t.TempDir()
	// It poses as an interpreter with pip, and as uv. Each use keeps its environment under its first argument's name.
	tool := `/usr/bin/env >> ` + seen + `/"${1##*/}"; echo '{"Implementation":"CPython","Major":3,"Minor":12,"Pip":"own-pip","Executable":"'$0'"}'`
	shims := filepath.Join(t.TempDir(), "shims")
	require.NoError(t, os.Symlink(filepath.Dir(shellScript(t, "python", tool)), shims))
	t.Setenv("FLUXTRACE_CACHE", t.TempDir())
	t.Setenv("PATH", filepath.Dir(shellScript(t, "uv", tool)))
	for _, name := range []string{"OPENAI_API_KEY", "UV_PUBLISH_PASSWORD", "MISE_GITHUB_TOKEN"} {
		t.Setenv(name, "private")
	}
	for _, name := range []string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "https_proxy", "SSL_CERT_FILE", "PYENV_VERSION"} {
		t.Setenv(name, "setting")
	}
	_, err := find(t, "", filepath.Join(shims, "python")).Debugpy(t.Context(), "")
	require.ErrorContains(t, err, "installed no debugpy")

	for use, want := range map[string][]string{
		"-B":      {"PYENV_VERSION", "SSL_CERT_FILE"},
		"own-pip": {"PIP_INDEX_URL", "PYENV_VERSION", "SSL_CERT_FILE", "https_proxy"},
		"pip":     {"PYENV_VERSION", "SSL_CERT_FILE", "UV_DEFAULT_INDEX", "https_proxy"},
	} {
		env, err := os.ReadFile(filepath.Join(seen, use))
		require.NoError(t, err)
		got := map[string]bool{}
		for line := range strings.Lines(string(env)) {
			if name, value, _ := strings.Cut(line, "="); value == "setting\n" || value == "private\n" {
				got[name] = true
			}
		}
		assert.Equal(t, want, slices.Sorted(maps.Keys(got)), use)
	}
}

func TestASuppliedDebugpyIsChecked(t *testing.T) {
	var interpreter python.Interpreter
	_, err := interpreter.Debugpy(t.Context(), t.TempDir())
	require.ErrorContains(t, err, "no debugpy in")
	_, err = interpreter.Debugpy(t.Context(), pythontest.Repo(t, map[string]string{
		"debugpy/_version.py":                `{"version": "1.8.0"}`,
		"debugpy/_vendored/pydevd/pydevd.py": "",
	}))
	assert.ErrorContains(t, err, "holds debugpy 1.8.0, not "+python.DebugpyVersion)
}
