package trace

import "github.com/fluxtrace/fluxtrace/collector/source"

// Scope says which functions are traced, and what is captured in each.
type Scope struct {
	// Targets are single functions, each at most once. A target's capture replaces Rest.
	Targets []Target
	// Under lists repo-relative files and folders ("." is the whole repository). Each function
	// defined there is traced with Rest. Virtual environments and hidden folders are left out.
	Under []string
	// SkipTests leaves test files and conftest.py out of Under.
	SkipTests bool
	Rest      Capture
}

// Target is one function with its capture.
type Target struct {
	Func    *source.Func
	Capture Capture
}

// Capture says what is recorded in a function beyond what always is: calls, resumes, yields,
// returns, and exceptions with their types.
type Capture struct {
	Lines   bool    `msgpack:"lines"`   // line events
	Locals  bool    `msgpack:"locals"`  // the locals that changed, at every event
	Results bool    `msgpack:"results"` // returned and yielded values, and the message and repr of exceptions
	Measure bool    `msgpack:"measure"` // Value.Number and Value.Length of locals and results
	Probes  []Probe `msgpack:"probes"`
}

// Probe is a Python expression that is evaluated in the live frame at chosen events. Its readings
// name it by its index in Capture.Probes. Before and After need Capture.Lines.
type Probe struct {
	Expr   string `msgpack:"expr"`
	Truth  bool   `msgpack:"truth"`  // report whether it is true, and take no repr
	Always bool   `msgpack:"always"` // at every event
	Entry  bool   `msgpack:"entry"`  // at the call
	Exit   bool   `msgpack:"exit"`   // at the return, also one by an exception
	Before []int  `msgpack:"before"` // at line events on these lines
	After  []int  `msgpack:"after"`  // at each line, yield and return event whose frame's last line event was on one of these
}
