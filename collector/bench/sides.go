package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

const (
	stepSample = 3000 // events, beyond which step mode is sampled
	fewFuncs   = 8    // up to which the injected tracer filters by name, and beyond by folder
)

//go:embed rivals/fluxtrace_rivals.py
var rivalPlugin []byte

// loggedLine finds a line event's number in each rival's log. VizTracer records no lines.
var loggedLine = map[string]*regexp.Regexp{
	Injected:  regexp.MustCompile(`^\S+ \S+ /.*?:(\d+) \S+ event=line `),
	Tuned:     regexp.MustCompile(`^- - /.*?:(\d+) f event=line `),
	PySnooper: regexp.MustCompile(`^ *[\d:.]+ line +(\d+)`),
	Hunter:    regexp.MustCompile(`^.{0,80}?\.py:(\d+) +line {7}`),
}

// reference is what flow mode records of a workload: the scope and the lines for every other side.
type reference struct {
	Workload
	funcs     []*trace.Func
	lines     map[int]int // how often each line number ran
	lineCount int
	events    int
}

func (b *Bench) reference(ctx context.Context, workload Workload) (*reference, error) {
	scope, err := b.Project.FullScope(ctx, workload.Selection)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(b.scratch, "reference.flux")
	result, err := b.Project.RecordFile(ctx, collector.Request{Tests: workload.Tests, Scope: scope, Fork: true}, path)
	if err != nil {
		return nil, err
	}
	if err := result.Incomplete(); err != nil {
		return nil, err
	}
	if result.Events == 0 {
		return nil, errors.New("no function in scope ran in these tests: choose other tests, or another --func")
	}
	ref := &reference{Workload: workload, events: result.Events}
	ref.funcs, ref.lines, err = readTrace(path)
	for _, count := range ref.lines {
		ref.lineCount += count
	}
	return ref, err
}

func readTrace(path string) (funcs []*trace.Func, lines map[int]int, err error) {
	reader, err := trace.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	lines = map[int]int{}
	for record, err := range reader.Records() {
		if err != nil {
			return nil, nil, err
		}
		switch record := record.(type) {
		case *trace.Func:
			funcs = append(funcs, record)
		case *trace.Event:
			if record.Kind == trace.Line {
				lines[record.Line]++
			}
		}
	}
	return funcs, lines, nil
}

func (b *Bench) sideFor(name string, ref *reference) side {
	switch {
	case name == Plain:
		return func(ctx context.Context, _ bool) (measurement, error) {
			cmd, err := b.Project.Pytest(ref.Tests, b.scratch, collector.Plugin{})
			if err != nil {
				return measurement{}, err
			}
			return timeCommand(ctx, cmd)
		}
	case name == Step && ref.events > stepSample:
		return b.sampledStep(ref)
	case name == Flow || name == Step:
		return b.traced(name, ref)
	case name == Stock:
		return b.stock(ref)
	}
	return b.rival(name, ref)
}

// fluxtrace returns a command of the binary itself, on the same repository and interpreter.
func (b *Bench) fluxtrace(command string, tests []string, flags ...string) *exec.Cmd {
	config := b.Project.Config
	args := append([]string{command, "--repo", b.Project.Root, "--python", b.Project.Python.Path, "--debugpy", config.Debugpy}, flags...)
	env := os.Environ()
	for _, entry := range config.Env { // By name, since a value among the arguments shows in ps.
		name, _, given := strings.Cut(entry, "=")
		if args = append(args, "--env", name); given {
			env = append(env, entry)
		}
	}
	if config.NoTTY {
		args = append(args, "--no-tty")
	}
	cmd := exec.Command(b.Binary, slices.Concat(args, tests, []string{"--"}, config.PytestArgs)...)
	cmd.Env = env
	return cmd
}

func (b *Bench) traced(mode string, ref *reference) side {
	path := filepath.Join(b.scratch, mode+".flux")
	flags := []string{"--mode", mode, "-o", path}
	for _, name := range ref.Selection.Funcs {
		flags = append(flags, "--func", name)
	}
	for _, name := range ref.Selection.Files {
		flags = append(flags, "--file", name)
	}
	return func(ctx context.Context, verify bool) (measurement, error) {
		one, err := timeCommand(ctx, b.fluxtrace("trace", ref.Tests, flags...))
		if one.size = sizeOf(path); err == nil && verify {
			var lines map[int]int
			_, lines, err = readTrace(path)
			one.same = new(maps.Equal(lines, ref.lines))
		}
		return one, err
	}
}

// sampledStep times step mode over a workload's first events.
func (b *Bench) sampledStep(ref *reference) side {
	return func(ctx context.Context, _ bool) (measurement, error) {
		scope, err := b.Project.FullScope(ctx, ref.Selection)
		if err != nil {
			return measurement{}, err
		}
		var first, last time.Time
		request := collector.Request{Tests: ref.Tests, Scope: scope, Mode: collector.Step, MaxEvents: stepSample}
		request.Progress = func(at collector.Progress) {
			if last = time.Now(); at.Events == 0 {
				first = last
			}
		}
		result, err := b.Project.Record(ctx, request, io.Discard)
		if err != nil {
			return measurement{}, err
		}
		return ref.sample(result, last.Sub(first))
	}
}

// sample turns the time that a run's first events took into a rate of lines.
func (ref *reference) sample(result *collector.Result, spent time.Duration) (measurement, error) {
	if result.Events < stepSample {
		return measurement{}, cmp.Or(result.Incomplete(), fmt.Errorf(
			"step mode saw %d events where flow mode saw %d: choose tests that run alike each time, or leave step out with --sides",
			result.Events, ref.events))
	}
	lines := float64(result.Events) * float64(ref.lineCount) / float64(ref.events)
	return measurement{sampled: true, rate: lines / spent.Seconds()}, nil
}

func (b *Bench) rival(name string, ref *reference) side {
	log := filepath.Join(b.scratch, name+".log")
	return func(ctx context.Context, verify bool) (measurement, error) {
		cmd, err := b.rivalCommand(ref, map[string]any{"side": name, "log": log})
		if err != nil {
			return measurement{}, err
		}
		defer os.Remove(log)
		one, err := timeCommand(ctx, cmd)
		if one.size = sizeOf(log); err == nil && verify && loggedLine[name] != nil {
			var lines map[int]int
			lines, err = readLog(log, loggedLine[name])
			one.same = new(maps.Equal(lines, ref.lines))
		}
		return one, err
	}
}

func (b *Bench) rivalCommand(ref *reference, settings map[string]any) (*exec.Cmd, error) {
	var funcs []map[string]any
	part := b.pathOf(ref.funcs[0])
	for _, fn := range ref.funcs {
		funcs = append(funcs, map[string]any{
			"path": b.pathOf(fn), "line": fn.FirstLine, "code": fn.CodeName, "module": fn.File.Module, "name": fn.Name,
		})
		if b.pathOf(fn) != part {
			part = b.Project.Root
		}
	}
	maps.Copy(settings, map[string]any{"funcs": funcs, "file_part": part, "by_name": len(funcs) <= fewFuncs})
	text, err := json.Marshal(settings)
	path, plugin := filepath.Join(b.scratch, "rival.json"), filepath.Join(b.scratch, "fluxtrace_rivals.py")
	if err == nil && sizeOf(plugin) == 0 { // Written once, so that its bytecode stays warm.
		err = os.WriteFile(plugin, rivalPlugin, 0o600)
	}
	if err = cmp.Or(err, os.WriteFile(path, text, 0o600)); err != nil {
		return nil, err
	}
	cmd, err := b.Project.Pytest(ref.Tests, b.scratch, collector.Plugin{Dir: b.scratch, Module: "fluxtrace_rivals"})
	if err == nil {
		cmd.Env = append(cmd.Env, "FLUXTRACE_RIVAL="+path)
	}
	return cmd, err
}

func (b *Bench) pathOf(fn *trace.Func) string { return filepath.Join(b.Project.Root, fn.File.Path) }

func readLog(path string, event *regexp.Regexp) (map[int]int, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines, scanner := map[int]int{}, bufio.NewScanner(file)
	for scanner.Buffer(nil, 1<<30); scanner.Scan(); {
		if match := event.FindSubmatch(scanner.Bytes()[:min(len(scanner.Bytes()), 1024)]); match != nil {
			line, _ := strconv.Atoi(string(match[1]))
			lines[line]++
		}
	}
	return lines, scanner.Err()
}

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// forgetPeak shrinks this process, since Linux starts a child's peak memory at its parent's.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Other systems have no such file, and need none.
}

// timeCommand runs a whole command. For pytest, status 1 is a failing test, which is an outcome.
func timeCommand(ctx context.Context, cmd *exec.Cmd) (measurement, error) {
	output, err := os.CreateTemp("", "flux")
	if err != nil {
		return measurement{}, err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	forgetPeak()
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return measurement{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	err = cmd.Wait()
	one := measurement{elapsed: time.Since(start), peak: cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS == "linux" {
		one.peak <<= 10
	}
	if err != nil && (!slices.Contains(cmd.Args[:3], "pytest") || cmd.ProcessState.ExitCode() != 1) {
		text, _ := io.ReadAll(io.NewSectionReader(output, max(sizeOf(output.Name())-400, 0), 400))
		return one, cmp.Or(ctx.Err(), fmt.Errorf("%w: %s", err, bytes.TrimSpace(text)))
	}
	return one, nil
}
