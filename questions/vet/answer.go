package vet

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// leaf is one number, string or truth value of an answer, with the key that it stands under.
type leaf struct {
	key, text string
	number    bool
}

// answer is a gold answer, taken apart.
type answer struct {
	leaves []leaf
	items  int // of its longest list
}

func parseAnswer(raw json.RawMessage) answer {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	var a answer
	if decoder.Decode(&value) == nil {
		a.walk("", value)
	}
	return a
}

func (a *answer) walk(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			a.walk(name, value[name])
		}
	case []any:
		a.items = max(a.items, len(value))
		for _, item := range value {
			a.walk(key, item)
		}
	case json.Number:
		a.leaves = append(a.leaves, leaf{key, value.String(), true})
	case string:
		a.leaves = append(a.leaves, leaf{key: key, text: value})
	case bool:
		a.leaves = append(a.leaves, leaf{key: key, text: strconv.FormatBool(value)})
	}
}

// texts returns the leaves under some keys.
func (a answer) texts(keys ...string) []string {
	var texts []string
	for _, l := range a.leaves {
		if slices.Contains(keys, l.key) {
			texts = append(texts, l.text)
		}
	}
	return texts
}

// kinds counts the different leaves under some keys.
func (a answer) kinds(keys ...string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(a.texts(keys...)))))
}

// sum adds up the counts under some keys.
func (a answer) sum(keys ...string) (sum int) {
	for _, text := range a.texts(keys...) {
		count, _ := json.Number(text).Int64()
		sum += int(count)
	}
	return sum
}

var (
	valueKeys = []string{"value", "return_value", "temporal_value_history", "unique_values", "min_value", "max_value", "exception_message"}
	countKeys = []string{
		"count", "true", "false", "loop_iteration_count", "total_iterations", "min_iterations", "max_iterations",
		"function_call_count", "maximum_call_stack_depth", "total_iterations_observed", "observations",
	}
)
