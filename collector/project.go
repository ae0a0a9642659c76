// Package collector runs a repository's tests under debugpy and turns the debugger's stops into a trace.
package collector

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Mode is how events are collected. Both modes give the same events.
type Mode string

// The modes.
const (
	Flow Mode = "flow" // breakpoints that record and do not stop
	Step Mode = "step" // Go steps the test and snapshots each stop
)

// Limits of a trace.
const (
	DefaultMaxValue  = 16384       // characters kept of a repr
	LargestValue     = 1 << 20     // the most that Request.MaxValue may be
	DefaultMaxEvents = 100_000_000 // events, after which the run is ended
)

// Config says where and how a repository's tests run.
type Config struct {
	Repo       string   // default: the working directory
	Python     string   // default: the active or the repository's virtual environment, else python3
	Debugpy    string   // a folder that holds the pinned debugpy; default: the user's cache
	Env        []string // NAME or NAME=VALUE, beyond the allow-list
	PytestArgs []string
	NoTTY      bool // pipes in place of a pseudo-terminal
}

// Request is one traced run.
type Request struct {
	Tests     []string // pytest ids or paths, relative to the repository or absolute; none is the whole suite
	Scope     trace.Scope
	Mode      Mode          // default: Flow
	HashSeed  string        // default: PYTHONHASHSEED of Config.Env, else 0
	Timeout   time.Duration // for each test, and for collection; default: none
	MaxEvents int           // default: DefaultMaxEvents
	MaxValue  int           // default: DefaultMaxValue
	MaxMemory int64         // bytes of address space; default: no limit
	// Fork lets the run be forked from a kept process that collected exactly these tests' files,
	// under this hash seed, and ran no test. Forks of one process share its unseeded random state.
	Fork bool
	// Collect, with Fork, names the files that the kept process collects in place of the tests' own.
	// Such a run does not stand in for a fresh process.
	Collect []string
	// Late, with Collect, says that the tests are in other files, which the run collects for itself. They
	// need not have been there when the kept process began. If that fails, a part of the trace is written.
	Late bool
	Env  []string // NAME=VALUE, over Config.Env
	// Unwatched spares the two walks of the repository that find the files which the tests changed.
	Unwatched bool
	// Raw leaves the trace uncompressed, for a trace.NewRawReader in this process.
	Raw bool
	// Recheck runs the tests once more, with nothing in scope, if one fails after a repr of the
	// program's own was taken. If it then passes, the trace gets a gap.
	Recheck  bool
	Progress func(Progress) // called now and then, from one goroutine
}

// Progress is how far a run has come.
type Progress struct {
	Done, Total int // tests
	Events      int
	Test        string
}

// Project is a repository with its interpreter. It is safe for concurrent use.
type Project struct {
	Root   string // absolute, without symbolic links
	Config Config
	Python *python.Interpreter
	Source *source.Index
	// Bytecode is the folder that takes the place of __pycache__. Each release of Python has its own:
	// patch releases accept each other's files, but compile some source to other code.
	Bytecode string

	cache    string
	env      []string
	envNames []string
	kept     pool
	tunesGC  atomic.Bool // its imports set the cycle collector's thresholds, so the agent leaves them alone
}

// Open finds the repository and its interpreter.
func Open(ctx context.Context, config Config) (*Project, error) {
	root, err := filepath.Abs(cmp.Or(config.Repo, "."))
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() {
		return nil, fmt.Errorf("no repository at %s: give its root folder with --repo", config.Repo)
	}
	p := &Project{Root: root, Config: config}
	if p.env, p.envNames, err = python.Environ(config.Env); err != nil {
		return nil, err
	}
	if p.cache, err = python.CacheDir(); err != nil {
		return nil, err
	}
	if p.Python, err = python.Find(ctx, root, config.Python); err != nil {
		return nil, err
	}
	p.Source = source.NewIndex(root, p.Python.Path, p.Python.Version, filepath.Join(p.cache, "source"))
	p.Bytecode = filepath.Join(p.cache, "bytecode", p.Python.Version)
	return p, nil
}

// Close ends the processes that the project keeps.
func (p *Project) Close() error {
	p.kept.close()
	return p.Source.Close()
}
