package suite

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/python"
)

var pytestConfigs = []string{"pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"}

// HashSources hashes a repository's Python files and pytest's configuration. It leaves out hidden
// folders, environments and fluxtrace's own output.
func HashSources(root string) (map[string]string, error) {
	return hashTree(root, root, func(path string, entry fs.DirEntry) bool {
		name := entry.Name()
		if !entry.IsDir() {
			return strings.HasSuffix(name, ".py") || slices.Contains(pytestConfigs, name)
		}
		return !strings.HasPrefix(name, ".") && name != "node_modules" && name != "__pycache__" && !IsOutput(path) &&
			!python.IsEnvironment(path)
	})
}

func hashVariants(dir string) (map[string]string, error) {
	return hashTree(dir, filepath.Join(dir, VariantsDir), notCache)
}

// notCache leaves out what running a variant's tests by hand leaves behind.
func notCache(_ string, entry fs.DirEntry) bool {
	return entry.Name() != "__pycache__" && entry.Name() != ".pytest_cache"
}

func hashTree(base, top string, keep func(string, fs.DirEntry) bool) (map[string]string, error) {
	hashes := map[string]string{}
	err := walk(base, top, keep, func(name string) error {
		hash, err := hashFile(filepath.Join(base, name))
		if err == nil { // a dangling link or an unreadable file cannot have been run
			hashes[name] = hash
		}
		return nil
	})
	return hashes, err
}

// walk visits the files under top that keep accepts, by their slashed path from base.
func walk(base, top string, keep func(string, fs.DirEntry) bool, visit func(name string) error) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
			return nil
		case err != nil || path == top:
			return err
		case entry.IsDir() && !keep(path, entry):
			return fs.SkipDir
		case entry.IsDir() || !keep(path, entry):
			return nil
		}
		name, err := filepath.Rel(base, path)
		if err != nil {
			return err
		}
		return visit(filepath.ToSlash(name))
	})
}

// hashFile ignores the kind of line end, which git may change in a checkout.
func hashFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	return hashOf(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))), err
}

// ChangedFiles returns those of the hashed files under root that have changed or gone, in order.
func ChangedFiles(root string, hashes map[string]string) []string {
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(hashes)) {
		if hash, err := hashFile(filepath.Join(root, name)); err != nil || hash != hashes[name] {
			changed = append(changed, name)
		}
	}
	return changed
}
