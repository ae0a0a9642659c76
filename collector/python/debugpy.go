package python

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// DebugpyVersion is the one release of debugpy that the agent is written for.
const DebugpyVersion = "1.8.23"

const (
	requirement  = "debugpy==" + DebugpyVersion
	supplyByHand = "run `pip install --target DIR " + requirement + "` where that works, and pass --debugpy DIR"
)

//go:embed scripts/installer.py
var installerScript string

// Debugpy returns the folder debugpy/_vendored/pydevd of the pinned debugpy. It is taken from dir
// if that is given, else from the cache, where the first call for a kind of interpreter installs it.
func (i *Interpreter) Debugpy(ctx context.Context, dir string) (pydevdDir string, err error) {
	if dir != "" {
		return supplied(dir)
	}
	cache, err := cacheFolder("debugpy")
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, DebugpyVersion+"-"+i.ABI)
	pydevd := pydevdIn(filepath.Join(home, "debugpy"))
	if !exists(home) {
		if err := i.install(ctx, home); err != nil {
			return "", fmt.Errorf("cannot install debugpy %s: %w\nWithout a package index, %s", DebugpyVersion, err, supplyByHand)
		}
	}
	if !exists(filepath.Join(pydevd, "pydevd.py")) {
		return "", fmt.Errorf("the cached debugpy is damaged; remove %s", home)
	}
	return pydevd, nil
}

func pydevdIn(debugpy string) string { return filepath.Join(debugpy, "_vendored", "pydevd") }

// supplied checks the user's copy: the package itself, or the folder that holds it.
func supplied(dir string) (string, error) {
	for _, debugpy := range []string{filepath.Join(dir, "debugpy"), dir} {
		text, err := os.ReadFile(filepath.Join(debugpy, "_version.py"))
		if err != nil || !exists(filepath.Join(pydevdIn(debugpy), "pydevd.py")) {
			continue
		}
		version := "of an unknown version"
		if match := regexp.MustCompile(`"version": "([^"]+)"`).FindSubmatch(text); match != nil {
			version = string(match[1])
		}
		if version != DebugpyVersion {
			return "", fmt.Errorf("%s holds debugpy %s, not %s; %s", dir, version, DebugpyVersion, supplyByHand)
		}
		return filepath.Abs(pydevdIn(debugpy))
	}
	return "", fmt.Errorf("no debugpy in %s; %s", dir, supplyByHand)
}

// install makes home appear whole or not at all. Of two processes that race, the first one wins.
func (i *Interpreter) install(ctx context.Context, home string) error {
	installers, err := i.installers(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, installer := range installers {
		err := runInstaller(ctx, installer, home)
		if exists(home) {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failures = append(failures, fmt.Errorf("%s: %w", installer.name, err))
	}
	return errors.Join(failures...)
}

type installer struct {
	name    string
	command []string
}

// installers lists a pip and a uv that can install for this interpreter. Both are tried, since the
// user may have told only one of them where their package index is.
func (i *Interpreter) installers(ctx context.Context) ([]installer, error) {
	var own struct{ Pip string }
	if err := report(ctx, i.Path, "", toolEnviron(), installerScript, &own); err != nil {
		return nil, err
	}
	const pipInstall = "install --no-compile --no-user --no-input --disable-pip-version-check --retries 1"
	var found []installer
	if own.Pip != "" {
		found = append(found, installer{"pip", append([]string{i.Path, own.Pip}, strings.Fields(pipInstall)...)})
	} else if pip, err := exec.LookPath("pip3"); err == nil {
		found = append(found, installer{"pip", append([]string{pip, "--python", i.Path}, strings.Fields(pipInstall)...)})
	}
	if uv, err := exec.LookPath("uv"); err == nil {
		found = append(found, installer{"uv", []string{uv, "pip", "install", "--python", i.Path, "--link-mode", "copy"}})
	}
	if found == nil {
		return nil, fmt.Errorf("%s has no pip, and neither pip3 nor uv is on PATH; install one of them", i.Path)
	}
	return found, nil
}

func runInstaller(ctx context.Context, installer installer, home string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(home), ".installing-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	cmd := exec.CommandContext(ctx, installer.command[0], installer.command[1:]...)
	cmd.Args = append(cmd.Args, "--quiet", "--no-deps", "--only-binary", ":all:", "--target", scratch, requirement)
	ownSettings := strings.ToUpper(installer.name) + "_" // PIP_ or UV_
	cmd.Env = append(toolEnviron(slices.Concat([]string{ownSettings}, networkSettings, shimSettings)...),
		"PYTHONDONTWRITEBYTECODE=1", "PIP_REQUIRE_VIRTUALENV=0")
	if _, err := output(ctx, cmd); err != nil {
		return err
	}
	if _, err := supplied(scratch); err != nil {
		return errors.New("it ran, but installed no debugpy")
	}
	return os.Rename(scratch, home)
}
