package trace

import "github.com/fluxtrace/fluxtrace/collector/source"

// Step returns the event as the model of the source judges it.
func (e *Event) Step() source.Step {
	step := source.Step{Kind: source.StepKind(e.Kind), Line: e.Line, Offset: e.Offset}
	if e.Raised {
		step.Kind = source.StepUnwind
	}
	return step
}

// Thrown names the event's exception, if it has one.
func (e *Event) Thrown() source.Thrown {
	if e.Exception == nil {
		return source.Thrown{}
	}
	return source.Thrown{ID: e.Exception.ID, Type: e.Exception.Type}
}
