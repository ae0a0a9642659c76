package collector

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
		file, _, _ := strings.Cut(test, "::")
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
	for _, path := range []string{p.absolute(given), here} {
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	return "", false
}

func (p *Project) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Root, path)
}

// filesOf returns the files and folders that located tests name, each once, in order.
func filesOf(args []string) []string {
	var files []string
	for _, arg := range args {
		if file, _, _ := strings.Cut(arg, "::"); !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}
