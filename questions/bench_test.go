package questions_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

var benchEvents = flag.Int("events", 1_000_000, "about how many events the benchmark's trace has")

// BenchmarkAnswer times each question alone over a stored trace, decoding included.
func BenchmarkAnswer(b *testing.B) {
	const passes = 17_000
	root := pythontest.Repo(b, map[string]string{
		"m.py": "def step(n):\n    return n % 7\n\n" +
			"def work(n):\n    total = 0\n    for i in range(n):\n        if step(i):\n            total += i\n    return total\n",
		"test_m.py": fmt.Sprintf("import m\ndef test_work(): m.work(%d)\n", passes),
	})
	project := open(b, root, pythontest.Default(b))
	specs := []questions.Spec{
		{Ask: "total_iterations", Func: "work", Loop: 6},
		{Ask: "line_counts", Func: "work", Unit: "statement"},
		{Ask: "nth_iteration_value", Func: "work", Loop: 6, Iteration: passes, Variable: "total", At: "before", Line: 7},
		{Ask: "value_range", Func: "work", At: "before", Line: 7, Variable: "total"},
		{Ask: "def_use_counts", Func: "work"},
		{Ask: "covered_lines", Func: "step"},
		{Ask: "call_depth", Funcs: []string{"work", "step"}},
	}
	var scopes []trace.Scope
	for i, spec := range specs {
		plan, err := questions.NewPlan(b.Context(), spec, project.Source)
		require.NoError(b, err)
		specs[i], scopes = plan.Spec, append(scopes, plan.Scope)
	}
	path := filepath.Join(b.TempDir(), "long.flux")
	events := repeatTest(b, record(b, project, collector.Request{Tests: []string{"."}, Scope: questions.Merge(scopes...)}), path)
	for _, spec := range specs {
		b.Run(spec.Ask, func(b *testing.B) {
			start := cpuTime(b)
			for b.Loop() {
				reader, err := trace.Open(path)
				require.NoError(b, err)
				sheet, err := questions.Answer(b.Context(), reader, []questions.Query{{Spec: spec}})
				require.NoError(b, err)
				require.NoError(b, sheet.Results[0].Err)
				require.NoError(b, reader.Close())
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(events), "events")
			b.ReportMetric(float64(events*b.N)/(cpuTime(b)-start).Seconds(), "events/cpu-s")
			b.ReportMetric(float64(memory.HeapSys)/(1<<20), "peak-heap-MiB")
		})
	}
}

// repeatTest writes a trace that has the one test of another again and again, and returns its events' number.
func repeatTest(b *testing.B, stored []byte, path string) (events int) {
	file, err := os.Create(path)
	require.NoError(b, err)
	var writer *trace.Writer
	declared := map[string]*trace.Func{}
	for round := 0; events < *benchEvents; round++ {
		reader, err := trace.NewReader(bytes.NewReader(stored))
		require.NoError(b, err)
		if round == 0 {
			writer, err = trace.NewWriter(file, reader.Header())
			require.NoError(b, err)
		}
		frames := events
		for record, err := range reader.Records() {
			switch record := record.(type) {
			case *trace.End:
				continue
			case *trace.Func:
				if round > 0 {
					continue
				}
				declared[record.Name] = record
			case *trace.Event:
				record.Func, record.Frame = declared[record.Func.Name], record.Frame+frames
				if events++; record.Parent != 0 {
					record.Parent += frames
				}
			}
			if err != nil || writer.Write(record) != nil {
				b.Fatal("the trace could not be copied")
			}
		}
	}
	require.NoError(b, writer.Write(&trace.End{Events: events, Complete: true}))
	require.NoError(b, writer.Close())
	require.NoError(b, file.Close())
	return events
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
