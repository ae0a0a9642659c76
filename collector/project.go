// Package collector runs a repository's tests under debugpy and turns the debugger's stops into a trace.
package collector

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Mode is how events are collected. Both modes give the same events.
type Mode string

// The modes.
const (
	Flow Mode = "flow" // breakpoints that record and do not stop
	Step Mode = "step" // Go steps the test and snapshots each stop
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
	MaxMemory int64         // bytes of address space; default: no limit
	// Fork lets the run be forked from a kept process that collected exactly these tests' files,
	// under this hash seed, and ran no test. Forks of one process share its unseeded random state.
	Fork     bool
	Progress func(Progress) // called now and then, from one goroutine
}

// Progress is how far a run has come.
type Progress struct {
	Done, Total int // tests
	Events      int
	Test        string
}

// Result sums up a run. Its parts are in the trace too, but for Output and Files.
type Result struct {
	Outcomes []trace.Outcome
	Gaps     []trace.Gap
	Children []trace.Child
	Events   int
	Changed  []string          // files of the repository that changed during the run
	Output   string            // the end of what pytest printed
	Files    map[string]string // for each test outside the repository: its id's base name, to its path
}

// Project is a repository with its interpreter. It is safe for concurrent use.
type Project struct {
	Root   string // absolute, without symbolic links
	Config Config
}

// Open finds the repository and its interpreter.
func Open(_ context.Context, _ Config) (*Project, error) {
	return nil, errors.ErrUnsupported
}

// Close ends the processes that the project keeps.
func (p *Project) Close() error { return nil }

// List returns the tests that ids or paths select, in pytest's order, and runs none.
func (p *Project) List(_ context.Context, _ []string) ([]trace.Test, error) {
	return nil, errors.ErrUnsupported
}

// Record runs the tests and streams their trace to w. If the run cannot start, it returns an error
// and has written nothing. A run that starts and goes wrong gives a closed trace with gaps.
func (p *Project) Record(_ context.Context, _ Request, _ io.Writer) (*Result, error) {
	return nil, errors.ErrUnsupported
}
