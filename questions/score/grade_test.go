package score

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/questions"
)

func grade(t require.TestingT, rules Rules, gold, answer string) Verdict {
	verdict, err := Grade(questions.Record{ID: "q", Answer: json.RawMessage(gold)}, json.RawMessage(answer), rules)
	require.NoError(t, err)
	return verdict
}

// What SWE-Flux's scorer does with a pair: a loophole is a wrong answer that it accepts.
const accepts, rejects, loophole = "accepts", "rejects", "loophole"

var swefluxCases = []struct{ rule, outcome, gold, answer string }{
	{"wrappers", accepts, `{"n":1}`, `{"answer":{"n":1}}`},
	{"wrappers", accepts, `{"n":1}`, `{"oracle_answer":{"n":1},"answer":0}`},
	{"wrappers", rejects, `{"answer":1}`, `{"answer":1}`},
	{"numbers", accepts, `{"n":8}`, `{"n":8.0}`},
	{"numbers", accepts, `{"n":Infinity}`, `{"n":Infinity}`},
	{"numbers", rejects, `{"n":8}`, `{"n":9}`},
	{"numbers", rejects, `{"n":NaN}`, `{"n":NaN}`},
	{"numbers", loophole, `{"n":10000000}`, `{"n":10000005}`},
	{"numbers", loophole, `{"n":0}`, `{"n":5e-7}`},
	{"objects", accepts, `{"n":1}`, `{"n":1,"note":"x"}`},
	{"objects", rejects, `{"n":1,"m":2}`, `{"n":1}`},
	{"objects", loophole, `{"d":{"a":1}}`, `{"d":{"a":1,"b":2}}`},
	{"objects", loophole, `{"d":{}}`, `{"d":{"a":1}}`},
	{"objects", loophole, `{}`, `{"a":1}`},
	{"lists", rejects, `{"l":[1,2]}`, `{"l":[2,1]}`},
	{"lists", rejects, `{"l":[1,2]}`, `{"l":[1,2,3]}`},
	{"sets", accepts, `{"covered_lines":[1,2]}`, `{"covered_lines":[2,1]}`},
	{"sets", rejects, `{"covered_lines":[1,2]}`, `{"covered_lines":[1,2,2]}`},
	{"sets", rejects, `{"covered_lines":[1,2]}`, `{"covered_lines":[1,1]}`},
	{"sets", rejects, `{"caught_exception_kinds":["A","B"]}`, `{"caught_exception_kinds":["B","A"]}`},
	{"sets", rejects, `{"dispatched_implementations":["a","b"]}`, `{"dispatched_implementations":["b","a"]}`},
	{"sets", rejects, `{"covered_functions":[{"func":"f"},{"func":"a.f"}]}`, `{"covered_functions":[{"func":"a.f"},{"func":"b.f"}]}`},
	{"sets", loophole, `{"covered_def_use_pairs":[1,2]}`, `{"covered_def_use_pairs":[2,1]}`},
	{"paths", accepts, `{"v":"a.b"}`, `{"v":"a/b"}`},
	{"paths", accepts, `{"v":"a/b"}`, `{"v":".\\a\\b\\"}`},
	{"paths", rejects, `{"v":"ab"}`, `{"v":"Ab"}`},
	{"paths", rejects, `{"v":"a b"}`, `{"v":"a  b"}`},
	{"paths", rejects, `{"v":"'a'"}`, `{"v":"a"}`},
	{"paths", loophole, `{"v":"1.5"}`, `{"v":"1/5"}`},
	{"paths", loophole, `{"v":"http://x"}`, `{"v":"http:/x"}`},
	{"paths", loophole, `{"v":"a"}`, `{"v":" a "}`},
	{"files", accepts, `{"source_file":"a/b.py"}`, `{"source_file":"a/b"}`},
	{"files", loophole, `{"profile":"a"}`, `{"profile":"a.py"}`},
	{"identifiers", accepts, `{"func":"m.C.f"}`, `{"func":"f"}`},
	{"identifiers", accepts, `{"cls":"C"}`, `{"cls":"<class 'm.C'>"}`},
	{"identifiers", rejects, `{"func":"a.f"}`, `{"func":"b.f"}`},
	{"identifiers", rejects, `{"func":"m.C.f"}`, `{"func":"m.f"}`},
	{"identifiers", rejects, `{"exception_type":"E"}`, `{"exception_type":"m.E"}`},
	{"identifiers", loophole, `{"func":"m.C.__init__"}`, `{"func":"__init__"}`},
	{"identifiers", loophole, `{"file":"a/b.py"}`, `{"file":"py"}`},
	{"conditions", accepts, `{"condition":"x"}`, `{"condition":"if x:"}`},
	{"conditions", rejects, `{"condition":"x>1"}`, `{"condition":"x > 1"}`},
	{"conditions", loophole, `{"condition":"while x"}`, `{"condition":"if x"}`},
	{"enums", accepts, `{"type":"<T.BOLD>"}`, `{"type":"bold"}`},
	{"enums", loophole, `{"status":"a.Error"}`, `{"status":"b.Error"}`},
	{"alternatives", accepts, `{"v":"a ||| b"}`, `{"v":"b"}`},
	{"alternatives", rejects, `{"v":"a|||"}`, `{"v":"a"}`},
	{"alternatives", loophole, `{"v":"'x|||y'"}`, `{"v":"'x"}`},
	{"proxies", accepts, `{"v":"mappingproxy({'a': (1, 2)})"}`, `{"v":"{'a': (1,2)}"}`},
	{"proxies", accepts, `{"v":{"a":true}}`, `{"v":"mappingproxy({'a': True})"}`},
	{"containers", accepts, `{"l":[1,2]}`, `{"l":"[1,2]"}`},
	{"containers", accepts, `{"l":["a",null]}`, `{"l":"['a', None,]"}`},
	{"containers", rejects, `{"l":[1,2]}`, `{"l":"(1,2)"}`},
	{"containers", rejects, `{"d":{"1":2}}`, `{"d":"{1: 2}"}`},
	{"scalars", accepts, `{"n":282,"b":true,"z":null}`, `{"n":"282","b":"True","z":"none"}`},
	{"scalars", rejects, `{"v":"5"}`, `{"v":5}`},
	{"scalars", rejects, `{"b":true}`, `{"b":"1"}`},
	{"scalars", loophole, `{"z":null}`, `{"z":"None"}`},
	{"equality", accepts, `{"z":null}`, `{"z":null}`},
	{"equality", loophole, `{"b":true}`, `{"b":1}`},
	{"equality", loophole, `{"n":0}`, `{"n":false}`},
}

func TestSWEFluxRules(t *testing.T) {
	for _, c := range swefluxCases {
		assert.Equal(t, c.outcome != rejects, grade(t, SWEFlux, c.gold, c.answer).Status == Correct, "%+v", c)
		if c.outcome == loophole {
			assert.Equal(t, Wrong, grade(t, Strict, c.gold, c.answer).Status, "%+v", c)
		}
	}
}

func TestStrictRulesForgiveForm(t *testing.T) {
	for gold, answers := range map[string][]string{
		`{"n":8}`: {
			`{"n":8.0}`, `{"n":" 8 "}`, `{"n":"0.8e1"}`, `8`, `"8"`, `{"answer":8}`, `[{"n":8}]`, `{"n":8,"note":"x"}`,
			`{"reasoning":"...","final_answer":{"answer":{"n":8}}}`, encode("{'n': 8,}"), encode("```json\n8\n```"),
			encode("At first {\"n\": 7}, as {x} shows; so:\r\n```json\r\n{\"n\": 8}\r\n```\r\nwith {\"other\": 1}."),
			encode(`{"n": 8}, in the form {"n":"int"} as asked.`),
			encode(`<think>{"n": 9} or {"n": </think>{"answer": "{\"n\": 8}"}`),
		},
		`{"answer":1}`:                {`{"answer":1}`},
		`{"b":false}`:                 {`{"b":"False"}`, encode("{'b': False}")},
		`{"n":0.1}`:                   {`{"n":0.10000000000000001}`},
		`{"return_value":"5"}`:        {`{"return_value":5}`},
		`{"return_value":"{'a': 1}"}`: {`"{'a': 1}"`, `{"answer":"{'a': 1}"}`},
		`{"v":"'é\\n\""}`:             {encode(`{'v': '\'\xe9\\n"'}`)},
		`{"covered_lines":[0,3,4]}`:   {`{"covered_lines":["4",-0,3.0]}`, `[4,3,0]`, `{"covered_lines":"{4, 0, 3}"}`},
		`{"covered_functions":[{"file":"a/b.py","func":"f"},{"file":"c.py","func":"g"}]}`: {
			`{"covered_functions":[{"func":"g","file":"./c.py"},{"file":"a\\b.py","func":"f"}]}`,
		},
	} {
		for _, answer := range answers {
			verdict := grade(t, Strict, gold, answer)
			assert.Equal(t, Verdict{ID: "q", Status: Correct, Partial: 1}, verdict, "%s for %s", answer, gold)
		}
	}
}

func TestMissesNameTheFirstDifference(t *testing.T) {
	for _, c := range []struct {
		gold, answer string
		status       Status
		difference   string
		partial      float64
	}{
		{`{"n":8}`, `{"n":6}`, Wrong, "$.n: expected 8, got 6", 0.75},
		{`{"n":8}`, encode(`{"n": 8}, no: {"n": 800}`), Wrong, "$.n: expected 8, got 800", 0},
		{`{"n":9007199254740993}`, `{"n":9007199254740992}`, Wrong, "$.n: expected 9007199254740993, got 9007199254740992", 1},
		{`{"n":1}`, `{"n":1e999999999}`, Wrong, "$.n: expected 1, got 1e999999999", 0},
		{`{"v":"5.0"}`, `{"v":5}`, Wrong, `$.v: expected "5.0", got 5`, 0},
		{`{"v":"None"}`, `{"v":null}`, Wrong, `$.v: expected "None", got null`, 0},
		{`{"a":1,"b":2}`, `{"a":1}`, Wrong, `$: the key "b" is missing`, 0.5},
		{`{"l":[1,2,3]}`, `{"l":[1,3]}`, Wrong, "$.l[1]: expected 2, got 3", 0.8},
		{`{"v":"5"}`, `{"answer":"'5'"}`, Unreadable, "it holds no complete JSON object", 0},
		{`{"l":[{"x":1}]}`, `{"l":[]}`, Wrong, `$.l[0]: expected {"x":1}, but the list ends`, 0},
		{`{"covered_lines":[1,2,3]}`, `{"covered_lines":[3,1]}`, Wrong, "$.covered_lines: 2 is missing", 0.8},
		{`{"covered_lines":[1]}`, `{"covered_lines":[1,1,7]}`, Wrong, "$.covered_lines: 1 is one too many", 0.5},
		{`{"n":8}`, `null`, Missing, "no answer", 0},
		{`{"n":8}`, `" "`, Unreadable, "it is empty", 0},
		{`{"n":8}`, `"It runs 8 times."`, Unreadable, "it holds no complete JSON object", 0},
		{`{"n":8}`, encode(`<think>Is it {"n": 8}? No, since`), Unreadable, "it ends inside its <think> section", 0},
		{`{"n":8}`, `[7,8]`, Unreadable, `it holds no JSON object with the keys ["n"]`, 0},
		{`{"n":8}`, encode(strings.Repeat(`{"n":`, 200_000)), Unreadable, "it holds no complete JSON object", 0},
	} {
		verdict := grade(t, Strict, c.gold, c.answer)
		assert.Equal(t, c.status, verdict.Status, c.gold)
		assert.Equal(t, c.difference, verdict.Difference)
		assert.InDelta(t, c.partial, verdict.Partial, 1e-9, c.difference)
	}
}

func TestKeysThatAreDataAllowNoExtra(t *testing.T) {
	record := questions.Record{Template: json.RawMessage(`{"str":"int"}`), Answer: json.RawMessage(`{"a":1}`)}
	verdict, err := Grade(record, json.RawMessage(`{"a":1,"b":2}`), Strict)
	require.NoError(t, err)
	assert.Equal(t, `$: unexpected key "b"`, verdict.Difference)
}

func TestExtractChecksShapeOnly(t *testing.T) {
	template := json.RawMessage(`{"rows":[{"line":"int","held":"bool","name":"str"}]}`)
	answer, err := Extract(template, "So:\n{'rows': [{'line': '3', 'held': True, 'name': 'x'}]}")
	require.NoError(t, err)
	assert.JSONEq(t, `{"rows":[{"line":"3","held":true,"name":"x"}]}`, string(answer))
	for reply, problem := range map[string]string{
		`{"rows": 3}`:                  "$.rows must be a list",
		`{"rows": [{"line": 1}]}`:      `$.rows[0] lacks the key "held"`,
		string(template):               "$.rows[0].held must be true or false",
		`{"rows": [{"line": 1, "held"`: "it holds no complete JSON object",
	} {
		_, err := Extract(template, reply)
		assert.EqualError(t, err, problem)
	}
}

func TestDifferenceForgivesNoForm(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": 1, "b": [2.0]}`, `{"b": [2], "a": 1}`, ""},
		{`{"covered_lines": [1, 2]}`, `{"covered_lines": [2, 1]}`, "$.covered_lines[0]: expected 1, got 2"},
		{`[1]`, `[1, null]`, "$[1]: expected the list to end, got null"},
		{`{}`, `{"a": "<"}`, `$: unexpected key "a"`},
		{`9007199254740992.0`, `9007199254740993`, "$: expected 9007199254740992.0, got 9007199254740993"},
		{`true`, `1`, "$: expected true, got 1"},
		{`"[]"`, `[]`, `$: expected "[]", got []`},
		{`1`, `"1"`, `$: expected 1, got "1"`},
	} {
		want, err := decode(c[0])
		require.NoError(t, err)
		got, err := decode(c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], Difference(want, got))
	}
}
