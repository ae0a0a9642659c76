package render

import (
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func (t *textPrinter) note(record trace.Record) {
	if _, ok := record.(*trace.Func); ok {
		return
	}
	t.release()
	switch record := record.(type) {
	case *trace.Test:
		if t.started {
			t.add("\n")
		}
		t.started, t.phase, t.rows = true, "", 0
		t.styled(bold, record.ID)
		t.add("\n")
	case *trace.Phase:
		if t.phase = record.Name; record.Name == "call" && t.rows == 0 {
			t.phase = ""
		}
	case *trace.Outcome:
		t.phase = ""
		t.printOutcome(record)
	case *trace.Gap:
		t.remark(red, "gap: "+describeGap(record))
	case *trace.Child:
		t.remark(yellow, describeChild(record))
	case *trace.End:
		if len(record.Changed) > 0 {
			t.remark(yellow, "the run changed "+strings.Join(record.Changed, ", "))
		}
	}
}

func (t *textPrinter) printOutcome(outcome *trace.Outcome) {
	color, text := yellow, outcome.Result
	switch outcome.Result {
	case "passed":
		color = green
	case "failed", "error":
		color = red
	}
	if outcome.Error != "" {
		text += ": " + outcome.Error
	}
	t.remark(color, text)
}

// remark prints text that is no part of the program. Its later lines are indented further, so that
// none can pass for a remark of its own.
func (t *textPrinter) remark(color style, text string) {
	indent := "  "
	for line := range strings.Lines(text) {
		t.add(indent)
		t.styled(color, strings.TrimRight(line, "\r\n"))
		t.add("\n")
		indent = "    "
	}
}
