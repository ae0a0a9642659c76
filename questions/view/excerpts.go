package view

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// excerpt is a function that some question concerns.
type excerpt struct {
	Name  string   `json:"name"`
	Path  string   `json:"path"`
	Test  bool     `json:"test"`
	First int      `json:"first"`
	Lines [][]span `json:"lines"`
}

// excerpts finds the functions and tests of a benchmark's questions in their repositories.
type excerpts struct {
	suite    *suite.Suite
	list     []excerpt
	numbers  map[*source.Func]int
	projects map[string]*collector.Project // nil for one that cannot be opened
	changed  map[string][]string           // by repository, the files that differ from the benchmark's
	missing  map[string]bool               // why some source is left out
}

func newExcerpts(s *suite.Suite) *excerpts {
	return &excerpts{
		suite: s, numbers: map[*source.Func]int{}, projects: map[string]*collector.Project{},
		changed: map[string][]string{}, missing: map[string]bool{},
	}
}

// of returns the places in list of a record's functions, then of its tests.
func (e *excerpts) of(ctx context.Context, record questions.Record) []int {
	found := []int{}
	project := e.project(ctx, record.Repo)
	if project == nil {
		return found
	}
	add := func(fn *source.Func, path string, test bool) {
		if slices.Contains(e.changed[record.Repo], path) {
			e.missing[fmt.Sprintf("%s of %s has changed since the questions were made", path, record.Repo)] = true
		} else if number := e.number(fn, path, test); !slices.Contains(found, number) {
			found = append(found, number)
		}
	}
	// Test files come first, as a function in one outside the repository is found only once that is loaded.
	files := map[string]*source.File{}
	for _, test := range e.suite.TestFiles(record, project.Root) {
		if file, err := project.Source.File(ctx, test.Path); err == nil {
			files[test.Name] = file
		} else {
			e.missing[fmt.Sprintf("%s of %s cannot be read", test.Name, record.Repo)] = true
		}
	}
	for _, name := range record.Spec.Functions() {
		funcs, err := project.Source.Resolve(ctx, name)
		if err != nil {
			e.missing[fmt.Sprintf("%s is not in %s", name, record.Repo)] = true
		}
		for _, fn := range funcs {
			add(fn, fn.File.Path, false)
		}
	}
	for _, test := range record.Tests {
		withoutParameters, _, _ := strings.Cut(test, "[")
		path, name, _ := strings.Cut(withoutParameters, "::")
		if file := files[path]; file != nil {
			for _, fn := range testsNamed(file, strings.ReplaceAll(name, "::", ".")) {
				add(fn, path, true)
			}
		}
	}
	return found
}

// testsNamed returns the test of that qualname or, for one that is inherited, the file's methods of its name.
func testsNamed(file *source.File, qualname string) (inherited []*source.Func) {
	for _, fn := range slices.Backward(file.Funcs) { // Of two definitions the later one counts.
		if fn.Qualname() == qualname {
			return []*source.Func{fn}
		}
		if fn.Class != "" && strings.HasSuffix(qualname, "."+fn.CodeName) {
			inherited = append(inherited, fn)
		}
	}
	return inherited
}

func (e *excerpts) number(fn *source.Func, path string, test bool) int {
	number, known := e.numbers[fn]
	if !known {
		number = len(e.list)
		e.numbers[fn], e.list = number, append(e.list, excerpt{fn.Qualname(), filepath.ToSlash(path), test, fn.FirstLine, highlight(fn.Text())})
	}
	return number
}

// project opens a repository for its source alone, which needs none of its tests' variables.
func (e *excerpts) project(ctx context.Context, name string) *collector.Project {
	project, tried := e.projects[name]
	if tried {
		return project
	}
	root, err := e.suite.Root(name)
	if err == nil {
		project, err = collector.Open(ctx, collector.Config{Repo: root, Python: e.suite.Places[name].Python})
	}
	if err == nil {
		e.changed[name] = suite.ChangedFiles(root, e.suite.Repo(name).Files)
	} else {
		e.missing[err.Error()] = true
	}
	e.projects[name] = project
	return project
}

func (e *excerpts) warnings() []string {
	if len(e.missing) == 0 {
		return []string{}
	}
	return []string{"some source is left out: " + suite.Few(slices.Sorted(maps.Keys(e.missing)))}
}

func (e *excerpts) close() {
	for _, project := range e.projects {
		if project != nil {
			_ = project.Close() // Only source was read.
		}
	}
}
