// Package suite is the benchmark folder: its manifest, records and report, the places of its
// repositories, and how long jobs are cut into shards, resumed and merged.
// docs/benchmark-format.md describes the files.
package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
)

// Version is the version of the folder's format. A released version is frozen: fields may be
// added to it, and any other change makes a new one.
const Version = 1

// The contents of a benchmark folder.
const (
	ManifestFile  = "manifest.json"
	QuestionsFile = "questions.jsonl"
	ReportFile    = "report.json"
	LocalFile     = "local.json" // holds paths of this machine, and is never exported
	VariantsDir   = "variants"   // the tests of variants, with all that they need
)

// Manifest says what a benchmark was made from.
type Manifest struct {
	Version int    `json:"version"`
	Tool    string `json:"tool"`
	// Canary finds the benchmark in a training corpus. A merged benchmark has those of its parts, with spaces between.
	Canary string `json:"canary"`
	Job    Job    `json:"job"`
	Repos  []Repo `json:"repos"`
	// Files has the hash of each file under VariantsDir.
	Files map[string]string `json:"files,omitempty"`
}

// Suite is a benchmark folder, read whole.
type Suite struct {
	Dir      string // absolute
	Manifest Manifest
	Records  []questions.Record
	Report   Report
	Places   map[string]Place // by repository name; a folder from another machine has none
}

// Open reads a benchmark folder. It also takes the path of the folder's questions.jsonl.
func Open(dir string) (*Suite, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("no benchmark at %s: make one with fluxtrace harvest -o %[1]s", dir)
	} else if !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Suite{Dir: abs, Places: map[string]Place{}}
	if err := s.readManifest(dir); err != nil {
		return nil, err
	}
	for name, into := range map[string]any{ReportFile: &s.Report, LocalFile: &s.Places} {
		if err := ReadJSON(filepath.Join(dir, name), into); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	lines := map[string]int{}
	err = ReadLines(filepath.Join(dir, QuestionsFile), func(line int, record questions.Record) error {
		if first, ok := lines[record.ID]; ok {
			return fmt.Errorf("the id %s is on line %d too: remove one of them", record.ID, first)
		}
		lines[record.ID] = line
		s.Records = append(s.Records, record)
		return s.check(record)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Suite) readManifest(dir string) error {
	path := filepath.Join(dir, ManifestFile)
	// The version is read alone, since the rest of another version may not fit our types.
	var head struct {
		Version int `json:"version"`
	}
	switch err := ReadJSON(path, &head); {
	case errors.Is(err, fs.ErrNotExist) && exists(filepath.Join(dir, journalFile)):
		return fmt.Errorf("%s is unfinished: run the command that began it again, and it will resume", dir)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not a benchmark: it has no %s (fluxtrace harvest makes one)", dir, ManifestFile)
	case err != nil:
		return err
	case head.Version > Version:
		return fmt.Errorf("%s has format version %d, and this fluxtrace reads up to %d: upgrade fluxtrace", dir, head.Version, Version)
	case head.Version < 1:
		return fmt.Errorf("%s is not a benchmark's manifest: it has no version", path)
	}
	return ReadJSON(path, &s.Manifest)
}

func (s *Suite) check(record questions.Record) error {
	for _, field := range []struct {
		name  string
		empty bool
	}{{"id", record.ID == ""}, {"spec", record.Spec.Ask == ""}, {"tests", len(record.Tests) == 0}, {"answer", len(record.Answer) == 0}} {
		if field.empty {
			return fmt.Errorf("the question has no %q", field.name)
		}
	}
	if s.Repo(record.Repo) == nil {
		return fmt.Errorf("the repository %q is not in %s: join benchmarks with fluxtrace merge", record.Repo, ManifestFile)
	}
	for _, test := range record.Tests {
		if strings.HasPrefix(test, "-") || !filepath.IsLocal(collector.FileOf(test)) {
			return fmt.Errorf("%q is not the id of a test inside the repository or the benchmark", test)
		}
	}
	return nil
}

// CheckNotEmpty refuses a benchmark without questions. Open does not, since a shard may have none.
func (s *Suite) CheckNotEmpty() error {
	if len(s.Records) == 0 {
		return fmt.Errorf("%s holds no questions: restore its %s, or make a benchmark with fluxtrace harvest", s.Dir, QuestionsFile)
	}
	return nil
}

// Repo returns the repository of that name, or nil.
func (s *Suite) Repo(name string) *Repo {
	if at := slices.IndexFunc(s.Manifest.Repos, func(r Repo) bool { return r.Name == name }); at >= 0 {
		return &s.Manifest.Repos[at]
	}
	return nil
}

// Tests returns a record's tests as ids that run from its repository's root: a variant's are
// absolute, since they live in the benchmark folder.
func (s *Suite) Tests(record questions.Record) []string {
	tests := slices.Clone(record.Tests)
	if record.VariantOf != "" {
		for i, test := range tests {
			tests[i] = s.Dir + string(filepath.Separator) + test
		}
	}
	return tests
}

// TestFile is a file that holds tests of a question.
type TestFile struct {
	Name string // as the record's ids name it
	Path string // on this machine
}

// TestFiles returns the files of a record's tests, each once, given the root of its repository.
func (s *Suite) TestFiles(record questions.Record, root string) []TestFile {
	if record.VariantOf != "" {
		root = s.Dir
	}
	var files []TestFile
	for _, name := range collector.FilesOf(record.Tests) {
		files = append(files, TestFile{Name: name, Path: filepath.Join(root, name)})
	}
	return files
}
