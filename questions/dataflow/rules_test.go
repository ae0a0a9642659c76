package dataflow_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/oracle"
)

func openRepo(t *testing.T, python string, files map[string]string) *collector.Project {
	t.Helper()
	project, err := collector.Open(t.Context(), collector.Config{Repo: pythontest.Repo(t, files), Python: python})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, project.Close()) })
	return project
}

// Lines count from the function's def, which is 0. A pair is variable:definition>use, and then xCount.
// An exclamation mark starts part of an error.
var ruleCases = []struct {
	spec questions.Spec
	want string
}{
	{questions.Spec{Func: "short_circuit"}, "a:0>1 b:0>1 c:0>2 first:1>2"},
	{questions.Spec{Func: "short_circuit", Invocation: 1}, "a:0>1 b:0>1 first:1>2"},
	{questions.Spec{Func: "short_circuit", Combine: questions.Intersection}, "a:0>1 first:1>2"},
	{questions.Spec{Func: "conditional"}, "a:0>1 b:0>1"},
	{questions.Spec{Func: "by_lines"}, "a:0>1 b:0>2"},
	{questions.Spec{Func: "by_branch"}, "a:0>1 a:0>2 b:0>1"},
	{questions.Spec{Func: "comprehensions"}, "empty:0>2 k:0>1 none:2>3 x:0>3"},
	{questions.Spec{Func: "walrus"}, "found:2>3 last:1>5 xs:0>2 y:2>2 y:2>5"},
	{questions.Spec{Func: "binding"}, "head:11>11 head:11>15 inner:9>15 os:3>7 pair:0>10 pi:5>15 stream:7>15"},
	{questions.Spec{Func: "midway"}, "a:0>2 a:0>9 b:0>2 b:4>9 error:3>4"},
	{questions.Spec{Func: "rebinding"}, "bump:2>5 count:1>6"},
	{questions.Spec{Func: "bump", Variables: []string{"count"}}, ""},
	{questions.Spec{Func: "seen_before"}, "a:0>1 b:0>1"},
	{questions.Spec{Func: "opaque", Variables: []string{"a"}}, "a:0>1"},
	{questions.Spec{Func: "opaque"}, "!unsettled): line 99 (`return same(a) or b`)"},
	{questions.Spec{Func: "mutated"}, "!unsettled): line 107"},
	{questions.Spec{Ask: "def_use_counts", Func: "idle_loop"}, "!unsettled)"},
	{questions.Spec{Func: "opaque", Variables: []string{"c"}}, "!`c` is not a local variable of rules.opaque, which has a and b"},

	{questions.Spec{Ask: "def_use_counts", Func: "looping", Variables: []string{"i", "total"}},
		"i:2>3x3 total:1>3x1 total:3>3x2 total:3>5x1 total:3>6x1"},
	{questions.Spec{Ask: "def_use_counts", Func: "looping", Variables: []string{"n"}}, "n:0>2x1 n:0>4x2 n:4>4x5"},
	{questions.Spec{Ask: "def_use_counts", Func: "comprehensions", Variables: []string{"k"}}, "k:0>1x1"},

	{questions.Spec{Ask: "data_slice", Func: "sliced", Variable: "total", At: "exit"}, "0 1 4 5 6"},
	{questions.Spec{Ask: "data_slice", Func: "sliced", Variable: "step", At: "after", Line: 4, Hit: 2}, "0 1 4"},
	{questions.Spec{Ask: "data_slice", Func: "sliced", Variable: "total", At: "after", Line: 6}, "0 1 4 5"},
	{questions.Spec{Ask: "data_slice", Func: "sliced", Variable: "tax", At: "entry"}, "0"},
	{questions.Spec{Ask: "data_slice", Func: "by_lines", Variable: "b", At: "before", Line: 2}, "0"},
	{questions.Spec{Ask: "data_slice", Func: "binding", Variable: "head", At: "exit"}, "0 11"},
	{questions.Spec{Ask: "data_slice", Func: "sliced", Variable: "total", At: "before", Line: 5}, "!unbound): `total` has no definition"},
	{questions.Spec{Ask: "data_slice", Func: "sliced", Variable: "total", At: "before", Line: 5, Hit: 3}, "!there is no hit 3"},
}

func (a answer) text(defLine int) string {
	var words []string
	for _, p := range a.Pairs {
		word := fmt.Sprintf("%s:%d>%dx%d", p.Variable, p.DefLine-defLine, p.UseLine-defLine, p.Count)
		words = append(words, strings.TrimSuffix(word, "x0"))
	}
	for _, line := range a.Slice {
		words = append(words, fmt.Sprint(line-defLine))
	}
	return strings.Join(words, " ")
}

func TestRules(t *testing.T) {
	text, err := os.ReadFile("testdata/rules.py")
	require.NoError(t, err)
	pythontest.Each(t, func(t *testing.T, python string) {
		project := openRepo(t, python, map[string]string{"rules.py": string(text)})
		var jobs []questions.Job
		var defLines []int
		for _, c := range ruleCases {
			funcs, err := project.Source.Resolve(t.Context(), c.spec.Func)
			require.NoError(t, err)
			if c.spec.Ask == "" {
				c.spec.Ask = "def_use_pairs"
			}
			if c.spec.Line != 0 {
				c.spec.Line += funcs[0].DefLine
			}
			jobs, defLines = append(jobs, questions.Job{Spec: c.spec, Tests: []string{"rules.py"}}), append(defLines, funcs[0].DefLine)
		}
		for _, mode := range []collector.Mode{collector.Flow, collector.Step} {
			for i, result := range oracle.Ask(t.Context(), project, jobs, oracle.Options{Mode: mode, Unconfirmed: true}) {
				if refusal, refused := strings.CutPrefix(ruleCases[i].want, "!"); refused {
					assert.ErrorContains(t, result.Err, refusal, "%s %+v", mode, jobs[i].Spec)
					continue
				}
				require.NoError(t, result.Err, "%s %+v", mode, jobs[i].Spec)
				var got answer
				require.NoError(t, json.Unmarshal(result.Record.Answer, &got))
				assert.Equal(t, ruleCases[i].want, got.text(defLines[i]), "%s %+v", mode, jobs[i].Spec)
			}
		}
	})
}

// Each expression is tried on each of the objects in testdata/spies.py, which notice a call from a guard.
func TestGuardsRunNoneOfTheProgramsCode(t *testing.T) {
	spies, err := os.ReadFile("testdata/spies.py")
	require.NoError(t, err)
	module := string(spies)
	expressions := strings.Split("x;not x;x.a;x.a.a;x[0];x['a'];x == 1;1 != x;x < x;[x] == [1];x in (1,);1 in x;'a' in x;x in {1: 2};"+
		"{x};{x: 1};x + 1;-x;'%s' % x;f'{x}';f'{[x]!r}';len(x);bool(x);str(x);int(x);max(x);sorted([x, x]);list(x);"+
		"isinstance(x, int);isinstance(1, x);isinstance(x, Sized);isinstance(x, Hooked);issubclass(x, int);hasattr(x, 'a');"+
		"getattr(x, 'b', 0);x();x.get('a');'a'.join(x);'a'.startswith(x);[1].count(x);[y for _ in x];[y for a, b in [x]];"+
		"[y for _ in enumerate(x)];[y for _ in reversed(x)];(1, 2)[x];'ab'[x:];re.match('a', x);re.compile('a').sub(x, 'a')", ";")
	for i, expression := range expressions {
		module += fmt.Sprintf("\n@case\ndef f%d(x, y):\n    return (%s) or y\n", i, expression)
	}
	pythontest.Each(t, func(t *testing.T, python string) {
		project := openRepo(t, python, map[string]string{"spies.py": module})
		var jobs []questions.Job
		for i := range expressions {
			jobs = append(jobs, questions.Job{Spec: questions.Spec{Ask: "def_use_pairs", Func: fmt.Sprint("spies.f", i)}, Tests: []string{"spies.py"}})
		}
		results := oracle.Ask(t.Context(), project, jobs, oracle.Options{Unconfirmed: true})
		require.NoError(t, results[0].Err, "the guard of a plain test of truth settles it")
		for _, outcome := range results[0].Run.Outcomes {
			assert.Equal(t, "passed", outcome.Result, outcome.Error)
		}
		assert.Len(t, results[0].Run.Outcomes, 1)
	})
}
