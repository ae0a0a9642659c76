package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
)

// maxFileSize is the most that is read of a file; a larger one is left out.
const maxFileSize = 16 << 20

// Workspace is one question, without its answer, and the files that go with it.
type Workspace struct {
	record  questions.Record
	shared  map[string]string // the checkout's files
	own     map[string]string // the question's tests and subject, which need not be tracked
	outside []string          // those of own that are not in the checkout

	index      *index            // of shared
	ownModules map[string]string // as the index has those of shared
}

// newWorkspace takes the places of the test files that lie outside the checkout, by the names in their ids.
func newWorkspace(record questions.Record, repo *checkout, outside map[string]string) (*Workspace, error) {
	record.Answer, record.Difficulty = nil, nil
	w := &Workspace{record: record, shared: repo.files, index: repo.index(), own: map[string]string{}}
	admit := func(name string) bool {
		target, ok := repo.resolve(name)
		if ok = ok && isPython(name) && isPython(target); ok {
			w.own[name] = filepath.Join(repo.root, target)
		}
		return ok
	}
	for _, name := range w.testFiles() {
		if _, elsewhere := outside[name]; !elsewhere && !admit(name) && len(w.under(name)) == 0 {
			return nil, fmt.Errorf("question %s: its test file %s is not in %s; name the right checkout with --repo",
				record.ID, name, repo.root)
		}
		for _, conftest := range conftests(name) {
			admit(conftest)
		}
	}
	for name, place := range outside {
		w.own[name], w.outside = place, append(w.outside, name)
	}
	w.ownModules = modulesOf(w.own)
	for _, function := range w.record.Spec.Functions() {
		if _, _, found := w.locate(function); !found {
			for module := range modules(function) {
				_ = admit(module+".py") || admit(module+"/__init__.py") || admit("src/"+module+".py")
			}
			w.ownModules = modulesOf(w.own)
		}
	}
	return w, nil
}

func (w *Workspace) testFiles() (names []string) {
	for _, test := range w.record.Tests {
		if name := path.Clean(collector.FileOf(test)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// conftests names the files whose fixtures a test file can use, nearest first.
func conftests(test string) (names []string) {
	for dir := test; dir != path.Dir(dir); {
		dir = path.Dir(dir)
		names = append(names, path.Join(dir, "conftest.py"))
	}
	return names
}

func (w *Workspace) place(name string) (string, bool) {
	if place, ok := w.own[name]; ok {
		return place, true
	}
	place, ok := w.shared[name]
	return place, ok
}

// under lists, in order, the file called name or the files in the folder of that name.
func (w *Workspace) under(name string) []string {
	shared := w.index.names
	if name != "." {
		shared = w.index.startingWith(strings.TrimSuffix(name, "/"))
	}
	names := slices.AppendSeq(slices.Clone(shared), maps.Keys(w.own))
	names = slices.DeleteFunc(names, func(file string) bool { return name != "." && !Within(name, file) })
	slices.Sort(names)
	return slices.Compact(names)
}

var (
	errNoFile   = errors.New("no such file or folder")
	errTooLarge = fmt.Errorf("the file is over %d MiB", maxFileSize>>20)
)

// content is the only way in which a file is read.
func (w *Workspace) content(name string) ([]byte, fs.FileMode, error) {
	place, ok := w.place(name)
	info, err := os.Stat(place)
	if !ok || err != nil {
		return nil, 0, errNoFile
	}
	if info.Size() > maxFileSize {
		return nil, 0, errTooLarge
	}
	data, err := os.ReadFile(place)
	if err != nil || !isPython(name) && w.givesAway(data) {
		return nil, 0, errNoFile
	}
	return data, info.Mode().Perm(), nil
}

// PageMark is in each page of a trace or a benchmark, whose data is compressed and so cannot be searched.
const PageMark = `<meta name="generator" content="fluxtrace">`

// givesAway says whether data is a copy, an export or a page of a benchmark, whatever its file is called.
func (w *Workspace) givesAway(data []byte) bool {
	return slices.ContainsFunc([]string{strconv.Quote(w.record.ID), PageMark}, func(mark string) bool {
		return bytes.Contains(data, []byte(mark))
	})
}

// lines splits a text file as Python does.
func (w *Workspace) lines(name string) ([]string, error) {
	data, _, err := w.content(name)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("not a text file")
	}
	text := strings.ToValidUTF8(strings.TrimPrefix(string(data), "\uFEFF"), "\uFFFD")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
}

// CopyTo writes every file of the workspace under dir, links as the files that they lead to.
func (w *Workspace) CopyTo(dir string) error { return w.copy(w.under("."), dir) }

// CopyTestsTo writes the question's tests under dir, with their conftest.py files.
func (w *Workspace) CopyTestsTo(dir string) error {
	names := slices.Clone(w.outside)
	for _, test := range w.testFiles() {
		names = slices.Concat(names, w.under(test), conftests(test))
	}
	return w.copy(names, dir)
}

func (w *Workspace) copy(names []string, dir string) error {
	for _, name := range names {
		data, mode, err := w.content(name)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		target := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(target, data, mode|0o600); err != nil {
			return err
		}
	}
	return nil
}
