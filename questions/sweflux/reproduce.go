// Package sweflux reproduces published SWE-Flux instances: it runs an instance's test under the
// collector, its own parser on the resulting log, and compares with its published answer.
package sweflux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// DefaultTimeout bounds each test and each run of a parser.
const DefaultTimeout = 10 * time.Minute

// Config says where and how instances run.
type Config struct {
	collector.Config
	Mode    collector.Mode
	Timeout time.Duration // default: DefaultTimeout
	Keep    string        // a folder that gets each instance's log as NAME.log; default: none
}

// Status is how a reproduction ended.
type Status string

// The statuses.
const (
	Same        Status = "same"
	Different   Status = "different"
	CouldNotRun Status = "could not run"
)

// Result is what became of one instance.
type Result struct {
	Instance  string   `json:"instance"` // its folder's name
	Status    Status   `json:"status"`
	Detail    string   `json:"detail,omitempty"` // the first difference, or why it could not run
	Notes     []string `json:"notes,omitempty"`
	Published any      `json:"published,omitempty"`
	Ours      any      `json:"ours,omitempty"`
}

// Reproducer runs the instances of one repository, one at a time, in a scratch copy of its checkout.
type Reproducer struct {
	config   Config // with Python resolved
	version  string // of Python
	bytecode string // the folder in which the collector has Python keep it
	stage    *stage
}

// Open finds the checkout and its interpreter.
func Open(ctx context.Context, config Config) (*Reproducer, error) {
	project, err := collector.Open(ctx, config.Config)
	if err != nil {
		return nil, err
	}
	if err := project.Close(); err != nil {
		return nil, err
	}
	if config.Keep != "" {
		if err := os.MkdirAll(config.Keep, 0o777); err != nil {
			return nil, err
		}
	}
	// Published scripts pipe pytest into tee.
	config.Python, config.NoTTY, config.Timeout = project.Python.Path, true, cmp.Or(config.Timeout, DefaultTimeout)
	stage, err := newStage(project.Root)
	if err != nil {
		return nil, err
	}
	return &Reproducer{config, project.Python.Version, project.Bytecode, stage}, nil
}

// Close removes the scratch copy, and its bytecode from the cache.
func (r *Reproducer) Close() error {
	return errors.Join(r.stage.close(), os.RemoveAll(filepath.Join(r.bytecode, r.stage.scratch)))
}

// Reproduce runs the instance in a folder, and so its code. The error is the context's, if that ended.
func (r *Reproducer) Reproduce(ctx context.Context, folder string) (Result, error) {
	place, _ := filepath.Abs(folder)
	result := Result{Instance: filepath.Base(place)}
	if err := r.reproduce(ctx, folder, &result); err != nil {
		result.Status, result.Detail = CouldNotRun, strings.ReplaceAll(err.Error(), r.stage.dir, testbed)
	}
	return result, ctx.Err()
}

func (r *Reproducer) reproduce(ctx context.Context, folder string, result *Result) error {
	inst, err := loadInstance(folder)
	if err != nil {
		return err
	}
	if err := r.stage.reset(ctx); err != nil {
		return err
	}
	if err := r.stage.lay(inst); err != nil {
		return err
	}
	var failures []trace.Outcome
	for index := range inst.runs {
		recorded, err := r.record(ctx, inst, index)
		if err != nil {
			return err
		}
		failures = append(failures, recorded.Failures()...)
	}
	err = r.judge(ctx, inst, result)
	if len(failures) > 0 {
		// A test may be meant to fail, which is only believed if the answer bears it out.
		failure := fmt.Sprintf("%s failed: %s", failures[0].Test.ID, failures[0].Error)
		if result.Status != Same {
			return errors.New(failure)
		}
		result.Notes = append(result.Notes, failure)
	}
	return err
}

func (r *Reproducer) tracePath(index int) string {
	return filepath.Join(r.stage.scratch, strconv.Itoa(index)+".flux")
}

// record traces one of an instance's runs of pytest.
func (r *Reproducer) record(ctx context.Context, inst *instance, index int) (*collector.Result, error) {
	run, config := inst.runs[index], r.config.Config
	rules, err := logSettings(run).Rules(r.version)
	if err != nil {
		return nil, fmt.Errorf("eval.sh: %w", err)
	}
	config.Repo, config.PytestArgs = r.stage.dir, nil
	for _, arg := range run.args {
		config.PytestArgs = append(config.PytestArgs, r.stage.moved(arg))
	}
	project, err := collector.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	defer project.Close()

	request := collector.Request{
		Mode: r.config.Mode, Timeout: r.config.Timeout, Env: r.environment(run), HashSeed: run.env["PYTHONHASHSEED"],
		MaxValue: collector.LargestValue,
	}
	if rules.Limit >= 0 {
		request.MaxValue = min(max(rules.Limit, collector.DefaultMaxValue), collector.LargestValue)
	}
	if request.HashSeed == "" && index > 0 {
		request.HashSeed = strconv.Itoa(index) // repeats are there to find what differs between processes
	}
	for _, test := range run.tests {
		name := collector.FileOf(test)
		request.Tests = append(request.Tests, r.stage.path(name)+test[len(name):])
	}
	if request.Scope, err = scopeOf(ctx, project, rules); err != nil {
		return nil, err
	}
	recorded, err := project.RecordFile(ctx, request, r.tracePath(index))
	if err != nil {
		return nil, err
	}
	if name := inst.values["PYTEST_LOG"]; name != "" {
		if err := r.appendTo(name, func(log *os.File) error { _, err := log.WriteString(recorded.Output); return err }); err != nil {
			return nil, err
		}
	}
	return recorded, recorded.Incomplete()
}

// environment returns what a script exports, but for the tracer's settings and PATH. The stage comes
// ahead of an installed checkout.
func (r *Reproducer) environment(run pytestRun) []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(run.env)) {
		if !strings.HasPrefix(name, "TRACE_") && name != "PATH" && !hasUnknown(run.env[name]) {
			env = append(env, name+"="+r.stage.moved(run.env[name]))
		}
	}
	search := []string{r.stage.dir}
	for _, folder := range []string{"src", "lib"} {
		if folder = filepath.Join(r.stage.dir, folder); exists(folder) && !exists(folder+"/__init__.py") {
			search = append(search, folder)
		}
	}
	given := os.Getenv("PYTHONPATH")
	for _, entry := range r.config.Env {
		if value, ok := strings.CutPrefix(entry, "PYTHONPATH="); ok {
			given = value
		}
	}
	search = slices.Concat(search, filepath.SplitList(r.stage.moved(run.env["PYTHONPATH"])), filepath.SplitList(given))
	return append(env, "PYTHONPATH="+strings.Join(search, string(filepath.ListSeparator)))
}

// logSettings returns a run's TRACE_* variables, over the tracer's own defaults.
func logSettings(run pytestRun) render.LogSettings {
	settings := render.LogSettings{"TRACE_EVENTS": "line", "TRACE_LOG_ALL_LINES": "0"}
	for _, name := range render.LogVariables() {
		if value, ok := run.env[name]; ok {
			settings[name] = value
		}
	}
	return settings
}
