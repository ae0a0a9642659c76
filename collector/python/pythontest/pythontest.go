// Package pythontest gives Go tests real interpreters and scratch repositories.
package pythontest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python"
)

// Root returns the root of fluxtrace's own checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..", "..")
}

// All returns the interpreters of $FLUXTRACE_TEST_PYTHONS, a list like PATH, or else the one that
// `make test` sets up. Each has pytest, msgpack and tzdata.
func All(t testing.TB) []string {
	t.Helper()
	if list := os.Getenv("FLUXTRACE_TEST_PYTHONS"); list != "" {
		return filepath.SplitList(list)
	}
	path := filepath.Join(Root(), ".cache", "venv", "bin", "python")
	require.FileExists(t, path, "run `make test` once, or set FLUXTRACE_TEST_PYTHONS")
	return []string{path}
}

// Default returns the first interpreter of All.
func Default(t testing.TB) string {
	t.Helper()
	return All(t)[0]
}

// Each runs test for each interpreter of All, as a subtest named after its version.
func Each(t *testing.T, test func(t *testing.T, python string)) {
	t.Helper()
	for _, path := range All(t) {
		interpreter, err := python.Find(t.Context(), "", path)
		require.NoError(t, err)
		t.Run(interpreter.Version, func(t *testing.T) { test(t, path) })
	}
}

// Repo writes files, keyed by their relative paths, into a folder that lasts as long as the test.
// The folder's path has no symbolic link.
func Repo(t testing.TB, files map[string]string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, text := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return root
}

// Snapshot describes all that is in a folder, by relative path, to show that nothing was touched.
func Snapshot(t testing.TB, root string) map[string]string {
	t.Helper()
	state := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			state[path] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return state
}
