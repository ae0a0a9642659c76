// Package python finds interpreters, and supplies what a traced process needs: its environment, the
// pinned debugpy and the embedded agent. It never writes to an interpreter's environment.
package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The supported versions are CPython 3.oldestMinor to 3.newestMinor.
const oldestMinor, newestMinor = 10, 14

const chooseAnother = "name CPython 3.10 to 3.14 with --python"

var (
	//go:embed scripts/probe.py
	probeScript string
	//go:embed scripts/packages.py
	packagesScript string
)

// Interpreter is a supported CPython.
type Interpreter struct {
	Path     string   // absolute; a virtual environment's link is kept, a version manager's shim is not
	Version  string   // such as "3.12.1"
	Minor    int      // 12 of 3.12
	Prefixes []string // sys.prefix and sys.base_prefix
	ABI      string   // such as "cpython-312-x86_64-linux-gnu"
}

// facts is what scripts/probe.py prints.
type facts struct {
	Interpreter
	Executable     string
	Implementation string
	Major          int
	FreeThreaded   bool
}

// Find returns the interpreter at path: a file, a name on PATH or an environment's folder. Without
// a path it takes the active virtual or conda environment, else repo's .venv or venv, else python3.
func Find(ctx context.Context, repo, path string) (*Interpreter, error) {
	path, err := Locate(repo, path)
	if err != nil {
		return nil, err
	}
	found, err := probe(ctx, repo, path)
	switch {
	case err != nil:
		return nil, err
	case found.Implementation != "CPython":
		return nil, fmt.Errorf("%s is %s; %s", path, found.Implementation, chooseAnother)
	case found.Major != 3 || found.Minor < oldestMinor || found.Minor > newestMinor:
		return nil, fmt.Errorf("%s is Python %s; %s", path, found.Version, chooseAnother)
	case found.FreeThreaded:
		return nil, fmt.Errorf("%s is a free-threaded build; name one that has the GIL with --python", path)
	}
	found.Path = path
	if isShim(path) {
		found.Path = found.Executable
	}
	return &found.Interpreter, nil
}

// Locate returns the program that Find would run.
func Locate(repo, path string) (string, error) {
	origin, given := "", path != ""
	if path == "" {
		path, origin = defaultPath(repo)
	}
	program := path
	if inside := filepath.Join(path, "bin", "python"); exists(inside) {
		program = inside
	}
	program, err := exec.LookPath(program)
	if given && !filepath.IsAbs(path) && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)) {
		return "", notFound(repo, path)
	}
	if err != nil {
		return "", fmt.Errorf("no Python interpreter at %s%s: %w; %s", path, origin, innermost(err), chooseAnother)
	}
	return filepath.Abs(program)
}

// notFound says where a relative path was looked for, and what to give instead.
func notFound(repo, path string) error {
	here, _ := os.Getwd()
	where, fix := "in the working directory, "+here, "name CPython by its path, or by its environment's folder, with --python"
	if !strings.Contains(path, "/") {
		where += ", or on $PATH"
	}
	if inRepo := filepath.Join(repo, path); exists(path) && !strings.Contains(path, "/") {
		where, fix = "on $PATH, or as "+filepath.Join(here, path, "bin", "python"), "for a program in the working directory use --python ./"+path
	} else if !exists(path) && exists(inRepo) {
		fix = "for the repository's own use --python " + inRepo
	}
	return fmt.Errorf("no Python interpreter at %s: not found %s; %s", path, where, fix)
}

func defaultPath(repo string) (path, origin string) {
	for _, name := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		if dir := os.Getenv(name); dir != "" {
			return filepath.Join(dir, "bin", "python"), " (from $" + name + ")"
		}
	}
	for _, name := range []string{".venv", "venv"} {
		if path := filepath.Join(repo, name, "bin", "python"); exists(path) {
			return path, " (the repository's environment)"
		}
	}
	return "python3", ""
}

// isShim reports whether a program is the stand-in of a version manager: pyenv, asdf or mise.
func isShim(path string) bool { return filepath.Base(filepath.Dir(path)) == "shims" }

// IsEnvironment reports whether a folder is a virtual environment or one of conda's.
func IsEnvironment(dir string) bool {
	return exists(filepath.Join(dir, "pyvenv.cfg")) || exists(filepath.Join(dir, "conda-meta"))
}

// exists counts a broken link too: an environment that lost its interpreter is reported, not skipped.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// probe asks an interpreter what it is, once for each state of its files.
func probe(ctx context.Context, repo, path string) (*facts, error) {
	dir, err := cacheFolder("interpreters")
	if err != nil {
		return nil, err
	}
	memo, found := filepath.Join(dir, fingerprint(path)+".json"), new(facts)
	if text, err := os.ReadFile(memo); err == nil && json.Unmarshal(text, found) == nil {
		return found, nil
	}
	env := toolEnviron()
	if isShim(path) {
		env = toolEnviron(shimSettings...)
	}
	if err := report(ctx, path, repo, env, probeScript, found); err != nil {
		return nil, cmp.Or(ctx.Err(), probeFailure(path, err))
	}
	// A shim or wrapper may choose another interpreter the next time.
	if found.Executable == path {
		text, _ := json.Marshal(found)
		_ = os.WriteFile(memo, text, 0o600) // a memo that is missing or cut only costs another probe
	}
	return found, nil
}

// probeFailure passes on a program's complaint, unless that ends by quoting the script: a Python ends
// with its exception, and another program with the argument that it made no sense of.
func probeFailure(path string, complaint error) error {
	const telling = 10 // characters; a shorter line could be there by chance
	lines := strings.Split(complaint.Error(), "\n")
	for line := range strings.Lines(preamble + probeScript) {
		if line = strings.TrimSpace(line); len(line) >= telling && strings.Contains(lines[len(lines)-1], line) {
			return fmt.Errorf("%s is not a Python interpreter; %s", path, chooseAnother)
		}
	}
	return fmt.Errorf("%s is not a working Python interpreter: %.300s; %s", path, strings.Join(lines, " "), chooseAnother)
}

// fingerprint changes when an interpreter is replaced, or its environment made anew.
func fingerprint(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	state := fmt.Sprintln(probeScript, path, target, os.Getenv("PYTHONHOME"))
	for _, file := range []string{path, filepath.Join(path, "..", "..", "pyvenv.cfg")} {
		if info, err := os.Stat(file); err == nil {
			state += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(state)))
}

// Packages returns the version of each installed distribution, by its name in lower case.
func (i *Interpreter) Packages(ctx context.Context) (map[string]string, error) {
	var versions map[string]string
	if err := report(ctx, i.Path, "", toolEnviron(), packagesScript, &versions); err != nil {
		return nil, fmt.Errorf("listing the packages of %s: %w", i.Path, err)
	}
	return versions, nil
}
