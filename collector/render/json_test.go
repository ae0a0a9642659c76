package render_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/render"
)

func TestJSONL(t *testing.T) {
	lines := strings.Split(show(t, "test_total", render.Options{Format: render.JSONL}), "\n")
	const total = `"test":"test_app.py::test_total","thread":1,"frame":1,"parent":null,"file":"app.py","func":"app.total"`
	const price = `"test":"test_app.py::test_total","thread":1,"frame":3,"parent":1,"file":"app.py","func":"app.price"`
	const bad = `"exception":{"type":"ValueError","message":"bad -1"}`
	assert.Equal(t, `{"event":"call",`+total+`,"line":11,"locals":{"ns":"[3, -1]"}}`, lines[0])
	assert.Equal(t, []string{
		`{"event":"exception",` + price + `,"line":7,` + bad + `}`,
		`{"event":"return",` + price + `,"line":7,"raised":true,` + bad + `}`,
		`{"event":"exception",` + total + `,"line":15,` + bad + `}`,
		`{"event":"line",` + total + `,"line":16}`,
		`{"event":"line",` + total + `,"line":18}`,
		`{"event":"line",` + total + `,"line":19,"locals":{"error":"ValueError('bad -1')"}}`,
		`{"event":"line",` + total + `,"line":13,"locals":{"result":"5"},"deleted":["error"]}`,
		`{"event":"line",` + total + `,"line":20}`,
		`{"event":"return",` + total + `,"line":20,"value":"5"}`,
		"",
	}, lines[15:])
}

func TestJSONLKeepsValuesWhole(t *testing.T) {
	events := objects(t, show(t, "test_loud", render.Options{Format: render.JSONL}))
	assert.Equal(t, "\x1b[2J\u009b\u202ea\nb'", events[2]["value"])
	assert.Equal(t, "'"+strings.Repeat("é", 600)+"'", events[5]["value"])
}

func TestWatchShowsWhenItChanges(t *testing.T) {
	events := objects(t, show(t, "test_evens", render.Options{Format: render.JSONL, Filter: render.Filter{Vars: []string{"6 // n"}}}))
	require.Len(t, events, 2, "unbound at first, then n is 0 and 2")
	assert.Contains(t, events[0]["locals"].(map[string]any)["6 // n"], "<ZeroDivisionError: ")
	assert.Equal(t, []any{"6 // n"}, events[0]["inexact"])
	assert.Equal(t, map[string]any{"6 // n": "3"}, events[1]["locals"])
	assert.NotContains(t, show(t, "test_evens", render.Options{Format: render.SWEFlux}), "6 // n")
}

func TestEveryJSONLineHasTheKeysOfAnEvent(t *testing.T) {
	kinds := map[any]int{}
	for _, object := range objects(t, show(t, "", render.Options{Format: render.JSONL, Outcomes: true})) {
		kinds[object["event"]]++
		for _, key := range strings.Fields("test thread frame parent file func line") {
			require.Contains(t, object, key)
		}
	}
	assert.Equal(t, 6, kinds["outcome"])
	assert.Equal(t, 1, kinds["child"])
}

func TestInvocations(t *testing.T) {
	calls := strings.Split(show(t, "test_total", render.Options{Format: render.Invocations}), "\n")
	require.Len(t, calls, 4)
	assert.JSONEq(t, `{"event": "invocation", "test": "test_app.py::test_total", "thread": 1, "frame": 3, "parent": 1,
		"file": "app.py", "func": "app.price", "line": 5, "arguments": {"n": "-1"},
		"source": "def price(n):\n    if n < 0:\n        raise ValueError(f\"bad {n}\")\n    return n * 2\n",
		"steps": [{"event": "line", "line": 6}, {"event": "line", "line": 7},
			{"event": "exception", "line": 7, "exception": {"type": "ValueError", "message": "bad -1"}}],
		"raised": true, "exception": {"type": "ValueError", "message": "bad -1"}}`, calls[1])
	assert.Contains(t, calls[2], `{"event":"line","line":15,"changed":{"result":"6"}}`)
	assert.True(t, strings.HasSuffix(calls[2], `{"event":"line","line":20}],"result":"5"}`))

	dropped := objects(t, show(t, "test_dropped", render.Options{Format: render.Invocations}))
	require.Len(t, dropped, 1)
	assert.Contains(t, dropped[0]["steps"], map[string]any{"event": "yield", "line": 26.0, "value": "0"})
	assert.NotContains(t, dropped[0], "result")
}

func TestPerfettoSlicesNestAsTheCallsDid(t *testing.T) {
	var file struct {
		TraceEvents []struct {
			Ph, Name string
			Tid, Ts  int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(show(t, "", render.Options{Format: render.Perfetto})), &file))
	stacks, seen, clock := map[int][]string{}, map[string]bool{}, 0
	for _, event := range file.TraceEvents {
		require.GreaterOrEqual(t, event.Ts, clock)
		clock = event.Ts
		switch stack := stacks[event.Tid]; event.Ph {
		case "B":
			stacks[event.Tid] = append(stack, event.Name)
			seen[strings.Join(stacks[event.Tid], " > ")] = true
		case "E":
			require.NotEmpty(t, stack)
			stacks[event.Tid] = stack[:len(stack)-1]
		}
	}
	assert.Equal(t, map[int][]string{1: {}, 2: {}, 3: {}}, stacks, "tests and two threads, all ended")
	assert.Contains(t, seen, "test_app.py::test_total")
	assert.Contains(t, seen, "app.total > 15: result += price(n) > app.price > 8: return n * 2")
}
