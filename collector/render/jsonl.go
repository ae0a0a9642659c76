package render

import (
	"strconv"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// jsonlPrinter prints one object for each event.
type jsonlPrinter struct {
	*page
	options Options
	placed  *trace.Event // the event whose place is in place
	place   page
}

func (j *jsonlPrinter) event(event *trace.Event) {
	if len(j.options.Vars) > 0 && !hasChanges(event) {
		return
	}
	if last := j.placed; last == nil || last.Frame != event.Frame || last.Parent != event.Parent ||
		last.Thread != event.Thread || last.Test != event.Test || last.Func != event.Func {
		j.placed, j.place.out = event, j.place.out[:0]
		j.place.placeMembers(event)
	}
	j.add(`{"event":"`, event.Kind.String(), `"`)
	j.out = append(j.out, j.place.out...)
	j.numberMember("line", event.Line)
	j.stateMembers("locals", event, event)
	j.add("}\n")
}

func (j *jsonlPrinter) note(record trace.Record) {
	switch record := record.(type) {
	case *trace.Gap:
		j.startNote("gap", record.Test)
		j.textMember("cause", record.Cause)
		j.textMember("detail", record.Detail)
	case *trace.Child:
		j.startNote("child", record.Test)
		j.textMember("program", record.Program)
		j.add(`,"python":`, strconv.FormatBool(record.Python))
	case *trace.Outcome:
		if !j.options.Outcomes {
			return
		}
		j.startNote("outcome", record.Test)
		j.textMember("result", record.Result)
		if record.Error != "" {
			j.textMember("error", record.Error)
		}
	default:
		return
	}
	j.add("}\n")
}

// startNote gives a line that is no event all the keys of one, so that a consumer can index any line.
func (j *jsonlPrinter) startNote(kind string, test *trace.Test) {
	j.add(`{"event":"`, kind, `"`)
	j.testMember(test)
	j.add(`,"thread":0,"frame":0,"parent":null,"file":"","func":"","line":0`)
}

func (*jsonlPrinter) finish() {}
