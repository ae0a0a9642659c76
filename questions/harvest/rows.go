package harvest

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// span says over how many tests a row is asked.
type span uint8

const (
	oneTest span = 1 << iota
	severalTests
	anyTests = oneTest | severalTests
)

// row says when and how a row of the catalogue is harvested.
type row struct {
	ask     string
	over    span
	fits    func(*harvester, *lead) bool     // from the survey, whether it is worth a try
	propose func(*drafting) []questions.Spec // the best first; Ask and, unless there are Funcs, Func are filled in
	// open is for a row whose answer is a set that most inputs fill alike, so that the source alone tells it.
	// It reports whether the survey has seen the function do what the lead's tests do not make it do.
	open   func(*harvester, *lead) bool
	favour float64 // added to its rank: a row with few possible answers is easier to guess
	scarce bool    // so few functions fit that both categories of its topic may ask about one
}

// Rows that are not listed here are not harvested.
var rows = []*row{
	{ask: "executed_path", over: anyTests, fits: decides(1), propose: proposePath},
	{ask: "covered_lines", over: anyTests, fits: decides(2), propose: proposeCoverage, open: hasOtherLines},
	{ask: "line_counts", over: anyTests, fits: both(decides(1), repeats(3)), propose: perStatement},
	{ask: "branch_outcomes", over: anyTests, fits: func(_ *harvester, l *lead) bool { return len(l.ran(3, "If")) > 0 }, propose: whole},

	{ask: "loop_iteration_count", over: oneTest, fits: loops(4), propose: proposeLoopCount},
	{ask: "nth_iteration_value", over: anyTests, fits: both(loops(3), assigns(2)), propose: proposeNthValue},
	{ask: "iteration_range", over: anyTests, fits: both(loops(4), invoked(2)), propose: eachLoop},
	{ask: "total_iterations", over: severalTests, fits: loops(4), propose: eachLoop},
	{ask: "tests_terminating_at_break", over: severalTests, fits: func(_ *harvester, l *lead) bool { return len(tellingBreaks(l)) > 0 }, propose: proposeBreak},

	{ask: "observed_state", over: oneTest, fits: assigns(2), propose: proposeState, favour: 0.5},
	{ask: "value_history", over: anyTests, fits: both(assigns(1), repeats(3)), propose: proposeHistory},
	{ask: "unique_values", over: anyTests, fits: both(assigns(1), repeats(3)), propose: proposeUniqueValues},
	{ask: "value_range", over: severalTests, fits: both(assigns(1), repeats(4)), propose: proposeRange},
	{ask: "return_value", over: oneTest, fits: both(assigns(1), returns), propose: proposeReturn},

	{ask: "def_use_pairs", over: anyTests, fits: both(assigns(2), decides(1)), propose: proposeDefUse, open: hasOtherLines},
	{ask: "def_use_counts", over: anyTests, fits: both(assigns(2), repeats(2)), propose: proposeDefUse},
	{ask: "data_slice", over: oneTest, fits: both(assigns(3), decides(1)), propose: proposeSlice, open: hasOtherLines},

	{ask: "raised_exception", over: oneTest, fits: func(_ *harvester, l *lead) bool { return l.activity.Escapes > 0 }, propose: proposeRaised},
	{ask: "caught_exceptions", over: anyTests, fits: func(_ *harvester, l *lead) bool { return l.activity.Exceptions-l.activity.Escapes >= 2 }, propose: whole, open: hasOtherLines, favour: -2},
	{ask: "exception_counts", over: anyTests, fits: raisesOften, propose: whole, scarce: true},
	{ask: "crashing_tests", over: severalTests, fits: crashesSometimes, propose: whole},

	{ask: "call_order", over: oneTest, fits: calls(2), propose: proposeCallOrder},
	{ask: "call_count", over: anyTests, fits: func(h *harvester, l *lead) bool { return calls(1)(h, l) || invoked(4)(h, l) }, propose: proposeCallCount, favour: -0.5},
	{ask: "dispatched_implementations", over: anyTests, fits: func(h *harvester, l *lead) bool { return len(h.overrides(l)) > 0 }, propose: proposeDispatch, favour: 0.5},
	{ask: "call_depth", over: anyTests, fits: recurses, propose: proposeDepth, favour: -1},
	{ask: "invocation_counts", over: anyTests, fits: calls(2), propose: proposeInvocationCounts},
	{ask: "covered_functions", over: severalTests, fits: calls(2), propose: proposeCoveredFunctions, open: hasOtherCallees},

	{ask: "invariant", over: anyTests, fits: both(assigns(1), repeats(5)), propose: proposeInvariant},
	{ask: "invariant_report", over: anyTests, fits: both(assigns(1), repeats(5)), propose: proposeInvariantReport, favour: 1},
	{ask: "monotonicity", over: anyTests, fits: both(loops(6), invoked(3)), propose: proposeMonotonicity},
}

type fit = func(*harvester, *lead) bool

func both(a, b fit) fit { return func(h *harvester, l *lead) bool { return a(h, l) && b(h, l) } }

func decides(times int) fit {
	return func(_ *harvester, l *lead) bool {
		return len(l.ran(1, "If", "For", "While", "AsyncFor", "Match", "ExceptHandler")) >= times
	}
}

func assigns(times int) fit {
	return func(_ *harvester, l *lead) bool { return len(l.ran(1, assignments...)) >= times }
}

func repeats(times int) fit {
	return func(_ *harvester, l *lead) bool {
		return l.activity.Invocations >= times || len(l.loops(times)) > 0
	}
}

func loops(times int) fit { return func(_ *harvester, l *lead) bool { return len(l.loops(times)) > 0 } }

func invoked(times int) fit {
	return func(_ *harvester, l *lead) bool { return l.activity.Invocations >= times }
}

func calls(functions int) fit {
	return func(h *harvester, l *lead) bool { return l.activity.Calls >= 4 && len(h.callees(l)) >= functions }
}

func hasOtherLines(_ *harvester, l *lead) bool { return slices.ContainsFunc(l.Stmts(), l.passedBy) }

func hasOtherCallees(h *harvester, l *lead) bool { return len(h.passedCallees(l)) > 0 }

func returns(_ *harvester, l *lead) bool { return !l.Resumable && len(l.ran(1, "Return")) > 0 }

func recurses(h *harvester, l *lead) bool {
	return l.activity.Invocations >= 4 && slices.ContainsFunc(h.calleeActivities(l), func(a *vet.Activity) bool { return a.Callees[l.Name] > 0 }) ||
		l.activity.Callees[l.Name] >= 3
}

func crashesSometimes(_ *harvester, l *lead) bool {
	return len(l.each) >= 3 && l.activity.Escapes > 0 && slices.ContainsFunc(l.each, func(v visit) bool { return v.Escapes == 0 }) &&
		slices.ContainsFunc(l.each, func(v visit) bool { return v.expects != (v.Escapes > 0) })
}

// raisesOften wants exceptions in two of several tests, or the answer would be that of one of them alone.
func raisesOften(_ *harvester, l *lead) bool {
	return l.activity.Exceptions >= 2 && (len(l.each) == 1 || !slices.ContainsFunc(l.each, func(v visit) bool { return v.Exceptions == l.activity.Exceptions }))
}
