// Package workspace is all that a model may see of a question: its text, its repository's tracked
// files and its tests, and never a gold answer.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector/python"
)

// checkout is the files of a repository that may be shown.
type checkout struct {
	root   string
	hidden []string          // folders, free of links
	files  map[string]string // from the name shown to a path free of links
	index  func() *index
}

func openCheckout(ctx context.Context, dir string, hidden []string) (*checkout, error) {
	root, err := RealPath(dir)
	if err != nil {
		return nil, err
	}
	c := &checkout{root: root, files: map[string]string{}}
	c.index = sync.OnceValue(func() *index { return newIndex(c.files) })
	for _, folder := range hidden {
		// A folder that holds the whole repository cannot be hidden; its answers are withheld by name.
		if folder, err := RealPath(folder); err == nil && !Within(folder, root) {
			c.hidden = append(c.hidden, folder)
		}
	}
	names, err := trackedFiles(ctx, root)
	if err == nil && len(names) == 0 {
		names, err = sourceFiles(root)
	}
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range names {
		// A link is shown only if what it leads to would be.
		if target, ok := c.resolve(name); ok {
			if _, tracked := slices.BinarySearch(names, target); tracked {
				c.files[name] = filepath.Join(root, target)
			}
		}
	}
	return c, nil
}

// resolve follows links to a regular file inside the repository that is not withheld.
func (c *checkout) resolve(name string) (target string, ok bool) {
	resolved, err := filepath.EvalSymlinks(filepath.Join(c.root, name))
	if err != nil || !Within(c.root, resolved) || withheld(name) || withheld(resolved) ||
		slices.ContainsFunc(c.hidden, func(folder string) bool { return Within(folder, resolved) }) {
		return "", false
	}
	info, err := os.Stat(resolved)
	target, _ = filepath.Rel(c.root, resolved)
	return target, err == nil && info.Mode().IsRegular()
}

// withheld says whether files of this name hold answers or secrets, tracked or not.
func withheld(name string) bool {
	base := strings.ToLower(path.Base(name))
	return HoldsAnswers(base) || strings.HasPrefix(base, ".env")
}

// HoldsAnswers says whether a file's base name is that of a benchmark, a run or a trace.
func HoldsAnswers(base string) bool {
	return base == "questions.jsonl" || base == "answers.jsonl" || base == "oracle.json" || path.Ext(base) == ".flux"
}

// trackedFiles lists what git tracks under root, and nothing outside a git work tree.
func trackedFiles(ctx context.Context, root string) ([]string, error) {
	for dir := root; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		} else if dir == filepath.Dir(dir) {
			return nil, nil
		}
	}
	var complaint bytes.Buffer
	git := exec.CommandContext(ctx, "git", "-C", root, "ls-files", "-z", "--recurse-submodules")
	git.Stderr = &complaint
	out, err := git.Output()
	if err != nil {
		return nil, fmt.Errorf("git must say which files of %s are tracked: %w: %s", root, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.FieldsFunc(string(out), func(char rune) bool { return char == 0 }), nil
}

// sourceFiles stands in for git. Any other file could be private, so it lists only Python's own.
func sourceFiles(root string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case errors.Is(err, fs.ErrPermission):
		case err != nil:
			return err
		case entry.IsDir():
			if strings.HasPrefix(entry.Name(), ".") || python.IsEnvironment(filepath.Join(root, name)) {
				return fs.SkipDir
			}
		case isPython(name) || slices.Contains([]string{"pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"}, name):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func isPython(name string) bool { return path.Ext(name) == ".py" || path.Ext(name) == ".pyi" }

// RealPath is absolute and free of links.
func RealPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// Within says whether name is folder or lies under it. Both are clean.
func Within(folder, name string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}
