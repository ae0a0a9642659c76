package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// testTrack holds the tests. Threads count from 1.
const testTrack = 0

// perfettoPrinter prints the Trace Event format: a track for each thread, a slice for each stretch
// that a frame runs, and in it a slice for each line. A trace has no times, so an event lasts 1 µs.
type perfettoPrinter struct {
	*page
	clock  int
	tracks map[int]*track
}

// track holds a thread's open slices, the innermost last.
type track struct{ open []slice }

type slice struct {
	frame  int
	isLine bool
}

func newPerfettoPrinter(out *page) *perfettoPrinter {
	out.add(`{"traceEvents":[` + "\n" + `{"ph":"M","pid":1,"name":"process_name","args":{"name":"fluxtrace: 1 µs is one event"}}`)
	return &perfettoPrinter{page: out, tracks: map[int]*track{}}
}

func (p *perfettoPrinter) track(id int) *track {
	if p.tracks[id] == nil {
		p.tracks[id] = new(track)
		name := "thread " + strconv.Itoa(id)
		if id == testTrack {
			name = "tests"
		}
		p.start("M", id, "thread_name")
		p.textMember("name", name)
		p.add("}}")
	}
	return p.tracks[id]
}

// start leaves a trace event open inside its args.
func (p *perfettoPrinter) start(phase string, trackID int, name string) {
	p.add(",\n"+`{"ph":"`, phase, `","pid":1`)
	p.numberMember("tid", trackID+1) // Perfetto takes thread 0 for the kernel's idle task
	p.numberMember("ts", p.clock)
	if name != "" {
		p.textMember("name", name)
	}
	p.add(`,"args":{`)
}

// closeTo ends a track's slices until so many are left.
func (p *perfettoPrinter) closeTo(trackID, left int) {
	for on := p.track(trackID); len(on.open) > left; on.open = on.open[:len(on.open)-1] {
		p.start("E", trackID, "")
		p.add("}}")
	}
}

func (p *perfettoPrinter) event(event *trace.Event) {
	on := p.track(event.Thread)
	if event.Kind == trace.Call || event.Kind == trace.Resume || len(on.open) == 0 {
		on.open = append(on.open, slice{frame: event.Frame})
		p.start("B", event.Thread, event.Func.Name)
		p.textMember("file", event.Func.File.Path)
		p.numberMember("frame", event.Frame)
		p.listMember("inexact", p.changeMembers("locals", event))
		p.add("}}")
	}
	switch innermost := on.open[len(on.open)-1]; {
	case event.Kind == trace.Raise && event.Exception != nil:
		p.start("i", event.Thread, event.Exception.Type)
		p.stateMembers("changed", event, event)
		p.add("}}")
	case innermost == slice{event.Frame, true}:
		on.open = on.open[:len(on.open)-1]
		p.start("E", event.Thread, "")
		p.listMember("inexact", p.changeMembers("changed", event))
		p.add("}}")
	}
	if event.Kind == trace.Line {
		on.open = append(on.open, slice{event.Frame, true})
		p.start("B", event.Thread, strconv.Itoa(event.Line)+": "+strings.TrimSpace(event.Func.File.Line(event.Line)))
		p.add("}}")
	}
	p.clock++
	if (event.Kind == trace.Return || event.Kind == trace.Yield) && on.open[len(on.open)-1].frame == event.Frame {
		on.open = on.open[:len(on.open)-1]
		p.start("E", event.Thread, "")
		p.listMember("inexact_result", p.resultMembers("value", event))
		p.add("}}")
	}
}

func (p *perfettoPrinter) note(record trace.Record) {
	tests := p.track(testTrack)
	switch record := record.(type) {
	case *trace.Test:
		p.closeTo(testTrack, 0)
		tests.open = append(tests.open, slice{})
		p.start("B", testTrack, record.ID)
	case *trace.Outcome:
		if len(tests.open) == 0 {
			return
		}
		tests.open = nil
		p.clock++
		p.start("E", testTrack, "")
		p.textMember("result", record.Result)
		p.textMember("error", record.Error)
	case *trace.Gap:
		p.start("i", testTrack, "gap: "+describeGap(record))
	case *trace.Child:
		p.start("i", testTrack, describeChild(record))
	default:
		return
	}
	p.add("}}")
}

func (p *perfettoPrinter) finish() {
	for _, id := range slices.Sorted(maps.Keys(p.tracks)) {
		p.closeTo(id, 0)
	}
	p.add("\n]}\n")
}
