package render

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// logTime starts each record. A trace has no times, but parsers find records by their date.
const logTime = "2000-01-01 00:00:00.000 "

// logPrinter prints SWE-Flux's trace.log. Like its tracer, it sees only the thread that runs the
// tests, from the start of a test's set-up to the start of its teardown.
type logPrinter struct {
	*page
	rules    LogRules
	terminal bool
	logged   [len(logEvents)]bool   // by kind
	names    map[*trace.Func]string // "" for a function that is not logged
	frames   map[int]*logFrame
	tracing  bool
	shown    []*logLocal // scratch
}

// logFrame holds a frame's locals, sorted by name.
type logFrame struct {
	locals   []logLocal
	cutShort bool // by TRACE_MAXLOCALS, when the tracer last looked
}

type logLocal struct {
	name, repr string
	seen       string // repr, when the tracer last looked
	wasSeen    bool
}

func newLogPrinter(out *page, header trace.Header, options Options) (printer, error) {
	rules, err := options.Log.Rules(header.Python)
	l := &logPrinter{page: out, rules: rules, terminal: options.Terminal, names: map[*trace.Func]string{}, frames: map[int]*logFrame{}}
	for kind, name := range logEvents {
		l.logged[kind] = slices.Contains(rules.Events, name)
	}
	return l, err
}

func (l *logPrinter) note(record trace.Record) {
	switch record := record.(type) {
	case *trace.Test:
		l.tracing = true
		l.startRecord()
		l.add("[TRACE][START] pid=0 TRACE_OUT=None TRACE_FILE=")
		l.out = appendRepr(l.out, l.rules.File)
		if l.add(" TRACE_FUNCS="); len(l.rules.Funcs) == 0 {
			l.add("ALL")
		} else {
			l.list(l.rules.Funcs)
		}
		l.add(" TRACE_EVENTS=")
		l.list(l.rules.Events)
		l.add("\n")
	case *trace.Phase:
		l.tracing = record.Name != "teardown"
	case *trace.Outcome:
		l.tracing = false
	}
}

func (l *logPrinter) startRecord() {
	if l.rules.Time {
		l.add(logTime)
	}
}

func (l *logPrinter) list(items []string) {
	l.add("[")
	for i, item := range items {
		if i > 0 {
			l.add(", ")
		}
		l.out = appendRepr(l.out, item)
	}
	l.add("]")
}

func (l *logPrinter) event(event *trace.Event) {
	name := l.nameOf(event)
	if name == "" {
		return
	}
	frame := l.frames[event.Frame]
	if frame == nil {
		frame = new(logFrame)
		l.frames[event.Frame] = frame
	}
	if l.update(frame, event); event.Kind == trace.Return {
		delete(l.frames, event.Frame)
	}
	if !l.tracing || event.Thread != 1 || !l.logged[event.Kind] {
		return
	}
	cutShort := l.look(frame, event.Kind)
	if event.Kind == trace.Line && !l.rules.AllLines && len(l.shown) == 0 {
		return
	}
	l.startRecord()
	l.raw(LogRoot + event.Func.File.Path)
	l.add(":")
	l.number(event.Line)
	l.add(" ")
	l.raw(name)
	l.add(" event=", logEvents[event.Kind])
	l.result(event)
	l.locals(cutShort)
}

func (l *logPrinter) nameOf(event *trace.Event) string {
	fn := event.Func
	name, known := l.names[fn]
	if known {
		return name
	}
	module := fn.File.Module
	for _, reading := range event.Readings {
		if fn.Capture.Probes[reading.Probe].Expr == ModuleProbe && reading.Status == trace.Read {
			module = strings.Trim(reading.Value.Repr, "'")
		}
	}
	if l.rules.Selects(module, fn.Func) {
		name = l.rules.name(module, fn.Func)
	}
	l.names[fn] = name
	return name
}

func (l *logPrinter) update(frame *logFrame, event *trace.Event) {
	for i := range event.Locals {
		local := &event.Locals[i]
		if !l.rules.Underscore && strings.HasPrefix(local.Name, "_") {
			continue
		}
		at, found := slices.BinarySearchFunc(frame.locals, local.Name, func(have logLocal, name string) int {
			return strings.Compare(have.name, name)
		})
		if !found {
			frame.locals = slices.Insert(frame.locals, at, logLocal{name: local.Name})
		}
		frame.locals[at].repr = l.repr(&local.Value)
	}
	if len(event.Deleted) > 0 {
		frame.locals = slices.DeleteFunc(frame.locals, func(local logLocal) bool { return slices.Contains(event.Deleted, local.name) })
	}
}

// look finds the locals that a record shows: those that changed since the tracer last looked. It
// forgets a frame at each return, yield and exception. It reports whether to add the mark of
// TRACE_MAXLOCALS.
func (l *logPrinter) look(frame *logFrame, kind trace.Kind) (cutShort bool) {
	leaves := kind == trace.Return || kind == trace.Yield
	locals := frame.locals
	if cutShort = l.rules.MaxLocals > 0 && len(locals) >= l.rules.MaxLocals; cutShort {
		locals = locals[:l.rules.MaxLocals]
		for i := len(locals); i < len(frame.locals); i++ {
			frame.locals[i].wasSeen = false
		}
	}
	l.shown = l.shown[:0]
	for i := range locals {
		local := &locals[i]
		if !local.wasSeen || local.seen != local.repr || leaves && l.rules.FullReturn {
			l.shown = append(l.shown, local)
		}
		local.seen, local.wasSeen = local.repr, !leaves && kind != trace.Raise
	}
	// The mark is a local to the tracer, and so shows once.
	wasCutShort := frame.cutShort
	frame.cutShort = cutShort && !leaves && kind != trace.Raise
	return cutShort && (!wasCutShort || leaves && l.rules.FullReturn)
}

func (l *logPrinter) locals(cutShort bool) {
	l.add(" locals={")
	for i, local := range l.shown {
		if i > 0 {
			l.add(", ")
		}
		l.out = appendRepr(l.out, local.name)
		l.add(": ")
		l.out = appendRepr(l.out, local.repr)
	}
	if cutShort {
		if len(l.shown) > 0 {
			l.add(", ")
		}
		l.add("'...': '<truncated locals: first ", strconv.Itoa(l.rules.MaxLocals), ">'")
	}
	l.add("}\n")
}

// result leaves out a value that was not captured, as the tracer for Keras does.
func (l *logPrinter) result(event *trace.Event) {
	switch {
	case event.Raised:
		l.add(" retval=None")
	case event.Value != nil:
		l.add(" retval=")
		l.raw(l.repr(event.Value))
	case event.Kind == trace.Raise && event.Exception != nil:
		l.add(" exc=")
		l.raw(event.Exception.Type)
		if l.add(": "); event.Exception.Repr != nil {
			l.raw(l.repr(event.Exception.Repr))
		}
	}
}

func (l *logPrinter) repr(value *trace.Value) string {
	text, more := value.Repr, false
	if l.rules.Limit >= 0 {
		text, more = firstChars(text, l.rules.Limit)
	}
	if more || value.Inexact == trace.Cut {
		return text + "..."
	}
	return text
}

// raw adds text that the tracer does not escape.
func (l *logPrinter) raw(text string) {
	if l.terminal {
		l.printable(text)
	} else {
		l.add(text)
	}
}

func (*logPrinter) finish() {}
