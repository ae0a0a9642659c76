package questions

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Plan is a spec that fits the source, with the least that a run must capture to answer it.
type Plan struct {
	Spec  Spec // checked, and with full function names
	Scope trace.Scope
	// TakesValues says that the capture takes a repr or evaluates an expression of the spec. That can
	// run the program's own code, and so change the run.
	TakesValues bool
}

// NewPlan plans a spec against the source, and runs no test. A spec that does not fit gives a *SpecError.
func NewPlan(ctx context.Context, spec Spec, index *source.Index) (*Plan, error) {
	var funcs []*source.Func
	spec, err := spec.Resolve(func(name string) (string, error) {
		found, err := index.Resolve(ctx, name)
		if err != nil {
			return "", cmp.Or(ctx.Err(), badSpec("%v", err))
		}
		funcs = append(funcs, found...)
		return found[0].Name, nil
	})
	if err != nil {
		return nil, err
	}
	if spec.Nested {
		funcs = append(funcs, funcs[0].File.Funcs...)
	}
	if err := checkSource(ctx, spec, index); err != nil {
		return nil, err
	}
	q, err := newQuestion(Query{Spec: spec})
	if err != nil {
		return nil, err
	}
	plan := &Plan{Spec: spec, Scope: trace.Scope{Under: spec.Under}}
	for i, fn := range funcs {
		if slices.Index(funcs, fn) < i {
			continue
		}
		if s := q.bind(fn); s != nil {
			plan.Scope.Targets = append(plan.Scope.Targets, trace.Target{Func: fn, Capture: s.need})
			plan.TakesValues = plan.TakesValues || s.need.Results || len(s.need.Probes) > len(s.guards)
		}
	}
	if err := q.check(); err != nil {
		return nil, err
	}
	return plan, nil
}

// checkSource checks the spec's paths and the syntax of its expressions.
func checkSource(ctx context.Context, spec Spec, index *source.Index) error {
	for _, place := range spec.Under {
		files, err := index.List([]string{place}, false)
		if err != nil {
			return badSpec(`"under": %v`, err)
		}
		if len(files) == 0 {
			return badSpec(`"under": there is no Python file in %s`, place)
		}
	}
	for _, expr := range spec.expressions() {
		_, err := index.Expr(ctx, expr)
		if _, ok := errors.AsType[*source.SyntaxError](err); ok {
			return badSpec("%v", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Resolve returns the checked spec with each function's name replaced by its full name.
func (s Spec) Resolve(fullName func(string) (string, error)) (Spec, error) {
	s, err := s.Check()
	if err != nil {
		return s, err
	}
	names := []*string{&s.Func, &s.Within}
	for i := range s.Funcs {
		names = append(names, &s.Funcs[i])
	}
	for _, name := range names {
		if *name == "" {
			continue
		}
		full, err := fullName(*name)
		if err != nil {
			return s, err
		}
		*name = full
	}
	return s.Check()
}
