package view

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// The limits of a trace's page, past which a browser cannot be relied on to open it.
const (
	MaxEvents    = 10_000_000
	MaxTextBytes = 2 << 30 // of distinct values, before compression
)

// The kinds of event that a page tells apart, beyond those of trace.Kind.
const (
	arrive = int32(trace.Raise) + 1 + iota // an exception comes from a callee, or is raised again
	unwind                                 // the frame ends by an exception
)

const noValue = -1

// Summary says what a page holds.
type Summary struct {
	Events    int `json:"events,omitempty"`
	Questions int `json:"questions,omitempty"`
	// Warnings are shown on the page too: a trace's gaps, or source that could not be found.
	Warnings []string `json:"warnings"`
}

// outline is all of a trace's page that is not a column of numbers.
type outline struct {
	Title       string        `json:"title"`
	Python      string        `json:"python"`
	Mode        string        `json:"mode"`
	Warnings    []string      `json:"warnings"`
	Tests       []outlineTest `json:"tests"`
	Funcs       []outlineFunc `json:"funcs"`
	Files       []outlineFile `json:"files"`
	Names       []string      `json:"names"`
	BlockStarts []int         `json:"blockStarts"`
}

type outlineTest struct {
	ID     string `json:"id"`
	Result string `json:"result"`
	Error  string `json:"error"`
	First  int    `json:"first"` // its first event
	End    int    `json:"end"`   // the event after its last
}

type outlineFile struct {
	Path  string   `json:"path"`
	Lines [][]span `json:"lines"`
}

type outlineFunc struct {
	Name   string        `json:"name"`
	Module string        `json:"module"`
	File   int           `json:"file"`
	First  int           `json:"first"`
	Last   int           `json:"last"`
	Params []string      `json:"params"`
	Locals bool          `json:"locals"` // they were captured
	Loops  []outlineLoop `json:"loops"`
}

// outlineLoop has the lines of a loop's header and of its body.
type outlineLoop struct {
	First     int `json:"first"`
	Last      int `json:"last"`
	BodyFirst int `json:"bodyFirst"`
	BodyLast  int `json:"bodyLast"`
}

// timeline gathers a trace as columns, which a browser takes over without parsing them.
type timeline struct {
	outline
	names  *nameTable
	values *valueTable
	files  map[*source.File]int
	funcs  map[*trace.Func]int32
	frames map[int]int32 // the open ones, by the trace's number

	event  struct{ kind, frame, line, result, changes []int32 }
	change struct{ name, value []int32 }
	frame  struct{ fn, parent, thread []int32 }
}

// Trace writes the page of the rest of a trace. One that is cut or has gaps is written as far as it
// goes, with a warning. After an error, what was written is not a page.
func Trace(ctx context.Context, w io.Writer, r *trace.Reader, title string, filter render.Filter) (Summary, error) {
	out, names := newPage(w, "trace", "timeline.js", "calls.js", "panels.js", "trace.js"), newNameTable()
	t := &timeline{
		outline: outline{Title: title, Python: r.Header().Python, Mode: r.Header().Mode, Warnings: []string{}},
		names:   names, values: &valueTable{page: out, names: names, numbers: map[[16]byte]int32{}},
		files: map[*source.File]int{}, funcs: map[*trace.Func]int32{}, frames: map[int]int32{},
	}
	err := render.Select(r, filter, func(record trace.Record) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return t.add(record)
	})
	if errors.Is(err, trace.ErrCut) || errors.Is(err, render.ErrIncomplete) {
		t.Warnings = append(t.Warnings, err.Error())
	} else if err != nil {
		return Summary{}, err
	}
	t.write(out)
	return Summary{Events: len(t.event.kind), Warnings: t.Warnings}, out.close()
}

func (t *timeline) add(record trace.Record) error {
	switch record := record.(type) {
	case *trace.Event:
		return t.addEvent(record)
	case *trace.Test:
		t.Tests = append(t.Tests, outlineTest{ID: record.ID, Result: "unfinished", First: len(t.event.kind), End: len(t.event.kind)})
	case *trace.Outcome:
		if last := len(t.Tests) - 1; last >= 0 {
			t.Tests[last].Result, t.Tests[last].Error = record.Result, record.Error
		}
	}
	return nil
}

func (t *timeline) addEvent(event *trace.Event) error {
	const narrow = "narrow it with --test, --func or --var"
	if len(t.event.kind) == MaxEvents {
		return fmt.Errorf("a page holds at most %d events: %s", MaxEvents, narrow)
	}
	if t.values.textBytes > MaxTextBytes {
		return fmt.Errorf("a page holds at most %d GiB of values: %s", MaxTextBytes>>30, narrow)
	}
	frame := t.frameOf(event)
	for _, name := range event.Deleted {
		t.change.name, t.change.value = append(t.change.name, t.names.number(name)), append(t.change.value, noValue)
	}
	for _, local := range event.Locals {
		t.change.name, t.change.value = append(t.change.name, t.names.number(local.Name)), append(t.change.value, t.values.add(local.Value))
	}
	kind, result := t.outcomeOf(event)
	e := &t.event
	e.kind, e.frame, e.line = append(e.kind, kind), append(e.frame, frame), append(e.line, int32(event.Line))
	e.result, e.changes = append(e.result, result), append(e.changes, int32(len(event.Locals)+len(event.Deleted)))
	if last := len(t.Tests) - 1; event.Test != nil && last >= 0 {
		t.Tests[last].End = len(e.kind)
	}
	if event.Kind == trace.Return {
		delete(t.frames, event.Frame)
	}
	return nil
}

// outcomeOf gives an exception as a value whose type is its class and whose text is its message.
func (t *timeline) outcomeOf(event *trace.Event) (kind, result int32) {
	switch {
	case event.Raised:
		kind = unwind
	case event.Kind == trace.Raise && event.Exception != nil && !event.Exception.Origin:
		kind = arrive
	case event.Kind == trace.Raise:
		kind = int32(trace.Raise)
	case event.Value != nil:
		return int32(event.Kind), t.values.add(*event.Value)
	default:
		return int32(event.Kind), noValue
	}
	if event.Exception == nil {
		return kind, noValue
	}
	value := trace.Value{Type: event.Exception.Type}
	if message := event.Exception.Message; message != nil {
		value.Repr, value.Inexact = message.Repr, message.Inexact
	}
	return kind, t.values.add(value)
}

func (t *timeline) frameOf(event *trace.Event) int32 {
	if frame, open := t.frames[event.Frame]; open {
		return frame
	}
	parent, shown := t.frames[event.Parent]
	if !shown {
		parent = noValue
	}
	f, frame := &t.frame, int32(len(t.frame.fn))
	f.fn, f.parent, f.thread = append(f.fn, t.funcOf(event.Func)), append(f.parent, parent), append(f.thread, int32(event.Thread))
	t.frames[event.Frame] = frame
	return frame
}

func (t *timeline) funcOf(fn *trace.Func) int32 {
	if number, known := t.funcs[fn]; known {
		return number
	}
	if _, known := t.files[fn.File]; !known {
		t.files[fn.File], t.Files = len(t.Files), append(t.Files, outlineFile{fn.File.Path, highlight(fn.File.Text)})
	}
	described := outlineFunc{
		Name: fn.Name, Module: fn.File.Module, File: t.files[fn.File], First: fn.FirstLine, Last: fn.EndLine,
		Params: []string{}, Locals: fn.Capture.Locals, Loops: []outlineLoop{},
	}
	for _, param := range fn.Params() {
		described.Params = append(described.Params, fn.Mangle(param))
	}
	for _, loop := range fn.Loops() {
		if body := loop.Body; len(body) > 0 && fn.Capture.Lines {
			described.Loops = append(described.Loops, outlineLoop{loop.First, loop.Last, body[0].First, body[len(body)-1].Node.EndLine})
		}
	}
	t.funcs[fn], t.Funcs = int32(len(t.Funcs)), append(t.Funcs, described)
	return t.funcs[fn]
}

func (t *timeline) write(out *page) {
	t.values.finish()
	t.Names, t.BlockStarts = t.names.list, t.values.blockStarts
	out.json("outline", t.outline)
	out.numbers("event-kind", t.event.kind)
	out.numbers("event-frame", t.event.frame)
	out.numbers("event-line", t.event.line)
	out.numbers("event-result", t.event.result)
	out.numbers("event-changes", t.event.changes)
	out.numbers("change-name", t.change.name)
	out.numbers("change-value", t.change.value)
	out.numbers("frame-func", t.frame.fn)
	out.numbers("frame-parent", t.frame.parent)
	out.numbers("frame-thread", t.frame.thread)
}
