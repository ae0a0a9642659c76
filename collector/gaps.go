package collector

import (
	"fmt"
	"strings"
	"time"
)

// gapError ends a run early, with a trace that says why.
type gapError struct{ cause, detail string }

func (e *gapError) Error() string { return e.detail }

func timedOut(limit time.Duration) error {
	return &gapError{"timeout", fmt.Sprintf("the test was still running after %v: raise --timeout, or look for an endless loop", limit)}
}

func tooManyEvents(limit int) error {
	return &gapError{"too-many-events", fmt.Sprintf("the run passed %d events: narrow it with --func, or raise --max-events", limit)}
}

// agentGaps explains the gaps that the agent reports. {} is what it adds.
var agentGaps = map[string]string{
	"recursion-limit": "the stack reached Python's recursion limit, where the debugger has no room to run: " +
		"leave the recursive function out of scope and use Python 3.12 or later in flow mode, or leave this test out",
	"interrupted-hook": "{} was raised while the debugger was recording, as by a signal handler: leave this test out",
	"hook-replaced":    "the test took the debugger's hook for a tracer, profiler or debugger of its own: turn that off, or leave this test out",
	"thread-unreached": "a thread that started before the first test cannot be traced on this platform: use Python 3.12 or later in flow mode",
	"locals-held": "{} holds on to the result of locals(), which looking at its variables changes: " +
		"use Python 3.13 or later, or 3.12 in flow mode, or leave it out of scope",
}

func explainGap(cause, addition string) string {
	return strings.ReplaceAll(agentGaps[cause], "{}", addition)
}
