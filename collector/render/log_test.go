package render_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// logOf returns a test's records without their start, which is the same for all.
func logOf(t *testing.T, test string, settings render.LogSettings) []string {
	text := show(t, test, render.Options{Format: render.SWEFlux, Log: settings})
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "2000-01-01 00:00:00.000 /testbed/app.py:", "")), "\n")[1:]
}

func TestLogForgetsAFrameAtAnException(t *testing.T) {
	assert.Equal(t, []string{
		"12 app.total event=line locals={'ns': '[3, -1]'}",
		"13 app.total event=line locals={'result': '0'}",
		"14 app.total event=line locals={'n': '3'}",
		"13 app.total event=line locals={'result': '6'}",
		"14 app.total event=line locals={'n': '-1'}",
		"15 app.total event=exception exc=ValueError: ValueError('bad -1') locals={}",
		"16 app.total event=line locals={'n': '-1', 'ns': '[3, -1]', 'result': '6'}",
		`19 app.total event=line locals={'error': "ValueError('bad -1')"}`,
		"13 app.total event=line locals={'result': '5'}",
		"20 app.total event=return retval=5 locals={'n': '-1', 'ns': '[3, -1]', 'result': '5'}",
	}, logOf(t, "test_total", render.LogSettings{
		"TRACE_FUNC": "app.total", "TRACE_EVENTS": "line,exception, return", "TRACE_LOG_ALL_LINES": "0",
	}))
}

func TestLogCallsYieldsAndLeavesOutTeardownAndOtherThreads(t *testing.T) {
	assert.Equal(t, []string{
		"5 app.price event=call locals={'n': '4'}",
		"8 app.price event=return retval=8 locals={}",
		"23 app.evens event=call locals={'limit': '1'}",
		"26 app.evens event=return retval=0 locals={'n': '0'}",
		"26 app.evens event=call locals={'limit': '1', 'n': '0'}",
		"25 app.evens event=return retval=None locals={'n': '2', 'sent': 'None'}",
	}, logOf(t, "test_evens", render.LogSettings{"TRACE_EVENTS": "call,return", "TRACE_FULL_LOCALS_ON_RETURN": "0"}))
	assert.Empty(t, logOf(t, "test_elsewhere", render.LogSettings{"TRACE_FUNC": "price"}))
	assert.Empty(t, logOf(t, "test_total", render.LogSettings{"TRACE_FILE": "other.py"}))
}

func TestLogLimits(t *testing.T) {
	text := show(t, "test_total", render.Options{Format: render.SWEFlux, Log: render.LogSettings{
		"TRACE_EVENTS": "return", "TRACE_FUNC": "total", "TRACE_LIMIT": "3", "TRACE_MAXLOCALS": "2", "TRACE_TIME": "0",
	}})
	assert.Equal(t, "[TRACE][START] pid=0 TRACE_OUT=None TRACE_FILE='' TRACE_FUNCS=['total'] TRACE_EVENTS=['return']\n"+
		"/testbed/app.py:20 app.total event=return retval=5 locals={'n': '-1', 'ns': '[3,...', '...': '<truncated locals: first 2>'}\n", text)

	// `error` pushes `ns` past the limit, so the tracer takes it for new once `error` is deleted.
	assert.Contains(t, logOf(t, "test_total", render.LogSettings{"TRACE_MAXLOCALS": "2"}), "13 app.total event=line locals={'ns': '[3, -1]'}")
}

func TestLogLocalsAreAsPythonWritesADict(t *testing.T) {
	data := synthetic(t, func(emit func(trace.Record), fn *trace.Func, test *trace.Test) {
		emit(&trace.Event{Kind: trace.Call, Test: test, Func: fn, Thread: 1, Frame: 1, Locals: []trace.Local{
			{Name: "é", Value: trace.Value{Repr: "\x00\t\r\n\x7f\u00a0\u00ad\u2028\U000e0001 é😀"}},
			{Name: "b", Value: trace.Value{Repr: `'\`}}, {Name: "a", Value: trace.Value{Repr: `'"`}}, {Name: "_hidden"},
		}})
		emit(&trace.End{Complete: true})
	})
	text, err := showData(t, data, render.Options{Format: render.SWEFlux})
	require.NoError(t, err)
	want, err := exec.Command(pythontest.Default(t), "-X", "utf8", "-c",
		`print({"a": "'\"", "b": "'\\", "\xe9": "\0\t\r\n\x7f\xa0\xad\u2028\U000e0001 \xe9\U0001f600"})`).Output()
	require.NoError(t, err)
	_, got, _ := strings.Cut(text, "locals=")
	assert.Equal(t, string(want), got)
}
