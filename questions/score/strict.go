package score

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/fluxtrace/fluxtrace/questions"
)

// setKeys has the keys under which the catalogue's answers hold a set.
var setKeys = sync.OnceValue(func() map[string]bool {
	keys := map[string]bool{}
	for _, row := range questions.Catalogue() {
		for _, key := range row.Sets {
			keys[key] = true
		}
	}
	return keys
})

// mismatch is the first place where an answer departs from the gold one. The path grows as the
// comparison unwinds, so that agreeing values cost no text.
type mismatch struct{ path, reason string }

func mismatchf(format string, args ...any) *mismatch {
	return &mismatch{reason: fmt.Sprintf(format, args...)}
}

func unequal(gold, got any) *mismatch {
	return mismatchf("expected %s, got %s", brief(gold), brief(got))
}

func (m *mismatch) inField(key string) *mismatch { return &mismatch{"." + key + m.path, m.reason} }
func (m *mismatch) inItem(i int) *mismatch {
	return &mismatch{fmt.Sprintf("[%d]%s", i, m.path), m.reason}
}
func (m *mismatch) String() string { return "$" + m.path + ": " + m.reason }

// A comparison finds the first mismatch of two values, or nil. key is their nearest enclosing key.
type comparison func(gold, got any, key string) *mismatch

// compareStrictly forgives how a value is written, and nothing else.
func compareStrictly(gold, got any, key string) *mismatch {
	same := false
	switch gold := gold.(type) {
	case object:
		if fields, ok := asObject(got); ok {
			return compareAllFields(gold, fields, compareStrictly)
		}
	case list:
		items, ok := asList(got)
		if ok && setKeys()[key] {
			return compareSets(gold, items, key)
		}
		if ok {
			return compareItems(gold, items, key, compareStrictly)
		}
	case json.Number:
		number, ok := asNumber(got)
		same = ok && sameNumber(gold, number)
	case bool:
		truth, ok := asBool(got)
		same = ok && truth == gold
	case string:
		text, ok := asText(got)
		same = ok && (text == gold || key == "file" && tidyPath(text) == gold)
	case nil:
		same = got == nil
	}
	if same {
		return nil
	}
	return unequal(gold, got)
}

func tidyPath(path string) string {
	return strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "./")
}

// compareAllFields is compareFields that allows no further key.
func compareAllFields(gold, got object, compare comparison) *mismatch {
	if extra, found := extraKey(gold, got); found {
		return mismatchf("unexpected key %q", extra)
	}
	return compareFields(gold, got, compare)
}

func compareFields(gold, got object, compare comparison) *mismatch {
	for _, key := range sortedKeys(gold) {
		field, ok := got[key]
		if !ok {
			return mismatchf("the key %q is missing", key)
		}
		if m := compare(gold[key], field, key); m != nil {
			return m.inField(key)
		}
	}
	return nil
}

func compareItems(gold, got list, key string, compare comparison) *mismatch {
	for i := range min(len(gold), len(got)) {
		if m := compare(gold[i], got[i], key); m != nil {
			return m.inItem(i)
		}
	}
	switch {
	case len(got) < len(gold):
		return mismatchf("expected %s, but the list ends", brief(gold[len(got)])).inItem(len(got))
	case len(got) > len(gold):
		return mismatchf("expected the list to end, got %s", brief(got[len(gold)])).inItem(len(gold))
	}
	return nil
}

func compareSets(gold, got list, key string) *mismatch {
	want, have := identify(gold, got, key)
	if i := firstSurplus(want, have); i >= 0 {
		return mismatchf("%s is missing", brief(gold[i]))
	}
	if i := firstSurplus(have, want); i >= 0 {
		return mismatchf("%s is one too many", brief(got[i]))
	}
	return nil
}

// firstSurplus is the index of the first of items that others has no copy left for, or -1.
func firstSurplus(items, others []int) int {
	left := counts(others)
	for i, item := range items {
		if left[item]--; left[item] < 0 {
			return i
		}
	}
	return -1
}

func counts(items []int) map[int]int {
	count := map[int]int{}
	for _, item := range items {
		count[item]++
	}
	return count
}

// identify numbers the items of two lists so that those of one meaning share a number. An item of got
// that is not in gold is -1.
func identify(gold, got list, key string) (want, have []int) {
	exact, alike := map[string]int{}, map[string][]int{}
	for i, item := range gold {
		text := encode(item)
		if _, seen := exact[text]; !seen {
			exact[text] = i
			alike[outline(item)] = append(alike[outline(item)], i)
		}
		want = append(want, exact[text])
	}
	find := func(item any) int {
		if i, ok := exact[encode(item)]; ok {
			return i
		}
		for _, i := range alike[outline(item)] {
			if compareStrictly(gold[i], item, key) == nil {
				return i
			}
		}
		return -1
	}
	for _, item := range got {
		have = append(have, find(item))
	}
	return want, have
}

// outline is the same for any two values of one meaning, and seldom for others.
func outline(value any) string {
	if number, ok := asNumber(value); ok {
		return strconv.FormatFloat(float(number)+0, 'g', -1, 64) // adding zero drops the sign of -0
	}
	if truth, ok := asBool(value); ok {
		return strconv.FormatBool(truth)
	}
	if items, ok := asList(value); ok {
		return strconv.Itoa(len(items))
	}
	if fields, ok := asObject(value); ok {
		var text strings.Builder
		for _, key := range sortedKeys(fields) {
			text.WriteString(outline(fields[key]) + ",")
		}
		return text.String()
	}
	text, _ := value.(string)
	return tidyPath(text)
}
