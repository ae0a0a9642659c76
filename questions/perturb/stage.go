package perturb

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

//go:embed fence.py
var fence []byte

const (
	// unedited is the package of the copy whose inputs are the original's. It has the form of a try's name, which an answer may show.
	unedited = "v000000000000"
	borrower = "v000000000001" // the same copy, with borrowed helpers
	fenceLog = "unedited.log"  // beside them, what the unedited one did
)

// fenceSettings are what fence.py is told.
type fenceSettings struct {
	Search   bool     `json:"search"`
	Unedited string   `json:"unedited"`
	Log      string   `json:"log"`
	Seconds  float64  `json:"seconds"`  // of CPU time that a try may take,
	Slowdown float64  `json:"slowdown"` // beyond this multiple of the unedited copy's
	Ahead    []string `json:"ahead"`    // modules to import before any fork
}

var forSearch = fenceSettings{Search: true, Unedited: unedited, Log: fenceLog, Seconds: 3, Slowdown: 5}

// stage is a temporary folder of replicas that one pytest process collects. Each run is a fork of
// that process, so that the repository is imported once for all of them.
type stage struct {
	dir   string
	files []string // of the tests that the process collects
}

func newStage(settings fenceSettings) (*stage, error) {
	dir, err := collector.TempDir()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "conftest.py"), fence, 0o644),
		suite.WriteJSON(filepath.Join(dir, "settings.json"), settings),
	); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &stage{dir: dir}, nil
}

// warmPackage names the copy of a question's tests that a stage's process imports.
func warmPackage(question string) string { return "v" + question }

// newSearchStage returns a stage whose process has imported what the replicas import, and the modules
// ahead. The replicas, by their questions' folders, have the same options.
func newSearchStage(replicas map[string]*replica.Replica, ahead []string) (*stage, error) {
	settings := forSearch
	settings.Ahead = ahead
	s, err := newStage(settings)
	if err != nil {
		return nil, err
	}
	for _, question := range slices.Sorted(maps.Keys(replicas)) {
		r, name := replicas[question], filepath.Join("warm", warmPackage(question))
		s.files = append(s.files, collector.FilesOf(s.ids(name, r.Tests))...)
		dir := filepath.Join(s.dir, name)
		// With options of its own, pytest would not look up to the fence.
		if err := errors.Join(r.Write(dir, nil), os.Rename(filepath.Join(dir, replica.ConfigFile), filepath.Join(s.dir, replica.ConfigFile))); err != nil {
			s.remove()
			return nil, err
		}
	}
	return s, nil
}

func (s *stage) remove() { _ = os.RemoveAll(s.dir) }

// ids returns the ids that tests have in a package on the stage.
func (s *stage) ids(name string, tests []string) []string {
	return prefixed(filepath.Join(s.dir, name), tests)
}

func prefixed(folder string, tests []string) []string {
	ids := make([]string, len(tests))
	for i, test := range tests {
		ids[i] = folder + "/" + test
	}
	return ids
}

// with has a try in a question's folder for as long as use takes. It borrows from the lender, if there is one.
func (s *stage) with(question string, r *replica.Replica, t *try, lender string, use func(tests []string) error) error {
	name := filepath.Join(question, t.name)
	dir := filepath.Join(s.dir, name)
	defer os.RemoveAll(dir)
	if err := r.WriteBorrowing(dir, lender, t.edits); err != nil {
		return err
	}
	return use(s.ids(name, r.Tests))
}

// conduct is what an unedited copy did as its tests ran.
type conduct struct {
	Imported []string // modules
	Acts     bool     // on a file, a process or an address outside its temporary folder
	Opens    bool     // any of those, or a temporary file, as it is imported
}

func (s *stage) conduct(question string) (all conduct, err error) {
	log, err := os.ReadFile(filepath.Join(s.dir, question, fenceLog))
	for entries := json.NewDecoder(bytes.NewReader(log)); err == nil && entries.More(); {
		var entry conduct
		err = entries.Decode(&entry)
		all = conduct{append(all.Imported, entry.Imported...), all.Acts || entry.Acts, all.Opens || entry.Opens}
	}
	return all, err
}

// addFinished copies a written replica, which runs by itself as it will in the benchmark.
func (s *stage) addFinished(from string, tests []string) error {
	name := filepath.Base(from)
	s.files = append(s.files, collector.FilesOf(s.ids(name, tests))...)
	config, err := os.ReadFile(filepath.Join(from, replica.ConfigFile))
	return errors.Join(err,
		os.CopyFS(filepath.Join(s.dir, name), os.DirFS(from)),
		os.WriteFile(filepath.Join(s.dir, replica.ConfigFile), config, 0o644))
}
