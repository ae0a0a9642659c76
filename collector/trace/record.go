// Package trace is the .flux format: its records, a streaming writer and a streaming reader.
package trace

import "github.com/fluxtrace/fluxtrace/collector/source"

// Header opens a trace. It holds no path of the machine and no value of an environment variable.
type Header struct {
	Tool      string   `msgpack:"tool"`      // fluxtrace's version
	Python    string   `msgpack:"python"`    // such as "3.12.1"
	Debugpy   string   `msgpack:"debugpy"`   // its version
	Mode      string   `msgpack:"mode"`      // "flow" or "step"
	Tests     []string `msgpack:"tests"`     // as asked for
	Args      []string `msgpack:"args"`      // further pytest arguments
	EnvNames  []string `msgpack:"env_names"` // the names given with --env
	HashSeed  string   `msgpack:"hash_seed"`
	MaxValue  int      `msgpack:"max_value"` // characters kept of a repr
	Under     []string `msgpack:"under"`     // see Scope; each target is a Func record that follows the header
	SkipTests bool     `msgpack:"skip_tests"`
	Rest      Capture  `msgpack:"rest"`
}

// Record is one of *Func, *Test, *Phase, *Outcome, *Event, *Gap, *Child and *End.
type Record interface{ record() }

// Func declares a traced function ahead of its first event. Targets are all declared ahead of the
// first test, also those that never run; a function of Header.Under is declared when it first runs.
type Func struct {
	*source.Func
	Capture Capture
}

// Test starts a test. Its events follow, up to its Outcome.
type Test struct {
	ID         string `msgpack:"id"`         // pytest's node id, with the file repo-relative, or by base name outside the repo
	Hypothesis bool   `msgpack:"hypothesis"` // driven by Hypothesis
}

// Name returns the test's id, or "" for nil, which stands for no test.
func (t *Test) Name() string {
	if t == nil {
		return ""
	}
	return t.ID
}

// Phase starts the "setup", "call" or "teardown" of the current test.
type Phase struct {
	Name string `msgpack:"name"`
}

// Outcome ends the current test.
type Outcome struct {
	Test   *Test  `msgpack:"-"`
	Result string `msgpack:"result"` // "passed", "failed", "error", "skipped", "xfailed" or "xpassed"
	Error  string `msgpack:"error"`  // the failure in a line or a few
}

// Gap says that events are missing or in doubt here. No answer is built on a trace that has one.
type Gap struct {
	Test   *Test  `msgpack:"-"`      // nil outside a test
	Cause  string `msgpack:"cause"`  // a stable slug, listed in docs/errors.md
	Detail string `msgpack:"detail"` // what happened and what to do
}

// Child says that a process was started, whose code is not traced.
type Child struct {
	Test    *Test  `msgpack:"-"`       // nil outside a test
	Program string `msgpack:"program"` // its base name, or "fork"
	Python  bool   `msgpack:"python"`  // it could have run the repository's code
}

// End closes a trace. A file without one was cut.
type End struct {
	Events   int      `msgpack:"events"`
	Complete bool     `msgpack:"complete"` // no Gap came before
	Changed  []string `msgpack:"changed"`  // files of the repository that the run changed, made or removed
}

func (*Func) record()    {}
func (*Test) record()    {}
func (*Phase) record()   {}
func (*Outcome) record() {}
func (*Event) record()   {}
func (*Gap) record()     {}
func (*Child) record()   {}
func (*End) record()     {}
