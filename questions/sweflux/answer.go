package sweflux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// maxShown is how much of a value a difference quotes.
const maxShown = 120

// readJSON keeps numbers as text, so that large integers stay exact.
func readJSON(name string) (value any, err error) {
	data, err := readText(name)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", filepath.Base(name), err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return value, decoder.Decode(&value)
}

// answersOf takes the answers out of the published oracle.json and the one that the parser wrote.
// Some published files list several questions, of which the parser answers one.
func answersOf(published, written any) (want, got any, err error) {
	entries, _ := published.([]any)
	if asked, ok := written.(map[string]any); ok && len(entries) > 0 {
		at := slices.IndexFunc(entries, func(entry any) bool {
			fields, _ := entry.(map[string]any)
			return len(entries) == 1 || firstDifference("", fields["question"], asked["question"]) == ""
		})
		if at < 0 {
			return nil, nil, errors.New("oracle.json lists several questions, and none is the one that the parser answers")
		}
		published = entries[at]
	}
	want, ok := answerIn(published)
	if !ok {
		return nil, nil, errors.New("oracle.json has no oracle_answer")
	}
	if got, ok = answerIn(written); !ok {
		return nil, nil, errors.New("the parser wrote no oracle_answer")
	}
	return want, got, nil
}

func answerIn(oracle any) (answer any, ok bool) {
	entries, isList := oracle.([]any)
	if !isList {
		fields, _ := oracle.(map[string]any)
		answer, ok = fields["oracle_answer"]
		return answer, ok
	}
	answers := make([]any, len(entries))
	for i, entry := range entries {
		if answers[i], ok = answerIn(entry); !ok {
			break
		}
	}
	return answers, ok
}

// absent stands for a key or an element that one side lacks.
type absent struct{}

// firstDifference describes where two answers first differ, or is "" if they are the same. It
// forgives only the order of keys: none of a scorer's leniency belongs in a reproduction.
func firstDifference(at string, published, ours any) string {
	switch want := published.(type) {
	case map[string]any:
		if got, ok := ours.(map[string]any); ok {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				if difference := firstDifference(at+"."+key, member(want, key), member(got, key)); difference != "" {
					return difference
				}
			}
			return ""
		}
	case []any:
		if got, ok := ours.([]any); ok {
			for i := range max(len(want), len(got)) {
				if difference := firstDifference(fmt.Sprintf("%s[%d]", at, i), element(want, i), element(got, i)); difference != "" {
					return difference
				}
			}
			return ""
		}
	case json.Number:
		if got, ok := ours.(json.Number); ok && strings.TrimSuffix(string(want), ".0") == strings.TrimSuffix(string(got), ".0") {
			return ""
		}
	default:
		if published == ours {
			return ""
		}
	}
	return fmt.Sprintf("%s: published %s, ours %s", at, shown(published), shown(ours))
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}

func element(list []any, index int) any {
	if index < len(list) {
		return list[index]
	}
	return absent{}
}

func shown(value any) string {
	if _, ok := value.(absent); ok {
		return "nothing"
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	text := []rune(strings.TrimSpace(out.String()))
	if len(text) > maxShown {
		return string(text[:maxShown]) + "…"
	}
	return string(text)
}
