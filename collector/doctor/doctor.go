// Package doctor checks that a repository's tests can be traced, and says how to mend what is wrong.
package doctor

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python"
)

//go:embed scripts/*.py
var scripts embed.FS

// Status is how a check ended.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning" // tracing works, with a risk or a limit
	Failed  Status = "failed"
	Skipped Status = "skipped" // it depends on a check that failed
)

// Check is one finding. Every warning and failure has a remedy.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func passed(format string, args ...any) Check {
	return Check{Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// examination holds what earlier checks found out for later ones.
type examination struct {
	config  collector.Config
	tests   []string
	scratch string // holds the scripts
	project *collector.Project
	modules map[string]string // the repository's top-level modules, by name, to their file or folder
	seen    struct {          // what fluxtrace_doctor.py reports
		Plugins []plugin
		Origins map[string]string
	}
}

// Run checks the environment of the given tests, or of the whole suite, which it collects and does
// not run. It calls report with each check as that ends. An error says that it could not go on.
func Run(ctx context.Context, config collector.Config, tests []string, report func(Check)) error {
	scratch, err := collector.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	files, _ := fs.Sub(scripts, "scripts")
	if err := os.CopyFS(scratch, files); err != nil {
		return err
	}
	e := &examination{config: config, tests: tests, scratch: scratch}
	defer func() {
		if e.project != nil {
			_ = e.project.Close()
		}
	}()
	broken := map[string]bool{}
	for _, step := range []struct {
		name  string
		run   func(context.Context) Check
		needs []string
	}{
		{"interpreter", e.interpreter, nil},
		{"pytest", e.pytest, []string{"interpreter"}},
		{"debugpy", e.debugpy, []string{"interpreter"}},
		{"tests", e.collect, []string{"pytest"}},
		{"plugins", e.plugins, []string{"pytest"}},
		{"imports", e.imports, []string{"pytest"}},
		{"trace", e.trace, []string{"pytest", "debugpy"}},
	} {
		check := Check{Status: Skipped, Detail: "mend what failed first"}
		if !slices.ContainsFunc(step.needs, func(name string) bool { return broken[name] }) {
			check = step.run(ctx)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		check.Name, broken[step.name] = step.name, check.Status == Failed || check.Status == Skipped
		report(check)
	}
	return nil
}

func failure(err error, remedy string) Check {
	return Check{Status: Failed, Detail: err.Error(), Remedy: remedy}
}

// explained is the failure for one of the collector's errors, which mostly end with their own remedy.
func explained(err error) Check {
	text := err.Error()
	for _, joint := range []string{"\n", "; ", ": give "} {
		if at := strings.LastIndex(text, joint); at >= 0 {
			return Check{Status: Failed, Detail: text[:at], Remedy: strings.TrimSpace(text[at+1:])}
		}
	}
	return failure(err, "check --repo, --python and --env")
}

func (e *examination) interpreter(ctx context.Context) Check {
	var err error
	if e.project, err = collector.Open(ctx, e.config); err != nil {
		return explained(err)
	}
	return passed("Python %s at %s", e.project.Python.Version, e.project.Python.Path)
}

func (e *examination) pytest(ctx context.Context) Check {
	interpreter := e.project.Python
	install := fmt.Sprintf("choose the repository's environment with --python, or run: %s -m pip install pytest", interpreter.Path)
	packages, err := interpreter.Packages(ctx)
	if err != nil {
		return failure(err, install)
	}
	if version, installed := packages["pytest"]; installed {
		return passed("pytest %s", version)
	}
	// It may come from a PYTHONPATH that was given with --env.
	if _, err := e.project.List(ctx, []string{e.sample()}); err == nil {
		return passed("pytest of an unknown version")
	}
	return failure(errors.New("pytest is not installed in this environment"), install)
}

func (e *examination) debugpy(ctx context.Context) Check {
	pydevd, err := e.project.Python.Debugpy(ctx, e.config.Debugpy)
	if err != nil {
		return explained(err)
	}
	return passed("debugpy %s at %s", python.DebugpyVersion, filepath.Dir(filepath.Dir(pydevd)))
}

// collect lists the tests with one more plugin, which sees the imports as conftest.py and pytest's settings leave them.
func (e *examination) collect(ctx context.Context) Check {
	project, err := e.watched(ctx)
	if err != nil {
		return explained(err)
	}
	defer project.Close()
	tests, err := project.List(ctx, e.tests)
	if seen, readErr := os.ReadFile(filepath.Join(e.scratch, "report.json")); readErr == nil {
		err = cmp.Or(err, json.Unmarshal(seen, &e.seen))
	}
	if err == nil {
		return passed("%d collected", len(tests))
	}
	if partial, ok := errors.AsType[*collector.CollectionError](err); ok && len(tests) > 0 {
		return Check{
			Status: Warning, Detail: fmt.Sprintf("%d collected, but not those of %s: %s", len(tests), few(partial.Files), partial.Cause),
			Remedy: "install what those files import, or leave them out. " + collector.Withheld,
		}
	}
	if errors.Is(err, collector.ErrNoTests) {
		return failure(collector.ErrNoTests, "give the repository's root with --repo, or name the folder of its tests")
	}
	return explained(err)
}

func (e *examination) watched(ctx context.Context) (*collector.Project, error) {
	var err error
	if e.modules, err = topLevelModules(e.project); err != nil {
		return nil, err
	}
	names, _ := json.Marshal(slices.AppendSeq([]string{}, maps.Keys(e.modules)))
	if err := os.WriteFile(filepath.Join(e.scratch, "names.json"), names, 0o600); err != nil {
		return nil, err
	}
	env, _, err := python.Environ(e.config.Env)
	if err != nil {
		return nil, err
	}
	path := "PYTHONPATH=" + e.scratch
	for _, entry := range env {
		if strings.HasPrefix(entry, "PYTHONPATH=") {
			path = entry + string(os.PathListSeparator) + e.scratch
		}
	}
	config := e.config
	config.Env = append(slices.Clone(config.Env), path)
	config.PytestArgs = append([]string{"-p", "fluxtrace_doctor"}, config.PytestArgs...)
	return collector.Open(ctx, config)
}

// uncollected is the result of a check that needs what the plugin reports, if pytest ended before that.
var uncollected = Check{Status: Skipped, Detail: "pytest did not get as far as collecting"}

func few(items []string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
