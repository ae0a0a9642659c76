package view

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

const markup = `😀</script><img src=x onerror=window.broken=1>`

func sampleProject(t testing.TB) *collector.Project {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS("testdata")))
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: pythontest.Default(t)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, project.Close()) })
	return project
}

func pageOf(t testing.TB, recorded []byte, filter render.Filter) ([]byte, Summary) {
	reader, err := trace.NewReader(bytes.NewReader(recorded))
	require.NoError(t, err)
	var page bytes.Buffer
	summary, err := Trace(t.Context(), &page, reader, "<img src=x>.flux", filter)
	require.NoError(t, err)
	return page.Bytes(), summary
}

func TestATraceInTheBrowser(t *testing.T) {
	b, project := newBrowser(t), sampleProject(t)
	scope, err := project.FullScope(t.Context(), collector.Selection{Watch: []string{"amount + 100"}})
	require.NoError(t, err)
	var recorded bytes.Buffer
	_, err = project.Record(t.Context(), collector.Request{Tests: []string{"test_sample.py"}, Scope: scope}, &recorded)
	require.NoError(t, err)
	page, summary := pageOf(t, recorded.Bytes(), render.Filter{})
	assert.Empty(t, summary.Warnings)
	b.open(page)
	const line = ".row.current .number"

	// Source, hit counts and calls.
	b.shows(".row:nth-child(-n+7) .hits", "", "1×", "4×", "3×", "1×", "2×", "1×")
	b.shows(".row:nth-child(3) .keyword", "for", "in")
	b.shows("#calls .label", "test_total", "total([3, -1, 4]) → 14", "double(3) → 6", "double(4) → 8", "test_grid", "test_parse[<img src=x>]")
	b.shows("#calls .chip", "passed", "passed", "failed")

	// Stepping, with changes marked.
	b.press(strings.Repeat(kb.ArrowRight, 4))
	b.shows(line, "6")
	b.press(kb.ArrowDown)
	b.shows(line, "3")
	b.shows(".local.changed .name", "amount", "amount + 100")
	b.shows(".local.changed .value", "6", "0", "106", "100")
	b.press(kb.ArrowLeft)
	b.shows("#event", "return 6")
	b.shows("#frame", "double")
	b.press("o" + kb.ArrowUp)
	b.shows(line, "6")
	b.shows(".local .value", "[3, -1, 4]", "0", "100", "3")

	// A loop and a variable's history.
	b.shows("#panel tr", "#|price|amount|amount + 100", "1|3|6|106", "2|-1|6|106", "3|4|14|114")
	b.click("#panel tbody tr", "-1")
	b.shows(".local.changed .value", "-1", "3")
	b.click(".local", "amount")
	b.shows("#panel tbody tr", "1|0|2", "2|6|6", "3|14|6")
	b.shows(".plot text", "0", "14", "1", "3")

	// Nested loops, a loop without a test, one on a single line, and a deleted name.
	b.click(".row", "cells.append")
	b.click("#tabs button", "Loop")
	b.shows("#panel tbody tr", "1|0|[0]", "2|0|[0, 0]", "3|1|[0, 0, 1]")
	b.shows("#panel tr.restart", "2|0|[0, 0]")
	b.choose("while True")
	b.shows("#panel tbody tr", "1|[0, 0]", "2|[0]")
	b.choose("for cell")
	b.shows("#panel tbody td:nth-child(2)", "9", "17", "17")
	b.click(".row", "for cell")
	b.shows(".local.changed", "rowunbound1")
	b.press(kb.ArrowRight)
	b.shows(".local .name", "size", "cells", "column", "cell")

	// Exceptions, which leave out the closing of a generator, and search, over text that looks like markup.
	b.press("e")
	b.shows(line, "36")
	b.shows("#panel td:not(:first-child)",
		"ValueError: "+markup, "raised", "number:36", "leaves the call", "ValueError: "+markup, "arrives", "parse:30", "goes on at line 31")
	b.shows(".row.current .comment", `# </script><img src=x onerror="window.broken=1"> {{style}}`)
	b.shows(".local .value", "'"+markup+"'")
	b.shows("img")
	b.search("[0, 0, 1]")
	b.shows("#panel td:not(:first-child)", "grid:17", "cells = [0, 0, 1]")
	b.press(kb.Enter)
	b.shows(line, "17")

	// Filters, and a trace that is cut short.
	page, _ = pageOf(t, recorded.Bytes(), render.Filter{Funcs: []string{"double"}, Tests: []string{"test_total"}})
	b.open(page)
	b.shows("#calls .label", "test_total", "double(3) → 6", "double(4) → 8")
	page, summary = pageOf(t, recorded.Bytes()[:recorded.Len()-5], render.Filter{})
	require.Len(t, summary.Warnings, 1)
	assert.Contains(t, summary.Warnings[0], "cut short")
	b.open(page)
	b.shows("#warnings p", summary.Warnings[0])

	// More than a page of rows, a window of calls and a block of text; and no event at all.
	page, _ = pageOf(t, longTrace(t, project, 20_000), render.Filter{})
	b.open(page)
	b.press(kb.End)
	b.shows("#event", "return 399980000")
	b.shows("#panel tr.current", "20,000|19999|399980000|"+label(19_999))
	b.press(strings.Repeat(kb.ArrowLeft, 3))
	b.shows("#calls .current .label", "double(19999) → 39998")
	b.shows("#calls .muted.call", "⋯19,974 earlier")
	b.search(label(12_345))
	b.shows("#panel td:last-child", "label = "+label(12_345))
	page, _ = pageOf(t, longTrace(t, project, 0), render.Filter{Funcs: []string{"double"}})
	b.open(page)
	b.shows("#source", "No function in scope ran in these tests.")
}

func label(i int) string { return fmt.Sprintf("'é%060d'", i) }

// longTrace is that of sample.total over range(n), with one more local. It has 6n+5 events.
func longTrace(t testing.TB, project *collector.Project, n int) []byte {
	var recorded bytes.Buffer
	writer, err := trace.NewWriter(&recorded, trace.Header{Python: "3.12.1", Mode: "flow"})
	require.NoError(t, err)
	write := func(record trace.Record) {
		if err := writer.Write(record); err != nil {
			require.NoError(t, err)
		}
	}
	declare := func(name string) *trace.Func {
		funcs, err := project.Source.Resolve(t.Context(), name)
		require.NoError(t, err)
		fn := &trace.Func{Func: funcs[0], Capture: trace.Capture{Lines: true, Locals: true, Results: true, Measure: true}}
		write(fn)
		return fn
	}
	total, double, test, events := declare("sample.total"), declare("sample.double"), &trace.Test{ID: "test_sample.py::test_long"}, 0
	emit := func(kind trace.Kind, frame, line int, result *trace.Value, locals ...trace.Local) {
		event := &trace.Event{Kind: kind, Test: test, Func: total, Thread: 1, Frame: frame, Line: line, Value: result, Locals: locals}
		if frame > 1 {
			event.Func, event.Parent = double, 1
		}
		write(event)
		events++
	}
	integer := func(i int) *trace.Value {
		return &trace.Value{Repr: strconv.Itoa(i), Type: "int", Number: strconv.Itoa(i)}
	}
	local := func(name string, i int) trace.Local { return trace.Local{Name: name, Value: *integer(i)} }
	write(test)
	emit(trace.Call, 1, 1, nil)
	emit(trace.Line, 1, 2, nil)
	emit(trace.Line, 1, 3, nil, local("amount", 0))
	for i := range n {
		emit(trace.Line, 1, 4, nil, local("price", i))
		emit(trace.Line, 1, 6, nil)
		emit(trace.Call, i+2, 10, nil, local("n", i))
		emit(trace.Line, i+2, 11, nil)
		emit(trace.Return, i+2, 11, integer(2*i))
		emit(trace.Line, 1, 3, nil, local("amount", i*(i+1)), trace.Local{Name: "label", Value: trace.Value{Repr: label(i), Type: "str"}})
	}
	emit(trace.Line, 1, 7, nil)
	emit(trace.Return, 1, 7, integer(n*(n-1)))
	write(&trace.Outcome{Test: test, Result: "passed"})
	write(&trace.End{Events: events, Complete: true})
	require.NoError(t, writer.Close())
	return recorded.Bytes()
}

// BenchmarkOpen opens a page in a new browser, until its first event is drawn with its values.
func BenchmarkOpen(b *testing.B) {
	for _, events := range []int{1_000, 1_000_000, MaxEvents} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			page, _ := pageOf(b, longTrace(b, sampleProject(b), (events-5)/6), render.Filter{})
			used := 0.0
			for b.Loop() {
				b.StopTimer()
				browser := newBrowser(b)
				browser.do()
				used -= browser.cpuSeconds()
				b.StartTimer()
				browser.open(page)
				browser.shows("#panel tbody tr:first-child", "1|0|0|"+label(0))
				used += browser.cpuSeconds()
			}
			b.ReportMetric(used/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(len(page))/1e6, "MB")
		})
	}
}
