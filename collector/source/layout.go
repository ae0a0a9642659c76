package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// IsTest reports whether a repo-relative path is test code: a file that pytest collects or loads by
// default, or one in a folder named tests, or in the top-level folder test.
func IsTest(relPath string) bool {
	parts := strings.Split(path.Clean(filepath.ToSlash(relPath)), "/")
	folders, name := parts[:len(parts)-1], parts[len(parts)-1]
	return loadedByPytest(name) || name == "tests.py" || slices.Contains(folders, "tests") || parts[0] == "test"
}

// IsTest is the function IsTest, for a path that may also be absolute. A file outside the root is a test.
func (x *Index) IsTest(path string) bool {
	key := x.key(path)
	return filepath.IsAbs(key) || IsTest(key)
}

func loadedByPytest(name string) bool {
	return name == "conftest.py" || strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test.py")
}

// List returns the Python files in the given files and folders, repo-relative and sorted. Below those it
// leaves out hidden files and folders, environments, installed packages and what builds leave behind.
func (x *Index) List(under []string, skipTests bool) ([]string, error) {
	var found []string
	for _, name := range under {
		top := x.key(name)
		info, err := os.Stat(x.abs(top))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("no file or folder %q in the repository: give a path relative to its root", name)
		case err != nil:
			return nil, err
		case filepath.IsAbs(top):
			return nil, fmt.Errorf("%q lies outside the repository: give a path relative to its root", name)
		case !info.IsDir() && path.Ext(top) != ".py":
			return nil, fmt.Errorf("%q is not a Python file: give a .py file or a folder", name)
		case !info.IsDir():
			found = append(found, top)
			continue
		}
		err = fs.WalkDir(os.DirFS(x.abs(top)), ".", func(below string, d fs.DirEntry, err error) error {
			rel := path.Join(top, below)
			switch {
			case below == ".":
				return err
			case err != nil || d.IsDir() && x.foreign(rel):
				return fs.SkipDir // no test can import from a folder that cannot be read
			case !d.IsDir() && isSourceName(d.Name()):
				found = append(found, rel)
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", name, err)
		}
	}
	if skipTests {
		found = slices.DeleteFunc(found, IsTest)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// Covers reports whether List would return a path, if it exists.
func (x *Index) Covers(under []string, skipTests bool, relPath string) bool {
	file := x.key(relPath)
	if filepath.IsAbs(file) || path.Ext(file) != ".py" || skipTests && IsTest(file) {
		return false
	}
	return slices.ContainsFunc(under, func(name string) bool {
		top := x.key(name)
		if top == file {
			return true
		}
		dir := path.Dir(file)
		for dir != top && dir != "." && !x.foreign(dir) {
			dir = path.Dir(dir)
		}
		return dir == top && isSourceName(path.Base(file))
	})
}

func isSourceName(name string) bool {
	return strings.HasSuffix(name, ".py") && !strings.HasPrefix(name, ".")
}

// foreign reports whether a folder holds something other than the repository's own source.
func (x *Index) foreign(dir string) bool {
	switch name := path.Base(dir); name {
	case "__pycache__", "site-packages", "dist-packages", "node_modules", "__pypackages__":
		return true
	case "build", "dist":
		return !x.has(dir, "__init__.py") && (path.Dir(dir) == "." || x.isProject(path.Dir(dir)))
	default:
		return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".egg") ||
			x.has(dir, "pyvenv.cfg") || x.has(dir, "conda-meta")
	}
}

func (x *Index) has(dir, name string) bool {
	file := filepath.Join(x.abs(dir), name)
	known, ok := x.present.Load(file)
	if !ok {
		_, err := os.Stat(file)
		known = err == nil
		x.present.Store(file, known)
	}
	return known.(bool)
}

func (x *Index) isProject(dir string) bool {
	return x.has(dir, "pyproject.toml") || x.has(dir, "setup.py") || x.has(dir, "setup.cfg")
}

func (x *Index) moduleName(key string) string {
	name, ok := x.modules.Load(key)
	if !ok {
		name, _ = x.modules.LoadOrStore(key, x.importName(key))
	}
	return name.(string)
}

// importName works out a file's module. A folder without __init__.py is a namespace package, unless
// it is one that projects put on the import path.
func (x *Index) importName(key string) string {
	key = filepath.ToSlash(key)
	var parts []string
	if name := path.Base(key); name != "__init__.py" {
		parts = []string{strings.TrimSuffix(name, ".py")}
	}
	// pytest imports its files from the first folder above them that is no package.
	packagesOnly := path.IsAbs(key) || loadedByPytest(path.Base(key))
	inPackage := false
	for dir := path.Dir(key); dir != path.Dir(dir); dir = path.Dir(dir) {
		name, isPackage := path.Base(dir), x.has(dir, "__init__.py")
		onPath := packagesOnly || name == "src" || inPackage && (name == "lib" || name == "python") || x.isProject(dir)
		if !isIdentifier(name) || onPath && !isPackage {
			break
		}
		parts, inPackage = append(parts, name), isPackage
	}
	if len(parts) == 0 {
		return "__init__"
	}
	slices.Reverse(parts)
	return strings.Join(parts, ".")
}

func isIdentifier(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}
