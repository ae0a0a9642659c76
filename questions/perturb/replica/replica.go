// Package replica copies a question's tests with the conftest files, helpers, data and pytest options
// that they need, so that they run from any folder, and on other inputs than their own.
//
// A replica is one Python package whose folders mirror the repository's. It shadows none of the
// repository's modules, and replicas with different names can share a pytest process.
package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Library makes replicas of one repository's tests, and parses each file once. It is safe for concurrent use.
type Library struct {
	Root  string // of the repository
	Index *source.Index
	trees sync.Map // by *source.File, func() (*source.Node, error)
}

// Replica is some tests with all that they need.
type Replica struct {
	Modules []*Module
	Tests   []string // ids, relative to Home and to a written replica alike
	Home    string   // the repository, or the replica that the tests were in

	library      *Library
	usage        Usage // these two are those of the last Relax
	style        Style
	mentioned    map[string]bool // the names that the code left in it uses
	data         []string        // files, relative to Home
	emptyFolders []string
	documents    []*Document
	texts        map[string]*Module // of the documents, by name
	importPaths  []string           // folders, relative to the repository
	config       string             // the text of pytest.ini
}

// ErrNotTest says that a test is no function in a test file: a doctest, say.
var ErrNotTest = errors.New("not a test function in a Python file")

// Gather returns the replica of tests whose ids are relative to home.
func (l *Library) Gather(ctx context.Context, home string, tests []string) (*Replica, error) {
	r := &Replica{Tests: tests, Home: home, library: l, mentioned: map[string]bool{}, texts: map[string]*Module{}}
	for _, test := range tests {
		file, names, _ := splitID(test)
		if path.Ext(file) != ".py" || len(names) == 0 || strings.Contains(names[0], ".") {
			return nil, fmt.Errorf("%s is %w", test, ErrNotTest)
		}
		for _, name := range names {
			r.mentioned[name] = true
		}
	}
	if err := r.readConfig(path.Dir(collector.FileOf(tests[0]))); err != nil {
		return nil, err
	}
	for _, test := range tests {
		folders := ancestors(collector.FileOf(test))
		for _, folder := range slices.Backward(folders) {
			if conftest := path.Join(folder, "conftest.py"); r.exists(conftest) {
				if err := r.load(ctx, conftest); err != nil {
					return nil, err
				}
			}
		}
		if err := r.load(ctx, collector.FileOf(test)); err != nil {
			return nil, err
		}
	}
	if err := r.followImports(ctx); err != nil {
		return nil, err
	}
	for _, m := range r.Modules {
		r.prune(m, m.Tree)
	}
	r.pinCases()
	return r, r.findData()
}

// splitID takes "a.py::Class::test[case]" apart.
func splitID(test string) (file string, names []string, param string) {
	file, rest, _ := strings.Cut(test, "::")
	rest, param, _ = strings.Cut(rest, "[")
	if rest != "" {
		names = strings.Split(rest, "::")
	}
	return file, names, strings.TrimSuffix(param, "]")
}

// ancestors returns the folders above a relative path, from the nearest up to ".".
func ancestors(name string) []string {
	var folders []string
	for name != "." {
		name = path.Dir(name)
		folders = append(folders, name)
	}
	return folders
}

func (r *Replica) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.Home, name))
	return err == nil
}

// isTestCode reports whether a file belongs to the tests, and not to the code that they test.
func (r *Replica) isTestCode(name string) bool {
	if r.Home != r.library.Root {
		return true
	}
	top, _, _ := strings.Cut(name, "/")
	return source.IsTest(name) || slices.Contains(strings.Split(name, "/"), "test") ||
		top == "testing" && strings.HasPrefix(r.Tests[0], "testing/")
}

func (r *Replica) module(name string) *Module {
	if at := slices.IndexFunc(r.Modules, func(m *Module) bool { return m.Name == name }); at >= 0 {
		return r.Modules[at]
	}
	return nil
}

// load adds a module, after the packages of test code that it is in.
func (r *Replica) load(ctx context.Context, name string) error {
	for _, folder := range slices.Backward(ancestors(name)) {
		if init := path.Join(folder, "__init__.py"); init != name && folder != "." && r.isTestCode(init) && r.exists(init) {
			if err := r.load(ctx, init); err != nil {
				return err
			}
		}
	}
	if r.module(name) != nil {
		return nil
	}
	file, err := r.library.Index.File(ctx, filepath.Join(r.Home, name))
	if err != nil {
		return err
	}
	parse, _ := r.library.trees.LoadOrStore(file, sync.OnceValues(func() (*source.Node, error) { return file.Tree(ctx) }))
	tree, err := parse.(func() (*source.Node, error))()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.Modules = append(r.Modules, &Module{File: file, Name: name, Tree: tree, touched: make([]bool, len(file.Text))})
	return nil
}

// isUnusedTest reports whether a node is a test or a class of tests that no code in the replica names.
func (r *Replica) isUnusedTest(n *source.Node) bool {
	name := n.Attr("name")
	switch {
	case !IsDef(n) && !n.Is("ClassDef") || r.mentioned[name] || Owner(n) != nil:
		return false
	case IsDef(n):
		return strings.HasPrefix(name, "test") && fixtureMark(n) == nil
	}
	return strings.HasPrefix(name, "Test") || slices.ContainsFunc(n.List("body"), func(member *source.Node) bool {
		return IsDef(member) && strings.HasPrefix(member.Attr("name"), "test")
	})
}

// fixtureMark returns the decorator that makes a def a fixture, or nil.
func fixtureMark(def *source.Node) *source.Node {
	for _, decorator := range def.List("decorator_list") {
		if LastName(decorator) == "fixture" || Callee(decorator) == "fixture" {
			return decorator
		}
	}
	return nil
}

// prune removes the other tests, which edits to what they share would make false.
func (r *Replica) prune(m *Module, parent *source.Node) {
	for _, n := range parent.Children {
		if r.isUnusedTest(n) {
			m.remove(&m.moves, n)
		} else if !IsDef(n) {
			r.prune(m, n)
		}
	}
}

// Diff returns the edits, and what became of the assertions, as a unified diff of the original files.
func (r *Replica) Diff(edits []Patch) string {
	var diff strings.Builder
	modules, edits := r.withDocuments(edits)
	for _, m := range modules {
		diff.WriteString(udiff.Unified("a/"+m.Name, "b/"+m.Name, m.Text, m.edited(m.relaxes, edits)))
	}
	return diff.String()
}

var coding = regexp.MustCompile(`\A((?:[ \t]*#.*\n|\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+`)

// Write writes the replica, with edits, as the package dir.
func (r *Replica) Write(dir string, edits []Patch) error { return r.WriteBorrowing(dir, "", edits) }

// WriteBorrowing is Write, but the helpers that the edits do not bear on come from another copy, the package
// lender, if one is named. A process that has imported that one then need not run them again.
func (r *Replica) WriteBorrowing(dir, lender string, edits []Patch) error {
	modules, edits := r.withDocuments(edits)
	files := map[string]string{ConfigFile: r.config, "__init__.py": r.preamble()}
	for _, m := range r.Modules {
		for _, folder := range ancestors(m.Name) {
			files[path.Join(folder, "__init__.py")] += "" // made, unless it is there
		}
		files[m.Name] = coding.ReplaceAllString(m.edited(m.moves, m.relaxes, edits), "${1}utf-8")
	}
	if lender != "" {
		for _, m := range r.unchangedHelpers(edits) {
			files[m.Name] = m.borrowed(lender)
		}
	}
	for _, m := range modules[len(r.Modules):] {
		files[m.Name] = m.apply(edits)
	}
	for _, folder := range r.emptyFolders {
		files[path.Join(folder, ".gitkeep")] = "" // or it would not survive git or an archive
	}
	for _, name := range r.data {
		if _, ok := files[name]; !ok {
			data, err := os.ReadFile(filepath.Join(r.Home, name))
			if err != nil {
				return err
			}
			files[name] = string(data)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		place := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(place), 0o755), os.WriteFile(place, []byte(files[name]), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// preamble is the package's __init__.py, which runs ahead of its conftest files.
func (r *Replica) preamble() string {
	if own, err := os.ReadFile(filepath.Join(r.Home, "__init__.py")); err == nil && r.Home != r.library.Root {
		return string(own)
	}
	text := `"""Tests with edited inputs. The checks of their results are removed; the calls in those checks remain."""` + "\n"
	if len(r.importPaths) > 0 {
		text += "\nimport os\nimport sys\n\n# The tests run from the repository's root.\n"
	}
	for _, folder := range r.importPaths {
		text += "sys.path.insert(0, os.path.abspath(" + strconv.Quote(folder) + "))\n"
	}
	return text
}
