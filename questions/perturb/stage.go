package perturb

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

//go:embed fence.py
var fence []byte

// unedited is the package of the copy whose inputs are the original's.
const unedited = "unedited"

// A try may take spareSeconds of CPU time, and slowdown times that of the unedited copy.
const (
	spareSeconds = 3
	slowdown     = 5
)

// stage is a temporary folder of replicas that one pytest process collects. Each run is a fork of
// that process, so that the repository is imported once for all of them.
type stage struct {
	dir   string
	files []string // of the tests
}

func newStage(maxMemory int64) (*stage, error) {
	dir, err := collector.TempDir()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	settings := map[string]any{"original": unedited, "memory": maxMemory, "seconds": spareSeconds, "slowdown": slowdown}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "conftest.py"), fence, 0o644),
		suite.WriteJSON(filepath.Join(dir, "settings.json"), settings),
	); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &stage{dir: dir}, nil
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

// addTry writes a replica whose options are the stage's: with its own, pytest would not look up to the fence.
func (s *stage) addTry(r *replica.Replica, name string, edits []replica.Patch) error {
	dir := filepath.Join(s.dir, name)
	s.files = append(s.files, collector.FilesOf(s.ids(name, r.Tests))...)
	if err := r.Write(dir, edits); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, replica.ConfigFile), filepath.Join(s.dir, replica.ConfigFile))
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

// collected returns the ids of the tests that pytest found on the stage.
func (s *stage) collected() (ids []string, err error) {
	err = suite.ReadJSON(filepath.Join(s.dir, "collected.json"), &ids)
	return ids, err
}
