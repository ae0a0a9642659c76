package questions_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

func TestABadSpecNamesItsFault(t *testing.T) {
	const loop = `{"ask":"total_iterations","func":"f",`
	for text, want := range map[string]string{
		``:                                  "a JSON object was expected",
		`[1]`:                               "a JSON object was expected",
		`{"ask":"call_count"`:               "not valid JSON",
		`{"ask":"call_count","func":"f",}`:  "not valid JSON",
		`{"ask":"call_count","func":"f"}{}`: "more after the JSON object",
		"\xff\xfe{\x00}\x00":                "not UTF-8",
		`{"func":"f"}`:                      `no "ask"`,
		`{"ask":"loops"}`:                   `no question "loops"`,
		`{"ask":"call_count"}`:              `needs "func"`,
		`{"ask":"call_count","func":" "}`:   `"func" is empty`,
		loop + `"loop":3,"lop":3}`:          `no field "lop"`,
		loop + `"loop":3,"LOOP":4}`:         `"loop" is given twice`,
		loop + `"loop":3,"variable":"x"}`:   `does not take "variable"`,
		loop + `"loop":3,"invocation":0}`:   "cannot be 0",
		loop + `"loop":-3}`:                 "cannot be -3",
		loop + `"loop":"0"}`:                "cannot be 0",
		loop + `"loop":"1.000"}`:            "must be a whole number",
		loop + `"loop":"3rd"}`:              "must be a whole number",
		loop + `"loop":3.5}`:                "must be a whole number",

		`{"ask":"call_order","funcs":"f"}`:                                         "must be a list",
		`{"ask":"call_order","funcs":[]}`:                                          "is empty",
		`{"ask":"call_order","funcs":["f","f"]}`:                                   `holds "f" twice`,
		`{"ask":"call_order","funcs":["f"],"under":["a"]}`:                         "only one of",
		`{"ask":"call_order","under":["a/../.."]}`:                                 "inside the repository",
		`{"ask":"executed_path","funcs":["f"],"invocation":1}`:                     "leave it out",
		`{"ask":"executed_path","func":"f","unit":"word"}`:                         "line or statement",
		`{"ask":"unique_values","func":"f","variable":"x","at":"before"}`:          `needs a "line"`,
		`{"ask":"unique_values","func":"f","variable":"x","at":"exit","line":2}`:   "before or after",
		`{"ask":"monotonicity","func":"f","variable":"x","at":"exit","hit":2}`:     `does not take "hit"`,
		`{"ask":"invariant_report","func":"f","at":"exit","predicates":["x"," "]}`: "empty string",
	} {
		_, err := questions.ParseSpec([]byte(text))
		assert.ErrorContains(t, err, want, text)
		assert.Equal(t, questions.BadSpec, questions.ReasonOf(err), text)
	}
}

func TestASpecAsPeopleSaveItIsTheSameSpec(t *testing.T) {
	spec, err := questions.ParseSpec([]byte("\uFEFF\r\n{\r\n\"Ask\": \"Unique_Values \",\r\n\r\n\"FUNC\": \"Cart.total\", " +
		"\"at\": \"EXIT\", \"variable\": \" N\", \"hit\": null}\r\n\r\n"))
	require.NoError(t, err)
	assert.Equal(t, `{"ask":"unique_values","func":"Cart.total","at":"exit","variable":"N"}`, spec.String())
}

func TestAWholeNumberIsReadHoweverItIsWritten(t *testing.T) {
	for _, number := range []string{`34`, `"34"`, `" 34 "`, `34.0`, `34.00`, `"34.0"`} {
		spec, err := questions.ParseSpec([]byte(`{"ask":"total_iterations","func":"f","loop":` + number + `}`))
		require.NoError(t, err, number)
		assert.Equal(t, 34, spec.Loop, number)
	}
}

func TestJobsAreReadLineByLine(t *testing.T) {
	const line = `{"spec":{"ask":"call_count","func":"f"}`
	jobs, err := questions.ParseJobs([]byte("\uFEFF"+line+"}\r\n \r\n"+line+`,"id":"1","Tests":["b"]}`), []string{"a"})
	require.NoError(t, err)
	spec := questions.Spec{Ask: "call_count", Func: "f"}
	assert.Equal(t, []questions.Job{{Spec: spec, Tests: []string{"a"}}, {Spec: spec, Tests: []string{"b"}}}, jobs)

	_, err = questions.ParseJobs([]byte(line+"}\n\n"+line+`,"tests":"b"}`), nil)
	assert.ErrorContains(t, err, `line 3: "tests" must be a list`)
	_, err = questions.ParseJobs([]byte("\n"), nil)
	assert.ErrorContains(t, err, "empty")
}

func TestFlagsSplitListsOutsideBracketsAndQuotes(t *testing.T) {
	var spec questions.Spec
	require.NoError(t, spec.Set("variables", `a,max(b, c),d[",\""]`))
	require.NoError(t, spec.Set("variables", `',' in e`))
	assert.Equal(t, []string{"a", "max(b, c)", `d[",\""]`, `',' in e`}, spec.Variables)
	assert.ErrorContains(t, spec.Set("hit", "0"), "cannot be 0")
	require.NoError(t, spec.Set("func", "f"))
	assert.ErrorContains(t, spec.Set("func", "g"), "twice")
}

func TestAPlanCapturesOnlyWhatItsQuestionNeeds(t *testing.T) {
	root := pythontest.Repo(t, map[string]string{"m.py": "def add(n):\n    for i in range(n):\n        n += i\n    return n\n"})
	index := open(t, root, pythontest.Default(t)).Source
	plan := func(fields string) (*questions.Plan, error) {
		spec, err := questions.ParseSpec([]byte(`{"func":"add",` + fields + `}`))
		require.NoError(t, err)
		return questions.NewPlan(t.Context(), spec, index)
	}
	for fields, want := range map[string]trace.Capture{
		`"ask":"call_count"`:                               {},
		`"ask":"crashing_tests"`:                           {},
		`"ask":"return_value"`:                             {Results: true},
		`"ask":"total_iterations","loop":2`:                {Lines: true},
		`"ask":"unique_values","at":"exit","variable":"n"`: {Probes: []trace.Probe{{Expr: "n", Exit: true}}},
		`"ask":"invariant","at":"after","line":3,"predicate":"n"`: {
			Lines: true, Probes: []trace.Probe{{Expr: "n", Truth: true, After: []int{3}}},
		},
	} {
		got, err := plan(fields)
		require.NoError(t, err)
		require.Len(t, got.Scope.Targets, 1)
		assert.Equal(t, want, got.Scope.Targets[0].Capture, fields)
		assert.Equal(t, "m.add", got.Spec.Func)
		assert.Equal(t, want.Results || want.Probes != nil, got.TakesValues, fields)
	}
	_, err := plan(`"ask":"invariant","at":"exit","predicate":"n >"`)
	assert.ErrorContains(t, err, "not a Python expression")
	_, err = questions.NewPlan(t.Context(), questions.Spec{Ask: "call_depth", Under: []string{"nowhere"}}, index)
	assert.Equal(t, questions.BadSpec, questions.ReasonOf(err))
}

func TestCategoriesAndIDs(t *testing.T) {
	assert.Equal(t, "S1_IntraProceduralCFG S2_Loops S3_ProgramState S4_DataFlow S5_Exceptions S6_InterProceduralCFG "+
		"M1_IntraProceduralCFG M2_Loops M3_ProgramState M4_DataFlow M5_Exceptions M6_InterProceduralCFG M7_Invariants",
		strings.Join(questions.Categories(), " "))
	assert.Equal(t, "M7_Invariants", questions.Invariants.Category(1))
	assert.Len(t, questions.Catalogue(), 30)

	// printf '%s' '["shop",{"ask":"call_count","func":"m.f"},["t.py::a"]]' | sha256sum
	assert.Equal(t, "091f1dc3122e8c09", questions.ID("shop", questions.Spec{Ask: "call_count", Func: "m.f"}, []string{"t.py::a"}))
}
