package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// LogRoot is where SWE-Flux's images keep the repository. Its parsers look for it in each path.
const LogRoot = "/testbed/"

// LogSettings are the TRACE_* variables of SWE-Flux's tracer, by name. An unset one has the
// tracer's default, except that every event and every line is logged.
type LogSettings map[string]string

// logDefaults lists every variable that has an effect.
var logDefaults = LogSettings{
	"TRACE_FILE": "", "TRACE_FUNC": "", "TRACE_EVENTS": "call,line,return,exception", "TRACE_LOG_ALL_LINES": "1",
	"TRACE_LIMIT": "500", "TRACE_MAXLOCALS": "200", "TRACE_NO_UNDERSCORE": "1", "TRACE_TIME": "1",
	"TRACE_FULL_LOCALS_ON_RETURN": "1",
	"TRACE_QUALNAME":              "", // ours: 1 or 0 overrides what the traced Python's version implies
}

// LogVariables returns the names that LogSettings may have.
func LogVariables() []string { return slices.Sorted(maps.Keys(logDefaults)) }

// LogRules is what LogSettings mean.
type LogRules struct {
	File       string   // a part of the path
	Funcs      []string // dotted names
	Events     []string
	Limit      int // characters of a repr; none if negative
	MaxLocals  int // none if 0
	Qualified  bool
	AllLines   bool
	Underscore bool
	Time       bool
	FullReturn bool
}

// Rules reads the settings as the tracer does under a version of Python, such as "3.12.1".
func (s LogSettings) Rules(python string) (LogRules, error) {
	for name := range s {
		if _, ok := logDefaults[name]; !ok {
			return LogRules{}, fmt.Errorf("the log has no setting %q: use %s", name, strings.Join(LogVariables(), ", "))
		}
	}
	rules := LogRules{
		File:  strings.ReplaceAll(s.text("TRACE_FILE"), `\`, "/"),
		Funcs: s.list("TRACE_FUNC"), Events: s.list("TRACE_EVENTS"),
		AllLines: s.text("TRACE_LOG_ALL_LINES") == "1", Underscore: s.text("TRACE_NO_UNDERSCORE") == "0",
		Time: s.text("TRACE_TIME") == "1", FullReturn: s.text("TRACE_FULL_LOCALS_ON_RETURN") != "0",
		// Code objects know their qualified name from 3.11 on.
		Qualified: s.text("TRACE_QUALNAME") == "1" || s.text("TRACE_QUALNAME") == "" && !strings.HasPrefix(python, "3.10."),
	}
	for _, event := range rules.Events {
		if !slices.Contains(logEvents[:], event) {
			return rules, fmt.Errorf("TRACE_EVENTS has %q: use call, line, return or exception", event)
		}
	}
	var err error
	if rules.Limit, err = s.number("TRACE_LIMIT"); err == nil {
		rules.MaxLocals, err = s.number("TRACE_MAXLOCALS")
	}
	return rules, err
}

func (s LogSettings) text(name string) string {
	if value, ok := s[name]; ok {
		return strings.TrimSpace(value)
	}
	return logDefaults[name]
}

func (s LogSettings) list(name string) []string {
	items := strings.FieldsFunc(s.text(name), func(char rune) bool { return char == ',' || char == ' ' })
	slices.Sort(items)
	return slices.Compact(items)
}

func (s LogSettings) number(name string) (int, error) {
	number, err := strconv.Atoi(s.text(name))
	if err != nil {
		return 0, fmt.Errorf("%s is %q: use a whole number", name, s.text(name))
	}
	return number, nil
}

// logEvents has the name that sys.settrace gives to each kind of event.
var logEvents = [...]string{
	trace.Call: "call", trace.Resume: "call", trace.Line: "line", trace.Yield: "return", trace.Return: "return", trace.Raise: "exception",
}

// ModuleProbe is the expression by which the tracer names a function's module. Where a trace has
// no reading of it, the log uses the file's import name.
const ModuleProbe = "__name__"

func (r LogRules) name(module string, fn *source.Func) string {
	if r.Qualified {
		return module + strings.TrimPrefix(fn.Name, fn.File.Module)
	}
	return module + "." + fn.CodeName
}

// SelectsFile reports whether the functions of a repo-relative path may be logged.
func (r LogRules) SelectsFile(path string) bool { return strings.Contains(LogRoot+path, r.File) }

// Selects reports whether a function is logged, if its module has this name. Some of the published
// tracers match a name by its start, and some by its end as well.
func (r LogRules) Selects(module string, fn *source.Func) bool {
	name := r.name(module, fn)
	return r.SelectsFile(fn.File.Path) && (len(r.Funcs) == 0 || slices.ContainsFunc(r.Funcs, func(wanted string) bool {
		return strings.HasPrefix(name+".", wanted+".") || strings.HasSuffix(name, "."+wanted)
	}))
}
