package collector

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Selection is a scope as a user names it.
type Selection struct {
	Funcs []string // full names, unique suffixes or file.py:LINE
	Files []string // files and folders
	Watch []string // expressions to read at every event
}

// FullScope returns the scope that records every line, local and result of a selection. An empty
// selection is the repository's own code, with its tests left out.
func (p *Project) FullScope(ctx context.Context, selection Selection) (trace.Scope, error) {
	capture := trace.Capture{Lines: true, Locals: true, Results: true, Measure: true}
	for _, text := range selection.Watch {
		if _, err := p.Source.Expr(ctx, text); err != nil {
			return trace.Scope{}, fmt.Errorf("--watch takes one Python expression: %w", err)
		}
		capture.Probes = append(capture.Probes, trace.Probe{Expr: text, Always: true})
	}
	scope := trace.Scope{Rest: capture}
	if len(selection.Funcs)+len(selection.Files) == 0 {
		scope.Under, scope.SkipTests = []string{"."}, true
	}
	add := func(target trace.Target) {
		if !slices.ContainsFunc(scope.Targets, func(other trace.Target) bool { return other.Func == target.Func }) {
			scope.Targets = append(scope.Targets, target)
		}
	}
	for _, name := range selection.Funcs {
		funcs, err := p.Source.Resolve(ctx, name)
		if err != nil {
			return scope, err
		}
		for _, fn := range funcs {
			add(trace.Target{Func: fn, Capture: capture})
		}
	}
	for _, given := range selection.Files {
		path, found := p.find(given)
		name, inside := p.relative(path)
		if info, _ := os.Stat(path); !found || !inside && info.IsDir() {
			return scope, fmt.Errorf("no file or folder %s in %s: give --file a path in the repository", given, p.Root)
		}
		if inside {
			if files, err := p.Source.List([]string{name}, false); err != nil || len(files) == 0 {
				return scope, fmt.Errorf("%s holds no Python source: give --file a .py file, or a folder with some", given)
			}
			scope.Under = append(scope.Under, filepath.ToSlash(name))
			continue
		}
		file, err := p.Source.File(ctx, path)
		if err != nil {
			return scope, err
		}
		for _, fn := range file.Funcs {
			add(trace.Target{Func: fn, Capture: capture})
		}
	}
	return scope, nil
}
