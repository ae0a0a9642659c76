package render_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

var (
	recordOnce sync.Once
	recorded   bytes.Buffer
	formats    = []render.Format{render.Text, render.JSONL, render.Invocations, render.SWEFlux, render.Perfetto}
)

// appTrace is one real run of testdata/app, in which evens watches `6 // n`.
func appTrace(t testing.TB) []byte {
	recordOnce.Do(func() {
		ctx := context.Background()
		project, err := collector.Open(ctx, collector.Config{Repo: "testdata/app", Python: pythontest.Default(t)})
		require.NoError(t, err)
		defer project.Close()
		scope, err := project.FullScope(ctx, collector.Selection{Funcs: []string{"evens"}, Watch: []string{"6 // n"}})
		require.NoError(t, err)
		scope.Under, scope.Rest.Probes = []string{"app.py"}, nil
		_, err = project.Record(ctx, collector.Request{Tests: []string{"test_app.py"}, Scope: scope}, &recorded)
		require.NoError(t, err)
	})
	return recorded.Bytes()
}

func showData(t testing.TB, data []byte, options render.Options) (string, error) {
	reader, err := trace.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	var out strings.Builder
	err = render.Show(&out, reader, options)
	return out.String(), err
}

func show(t *testing.T, test string, options render.Options) string {
	if test != "" {
		options.Tests = []string{test}
	}
	text, err := showData(t, appTrace(t), options)
	require.NoError(t, err)
	return text
}

func objects(t *testing.T, text string) (objects []map[string]any) {
	for line := range strings.Lines(text) {
		var object map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &object), line)
		objects = append(objects, object)
	}
	return objects
}

// synthetic writes what no run gives on demand.
func synthetic(t testing.TB, write func(emit func(trace.Record), fn *trace.Func, test *trace.Test)) []byte {
	var data bytes.Buffer
	writer, err := trace.NewWriter(&data, trace.Header{Python: "3.12.0"})
	require.NoError(t, err)
	file := &source.File{Path: "m.py", Module: "m", Text: "def f(n):\n    for i in range(n):\n        total += i\n"}
	fn := &trace.Func{Func: &source.Func{File: file, Name: "m.f", CodeName: "f", FirstLine: 1, DefLine: 1, EndLine: 3}}
	test := &trace.Test{ID: "t.py::test"}
	emit := func(record trace.Record) {
		if err := writer.Write(record); err != nil {
			t.Fatal(err)
		}
	}
	emit(fn)
	emit(test)
	write(emit, fn, test)
	require.NoError(t, writer.Close())
	return data.Bytes()
}

func TestGapsAndCutsArePrintedAndThenReported(t *testing.T) {
	for _, cut := range []bool{false, true} {
		data := synthetic(t, func(emit func(trace.Record), fn *trace.Func, test *trace.Test) {
			emit(&trace.Event{Kind: trace.Call, Test: test, Func: fn, Thread: 1, Frame: 1, Line: 1})
			emit(&trace.Event{Kind: trace.Line, Test: test, Func: fn, Thread: 1, Frame: 1, Line: 2})
			if !cut {
				emit(&trace.Gap{Test: test, Cause: "crashed", Detail: "it died"})
				emit(&trace.End{Events: 2})
			}
		})
		for format, last := range map[render.Format]string{
			render.Text: "for i in range(n):", render.JSONL: `"line":2`, render.Invocations: `"line":2}],"unfinished":true`,
			render.SWEFlux: "m.py:2 m.f event=line", render.Perfetto: "\n]}\n",
		} {
			text, err := showData(t, data, render.Options{Format: format})
			assert.Contains(t, text, last)
			if cut {
				require.ErrorIs(t, err, trace.ErrCut)
				continue
			}
			require.EqualError(t, err, "the trace is incomplete: crashed: it died")
			assert.Equal(t, format != render.SWEFlux, strings.Contains(text, "it died"), format)
		}
	}
}

func TestNoControlCharacterReachesATerminal(t *testing.T) {
	for _, format := range formats {
		text := show(t, "test_loud", render.Options{Format: format, Terminal: true})
		assert.False(t, strings.ContainsAny(text, "\x1b\u009b\u202e"), format)
		assert.Contains(t, text, "[2J", format)
	}
}

func TestFilters(t *testing.T) {
	kinds := func(filter render.Filter) (kinds []string) {
		for _, event := range objects(t, show(t, "", render.Options{Format: render.JSONL, Filter: filter})) {
			kinds = append(kinds, event["event"].(string))
		}
		return kinds
	}
	for _, test := range []string{"test_total", "test_app.py::test_total", "./test_app.py::test_total"} {
		for _, fn := range []string{"price", "app.price", "app.py:6"} {
			assert.Equal(t, strings.Fields("call line line return call line line exception return"),
				kinds(render.Filter{Tests: []string{test}, Funcs: []string{fn}}), test, fn)
		}
	}
	assert.Len(t, kinds(render.Filter{Tests: []string{"test_total"}, Vars: []string{"result"}}), 3)

	for want, filter := range map[string]render.Filter{
		`no test "total"; it has test_app.py::test_total`: {Tests: []string{"total"}},
		`no function "rice"; it has app.evens, app.total`: {Funcs: []string{"rice"}},
		`no variable "z"; it has ns, result`:              {Vars: []string{"z"}},
	} {
		_, err := showData(t, appTrace(t), render.Options{Filter: filter})
		assert.ErrorContains(t, err, want)
	}
}

// Whatever a file holds, each format prints it without a panic, and the JSON formats as JSON.
func TestEventsInAnyOrder(t *testing.T) {
	data := synthetic(t, func(emit func(trace.Record), fn *trace.Func, test *trace.Test) {
		for i := range 6 * 6 * 6 * 3 {
			kind := []int{i / 3 % 6, i / 18 % 6, i / 108}[i%3]
			emit(&trace.Event{
				Kind: trace.Kind(kind), Test: test, Func: fn, Thread: i % 2, Frame: i % 5 % 3, Parent: i % 3, Line: i%7 - 2, Raised: i%4 == 0,
				Locals: []trace.Local{{Name: "\"\xff", Value: trace.Value{Repr: "\\\x00"}}}[:i%2],
			})
		}
		emit(&trace.End{Complete: true})
	})
	for _, format := range formats {
		text, err := showData(t, data, render.Options{Format: format})
		require.NoError(t, err)
		switch format {
		case render.Perfetto:
			assert.True(t, json.Valid([]byte(text)))
		case render.JSONL, render.Invocations:
			assert.NotEmpty(t, objects(t, text))
		}
	}
}

func BenchmarkShow(b *testing.B) {
	for _, format := range formats {
		b.Run(string(format), func(b *testing.B) {
			data := synthetic(b, func(emit func(trace.Record), fn *trace.Func, test *trace.Test) {
				for i := range b.N {
					local := trace.Local{Name: []string{"total", "i"}[i%2], Value: trace.Value{Repr: strconv.Itoa(i), Type: "int"}}
					emit(&trace.Event{Kind: trace.Line, Test: test, Func: fn, Thread: 1, Frame: 1, Line: 2 + i%2, Locals: []trace.Local{local}})
				}
				emit(&trace.End{Complete: true})
			})
			b.ResetTimer()
			reader, err := trace.NewReader(bytes.NewReader(data))
			require.NoError(b, err)
			require.NoError(b, render.Show(io.Discard, reader, render.Options{Format: format}))
		})
	}
}
