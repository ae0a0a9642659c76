package trace_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// storedTrace holds sampleHeader and sample as version 1 wrote them. It must never be written again.
const storedTrace = "testdata/version1.flux"

var sampleHeader = trace.Header{
	Tool: "0.1.0", Python: "3.12.1", Debugpy: "1.8.23", Mode: "flow", Tests: []string{"test_it.py"}, Args: []string{"-x"},
	EnvNames: []string{"TZ"}, HashSeed: "0", MaxValue: 2000, Under: []string{"."}, SkipTests: true,
	Rest: trace.Capture{Lines: true},
}

// sample uses every field of every record.
func sample() []trace.Record {
	file := &source.File{Path: "pkg/m.py", Module: "pkg.m", Text: "class C:\n    def one(n):\n        yield n\ndef é(): 1 / 0\n"}
	one := &trace.Func{
		Func: &source.Func{
			File: file, Name: "pkg.m.C.one", Class: "C", CodeName: "one", FirstLine: 2, DefLine: 2, EndLine: 3,
			Resumable: true, Lines: []int{2, 3}, Fingerprint: 0xfedcba98,
		},
		Capture: trace.Capture{Lines: true, Locals: true, Results: true, Measure: true, Probes: []trace.Probe{
			{Expr: "n > 0", Truth: true, Entry: true, Exit: true, Before: []int{3}, After: []int{3}},
			{Expr: "n.x", Always: true},
		}},
	}
	two := &trace.Func{Func: &source.Func{File: file, Name: "pkg.m.é", CodeName: "é", FirstLine: 4, DefLine: 4, EndLine: 4}}
	file.Funcs = []*source.Func{one.Func, two.Func}
	test := &trace.Test{ID: "test_it.py::test_a[é]", Hypothesis: true}
	seven := trace.Value{Repr: "7", Type: "int", Number: "7"}
	failure := &trace.Exception{
		ID: 1, Type: "ZeroDivisionError", Origin: true,
		Message: &trace.Value{Repr: "division by zero", Type: "str"},
		Repr:    &trace.Value{Repr: "ZeroDivisionError('division by zero')", Type: "ZeroDivisionError"},
	}
	return []trace.Record{
		two, one, test, &trace.Phase{Name: "call"},
		&trace.Event{
			Kind: trace.Call, Test: test, Func: one, Thread: 1, Frame: 1, Line: 2,
			Locals: []trace.Local{{Name: "n", Value: seven}},
			Readings: []trace.Reading{
				{Probe: 0, Status: trace.True},
				{Probe: 1, Status: trace.Unbound, Value: trace.Value{Repr: "no x", Type: "AttributeError"}},
			},
		},
		&trace.Event{Kind: trace.Line, Test: test, Func: one, Thread: 1, Frame: 1, Line: 3, Offset: 4, Locals: []trace.Local{
			{Name: "xs", Value: trace.Value{Repr: "[]", Type: "list", HasLen: true}},
			{Name: "it", Value: trace.Value{Repr: "<C object at 0x1>", Type: "C", Inexact: trace.Address}},
		}},
		&trace.Event{Kind: trace.Yield, Test: test, Func: one, Thread: 1, Frame: 1, Line: 3, Offset: 8, Value: &seven, Deleted: []string{"xs"}},
		&trace.Event{Kind: trace.Resume, Test: test, Func: one, Thread: 1, Frame: 1, Line: 3, Offset: -1},
		&trace.Event{Kind: trace.Call, Test: test, Func: two, Thread: 1, Frame: 2, Parent: 1, Direct: true, Line: 4},
		&trace.Event{Kind: trace.Raise, Test: test, Func: two, Thread: 1, Frame: 2, Parent: 1, Line: 4, Exception: failure},
		&trace.Event{Kind: trace.Return, Test: test, Func: two, Thread: 1, Frame: 2, Parent: 1, Line: 4, Raised: true, Exception: failure},
		&trace.Child{Test: test, Program: "python3", Python: true},
		&trace.Outcome{Test: test, Result: "failed", Error: "ZeroDivisionError: division by zero"},
		&trace.Event{Kind: trace.Call, Func: two, Thread: 2, Frame: 300, Line: 4},
		&trace.Gap{Cause: "crash", Detail: "the process died"},
		&trace.End{Events: 8, Changed: []string{"out.txt"}},
	}
}

func encode(t require.TestingT, records []trace.Record) []byte {
	var data bytes.Buffer
	writer, err := trace.NewWriter(&data, sampleHeader)
	require.NoError(t, err)
	for _, record := range records {
		require.NoError(t, writer.Write(record))
	}
	require.NoError(t, writer.Close())
	return data.Bytes()
}

func decode(data []byte) (records []trace.Record, err error) {
	reader, err := trace.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for record, err := range reader.Records() {
		if err != nil {
			return records, err
		}
		if fn, ok := record.(*trace.Func); ok {
			fn.File.Outline = nil // the writer makes it, so no written record has one
		}
		records = append(records, record)
	}
	return records, nil
}

func TestAFileOutlinesFunctionsThatAreNotDeclared(t *testing.T) {
	reader, err := trace.NewReader(bytes.NewReader(encode(t, []trace.Record{sample()[0], &trace.End{Complete: true}})))
	require.NoError(t, err)
	defer reader.Close()
	record, err := reader.Next()
	require.NoError(t, err)
	file := record.(*trace.Func).File
	assert.Len(t, file.Funcs, 1)
	require.Len(t, file.Outline, 2)
	assert.Equal(t, &source.Func{
		File: file, Name: "pkg.m.C.one", CodeName: "one", FirstLine: 2, DefLine: 2, EndLine: 3, Resumable: true,
	}, file.Outline[0])
}

func TestEveryFieldSurvives(t *testing.T) {
	records, err := decode(encode(t, sample()))
	require.NoError(t, err)
	require.Equal(t, sample(), records)

	call, outcome := records[4].(*trace.Event), records[12].(*trace.Outcome)
	assert.Same(t, records[1], call.Func)
	assert.Same(t, records[2], call.Test)
	assert.Same(t, records[2], outcome.Test)
	assert.Same(t, records[0].(*trace.Func).File, call.Func.File)
}

func TestStoredVersion1Opens(t *testing.T) {
	reader, err := trace.Open(storedTrace)
	require.NoError(t, err)
	assert.Equal(t, sampleHeader, reader.Header())
	got := sample()
	for i := range got {
		got[i], err = reader.Next()
		require.NoError(t, err)
	}
	assert.Equal(t, sample(), got)
	_, err = reader.Next()
	assert.Equal(t, io.EOF, err)
	assert.NoError(t, reader.Close())
}

// The file is a real run, with syntax facts, and must never be written again either.
func TestRecordedVersion1Opens(t *testing.T) {
	data, err := os.ReadFile("testdata/version1-recorded.flux")
	require.NoError(t, err)
	records, err := decode(data)
	require.NoError(t, err)
	again, err := decode(encode(t, records))
	require.NoError(t, err)
	total := again[slices.IndexFunc(again, func(record trace.Record) bool { _, ok := record.(*trace.Func); return ok })].(*trace.Func)
	require.Len(t, total.Loops(), 1)
	assert.Equal(t, "    for n in ns:", total.File.Line(total.Loops()[0].Line))
	assert.Equal(t, "app.price", total.File.Funcs[0].Name, "it ran second, but stands first")
}

func TestRandomEventsSurvive(t *testing.T) {
	value := rapid.Custom(func(t *rapid.T) trace.Value {
		value := rapid.Make[trace.Value]().Draw(t, "value")
		if !value.HasLen {
			value.Length = 0
		}
		return value
	})
	names := rapid.SampledFrom([]string{"a", "b", "", "é", strings.Repeat("long", 100)})
	rapid.Check(t, func(t *rapid.T) {
		records := sample()[:3]
		for range rapid.IntRange(0, 12).Draw(t, "events") {
			event := &trace.Event{
				Kind: trace.Kind(rapid.IntRange(0, 5).Draw(t, "kind")), Func: records[rapid.IntRange(0, 1).Draw(t, "func")].(*trace.Func),
				Frame: rapid.IntRange(1, 2).Draw(t, "frame"), Line: rapid.Int().Draw(t, "line"), Raised: rapid.Bool().Draw(t, "raised"),
				Value: rapid.Ptr(value, true).Draw(t, "result"),
			}
			if rapid.Bool().Draw(t, "in test") {
				event.Test = records[2].(*trace.Test)
			}
			for _, name := range rapid.SliceOfN(names, 0, 3).Draw(t, "locals") {
				event.Locals = append(event.Locals, trace.Local{Name: name, Value: value.Draw(t, "local")})
			}
			event.Deleted = append(event.Deleted, rapid.SliceOfN(names, 0, 1).Draw(t, "deleted")...)
			records = append(records, event)
		}
		records = append(records, &trace.End{})
		got, err := decode(encode(t, records))
		require.NoError(t, err)
		require.Equal(t, records, got)
	})
}

func TestMoreNamesThanTheTableHolds(t *testing.T) {
	records := sample()[:2]
	for i := range 140_000 {
		records = append(records, &trace.Event{Func: records[0].(*trace.Func), Deleted: []string{fmt.Sprint(i % 70_000)}})
	}
	got, err := decode(encode(t, append(records, &trace.End{})))
	require.NoError(t, err)
	for i := 2; i < len(records); i++ {
		require.Equal(t, records[i].(*trace.Event).Deleted[0], got[i].(*trace.Event).Deleted[0])
	}
}

func TestWriterRefusesWhatCouldNotBeReadBack(t *testing.T) {
	fn := sample()[0].(*trace.Func)
	huge := &trace.Value{Repr: strings.Repeat("x", trace.MaxRecordBytes)}
	for want, records := range map[string][]trace.Record{
		"before its function": {&trace.Event{Func: fn}},
		"outside that test":   {fn, &trace.Event{Func: fn, Test: &trace.Test{ID: "t"}}},
		"written twice":       {fn, fn},
		"after the end":       {&trace.End{}, fn},
		"limit of 64 MiB":     {fn, &trace.Event{Func: fn, Value: huge}},
	} {
		writer, err := trace.NewWriter(io.Discard, trace.Header{})
		require.NoError(t, err)
		for _, record := range records {
			err = writer.Write(record)
		}
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, writer.Close(), want)
	}
}

// writeLoop writes the events of a loop that changes a number on each line.
func writeLoop(t require.TestingT, w io.Writer, events int) {
	writer, err := trace.NewWriter(w, sampleHeader)
	require.NoError(t, err)
	fn := sample()[1].(*trace.Func)
	require.NoError(t, writer.Write(fn))
	reprs := make([]string, 10_007)
	for i := range reprs {
		reprs[i] = fmt.Sprint(i * i)
	}
	event := &trace.Event{Kind: trace.Line, Func: fn, Thread: 1, Frame: 1, Locals: make([]trace.Local, 1)}
	for i := 0; i < events && err == nil; i++ {
		event.Line, event.Offset = 2+i%2, 10*(i%2)
		event.Locals[0] = trace.Local{Name: [...]string{"i", "total"}[i%2], Value: trace.Value{Repr: reprs[i%len(reprs)], Type: "int"}}
		err = writer.Write(event)
	}
	require.NoError(t, err)
	require.NoError(t, writer.Write(&trace.End{Events: events, Complete: true}))
	require.NoError(t, writer.Close())
}

func TestMemoryDoesNotGrowWithLength(t *testing.T) {
	const events = 1_000_000
	from, to := io.Pipe()
	go func() {
		writeLoop(t, to, events)
		_ = to.Close()
	}()
	reader, err := trace.NewReader(from)
	require.NoError(t, err)
	var early, late runtime.MemStats
	count := 0
	for _, err := range reader.Records() {
		require.NoError(t, err)
		if count++; count == events*3/10 {
			runtime.GC()
			runtime.ReadMemStats(&early)
		} else if count == events*9/10 {
			runtime.GC()
			runtime.ReadMemStats(&late)
		}
	}
	assert.Equal(t, events+2, count)
	assert.Less(t, late.HeapAlloc, early.HeapAlloc+1<<20)
}

func BenchmarkWrite(b *testing.B) {
	b.ReportAllocs()
	writeLoop(b, io.Discard, b.N)
}

func BenchmarkRead(b *testing.B) {
	var data bytes.Buffer
	writeLoop(b, &data, b.N)
	b.ReportAllocs()
	b.ResetTimer()
	reader, err := trace.NewReader(&data)
	for err == nil {
		_, err = reader.Next()
	}
	require.Equal(b, io.EOF, err)
}
