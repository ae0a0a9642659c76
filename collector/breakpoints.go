package collector

import (
	"encoding/json"

	godap "github.com/google/go-dap"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// condition is the condition of a function's breakpoint: what each of its snapshots holds. It is
// data, which the agent compiles once, so that no text of a user's is spliced into code here.
type condition struct {
	Func    int              `json:"func"`
	Class   string           `json:"class"`
	Lines   bool             `json:"lines"`
	Locals  bool             `json:"locals"`
	Results bool             `json:"results"`
	Measure bool             `json:"measure"`
	Handles bool             `json:"handles"`
	Probes  []probeCondition `json:"probes"`
}

type probeCondition struct {
	Expr   string `json:"expr"`
	Truth  bool   `json:"truth"`
	Kinds  string `json:"kinds"` // the records at which it is always read
	Before []int  `json:"before"`
	After  []int  `json:"after"`
}

// breakpoints returns the requests that set a function's breakpoints. Step mode reaches lines by stepping.
func breakpoints(code liveCode, number int, fn *trace.Func, mode Mode) []godap.RequestMessage {
	capture := fn.Capture
	asked := condition{
		Func: number, Class: fn.Class, Handles: fn.Handles(),
		Lines: capture.Lines, Locals: capture.Locals, Results: capture.Results, Measure: capture.Measure,
	}
	for _, probe := range capture.Probes {
		asked.Probes = append(asked.Probes, probeCondition{probe.Expr, probe.Truth, kindsOf(probe), probe.Before, probe.After})
	}
	text, _ := json.Marshal(asked)
	requests := []godap.RequestMessage{&godap.SetFunctionBreakpointsRequest{Arguments: godap.SetFunctionBreakpointsArguments{
		Breakpoints: []godap.FunctionBreakpoint{{Name: code.Name, Condition: string(text)}},
	}}}
	if !capture.Lines || mode == Step {
		return requests
	}
	lines := godap.SetBreakpointsArguments{Source: godap.Source{Path: code.Path}}
	for _, line := range linesOf(fn, code.Rewritten) {
		lines.Breakpoints = append(lines.Breakpoints, godap.SourceBreakpoint{Line: line, Condition: "line"})
	}
	return append(requests, &godap.SetBreakpointsRequest{Arguments: lines})
}

func linesOf(fn *trace.Func, rewritten bool) []int {
	if !rewritten {
		return fn.Lines
	}
	var lines []int // Its line table is not the source's.
	for line := fn.FirstLine; line <= fn.EndLine; line++ {
		lines = append(lines, line)
	}
	return lines
}

func kindsOf(probe trace.Probe) string {
	var kinds []byte
	if probe.Always {
		kinds = append(kinds, resumeRecord, lineRecord, yieldRecord, raiseRecord)
	}
	if probe.Always || probe.Entry {
		kinds = append(kinds, callRecord)
	}
	if probe.Always || probe.Exit {
		kinds = append(kinds, returnRecord, unwindRecord)
	}
	return string(kinds)
}
