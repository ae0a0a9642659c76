package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

// bareVenv makes an environment without pip in dir, and returns its interpreter.
func bareVenv(t *testing.T, dir string) string {
	t.Helper()
	printed, err := exec.CommandContext(t.Context(), pythontest.Default(t), "-m", "venv", "--without-pip", dir).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	return filepath.Join(dir, "bin", "python")
}

// onStartup makes the interpreter of a bareVenv run a line of code whenever it starts.
func onStartup(t *testing.T, path, code string) {
	t.Helper()
	sites, err := filepath.Glob(filepath.Join(path, "..", "..", "lib", "python*", "site-packages"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(sites[0], "hook.pth"), []byte(code+"\n"), 0o644))
}

func shellScript(t *testing.T, name, body string) string {
	t.Helper()
	path := filepath.Join(pythontest.Repo(t, map[string]string{name: "#!/bin/sh\n" + body + "\n"}), name)
	require.NoError(t, os.Chmod(path, 0o755))
	return path
}

func find(t *testing.T, repo, path string) *python.Interpreter {
	t.Helper()
	interpreter, err := python.Find(t.Context(), repo, path)
	require.NoError(t, err)
	return interpreter
}

func TestFindDescribesAnInterpreter(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, path string) {
		t.Setenv("FLUXTRACE_CACHE", t.TempDir())
		repo := pythontest.Repo(t, map[string]string{"json.py": "raise SystemExit('the repository was imported')"})
		interpreter := find(t, repo, path)
		version, err := exec.CommandContext(t.Context(), path, "--version").Output()
		require.NoError(t, err)
		assert.Equal(t, "Python "+interpreter.Version+"\n", string(version))
		assert.Equal(t, path, interpreter.Path)

		packages, err := interpreter.Packages(t.Context())
		require.NoError(t, err)
		version, err = exec.CommandContext(t.Context(), path, "-c", "import pytest; print(pytest.__version__)").Output()
		require.NoError(t, err)
		assert.Equal(t, strings.TrimSpace(string(version)), packages["pytest"])
	})
}

func TestFindOrder(t *testing.T) {
	t.Setenv("FLUXTRACE_CACHE", t.TempDir())
	repo := pythontest.Repo(t, nil)
	shim := shellScript(t, "shims/python3", "exec "+pythontest.Default(t)+` "$@"`)
	t.Setenv("PATH", filepath.Dir(shim))
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv("CONDA_PREFIX", "")
	assert.Equal(t, pythontest.Default(t), find(t, repo, "").Path)

	for _, name := range []string{"venv", ".venv", "CONDA_PREFIX", "VIRTUAL_ENV"} {
		dir := filepath.Join(repo, name)
		want := bareVenv(t, dir)
		if name == strings.ToUpper(name) {
			t.Setenv(name, dir)
		}
		interpreter := find(t, repo, "")
		assert.Equal(t, want, interpreter.Path)
		assert.Equal(t, dir, interpreter.Prefixes[0])
	}
	assert.Equal(t, filepath.Join(repo, "venv", "bin", "python"), find(t, repo, filepath.Join(repo, "venv")).Path)
}

func TestAWarmFindLaunchesNothing(t *testing.T) {
	t.Setenv("FLUXTRACE_CACHE", t.TempDir())
	dir := t.TempDir()
	path, mark := bareVenv(t, dir), filepath.Join(dir, "launched")
	onStartup(t, path, "import sys; print('{noise'); open(sys.prefix + '/launched', 'w')")
	cold := find(t, "", path)
	require.NoError(t, os.Remove(mark))
	assert.Equal(t, cold, find(t, "", path))
	assert.NoFileExists(t, mark)

	bareVenv(t, dir)
	find(t, "", path)
	assert.FileExists(t, mark, "an environment that was made anew is asked again")
}

func TestFindRefuses(t *testing.T) {
	t.Setenv("FLUXTRACE_CACHE", t.TempDir())
	posing := func(facts string) string { return shellScript(t, "python", "echo '{"+facts+"}'") }
	const cpython = `"Implementation":"CPython","Major":3,`
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "none"):                   "no such file",
		"no-such-python":                                     "not found",
		t.TempDir():                                          "is a directory",
		shellScript(t, "python", "true"):                     "not a working Python",
		shellScript(t, "python", "echo no libc >&2; exit 1"): "no libc",
		posing(`"Implementation":"PyPy"`):                    "is PyPy",
		posing(cpython + `"Minor":9,"Version":"3.9.18"`):     "is Python 3.9.18",
		posing(cpython + `"Minor":15,"Version":"3.15.0"`):    "is Python 3.15.0",
		posing(cpython + `"Minor":13,"FreeThreaded":true`):   "free-threaded",
	} {
		_, err := python.Find(t.Context(), "", path)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "--python")
	}
	t.Setenv("VIRTUAL_ENV", t.TempDir())
	_, err := python.Find(t.Context(), "", "")
	assert.ErrorContains(t, err, "$VIRTUAL_ENV")
}

func TestAProgramThatIsNoPythonIsNamedWithoutTheProbe(t *testing.T) {
	t.Setenv("FLUXTRACE_CACHE", t.TempDir())
	_, err := python.Find(t.Context(), "", "/bin/ls")
	assert.EqualError(t, err, "/bin/ls is not a Python interpreter; name CPython 3.10 to 3.14 with --python")
}

func TestEnviron(t *testing.T) {
	for _, name := range []string{"API_TOKEN", "PYTEST_ADDOPTS", "PYTHONOPTIMIZE", "PYTHONDONTWRITEBYTECODE", "https_proxy"} {
		t.Setenv(name, "withheld")
	}
	t.Setenv("PYTHONPATH", "src")
	t.Setenv("WANTED", "yes")
	env, names, err := python.Environ([]string{"WANTED", "A=1", "A=b=c", "TZ="})
	require.NoError(t, err)
	assert.Subset(t, env, []string{"PYTHONPATH=src", "WANTED=yes", "A=b=c", "TZ="})
	assert.NotContains(t, env, "A=1")
	assert.NotContains(t, strings.Join(env, "\n"), "withheld")
	assert.Equal(t, []string{"A", "TZ", "WANTED"}, names)

	_, _, err = python.Environ([]string{"FLUXTRACE_NEVER_SET"})
	require.ErrorContains(t, err, "FLUXTRACE_NEVER_SET: the variable is not set")
	_, _, err = python.Environ([]string{"KEY secret"})
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "secret")
}

func TestTheCacheIsPrivate(t *testing.T) {
	want := filepath.Join(t.TempDir(), "cache")
	t.Setenv("FLUXTRACE_CACHE", want)
	dir, err := python.CacheDir()
	require.NoError(t, err)
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, want, dir)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	require.NoError(t, os.Chmod(dir, 0o777))
	_, err = python.CacheDir()
	assert.ErrorContains(t, err, "other users can write")
}

func TestAMissingRelativePathSaysWhereItWasSought(t *testing.T) {
	here, repo := t.TempDir(), t.TempDir()
	t.Chdir(here)
	_, err := python.Find(t.Context(), repo, ".venv")
	require.ErrorContains(t, err, "not found in the working directory, "+here+", or on $PATH; name CPython by its path")

	require.NoError(t, os.Mkdir(filepath.Join(repo, ".venv"), 0o755))
	_, err = python.Find(t.Context(), repo, ".venv")
	require.ErrorContains(t, err, "use --python "+filepath.Join(repo, ".venv"))
}
