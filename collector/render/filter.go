package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Filter narrows what is printed. An empty list selects everything. Gaps are always printed.
type Filter struct {
	Tests []string // a node id, or whole parts of one: a folder, a file, a class, a name
	Funcs []string // a full name, a dotted suffix of one, or file.py:LINE
	Vars  []string // a local's name or a watched expression
}

// maxOffered is how many of a trace's names an error lists.
const maxOffered = 8

// choice is one list of a Filter, with what it has met so far.
type choice struct {
	what     string
	patterns []string
	matched  []bool
	offered  []string // the first names that it did not select
}

func newChoice(what string, patterns []string) choice {
	return choice{what: what, patterns: patterns, matched: make([]bool, len(patterns))}
}

func (c *choice) selects(name string, matches func(pattern string) bool) bool {
	selected := len(c.patterns) == 0
	for i, pattern := range c.patterns {
		if matches(pattern) {
			c.matched[i], selected = true, true
		}
	}
	if !selected && len(c.offered) <= maxOffered && !slices.Contains(c.offered, name) {
		c.offered = append(c.offered, name)
	}
	return selected
}

func (c *choice) unmatched() error {
	at := slices.Index(c.matched, false)
	if at < 0 {
		return nil
	}
	if len(c.offered) > maxOffered {
		c.offered[maxOffered] = "..."
	}
	others := ""
	if len(c.offered) > 0 {
		others = "; it has " + Printable(strings.Join(c.offered, ", "))
	}
	return fmt.Errorf("the trace has no %s %q%s", c.what, c.patterns[at], others)
}

// selector applies a Filter to the records of one trace.
type selector struct {
	tests, funcs, vars choice
	test               *trace.Test // the latest, if it is selected
	selectedFuncs      map[*trace.Func]bool
}

func newSelector(filter Filter) *selector {
	return &selector{
		tests: newChoice("test", filter.Tests), funcs: newChoice("function", filter.Funcs), vars: newChoice("variable", filter.Vars),
		selectedFuncs: map[*trace.Func]bool{},
	}
}

func (s *selector) inTest(test *trace.Test) bool {
	return len(s.tests.patterns) == 0 || test != nil && test == s.test
}

// note reports whether a record other than an event is selected.
func (s *selector) note(record trace.Record) bool {
	switch record := record.(type) {
	case *trace.Func:
		s.selectedFuncs[record] = s.funcs.selects(record.Name, func(pattern string) bool { return namesFunc(pattern, record) })
	case *trace.Test:
		s.test = nil
		if s.tests.selects(record.ID, func(pattern string) bool { return namesTest(pattern, record.ID) }) {
			s.test = record
		}
		return s.test != nil
	case *trace.Phase:
		return s.inTest(s.test)
	case *trace.Outcome:
		return s.inTest(record.Test)
	case *trace.Child:
		return s.inTest(record.Test)
	}
	return true
}

// event reports whether an event is selected, and drops from it the variables that are not.
func (s *selector) event(event *trace.Event) bool {
	if !s.inTest(event.Test) || len(s.funcs.patterns) > 0 && !s.selectedFuncs[event.Func] {
		return false
	}
	if len(s.vars.patterns) > 0 {
		event.Locals = slices.DeleteFunc(event.Locals, func(local trace.Local) bool { return s.dropsVar(local.Name) })
		event.Deleted = slices.DeleteFunc(event.Deleted, s.dropsVar)
	}
	return true
}

func (s *selector) dropsVar(name string) bool {
	return !s.vars.selects(name, func(pattern string) bool { return pattern == name })
}

func (s *selector) unmatched() error {
	return cmp.Or(s.tests.unmatched(), s.funcs.unmatched(), s.vars.unmatched())
}

func namesTest(pattern, id string) bool {
	pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/")
	withoutParameters, _, _ := strings.Cut(id, "[")
	parts := func(id string) string { return "/" + strings.ReplaceAll(id, "::", "/") + "/" }
	return strings.Contains(parts(withoutParameters), parts(pattern)) || strings.HasSuffix(parts(id), parts(pattern))
}

func namesFunc(pattern string, fn *trace.Func) bool {
	path, number, _ := strings.Cut(strings.TrimPrefix(pattern, "./"), ":")
	if line, err := strconv.Atoi(number); err == nil {
		return strings.HasSuffix("/"+fn.File.Path, "/"+path) && fn.FirstLine <= line && line <= fn.EndLine
	}
	return strings.HasSuffix("."+fn.Name, "."+pattern)
}

func hasChanges(event *trace.Event) bool { return len(event.Locals)+len(event.Deleted) > 0 }
