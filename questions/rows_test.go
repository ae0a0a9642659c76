package questions_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// ruleCase is one question of an archive testdata/MODULE.txtar, which also holds MODULE.py and its tests:
//
//	TEST,TEST SPEC
//	  = ANSWER             JSON, "path LINE..." or "funcs QUALNAME..."
//	  ! REASON WORDS       a refusal, with words from its message
//
// @name stands for the line of MODULE.py that ends in "# name". Answers are worked out from the rules.
type ruleCase struct {
	place, module, spec, want string
	tests                     []string
}

func readCases(t *testing.T) (cases []ruleCase, files map[string]string) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	files = map[string]string{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		module := strings.TrimSuffix(filepath.Base(path), ".txtar")
		lines := strings.Split(regexp.MustCompile(`@\w+`).ReplaceAllStringFunc(string(archive.Comment), func(name string) string {
			before, _, found := strings.Cut(files[module+".py"], "# "+name[1:]+"\n")
			require.True(t, found, "%s has no line %s", path, name)
			return strconv.Itoa(strings.Count(before, "\n") + 1)
		}), "\n")
		for i, line := range lines {
			if tests, spec, _ := strings.Cut(line, " "); strings.HasPrefix(line, "test_") {
				c := ruleCase{place: fmt.Sprintf("%s:%d", path, i+1), module: module, spec: spec, want: strings.TrimSpace(lines[i+1])}
				for test := range strings.SplitSeq(tests, ",") {
					c.tests = append(c.tests, "test_"+module+".py::"+test)
				}
				cases = append(cases, c)
			}
		}
	}
	return cases, files
}

func (c ruleCase) check(t *testing.T, result questions.Result) {
	words := strings.Fields(c.want)
	if words[0] == "!" {
		if assert.ErrorContains(t, result.Err, strings.Join(words[2:], " "), "%s: %s", c.place, result.Answer) {
			assert.EqualValues(t, words[1], questions.ReasonOf(result.Err), "%s: %v", c.place, result.Err)
		}
		return
	}
	if !assert.NoError(t, result.Err, c.place) {
		return
	}
	want := c.want[2:]
	if words[1] == "path" || words[1] == "funcs" {
		var items []string
		for _, word := range words[2:] {
			item := fmt.Sprintf(`"func":"%s.%s"`, c.module, word)
			if words[1] == "path" {
				item = fmt.Sprintf(`"func":"%s%s","line":%s`, result.Spec.Func, strings.Join(result.Spec.Funcs, ""), word)
			}
			items = append(items, fmt.Sprintf(`{"file":"%s.py",%s}`, c.module, item))
		}
		key, _, _ := strings.Cut(string(result.Template), ":")
		want = key + ":[" + strings.Join(items, ",") + "]}"
	}
	assert.Equal(t, want, string(result.Answer), c.place)
	assertFits(t, result.Template, result.Answer)
	assert.NotContains(t, result.Question, "%!", c.place)
}

// assertFits checks that an answer has its template's keys and types.
func assertFits(t *testing.T, template, answer json.RawMessage) {
	var shape, value any
	require.NoError(t, json.Unmarshal(template, &shape))
	require.NoError(t, json.Unmarshal(answer, &value))
	var fits func(shape, value any)
	fits = func(shape, value any) {
		switch shape := shape.(type) {
		case map[string]any:
			require.Len(t, value, len(shape))
			for key, inner := range shape {
				fits(inner, value.(map[string]any)[key])
			}
		case []any:
			for _, item := range value.([]any) {
				fits(shape[0], item)
			}
		default:
			require.IsType(t, map[any]any{"str": "", "bool": false, "int": 0.0, "number": 0.0}[shape], value)
		}
	}
	fits(shape, value)
}

func open(t testing.TB, root, python string) *collector.Project {
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: python})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, project.Close()) })
	return project
}

func record(t testing.TB, project *collector.Project, request collector.Request) []byte {
	var stored bytes.Buffer
	result, err := project.Record(t.Context(), request, &stored)
	require.NoError(t, err)
	require.NoError(t, result.Incomplete())
	require.Empty(t, result.Failures(), result.Output)
	return stored.Bytes()
}

func answer(t *testing.T, stored []byte, queries []questions.Query) []questions.Result {
	reader, err := trace.NewReader(bytes.NewReader(stored))
	require.NoError(t, err)
	sheet, err := questions.Answer(t.Context(), reader, queries)
	require.NoError(t, err)
	return sheet.Results
}

// planCases checks the cases that fail at planning, and returns the others with their queries and scopes.
func planCases(t *testing.T, project *collector.Project, all []ruleCase) (cases []ruleCase, queries []questions.Query, scopes []trace.Scope) {
	for _, c := range all {
		spec, err := questions.ParseSpec([]byte(c.spec))
		require.NoError(t, err, c.place)
		plan, err := questions.NewPlan(t.Context(), spec, project.Source)
		if err != nil {
			c.check(t, questions.Result{Err: err})
			continue
		}
		cases, scopes = append(cases, c), append(scopes, plan.Scope)
		queries = append(queries, questions.Query{Spec: plan.Spec, Tests: c.tests, Explain: 3})
	}
	return cases, queries, scopes
}

func TestAnswersFollowTheRules(t *testing.T) {
	all, files := readCases(t)
	root := pythontest.Repo(t, files)
	pythontest.Each(t, func(t *testing.T, python string) {
		project := open(t, root, python)
		cases, queries, scopes := planCases(t, project, all)
		for _, mode := range []collector.Mode{collector.Flow, collector.Step} {
			t.Run(string(mode), func(t *testing.T) {
				stored := record(t, project, collector.Request{Tests: []string{"."}, Scope: questions.Merge(scopes...), Mode: mode})
				for i, result := range answer(t, stored, queries) {
					cases[i].check(t, result)
				}
			})
		}
	})
}

func TestATraceOfAllLocalsGivesTheSameAnswersOrSaysWhatItLacks(t *testing.T) {
	all, files := readCases(t)
	project := open(t, pythontest.Repo(t, files), pythontest.Default(t))
	cases, queries, _ := planCases(t, project, all)
	scope, err := project.FullScope(t.Context(), collector.Selection{})
	require.NoError(t, err)
	plainName := regexp.MustCompile(`^(x|xs|n|a|b|i|max|value|text|stage|code|cells|child|row|column|self|total)$`)
	for i, result := range answer(t, record(t, project, collector.Request{Tests: []string{"."}, Scope: scope}), queries) {
		spec := queries[i].Spec
		needsProbe := spec.Predicate != "" || spec.Predicates != nil
		for _, expr := range append(spec.Variables, spec.Variable) {
			needsProbe = needsProbe || expr != "" && !plainName.MatchString(expr)
		}
		if spec.Func == "control.foreseen" {
			continue // a trace of all locals has no guards
		}
		if needsProbe {
			cases[i].want = "! not-captured the trace lacks"
		}
		cases[i].check(t, result)
	}
}

// Merged scopes could hide a plan that asks for too little, so here no two plans of a run share a probe.
func TestEachPlanCapturesEnoughByItself(t *testing.T) {
	all, files := readCases(t)
	project := open(t, pythontest.Repo(t, files), pythontest.Default(t))
	cases, queries, scopes := planCases(t, project, all)
	for len(cases) > 0 {
		var now, later []int
		var round []trace.Scope
		taken := map[string]bool{}
		for i, query := range queries {
			if key := query.Spec.Func; len(scopes[i].Targets) != 1 || len(scopes[i].Targets[0].Capture.Probes) == 0 {
				continue
			} else if key += fmt.Sprint(append(query.Spec.Variables, query.Spec.Variable, query.Spec.Predicate)); taken[key] {
				later = append(later, i)
			} else {
				taken[key], now, round = true, append(now, i), append(round, scopes[i])
			}
		}
		stored := record(t, project, collector.Request{Tests: []string{"."}, Scope: questions.Merge(round...), Fork: true})
		results := answer(t, stored, queries)
		for _, i := range now {
			cases[i].check(t, results[i])
		}
		cases, queries, scopes = pick(cases, later), pick(queries, later), pick(scopes, later)
	}
}

func pick[T any](items []T, indexes []int) (picked []T) {
	for _, i := range indexes {
		picked = append(picked, items[i])
	}
	return picked
}

func TestEveryRowHasCasesAndAnExampleThatAnswers(t *testing.T) {
	cases, _ := readCases(t)
	project := open(t, filepath.Join(pythontest.Root(), "fixtures", "shop"), pythontest.Default(t))
	var queries []questions.Query
	var scopes []trace.Scope
	for _, row := range questions.Catalogue() {
		if row.Topic != questions.Dataflow {
			assert.Contains(t, fmt.Sprint(cases), `"ask":"`+row.Name+`"`)
		}
		plan, err := questions.NewPlan(t.Context(), row.Example, project.Source)
		require.NoError(t, err, row.Name)
		queries, scopes = append(queries, questions.Query{Spec: plan.Spec}), append(scopes, plan.Scope)
	}
	stored := record(t, project, collector.Request{Tests: []string{"tests"}, Scope: questions.Merge(scopes...)})
	for _, result := range answer(t, stored, queries) {
		if assert.NoError(t, result.Err, result.Spec.Ask) {
			assertFits(t, result.Template, result.Answer)
		}
	}
}
