// Package exactness holds the tests that keep traces honest: it compares both modes with
// sys.settrace, and puts the collector through debugpy's traps and through faults. It has no code
// of its own. docs/exactness.md gives the method.
package exactness
