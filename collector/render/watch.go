package render

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// watches holds, for each open frame, the last value of each watched expression that is bound.
type watches map[int]map[string]trace.Value

// addToLocals makes the readings of Always probes look like locals named by their expression: they
// show when they change, and are deleted when they are no longer bound.
func (w watches) addToLocals(event *trace.Event) {
	for _, reading := range event.Readings {
		probe := &event.Func.Capture.Probes[reading.Probe]
		if !probe.Always {
			continue
		}
		last, wasBound := w[event.Frame][probe.Expr]
		if reading.Status == trace.Unbound {
			delete(w[event.Frame], probe.Expr)
			if wasBound && !slices.Contains(event.Deleted, probe.Expr) {
				event.Deleted = append(event.Deleted, probe.Expr)
			}
			continue
		}
		value := valueOf(reading)
		if wasBound && value == last {
			continue
		}
		if w[event.Frame] == nil {
			w[event.Frame] = map[string]trace.Value{}
		}
		w[event.Frame][probe.Expr] = value
		if !slices.ContainsFunc(event.Locals, func(local trace.Local) bool { return local.Name == probe.Expr }) {
			event.Locals = append(event.Locals, trace.Local{Name: probe.Expr, Value: value})
		}
	}
	if event.Kind == trace.Return {
		delete(w, event.Frame)
	}
}

func valueOf(reading trace.Reading) trace.Value {
	switch reading.Status {
	case trace.True:
		return trace.Value{Repr: "True", Type: "bool"}
	case trace.False:
		return trace.Value{Repr: "False", Type: "bool"}
	case trace.Threw:
		return trace.Value{Repr: "<" + reading.Value.Type + ": " + reading.Value.Repr + ">", Inexact: trace.Failed}
	default:
		return reading.Value
	}
}
