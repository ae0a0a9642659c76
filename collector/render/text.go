package render

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

const (
	// ShortValue is how many characters of a value the text format shows, unless Options.Whole.
	ShortValue = 200

	gutterWidth  = 5  // for line numbers
	changeColumn = 56 // where a line's changes start, if the line leaves room
	maxIndent    = 30 // deeper calls give their depth as a number
)

// style is the escape sequence that starts a colour.
type style string

const (
	plain  style = "\x1b[0m"
	bold   style = "\x1b[1m"
	faint  style = "\x1b[2m"
	red    style = "\x1b[31m"
	green  style = "\x1b[32m"
	yellow style = "\x1b[33m"
	cyan   style = "\x1b[36m"
)

var (
	spaces = strings.Repeat(" ", changeColumn)
	rails  = strings.Repeat("│ ", maxIndent)
)

// textPrinter prints a trace as the program reads. What a line changed is only seen at its frame's
// next event, so a line is held back until the next record.
type textPrinter struct {
	*page
	options    Options
	parameters map[*trace.Func][]string
	running    map[int]*textFrame
	held       *textFrame // whose latest line is not yet printed
	thread     int        // of the latest row
	phase      string     // to announce ahead of the next row
	started    bool       // a test was printed
	rows       int        // of events, since the test began
}

// textFrame is a frame that is running.
type textFrame struct {
	fn            *trace.Func
	thread, depth int
	line          int
	entry         *trace.Event     // its call or resume, until that is printed
	raised        *trace.Exception // not yet caught here
}

func newTextPrinter(out *page, options Options) *textPrinter {
	return &textPrinter{page: out, options: options, parameters: map[*trace.Func][]string{}, running: map[int]*textFrame{}, thread: 1}
}

func (t *textPrinter) event(event *trace.Event) {
	frame := t.running[event.Frame]
	if frame != t.held {
		t.release()
	}
	if frame == nil {
		frame = t.enter(event)
	} else {
		t.printChanges(frame, event)
	}
	frame.line = event.Line
	onlyChanges := len(t.options.Vars) > 0
	switch {
	case event.Kind == trace.Line:
		if frame.raised != nil && !onlyChanges && isCaught(frame.raised, event) {
			t.printCaught(frame)
		}
		t.held = frame
	case event.Kind == trace.Raise && !onlyChanges:
		t.printRaise(frame, event)
	case event.Kind == trace.Return || event.Kind == trace.Yield:
		delete(t.running, event.Frame)
		if !onlyChanges {
			t.printExit(frame, event)
		}
	}
}

func (t *textPrinter) enter(event *trace.Event) *textFrame {
	frame := &textFrame{fn: event.Func, thread: event.Thread, entry: event}
	if parent := t.running[event.Parent]; parent != nil {
		frame.depth = parent.depth + 1
	}
	t.running[event.Frame] = frame
	if len(t.options.Vars) == 0 || hasChanges(event) {
		t.printEntry(frame)
	}
	return frame
}

// release prints the held line without waiting for its changes.
func (t *textPrinter) release() {
	if t.held != nil {
		t.printChanges(t.held, new(trace.Event))
	}
}

// printChanges prints what next saw beside the line that ran before it. If that line has been
// printed, as it made a call, a row with its number stands for it.
func (t *textPrinter) printChanges(frame *textFrame, next *trace.Event) {
	text := "…"
	if t.held == frame || len(t.options.Vars) > 0 {
		text = statementAt(frame.fn, frame.line)
	}
	wasHeld := t.held == frame && len(t.options.Vars) == 0
	if t.held = nil; !wasHeld && !hasChanges(next) {
		return
	}
	if frame.entry != nil {
		t.printEntry(frame)
	}
	t.startRow(frame, frame.line, frame.depth+1)
	t.shortened(text)
	if hasChanges(next) {
		used := gutterWidth + 1 + 2*min(frame.depth+1, maxIndent) + utf8.RuneCountInString(text)
		t.add(spaces[:max(changeColumn-used, 2)])
		t.changes(next)
	}
	t.add("\n")
}

func (t *textPrinter) changes(event *trace.Event) {
	t.paint(cyan)
	t.add("# ")
	t.locals(event.Locals, " = ")
	for i, name := range event.Deleted {
		if i > 0 || len(event.Locals) > 0 {
			t.add(", ")
		}
		t.add("del ")
		t.printable(name)
	}
	t.paint(plain)
}

func (t *textPrinter) locals(locals []trace.Local, equals string) {
	for i := range locals {
		if i > 0 {
			t.add(", ")
		}
		t.printable(locals[i].Name)
		t.add(equals)
		t.value(&locals[i].Value)
	}
}

func (t *textPrinter) value(value *trace.Value) {
	t.shortened(value.Repr)
	// An address or a path speaks for itself.
	if flaw := value.Inexact; flaw != "" && flaw != trace.Address && flaw != trace.Path {
		t.add(" (")
		t.printable(string(flaw))
		t.add(")")
	}
}

func (t *textPrinter) shortened(text string) {
	if short, more := firstChars(text, ShortValue); more && !t.options.Whole {
		text = short + "…"
	}
	t.printable(text)
}

func (t *textPrinter) printEntry(frame *textFrame) {
	event := frame.entry
	frame.entry = nil
	t.startRow(frame, 0, frame.depth)
	if event.Kind != trace.Call {
		t.add("resume ")
	}
	t.styled(bold, frame.fn.Qualname())
	if event.Kind == trace.Call {
		t.arguments(event)
	}
	t.add("  ")
	t.styled(faint, frame.fn.File.Path+":"+strconv.Itoa(event.Line))
	if hasChanges(event) {
		t.add("  ")
		t.changes(event)
	}
	t.add("\n")
}

// arguments prints a call's arguments, and leaves the event only its other locals: those of an
// enclosing function, and watched expressions.
func (t *textPrinter) arguments(call *trace.Event) {
	parameters, known := t.parameters[call.Func]
	if !known {
		for _, name := range call.Func.Params() {
			parameters = append(parameters, call.Func.Mangle(name))
		}
		t.parameters[call.Func] = parameters
	}
	t.add("(")
	shown := 0
	for _, name := range parameters {
		if at := slices.IndexFunc(call.Locals, func(local trace.Local) bool { return local.Name == name }); at >= 0 {
			if shown++; shown > 1 {
				t.add(", ")
			}
			t.locals(call.Locals[at:at+1], "=")
		}
	}
	if shown < len(parameters) {
		if shown > 0 {
			t.add(", ")
		}
		t.add("…")
	}
	t.add(")")
	call.Locals = slices.DeleteFunc(call.Locals, func(local trace.Local) bool { return slices.Contains(parameters, local.Name) })
}

func (t *textPrinter) printExit(frame *textFrame, event *trace.Event) {
	if event.Kind == trace.Return && !event.Raised && frame.raised != nil {
		t.printCaught(frame)
	}
	t.startRow(frame, 0, frame.depth)
	if event.Raised {
		t.paint(red)
		t.add("└ leaves by ")
		t.exception(event.Exception)
	} else {
		t.paint(green)
		t.add("└ ", event.Kind.String())
		if event.Value != nil {
			t.add(" ")
			t.value(event.Value)
		}
	}
	t.paint(plain)
	t.add("\n")
}

// startRow prints what goes ahead of a frame's row, its line number unless that is 0, and its indent.
func (t *textPrinter) startRow(frame *textFrame, line, depth int) {
	if t.rows++; t.phase != "" {
		t.remark(faint, "["+t.phase+"]")
		t.phase = ""
	}
	if frame.thread != t.thread {
		t.thread = frame.thread
		t.remark(yellow, "[thread "+strconv.Itoa(t.thread)+"]")
	}
	t.paint(faint)
	var buffer [20]byte
	number := buffer[:0]
	if line > 0 {
		number = strconv.AppendInt(number, int64(line), 10)
	}
	t.add(spaces[:max(gutterWidth-len(number), 0)])
	t.out = append(t.out, number...)
	t.add(" ", rails[:min(depth, maxIndent)*len("│ ")])
	if depth > maxIndent {
		t.add("(", strconv.Itoa(depth), ") ")
	}
	t.paint(plain)
}

func (t *textPrinter) finish() { t.release() }

func (t *textPrinter) paint(color style) {
	if t.options.Color {
		t.add(string(color))
	}
}

func (t *textPrinter) styled(color style, text string) {
	t.paint(color)
	t.printable(text)
	t.paint(plain)
}

// statementAt returns a source line without the indentation of its function's body.
func statementAt(fn *trace.Func, line int) string {
	text := fn.File.Line(line)
	margin := len(text) - len(strings.TrimLeft(text, " \t"))
	if body := fn.Body(); len(body) > 0 {
		margin = min(margin, body[0].Node.Col)
	}
	return strings.ReplaceAll(strings.TrimRight(text[max(margin, 0):], " \t"), "\t", "    ")
}
