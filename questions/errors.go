package questions

import (
	"errors"
	"fmt"
)

// SpecError says that a spec is malformed, or does not fit the source.
type SpecError struct{ Message string }

func (e *SpecError) Error() string { return e.Message }

func neverRan(names ...string) error {
	return Refuse(NotReached, "%s never ran in these tests: choose tests that reach it", list(names, "and"))
}

func badSpec(format string, args ...any) error { return &SpecError{fmt.Sprintf(format, args...)} }

// Refusal says that a valid spec has no answer that can be relied on.
type Refusal struct {
	Reason Reason
	Detail string // what happened and what to do
}

func (r *Refusal) Error() string { return fmt.Sprintf("no answer (%s): %s", r.Reason, r.Detail) }

// Refuse returns a *Refusal.
func Refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

// Reason is the short, stable cause of a refusal. docs/questions.md lists them.
type Reason string

// The reasons.
const (
	Gap          Reason = "gap"           // the trace is not whole
	ChildProcess Reason = "child-process" // a Python process ran untraced
	NotCaptured  Reason = "not-captured"  // the trace lacks a function, lines, a value or a test
	NotReached   Reason = "not-reached"   // the function, invocation, loop, iteration, point or hit did not occur
	Unbound      Reason = "unbound"       // the variable has no value there
	Threw        Reason = "threw"         // a predicate or an expression raised
	Inexact      Reason = "inexact"       // a value is cut, or holds an address or a path
	NotANumber   Reason = "not-a-number"  // the row needs integers or finite floats
	NoException  Reason = "no-exception"  // nothing left the function
	NoReturn     Reason = "no-return"     // the invocation ended by an exception
	Unfinished   Reason = "unfinished"    // a frame began before the tests, or never ended
	Unsettled    Reason = "unsettled"     // the events allow more than one answer
	Threads      Reason = "threads"       // the answer depends on how threads interleave
	HashSeed     Reason = "hash-seed"     // another hash seed gives another answer
	Unrepeatable Reason = "unrepeatable"  // a second run gives another answer
	Disturbed    Reason = "disturbed"     // taking the values changed the run

	BadSpec Reason = "bad-spec" // ReasonOf a *SpecError
	Failed  Reason = "failed"   // ReasonOf any other error
)

// ReasonOf classifies any error of this package or of the oracle.
func ReasonOf(err error) Reason {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Reason
	}
	if _, ok := errors.AsType[*SpecError](err); ok {
		return BadSpec
	}
	return Failed
}
