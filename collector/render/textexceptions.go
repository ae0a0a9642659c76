package render

import "github.com/fluxtrace/fluxtrace/collector/trace"

func (t *textPrinter) printRaise(frame *textFrame, event *trace.Event) {
	frame.raised = event.Exception
	t.startRow(frame, 0, frame.depth+1)
	t.paint(red)
	if event.Exception != nil && event.Exception.Origin {
		t.add("! raised at line ")
	} else {
		t.add("! arrives at line ")
	}
	t.number(event.Line)
	t.add(": ")
	t.exception(event.Exception)
	t.paint(plain)
	t.add("\n")
}

func (t *textPrinter) exception(exception *trace.Exception) {
	if exception == nil {
		t.add("an exception")
		return
	}
	t.printable(exception.Type)
	if exception.Message != nil && exception.Message.Repr != "" {
		t.add(": ")
		t.value(exception.Message)
	}
}

// isCaught reports whether a line shows that an exception, raised earlier in its frame, got no further:
// the line is in an except block that handles it, or no longer runs on its behalf.
func isCaught(raised *trace.Exception, line *trace.Event) bool {
	stmts := line.Func.StmtsAt(line.Line)
	if len(stmts) == 0 {
		return false
	}
	stmt := stmts[0]
	if stmt.Node.Is("With", "AsyncWith", "ExceptHandler") {
		return false // these run before the exception counts as handled, or to find out whether it is
	}
	for ; stmt != nil; stmt = stmt.Parent {
		if stmt.Node.Field == "finalbody" {
			return false
		}
		if stmt.Node.Is("ExceptHandler") && line.Exception != nil {
			return line.Exception.ID == raised.ID
		}
	}
	return line.Exception == nil || line.Exception.ID != raised.ID
}

func (t *textPrinter) printCaught(frame *textFrame) {
	t.startRow(frame, 0, frame.depth+1)
	t.styled(yellow, "! caught "+frame.raised.Type)
	t.add("\n")
	frame.raised = nil
}
