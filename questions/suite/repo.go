package suite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/python"
)

// Repo is a repository and its environment, as they were when its questions were made.
type Repo struct {
	Name       string            `json:"name"`
	Commit     string            `json:"commit,omitempty"`
	Dirty      bool              `json:"dirty"` // it differed from Commit
	Python     string            `json:"python"`
	Seed       int64             `json:"seed"`
	Env        []string          `json:"env,omitempty"` // the names given with --env
	PytestArgs []string          `json:"pytest_args,omitempty"`
	Packages   map[string]string `json:"packages"` // name to version
	// Used lists the Files whose code the questions' tests ran.
	Used []string `json:"used"`
	// Files has the hash of each Python file, and of pytest's configuration.
	Files map[string]string `json:"files"`
}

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

// ChangedUsed returns those of the Used files under root that have changed or gone.
func (r *Repo) ChangedUsed(root string) []string {
	used := maps.Clone(r.Files)
	maps.DeleteFunc(used, func(file, _ string) bool { return !slices.Contains(r.Used, file) })
	return ChangedFiles(root, used)
}

// Drift is how a repository and its environment differ from those that a benchmark was made from.
type Drift struct {
	Used        []string `json:"changed_files,omitempty"`       // changed files that the questions' tests ran
	Other       []string `json:"other_changed_files,omitempty"` // changed files in which they ran no function
	Environment []string `json:"environment,omitempty"`         // each difference in words
}

// Drift compares the repository as recorded with its state now.
func (r *Repo) Drift(now Repo) Drift {
	var drift Drift
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		switch {
		case now.Files[name] == r.Files[name]:
		case slices.Contains(r.Used, name):
			drift.Used = append(drift.Used, name)
		default:
			drift.Other = append(drift.Other, name)
		}
	}
	if now.Python != r.Python {
		drift.Environment = append(drift.Environment, fmt.Sprintf("Python was %s and is %s", r.Python, now.Python))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Packages)) {
		switch version, ok := now.Packages[name]; {
		case !ok:
			drift.Environment = append(drift.Environment, fmt.Sprintf("%s %s is no longer installed", name, r.Packages[name]))
		case version != r.Packages[name]:
			drift.Environment = append(drift.Environment, fmt.Sprintf("%s was %s and is %s", name, r.Packages[name], version))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now.Packages)) {
		if _, ok := r.Packages[name]; !ok {
			drift.Environment = append(drift.Environment, fmt.Sprintf("%s %s is new", name, now.Packages[name]))
		}
	}
	return drift
}

// String names the differences, the gravest first. It is empty if there are none.
func (d Drift) String() string {
	var parts []string
	if files := slices.Concat(d.Used, d.Other); len(files) > 0 {
		parts = append(parts, "changed since the questions were made: "+Few(files))
	}
	if len(d.Environment) > 0 {
		parts = append(parts, "the environment has changed: "+Few(d.Environment))
	}
	return strings.Join(parts, "; ")
}

// Few lists the first few items, and counts the rest.
func Few(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
