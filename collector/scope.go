package collector

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// importRoots are the folders of a repository from which its packages are imported.
var importRoots = []string{".", "src", "lib"}

// liveCode is the agent's report of a code object that runs for the first time.
type liveCode struct {
	Path        string
	Name        string
	Line        int
	Fingerprint uint32
	Rewritten   bool     // by pytest, which changes its assertions
	Search      []string // the entries of sys.path that hold it
}

// scope decides which of the code that runs is traced.
type scope struct {
	trace.Scope
	project *Project
	targets map[*source.Func]*trace.Func
	files   map[string]*source.File // by the path that code runs from; nil for one out of scope
}

func (p *Project) newScope(asked trace.Scope) (*scope, error) {
	s := &scope{Scope: asked, project: p, targets: map[*source.Func]*trace.Func{}, files: map[string]*source.File{}}
	for _, target := range asked.Targets {
		s.targets[target.Func] = &trace.Func{Func: target.Func, Capture: target.Capture}
	}
	for _, under := range asked.Under {
		resolved, err := filepath.EvalSymlinks(p.Absolute(under))
		if err != nil {
			return nil, fmt.Errorf("no file or folder %s in %s: give a path relative to the repository's root", under, p.Root)
		}
		if name, inside := p.relative(resolved); inside && name != under { // Code may run from either end of a link.
			s.Under = append(slices.Clip(s.Under), name)
		}
	}
	return s, nil
}

// candidates is a regular expression over "path:line:name" of a code object. The agent asks only
// about code that matches, so it is loose enough to find a function that runs from another place.
func (s *scope) candidates() string {
	patterns := []string{`^\Z`}
	for _, target := range s.Targets {
		fn := target.Func
		patterns = append(patterns, fmt.Sprintf(`(?:^|/)%s:(?:%d:|\d+:%s$)`,
			regexp.QuoteMeta(path.Base(fn.File.Path)), fn.FirstLine, regexp.QuoteMeta(fn.CodeName)))
	}
	if len(s.Under) > 0 {
		patterns = append(patterns, "^"+regexp.QuoteMeta(s.project.Root)+"/(?!.*/site-packages/)", `^(?![/<])`)
		var names []string
		for _, root := range importRoots {
			entries, _ := os.ReadDir(s.project.Absolute(root))
			for _, entry := range entries {
				if name := entry.Name(); name != "lib" && name != "src" && (!strings.Contains(name, ".") || path.Ext(name) == ".py") {
					names = append(names, regexp.QuoteMeta(name))
				}
			}
		}
		patterns = append(patterns, "/(?:"+strings.Join(names, "|")+")[/:]")
	}
	return strings.Join(patterns, "|")
}

// resolve returns the function in scope that code belongs to, or nil.
func (s *scope) resolve(ctx context.Context, code liveCode) (*trace.Func, error) {
	file, known := s.files[code.Path]
	if !known {
		s.files[code.Path] = nil
		var err error
		if file, err = s.fileOf(ctx, code); err != nil {
			return nil, err
		}
		s.files[code.Path] = file
	}
	if file == nil {
		return nil, nil
	}
	var namesake *trace.Func
	for _, fn := range file.Funcs {
		if fn.FirstLine == code.Line && (fn.Fingerprint == code.Fingerprint || code.Rewritten && fn.CodeName == code.Name) {
			return s.captured(fn), nil
		}
		if fn.CodeName == code.Name && namesake == nil {
			namesake = s.captured(fn)
		}
	}
	if namesake == nil || code.Rewritten && !slices.Contains(namesake.Lines, code.Line) {
		return nil, nil
	}
	return nil, &gapError{"other-code", fmt.Sprintf("the code that runs as %s (%s:%d) is not what its source compiles to: "+
		"turn off any import hook or decorator that rewrites it, and do not edit it during the run", code.Name, file.Path, code.Line)}
}

func (s *scope) captured(fn *source.Func) *trace.Func {
	if s.targets[fn] == nil && s.covers(fn.File.Path) {
		s.targets[fn] = &trace.Func{Func: fn, Capture: s.Rest}
	}
	return s.targets[fn]
}

func (s *scope) covers(name string) bool {
	return len(s.Under) > 0 && s.project.Source.Covers(s.Under, s.SkipTests, name)
}

// file returns the source file of this name if any of it is in scope.
func (s *scope) file(ctx context.Context, name string) (*source.File, error) {
	for _, target := range s.Targets {
		if target.Func.File.Path == name {
			return target.Func.File, nil
		}
	}
	if _, err := os.Stat(s.project.Absolute(name)); err != nil || !s.covers(name) {
		return nil, nil
	}
	file, err := s.project.Source.File(ctx, name)
	if err != nil && ctx.Err() == nil {
		return nil, &gapError{"other-code", err.Error()}
	}
	return file, nil
}

// fileOf finds the source of code that may run through a link, or from an installed copy.
func (s *scope) fileOf(ctx context.Context, code liveCode) (*source.File, error) {
	p := s.project
	place := p.Absolute(code.Path)
	_, inside := p.relative(place)
	resolved, _ := filepath.EvalSymlinks(place)
	for _, path := range []string{place, resolved} {
		if name, ok := p.relative(path); ok {
			if file, err := s.file(ctx, name); file != nil || err != nil {
				return file, err
			}
		}
	}
	for _, target := range s.Targets { // a link to it, or a test file outside the repository
		if file := target.Func.File; sameFile(place, p.Absolute(file.Path)) || !inside && s.isOutside(file, place) {
			return file, nil
		}
	}
	for _, entry := range code.Search {
		module, err := filepath.Rel(p.Absolute(entry), place)
		// Any folder of tests may have a conftest.py, which is no copy of the one at the repository's root.
		if err != nil || inside && !strings.Contains(place, "/site-packages/") || isStandardLibrary(entry) || module == "conftest.py" {
			continue
		}
		for _, name := range s.namesOf(module) {
			file, err := s.file(ctx, name)
			if err != nil || file == nil || !importsAs(file, module) {
				continue
			}
			if !sameText(place, p.Absolute(name)) {
				return nil, &gapError{"other-copy", fmt.Sprintf("the tests import an installed copy of %s that differs from %s: "+
					"install the checkout with `pip install -e .`, or put it first with --env PYTHONPATH=src", file.Module, name)}
			}
			return file, nil
		}
	}
	return nil, nil
}

// isOutside says whether file is the one at place, which is outside the repository.
func (s *scope) isOutside(file *source.File, place string) bool {
	if _, err := os.Stat(s.project.Absolute(file.Path)); err == nil || file.Path != filepath.Base(place) {
		return false
	}
	other, err := s.project.Source.File(context.Background(), place)
	return err == nil && other.Text == file.Text
}

// namesOf lists the files of the repository that a module's path could stand for.
func (s *scope) namesOf(module string) []string {
	var names []string
	for _, root := range importRoots {
		names = append(names, path.Join(root, module))
	}
	for _, target := range s.Targets {
		names = append(names, target.Func.File.Path)
	}
	return names
}

func importsAs(file *source.File, module string) bool {
	return file.Module == strings.TrimSuffix(strings.ReplaceAll(strings.TrimSuffix(module, ".py"), "/", "."), ".__init__")
}

func isStandardLibrary(entry string) bool { return strings.HasPrefix(filepath.Base(entry), "python3.") }

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func sameText(a, b string) bool {
	first, errA := os.ReadFile(a)
	second, errB := os.ReadFile(b)
	return errA == nil && errB == nil && slices.Equal(first, second)
}
