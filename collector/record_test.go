package collector_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func open(t *testing.T, python string, files map[string]string, pytestArgs ...string) *collector.Project {
	t.Helper()
	project, err := collector.Open(t.Context(), collector.Config{Repo: pythontest.Repo(t, files), Python: python, PytestArgs: pytestArgs})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, project.Close()) })
	return project
}

// record traces app.py in a run that must be whole and pass, and returns the events by function.
func record(t *testing.T, project *collector.Project, request collector.Request) map[string][]*trace.Event {
	t.Helper()
	scope, err := project.FullScope(t.Context(), collector.Selection{Files: []string{"app.py"}})
	require.NoError(t, err)
	request.Scope = scope
	var stored bytes.Buffer
	result, err := project.Record(t.Context(), request, &stored)
	require.NoError(t, err)
	require.NoError(t, result.Incomplete())
	require.Empty(t, result.Failures())
	reader, err := trace.NewReader(&stored)
	require.NoError(t, err)
	defer reader.Close()
	events := map[string][]*trace.Event{}
	for record, err := range reader.Records() {
		require.NoError(t, err)
		if event, ok := record.(*trace.Event); ok {
			name := strings.TrimPrefix(event.Func.Name, "app.")
			events[name] = append(events[name], event)
		}
	}
	return events
}

func history(events []*trace.Event, name string) (reprs []string) {
	for _, event := range events {
		for _, local := range event.Locals {
			if local.Name == name {
				reprs = append(reprs, local.Value.Repr)
			}
		}
	}
	return reprs
}

func last(events []*trace.Event) *trace.Event { return events[len(events)-1] }

const subtleApp = `
import sys
import threading

def spoil(items, table):
    items[0] = 1.0
    table["k"] = True

def settled():
    grid = [[1], {"k": (2, [])}]
    row, inner = grid[0], grid[1]["k"][1]
    for change in (1.0, True, b"a", bytearray(b"a"), range(1)):
        for _ in range(12):
            pass
        row[0] = change
    row[0] = 0
    for _ in range(12):
        pass
    inner.append(inner)

def passed_down(layers, change):
    for layer in layers:
        pass
    layer["k"] = change

def settled_across_calls():
    class Mimic:
        def __repr__(self):
            return "1"
    for first, change in [(1, 1)] * 12 + [(1, True), (Mimic(), 1.0), (1, Mimic())]:
        passed_down(({}, {"k": first}), change)

def aliased():
    items, table, nested = [1, 2], {"k": 1}, ([],)
    spoil(items, table)
    items.reverse()
    nested[0].append(0)
    items[:] = list(items)
    return len(items)

def named():
    return threading.Thread().name

def separators():
    class Odd:
        def __repr__(self):
            return "a\x00\x01\x02\x033\x04b"
    odd = Odd()
    return odd

def first_leaves():
    try:
        raise KeyError("first")
    except KeyError:
        try:
            raise ValueError("second")
        except ValueError:
            pass
        raise

def same_and_fresh():
    kept = KeyError()
    for fresh in (False, False, True, True):
        try:
            raise KeyError() if fresh else kept
        except KeyError:
            pass

def comprehension_recurses(n):
    return [comprehension_recurses(n - 1) for _ in range(2 if n else 0)]

def stale(log):
    try:
        yield
        yield sys.exc_info()[0]
    finally:
        log.append("closed")

def started_in_handler(log):
    try:
        raise KeyError
    except KeyError:
        source = stale(log)
        next(source)
    return next(source)

def footprint():
    return threading.active_count(), sys.breakpointhook is sys.__breakpointhook__, [p for p in sys.path if "pydevd" in p or "agent-" in p]
`

const subtleTests = `
import pytest
import app

def test_all():
    app.settled(), app.aliased(), app.named(), app.separators(), app.same_and_fresh(), app.comprehension_recurses(2), app.footprint()
    app.started_in_handler([]), app.settled_across_calls()
    with pytest.raises(KeyError):
        app.first_leaves()
`

func TestTestsGetTheCollectorThatTheirImportsLeft(t *testing.T) {
	const check = "import gc, subprocess, sys\nimport app\n%s\ndef test_it():\n    app.f()\n    assert str(gc.get_threshold()) == %s and gc.isenabled()\n"
	const double = "gc.set_threshold(gc.get_threshold()[0] * 2)"
	for _, setting := range []string{"pass", double} {
		test := fmt.Sprintf(check, setting, `subprocess.getoutput(sys.executable + " -c 'import gc; `+setting+`; print(gc.get_threshold())'")`)
		project := open(t, pythontest.Default(t), map[string]string{"app.py": "def f(): pass\n", "test_app.py": test})
		result, err := project.Record(t.Context(), collector.Request{}, io.Discard)
		require.NoError(t, err)
		assert.Len(t, result.Outcomes, 1)
		assert.Empty(t, result.Failures())
	}
}

func TestNoOtherReleaseOfPythonSharesTheBytecode(t *testing.T) {
	const test = "import pathlib, platform, app\ndef test_it():\n    app.f()\n    assert platform.python_version() in pathlib.Path(app.__spec__.cached).parts\n"
	pythontest.Each(t, func(t *testing.T, python string) {
		events := record(t, open(t, python, map[string]string{"app.py": "def f(): pass\n", "test_app.py": test}), collector.Request{})
		assert.NotEmpty(t, events["f"])
	})
}

func TestAnIdThatAKeptProcessLacksIsRefusedAtOnce(t *testing.T) {
	project := open(t, pythontest.Default(t), map[string]string{"test_app.py": "def test_it(): pass\n"})
	_, err := project.Record(t.Context(), collector.Request{Tests: []string{"test_app.py::test_it[0x1]"}, Fork: true, Collect: []string{"test_app.py"}}, io.Discard)
	require.ErrorIs(t, err, collector.ErrNoSuchTest)
	assert.ErrorContains(t, err, "may differ from run to run")
}

func TestSubtleValuesAndExceptions(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		project := open(t, python, map[string]string{"app.py": subtleApp, "test_app.py": subtleTests}, "-p", "no:cacheprovider", "--strict-config")
		for _, mode := range []collector.Mode{collector.Flow, collector.Step} {
			events := record(t, project, collector.Request{Mode: mode})

			var grids []string
			for _, first := range []string{"1", "1.0", "True", "b'a'", "bytearray(b'a')", "range(0, 1)", "0"} {
				grids = append(grids, "[["+first+"], {'k': (2, [])}]")
			}
			assert.Equal(t, append(grids, "[[0], {'k': (2, [[...]])}]"), history(events["settled"], "grid"), mode)
			layers := func(value string) string { return "({}, {'k': " + value + "})" }
			calls := append(slices.Repeat([]string{layers("1")}, 13), layers("True"), layers("1"), layers("1.0"), layers("1"))
			assert.Equal(t, calls, history(events["passed_down"], "layers"), mode)
			// Equal parts of another type, and changes through an alias, are changes. An equal copy is none.
			assert.Equal(t, []string{"[1, 2]", "[1.0, 2]", "[2, 1.0]"}, history(events["aliased"], "items"), mode)
			assert.Equal(t, []string{"{'k': 1}", "{'k': True}"}, history(events["aliased"], "table"), mode)
			assert.Equal(t, []string{"([],)", "([0],)"}, history(events["aliased"], "nested"), mode)
			assert.Equal(t, "a\x00\x01\x02\x033\x04b", last(events["separators"]).Value.Repr, mode)

			assert.Equal(t, "'Thread-1'", last(events["named"]).Value.Repr, mode)
			assert.Equal(t, "(1, True, [])", last(events["footprint"]).Value.Repr, mode)

			assert.Equal(t, "None", last(events["started_in_handler"]).Value.Repr, mode)
			assert.Equal(t, "'first'", last(events["first_leaves"]).Exception.Message.Repr, mode)
			var ids []int
			for _, event := range events["same_and_fresh"] {
				if event.Kind == trace.Raise {
					ids = append(ids, event.Exception.ID)
				}
			}
			assert.Equal(t, []int{1, 1, 2, 3}, ids, mode)

			lines := map[int]bool{} // Each of the 1 + 2 + 4 calls runs its line.
			for _, event := range events["comprehension_recurses"] {
				if event.Kind == trace.Line {
					lines[event.Frame] = true
				}
			}
			assert.Len(t, lines, 7, mode)
		}
	})
}

func TestAnExceptionHasItsStrAndItsRepr(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		project := open(t, python, map[string]string{"app.py": "def throw(error):\n    raise error\n", "test_app.py": `
import contextlib
import app

class Own(ValueError):
    def __str__(self):
        return "own"

def test_all():
    for error in ValueError("a"), KeyError("a"), AttributeError("a"), ValueError("a\1"), ValueError(1), ValueError(), Own("a"), ValueError("a" * 10):
        with contextlib.suppress(Exception):
            app.throw(error)
`})
		var got []string
		for _, event := range record(t, project, collector.Request{MaxValue: 20})["throw"] {
			if e := event.Exception; event.Kind == trace.Raise {
				got = append(got, fmt.Sprint(e.Type, "|", e.Message.Repr, "|", e.Repr.Repr, "|", e.Repr.Inexact))
			}
		}
		assert.Equal(t, []string{
			"ValueError|a|ValueError('a')|", "KeyError|'a'|KeyError('a')|", "AttributeError|a|AttributeError('a')|", "ValueError|a\x01|ValueError('a\\x01')|",
			"ValueError|1|ValueError(1)|", "ValueError||ValueError()|", "Own|own|Own('a')|", "ValueError|aaaaaaaaaa|ValueError('aaaaaaaa|cut",
		}, got)
	})
}

func TestAForkStandsInForAFreshProcess(t *testing.T) {
	project := open(t, pythontest.Default(t), map[string]string{
		"app.py": `
import os
import random

random.seed(7)
calls = []
importer = os.getpid()

def draw(name):
    calls.append(name)
    drawn = calls[:], random.random() == random.Random(7).random()
    return os.getpid() != importer
`,
		"test_app.py": `
import pytest
import app

@pytest.mark.parametrize("name", ["a", "b"])
def test_draw(name):
    app.draw(name)

def test_draw_more():
    app.draw("more")
`})
	for _, c := range []struct{ tests, drawn []string }{
		{[]string{"test_app.py::test_draw[b]"}, []string{"(['b'], True)"}},
		{[]string{"test_app.py::test_draw"}, []string{"(['a'], True)", "(['a', 'b'], False)"}},
		{[]string{"test_app.py::test_draw_more", "test_app.py::test_draw[a]"}, []string{"(['more'], True)", "(['more', 'a'], False)"}},
	} {
		events := record(t, project, collector.Request{Tests: c.tests, Fork: true})["draw"]
		assert.Equal(t, c.drawn, history(events, "drawn"))
		assert.Equal(t, "True", last(events).Value.Repr, "it was forked")
	}
}

func TestAProcessWithAThreadIsNotForked(t *testing.T) {
	project := open(t, pythontest.Default(t), map[string]string{
		"app.py": `
import threading

worker = threading.Thread(target=threading.Event().wait, daemon=True)
worker.start()

def alive():
    return worker.is_alive()
`,
		"test_app.py": "import app\n\ndef test_alive():\n    app.alive()\n"})
	events := record(t, project, collector.Request{Tests: []string{"test_app.py::test_alive"}, Fork: true})
	assert.Equal(t, "True", last(events["alive"]).Value.Repr)
}

// On some platforms debugpy comes without its compiled modules.
func TestDebugpyInPurePython(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		project := open(t, python, map[string]string{"app.py": subtleApp, "test_app.py": subtleTests})
		steps := func(env ...string) map[string][]string {
			all := map[string][]string{}
			for name, events := range record(t, project, collector.Request{Env: env}) {
				for _, event := range events {
					all[name] = append(all[name], event.Kind.String()+" "+event.Func.File.Line(event.Line))
				}
			}
			return all
		}
		assert.Equal(t, steps(), steps("PYDEVD_USE_CYTHON=NO"))
	})
}

func TestAFrameThatRanBeforeTheFirstTestIsAParent(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		project := open(t, python, map[string]string{
			"app.py": `
import queue
import threading

IN, OUT = queue.Queue(), queue.Queue()

def leaf(n):
    return n

def worker():
    OUT.put("ready")
    while True:
        OUT.put(leaf(IN.get()))

threading.Thread(target=worker, daemon=True).start()
OUT.get()
`,
			"test_app.py": "import app\n\ndef test_job():\n    app.IN.put(1)\n    app.OUT.get()\n"})
		for _, mode := range []collector.Mode{collector.Flow, collector.Step} {
			events := record(t, project, collector.Request{Mode: mode})
			assert.Equal(t, trace.Resume, events["worker"][0].Kind, mode)
			assert.Equal(t, events["worker"][0].Frame, events["leaf"][0].Parent, mode)
		}
	})
}
