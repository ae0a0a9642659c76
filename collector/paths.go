package collector

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// fileName is a path as traces name it: repo-relative inside the repository, by base name outside it.
func (p *Project) fileName(path string) string {
	if name, ok := p.relative(path); ok {
		return name
	}
	return filepath.Base(path)
}

func (p *Project) relative(path string) (string, bool) {
	if name, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(name) {
		return name, true
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	name, err := filepath.Rel(p.Root, resolved)
	return name, err == nil && filepath.IsLocal(name)
}

// locate turns ids and paths into pytest's arguments.
func (p *Project) locate(tests []string) ([]string, error) {
	args := make([]string, len(tests))
	for i, test := range tests {
		file := FileOf(test)
		path, found := p.find(file)
		if !found {
			return nil, fmt.Errorf("no test file or folder %s in %s: give a pytest id such as tests/test_cart.py::test_total, or another --repo", file, p.Root)
		}
		if name, inside := p.relative(path); inside && !strings.HasPrefix(name, "-") {
			path = name
		}
		args[i] = path + test[len(file):]
	}
	return args, nil
}

// find looks for a relative path in the repository, then in the working directory.
func (p *Project) find(given string) (path string, found bool) {
	here, _ := filepath.Abs(given)
	for _, path := range []string{p.Absolute(given), here} {
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	return "", false
}

// Absolute resolves a path against the repository's root.
func (p *Project) Absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Root, path)
}

// FileOf returns the file or folder that a test id names.
func FileOf(test string) string {
	file, _, _ := strings.Cut(test, "::")
	return file
}

// FilesOf returns the files and folders that test ids name, each once, in order.
func FilesOf(tests []string) []string {
	var files []string
	seen := map[string]bool{}
	for _, test := range tests {
		if file := FileOf(test); !seen[file] {
			files, seen[file] = append(files, file), true
		}
	}
	return files
}

// TempDir makes a temporary folder, which a Watch does not count among the tests' changes.
func TempDir() (string, error) {
	dir, err := os.MkdirTemp("", tempPrefix)
	if err != nil {
		return "", fmt.Errorf("cannot make a temporary folder (set TMPDIR to move it): %w", err)
	}
	return dir, nil
}

const tempPrefix = "flux"
