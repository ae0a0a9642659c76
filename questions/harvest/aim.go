package harvest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
)

// aim is the code that questions may be about. Its zero value is all the repository's own code.
type aim struct {
	Funcs    map[string]string   // those of --func, with their files
	Files    map[string]bool     // those of --file
	Since    map[string][][2]int // the stretches of each file that are new; nil without --since
	Excluded map[string]bool     // files and functions
}

// sideFolders hold code that is not the project's product. It is harvested only if aimed at.
var sideFolders = []string{"doc", "docs", "example", "examples", "benchmarks", "testing", "vendor", "_vendor", "vendored", "_vendored", "third_party"}

func newAim(ctx context.Context, project *collector.Project, options Options) (*aim, error) {
	a := &aim{Funcs: map[string]string{}, Files: map[string]bool{}, Excluded: map[string]bool{}}
	for _, name := range options.Funcs {
		found, err := project.Source.Resolve(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("--func: %w", err)
		}
		a.Funcs[found[0].Name] = found[0].File.Path
	}
	for _, place := range options.Files {
		files, err := project.Source.List([]string{place}, false)
		if err == nil && len(files) == 0 {
			err = fmt.Errorf("there is no Python file in %s", place)
		}
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		for _, file := range files {
			a.Files[file] = true
		}
	}
	for _, pattern := range options.Exclude {
		names, err := excluded(ctx, project.Source, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			a.Excluded[name] = true
		}
	}
	if options.Since == "" {
		return a, nil
	}
	var err error
	if a.Since, err = newLines(ctx, project.Root, options.Since); err == nil && len(a.files()) == 0 {
		err = fmt.Errorf("no Python code but tests has changed since %s: give an earlier one", options.Since)
	}
	if err != nil {
		return nil, fmt.Errorf("--since: %w", err)
	}
	return a, nil
}

// excluded returns the files that a path or a pattern names, or else the function.
func excluded(ctx context.Context, index *source.Index, pattern string) ([]string, error) {
	if files, err := index.List([]string{pattern}, false); err == nil {
		return files, nil
	}
	files, err := index.List([]string{"."}, false)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		for ; file != "."; file = path.Dir(file) {
			whole, _ := path.Match(path.Clean(pattern), file)
			if base, _ := path.Match(path.Clean(pattern), path.Base(file)); whole || base {
				return false
			}
		}
		return true
	})
	if len(files) > 0 {
		return files, nil
	}
	funcs, err := index.Resolve(ctx, pattern)
	if err != nil {
		return nil, fmt.Errorf("--exclude %s names no file or folder, and no function: %w", pattern, err)
	}
	return []string{funcs[0].Name}, nil
}

func (a *aim) narrow() bool { return len(a.Funcs) > 0 || len(a.Files) > 0 || a.Since != nil }

// files returns the files that a narrow aim lies in.
func (a *aim) files() []string {
	files := slices.AppendSeq(slices.Collect(maps.Values(a.Funcs)), maps.Keys(a.Files))
	if len(files) == 0 {
		files = slices.Collect(maps.Keys(a.Since))
	}
	files = slices.DeleteFunc(files, source.IsTest)
	slices.Sort(files)
	return slices.Compact(files)
}

// has reports whether questions may be about a function.
func (a *aim) has(fn *source.Func) bool {
	file := fn.File.Path
	switch {
	case a.Excluded[file] || a.Excluded[fn.Name]:
		return false
	case a.Since != nil && !slices.ContainsFunc(a.Since[file], func(lines [2]int) bool { return lines[0] <= fn.EndLine && fn.FirstLine <= lines[1] }):
		return false
	case len(a.Funcs) > 0 || len(a.Files) > 0:
		return a.Funcs[fn.Name] != "" || a.Files[file]
	}
	return !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return slices.Contains(sideFolders, folder) })
}

// affinity guesses from a test file's path and text how likely its tests are to reach a narrow aim.
func (a *aim) affinity(root, testFile string) int {
	if !a.narrow() {
		return 0
	}
	data, _ := os.ReadFile(filepath.Join(root, testFile)) // an unreadable file just ranks last
	text, best := string(data), 0
	for _, file := range a.files() {
		module, score := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"), 0
		for i, hit := range []bool{
			strings.Contains(testFile, path.Base(path.Dir(module))),
			strings.Contains(text, strings.TrimLeft(path.Base(module), "_")),
			strings.Contains(testFile, strings.TrimLeft(path.Base(module), "_")),
		} {
			if hit {
				score += i + 1
			}
		}
		best = max(best, score)
	}
	return best + 4*a.mentions(text)
}

// mentions is 1 if a text has the bare name of a function of --func.
func (a *aim) mentions(text string) int {
	for name := range a.Funcs {
		if strings.Contains(text, strings.Trim(path.Ext(name), "._")) {
			return 1
		}
	}
	return 0
}
