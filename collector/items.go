package collector

import (
	"fmt"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

var readingStatuses = map[string]trace.Status{"V": trace.Read, "T": trace.True, "F": trace.False, "U": trace.Unbound, "E": trace.Threw}

// readItems fills in what an event's snapshot holds, and says whether a caller is handling an exception.
func (r *recorder) readItems(event *trace.Event, f *frame, items cursor) (callerHandles bool) {
	var address uint64
	measured := f.fn.Capture.Measure
	for items != "" {
		item := items.next(itemEnd)
		if item == "" {
			r.failure = errGarbled
			return false
		}
		switch kind, fields := item[0], cursor(item[1:]); {
		case kind == localItem:
			name := fields.next(fieldEnd)
			if value := r.readValue(fields, measured, name); isVariable(name) && f.changes(name, value) {
				event.Locals = append(event.Locals, trace.Local{Name: name, Value: value})
			}
		case kind == deletedItem:
			if name := string(fields); isVariable(name) {
				delete(f.locals, name)
				event.Deleted = append(event.Deleted, name)
			}
		case kind == resultItem:
			event.Value = new(r.readValue(fields, measured, "the result"))
		case kind == readingItem:
			reading := trace.Reading{Probe: fields.number(fieldEnd), Status: readingStatuses[fields.next(fieldEnd)]}
			if fields != "" {
				reading.Value = r.readValue(fields, true, "a watched expression")
			}
			event.Readings = append(event.Readings, reading)
		case kind == exceptionItem:
			address = fields.address(fieldEnd)
			entry, class := fields.address(fieldEnd), strings.Clone(unescape(string(fields)))
			event.Exception = &trace.Exception{ID: r.objects.identify(address, entry, class, f.passing.handled), Type: class}
		case kind == handlingItem:
			callerHandles = true
		case event.Exception == nil:
			r.failure = errGarbled
		case kind == messageItem:
			event.Exception.Message = new(r.readValue(cursor(strings.Clone(string(fields))), false, "an exception"))
		case kind == reprItem:
			event.Exception.Repr = new(r.readValue(cursor(strings.Clone(string(fields))), false, "an exception"))
		case kind == raisedItem:
			r.objects.raisedAt(address, fields.address(fieldEnd))
			event.Exception.Origin = fields == "1"
		}
	}
	if event.Kind == trace.Raise && event.Exception == nil {
		r.failure, event.Exception = errGarbled, &trace.Exception{}
	}
	return callerHandles
}

func (r *recorder) readValue(fields cursor, measured bool, name string) trace.Value {
	value := r.value(fields, measured)
	r.ranOwnRepr = r.ranOwnRepr || r.current.Exception == nil && mayBeOwnRepr(value)
	if value.Inexact == trace.Unstable {
		r.gap("repr-mutates", fmt.Sprintf("taking the repr of %s (a %s) in %s changes it, so tracing values changed the run: "+
			"leave that function out of scope, or ask a question that needs no such value", name, value.Type, r.current.Func.Name))
	}
	return value
}

// isVariable leaves out the interpreter's ".0" and the "@py_assert" names of pytest's rewriting.
func isVariable(name string) bool { return name != "" && name[0] != '.' && name[0] != '@' }

// changes notes a local's value, and says whether it is new: the agent also reports an equal value
// in another object.
func (f *frame) changes(name string, value trace.Value) bool {
	digest := digestOf(value)
	last, bound := f.locals[name]
	if bound {
		was := *last
		*last = digest
		return was != digest
	}
	if f.locals == nil {
		f.locals = map[string]*valueDigest{}
	}
	f.locals[strings.Clone(name)] = &digest // A slice of the batch would keep all of it in memory.
	return true
}
