package collector

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// mayBeOwnRepr says whether a value's text may have come from a __repr__ written in Python.
func mayBeOwnRepr(value trace.Value) bool {
	switch value.Type {
	case "int", "str", "float", "bool", "NoneType", "bytes", "function", "type", "module":
		return false
	case "list", "tuple", "dict", "set":
		return strings.ContainsAny(value.Repr[min(1, len(value.Repr)):], "(<")
	}
	return value.Inexact != trace.Address || !strings.Contains(value.Repr, value.Type+" object at 0x")
}

// recheck catches the repr that changes its object and yet prints the same twice, as that of a lazy
// list does, where the change fails a test.
func (r *recorder) recheck(ctx context.Context) {
	request := r.request
	request.Scope, request.Mode, request.Recheck, request.Progress = trace.Scope{}, Flow, false, nil
	plain, _ := r.project.Record(ctx, request, io.Discard) // Without a second opinion, the failure stands.
	if plain == nil {
		return
	}
	var names []string
	for _, failure := range r.result.Failures() {
		if slices.ContainsFunc(plain.Outcomes, func(o trace.Outcome) bool { return o.Test.ID == failure.Test.ID && o.Result == "passed" }) {
			names = append(names, failure.Test.ID)
		}
	}
	if len(names) > 0 {
		r.gap("repr-mutates", fmt.Sprintf("%s passed untraced, so taking a repr changed the run, or a test is flaky: "+
			"narrow the scope, or ask a question that needs no such value", strings.Join(names, ", ")))
	}
}
