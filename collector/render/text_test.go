package render_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func TestTextPutsEachChangeAtTheLineThatMadeIt(t *testing.T) {
	assert.Equal(t, `test_app.py::test_total
      total(ns=[3, -1])  app.py:11
   12 │ result = 0                                      # result = 0
   13 │ for n in ns:                                    # n = 3
   14 │     try:
   15 │         result += price(n)
      │ price(n=3)  app.py:5
    6 │ │ if n < 0:
    8 │ │ return n * 2
      │ └ return 6
   15 │ …                                               # result = 6
   13 │ for n in ns:                                    # n = -1
   14 │     try:
   15 │         result += price(n)
      │ price(n=-1)  app.py:5
    6 │ │ if n < 0:
    7 │ │     raise ValueError(f"bad {n}")
      │ │ ! raised at line 7: ValueError: bad -1
      │ └ leaves by ValueError: bad -1
      │ ! arrives at line 15: ValueError: bad -1
   16 │     except KeyError:
   18 │     except ValueError as error:                 # error = ValueError('bad -1')
      │ ! caught ValueError
   19 │         result -= 1                             # result = 5, del error
   13 │ for n in ns:
   20 │ return result
      └ return 5
  passed
`, show(t, "test_total", render.Options{}))

	assert.Equal(t, `test_app.py::test_total
      total(…)  app.py:11
   12 │ result = 0                                      # result = 0
   15 │         result += price(n)                      # result = 6
   19 │         result -= 1                             # result = 5
  passed
`, show(t, "test_total", render.Options{Filter: render.Filter{Vars: []string{"result"}}}))
}

func TestTextTellsSuppressFromFinally(t *testing.T) {
	assert.Equal(t, `test_app.py::test_guarded
      guarded(n=-2)  app.py:30
   31 │ with contextlib.suppress(ValueError):
   32 │     price(n)
      │ ! arrives at line 32: ValueError: bad -2
   31 │ with contextlib.suppress(ValueError):
      │ ! caught ValueError
   33 │ try:
   34 │     return price(n)
      │ ! arrives at line 34: ValueError: bad -2
   36 │     n = 0                                       # n = 0
      └ leaves by ValueError: bad -2
  failed: ValueError: bad -2
`, show(t, "test_guarded", render.Options{Filter: render.Filter{Funcs: []string{"guarded"}}}))
}

func TestTextShowsGeneratorsPhasesThreadsAndChildren(t *testing.T) {
	assert.Regexp(t, `(?s)\[setup\]\n +price\(n=4\).*\[call\].*└ yield 0\n +resume evens  app.py:26\n +26 │ … +# sent = None\n`+
		` +27 │ +n \+= 2 +# n = 2, 6 // n = 3\n.*\[teardown\]\n +price\(n=5\)`, show(t, "test_evens", render.Options{}))
	assert.Regexp(t, `(?s)child process ran and was not traced: true.*\[thread 2\]\n +price\(n=1\).*\[thread 1\]`,
		show(t, "test_elsewhere", render.Options{}))
}

func TestTextOptions(t *testing.T) {
	plain := show(t, "test_loud", render.Options{})
	assert.Contains(t, plain, `echo(value=\x1b[2J\x9b\u202ea\nb')`)
	assert.Contains(t, plain, "return '"+strings.Repeat("é", 199)+"…\n")
	assert.Contains(t, show(t, "test_loud", render.Options{Whole: true}), strings.Repeat("é", 600)+"'\n")

	colored := show(t, "test_loud", render.Options{Color: true})
	assert.Contains(t, colored, "\x1b[32mpassed\x1b[0m")
	assert.Equal(t, plain, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(colored, ""))
}

func TestTextOfDeepRecursionStaysNarrow(t *testing.T) {
	text, err := showData(t, synthetic(t, func(emit func(trace.Record), fn *trace.Func, test *trace.Test) {
		for frame := range 1000 {
			emit(&trace.Event{Kind: trace.Call, Test: test, Func: fn, Thread: 1, Frame: frame + 1, Parent: frame, Line: 1})
		}
		emit(&trace.End{Complete: true})
	}), render.Options{})
	require.NoError(t, err)
	assert.Contains(t, text, "\n      "+strings.Repeat("│ ", 30)+"(999) f()")
}
