package render

import (
	"maps"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// invocationPrinter prints one object for each call, when the call ends. Unlike an event, a step
// holds the changes that it made, which only the frame's next event shows.
type invocationPrinter struct {
	jsonlPrinter
	open map[int]*invocation
}

// invocation is a call that has not ended.
type invocation struct {
	page                 // its object, as far as it is known
	inexact []string     // of its arguments
	latest  *trace.Event // not yet among its steps
}

func newInvocationPrinter(out *page, options Options) *invocationPrinter {
	return &invocationPrinter{jsonlPrinter{page: out, options: options}, map[int]*invocation{}}
}

func (p *invocationPrinter) event(event *trace.Event) {
	call := p.open[event.Frame]
	if call == nil {
		call = startInvocation(event)
		p.open[event.Frame] = call
	} else {
		p.addStep(call, event)
	}
	if call.latest = event; event.Kind == trace.Return {
		p.end(event.Frame)
	}
}

func startInvocation(event *trace.Event) *invocation {
	call, fn := new(invocation), event.Func
	call.add(`{"event":"invocation"`)
	call.placeMembers(event)
	call.numberMember("line", fn.FirstLine)
	call.textMember("source", fn.Text())
	if event.Kind != trace.Call {
		call.trueMember("continued")
	}
	if fn.Capture.Locals && event.Kind == trace.Call || len(event.Locals) > 0 {
		call.inexact = call.localsMember("arguments", event.Locals)
	}
	call.add(`,"steps":[`)
	return call
}

// addStep adds a call's latest event, with the changes that the next one saw.
func (p *invocationPrinter) addStep(call *invocation, next *trace.Event) {
	if !hasChanges(next) && (call.latest.Kind == trace.Call || len(p.options.Vars) > 0) {
		return
	}
	call.comma()
	call.add(`{"event":"`, call.latest.Kind.String(), `"`)
	call.numberMember("line", call.latest.Line)
	call.stateMembers("changed", next, call.latest)
	call.add("}")
}

func (p *invocationPrinter) end(frame int) {
	call := p.open[frame]
	delete(p.open, frame)
	if call.latest.Kind != trace.Return {
		p.addStep(call, new(trace.Event))
	}
	call.add("]")
	if call.latest.Kind == trace.Return {
		call.inexact = append(call.inexact, call.resultMembers("result", call.latest)...)
	} else {
		call.trueMember("unfinished")
	}
	call.listMember("inexact", call.inexact)
	p.out = append(append(p.out, call.out...), "}\n"...)
}

// note ends the suspended calls with their test: a generator that is dropped may never return.
func (p *invocationPrinter) note(record trace.Record) {
	if _, ok := record.(*trace.Outcome); ok {
		for _, frame := range slices.Sorted(maps.Keys(p.open)) {
			if p.open[frame].latest.Kind == trace.Yield {
				p.end(frame)
			}
		}
	}
	p.jsonlPrinter.note(record)
}

func (p *invocationPrinter) finish() {
	for _, frame := range slices.Sorted(maps.Keys(p.open)) {
		p.end(frame)
	}
}
