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
	Lines   bool // line events
	Locals  bool // the locals that changed, at every event
	Results bool // returned and yielded values, and the message and repr of exceptions
	Measure bool // Value.Number and Value.Length of locals and results
	Probes  []Probe
}

// Probe is a Python expression that is evaluated in the live frame at chosen events. Its readings
// name it by its index in Capture.Probes. Before and After need Capture.Lines.
type Probe struct {
	Expr   string
	Truth  bool  // report whether it is true, and take no repr
	Always bool  // at every event
	Entry  bool  // at the call
	Exit   bool  // at the return, also one by an exception
	Before []int // at line events on these lines
	After  []int // at each line, yield and return event whose frame's last line event was on one of these
}
