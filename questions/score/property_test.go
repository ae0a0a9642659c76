package score

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fluxtrace/fluxtrace/questions"
)

func check(t *testing.T, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		require.NoError(t, flag.Set(name, value))
	}
	rapid.Check(t, property)
}

// Texts that a lenient scorer takes for one another.
var lookalikes = []string{
	"", " ", "a", "A", " a", "'a'", "a.b", "a/b", "a/b.py", "b", "m.a.b", "1", "1.0", "1.5", "1/5", "'1'", "True", "true",
	"None", "[1]", "[1, 2]", "[1,2]", "(1, 2)", "{'a': 1}", `{"a": 1}`, "a|||b", "<a.b>",
}

// drawAnswer fills a template in.
func drawAnswer(t *rapid.T, shape any) any {
	switch shape := shape.(type) {
	case object:
		fields := object{}
		for _, key := range sortedKeys(shape) {
			fields[key] = drawAnswer(t, shape[key])
		}
		return fields
	case list:
		item := rapid.Custom(func(t *rapid.T) any { return drawAnswer(t, shape[0]) })
		return append(list{}, rapid.SliceOfNDistinct(item, 0, 4, encode).Draw(t, "items")...)
	}
	switch shape {
	case "bool":
		return rapid.Bool().Draw(t, "bool")
	case "str":
		return rapid.SampledFrom(lookalikes).Draw(t, "text")
	}
	return json.Number(strconv.Itoa(rapid.IntRange(-1<<60, 1<<60).Draw(t, "number")))
}

// restyle writes a value another way.
func restyle(t *rapid.T, value any, isSet bool, row questions.Row) any {
	switch value := value.(type) {
	case object:
		fields := object{}
		for _, key := range sortedKeys(value) {
			fields[key] = restyle(t, value[key], slices.Contains(row.Sets, key), row)
		}
		return fields
	case list:
		items := list{}
		for _, item := range value {
			items = append(items, restyle(t, item, false, row))
		}
		if isSet {
			return append(list{}, rapid.Permutation(items).Draw(t, "order")...)
		}
		return items
	case json.Number:
		return rapid.SampledFrom([]any{value, string(value), value + ".0"}).Draw(t, "spelling")
	}
	return value
}

// alter changes the meaning of a value in one place.
func alter(t *rapid.T, value any, isSet bool, row questions.Row) any {
	var changes []any
	switch value := value.(type) {
	case object:
		key := rapid.SampledFrom(sortedKeys(value)).Draw(t, "key")
		changed, lacking := maps.Clone(value), maps.Clone(value)
		changed[key] = alter(t, value[key], slices.Contains(row.Sets, key), row)
		delete(lacking, key)
		changes = []any{changed, changed, changed, lacking}
	case list:
		changes = []any{append(slices.Clone(value), "another"), nil}
		if len(value) > 0 {
			i := rapid.IntRange(0, len(value)-1).Draw(t, "index")
			changed := slices.Replace(slices.Clone(value), i, i+1, alter(t, value[i], false, row))
			changes = append(changes, changed, changed, slices.Delete(slices.Clone(value), i, i+1), append(slices.Clone(value), value[i]))
		}
		if len(value) > 1 && !isSet {
			changes = append(changes, append(slices.Clone(value[1:]), value[0]))
		}
	case json.Number:
		n, _ := value.Int64()
		changes = []any{n + 1, strconv.FormatInt(n-1, 10), value + ".0000001", n == 1, nil, list{value}}
	case bool:
		changes = []any{!value, 0, 1, nil}
	case string:
		changes = []any{value + " ", nil, rapid.SampledFrom(lookalikes).Filter(func(s string) bool { return s != value }).Draw(t, "other")}
	}
	return rapid.SampledFrom(changes).Draw(t, "change")
}

func TestFormNeverMattersAndMeaningAlwaysDoes(t *testing.T) {
	check(t, func(t *rapid.T) {
		row := rapid.SampledFrom(questions.Catalogue()).Draw(t, "row")
		shape, err := decode(string(row.Template))
		require.NoError(t, err)
		gold := drawAnswer(t, shape)
		status := func(answer any, rules Rules) Status {
			record := questions.Record{Template: row.Template, Answer: json.RawMessage(encode(gold))}
			verdict, err := Grade(record, json.RawMessage(encode(answer)), rules)
			require.NoError(t, err)
			return verdict.Status
		}
		wrap := func(answer any) any {
			prose := "I think:\n```json\n" + encode(answer) + "\n```"
			return rapid.SampledFrom([]any{answer, object{"answer": answer}, encode(answer), prose}).Draw(t, "wrapping")
		}
		require.Equal(t, Correct, status(gold, Strict))
		require.Equal(t, Correct, status(gold, SWEFlux))
		restyled := restyle(t, gold, false, row)
		require.Equal(t, Correct, status(wrap(restyled), Strict))
		_, err = Extract(row.Template, encode(restyled))
		require.NoError(t, err)
		require.NotEqual(t, Correct, status(wrap(alter(t, gold, false, row)), Strict))
	})
}

func TestCommonSubsequenceAgreesWithTheTextbook(t *testing.T) {
	check(t, func(t *rapid.T) {
		size := rapid.IntRange(4, 200).Draw(t, "size")
		a := rapid.SliceOfN(rapid.IntRange(0, 3), size, size).Draw(t, "a")
		b := rapid.SliceOfN(rapid.IntRange(-1, 3), size/2, 200).Draw(t, "b")
		row := make([]int, len(b)+1)
		for _, x := range a {
			above := slices.Clone(row)
			for j, y := range b {
				if row[j+1] = max(row[j], above[j+1]); x == y {
					row[j+1] = above[j] + 1
				}
			}
		}
		require.Equal(t, row[len(b)], commonSubsequence(a, b))
	})
}
