package collector

import "github.com/fluxtrace/fluxtrace/collector/trace"

// exceptionObjects numbers exception objects, which the agent knows only by their addresses.
type exceptionObjects struct {
	count   int
	byPlace map[uint64]exceptionObject
}

type exceptionObject struct {
	id    int
	class string
	entry uint64 // the traceback entry of its last raise in a traced frame
}

// identify returns the number of the exception at an address. It is the one seen there before if
// its traceback still has the entry of that sight, or if the frame is handling that one.
func (o *exceptionObjects) identify(address, entry uint64, class string, handled *trace.Exception) int {
	last, seen := o.byPlace[address]
	if seen && last.class == class && (last.entry == entry || handled != nil && handled.ID == last.id) {
		return last.id
	}
	if o.byPlace == nil {
		o.byPlace = map[uint64]exceptionObject{}
	}
	o.count++
	o.byPlace[address] = exceptionObject{o.count, class, entry}
	return o.count
}

func (o *exceptionObjects) raisedAt(address, entry uint64) {
	object := o.byPlace[address]
	object.entry = entry
	o.byPlace[address] = object
}

// passing follows the exceptions of one frame, to name the one that leaves it. Monitoring events
// name it themselves. A trace function is told only that the frame ends, and nothing of a re-raise.
type passing struct {
	raised   *trace.Exception // the latest
	offset   int              // where it was raised
	fresh    bool             // no line has run since
	several  bool             // it is not the frame's only one
	handled  *trace.Exception // at the latest line
	lastLine int
	flying   *trace.Exception // on its way into a with statement's exit, at the latest line
}

func (p *passing) follow(event *trace.Event, callerHandles bool) {
	switch {
	case event.Kind == trace.Raise:
		p.several = p.several || p.raised != nil && p.raised.ID != event.Exception.ID
		p.raised, p.offset, p.fresh = event.Exception, event.Offset, true
	case event.Kind == trace.Line:
		if !entersHandler(event) {
			p.flying = nil
		} else if p.flying == nil || p.fresh {
			p.flying = p.inFlight(event)
		}
		p.handled, p.lastLine, p.fresh = event.Exception, event.Line, false
		if seen := event.Exception; seen != nil && seen.Message != nil {
			event.Exception = &trace.Exception{ID: seen.ID, Type: seen.Type}
		}
	case event.Raised:
		if leaving := p.leaving(event, callerHandles); leaving != nil {
			event.Exception = &trace.Exception{ID: leaving.ID, Type: leaving.Type, Message: leaving.Message, Repr: leaving.Repr}
		}
	}
}

// leaving returns the exception that ends the frame, or nil where that is not certain.
func (p *passing) leaving(event *trace.Event, callerHandles bool) *trace.Exception {
	fn, observed := event.Func, event.Exception
	if observed != nil {
		// From 3.12 a generator's frame itself turns a StopIteration into a RuntimeError; before, its caller did.
		if fn.Resumable && observed.Type == "RuntimeError" && p.raised != nil && p.raised.ID != observed.ID && endsIteration(p.raised) {
			return p.raised
		}
		if observed.Message == nil && p.raised != nil && p.raised.ID == observed.ID {
			return p.raised
		}
		return observed
	}
	switch {
	case !fn.Handles():
		return p.raised
	case !fn.Capture.Lines:
		if p.raised != nil && !p.several && !callerHandles {
			return p.raised
		}
	case p.flying != nil && !p.fresh:
		return p.flying
	default:
		return p.inFlight(event)
	}
	return nil
}

// inFlight returns the exception that has been unwinding the frame since its last event.
func (p *passing) inFlight(event *trace.Event) *trace.Exception {
	switch {
	case p.fresh && (p.handled == nil || !endsIteration(p.raised) || p.offset == event.Offset):
		return p.raised // not the end of an async for that is last in a finally
	case !p.fresh && event.Func.Rethrows(p.lastLine):
		return p.handled
	}
	return nil
}

// entersHandler says whether a line event comes just before an exception becomes the handled one,
// as that of a with statement's exit does from Python 3.11.
func entersHandler(event *trace.Event) bool {
	if !event.Func.Handles() {
		return false
	}
	at := event.Func.InstrAt(event.Offset)
	return at >= 0 && event.Func.Code()[at].Op == "PUSH_EXC_INFO"
}

func endsIteration(exception *trace.Exception) bool {
	return exception.Type == "StopIteration" || exception.Type == "StopAsyncIteration"
}
