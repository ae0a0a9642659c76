package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// wrappers are the keys under which an answer is commonly put.
var wrappers = []string{"answer", "oracle_answer", "final_answer", "result", "output", "response"}

var fence = regexp.MustCompile("(?s)```(?:[A-Za-z]+\\s)?(.*?)```")

// Extract finds the answer in a model's reply, and checks its shape against the question's template.
// It never sees the gold answer, so its error can be shown to the model.
func Extract(template json.RawMessage, reply string) (json.RawMessage, error) {
	shape, err := decode(string(template))
	if err != nil {
		return nil, fmt.Errorf("the question's template is not JSON: %w", err)
	}
	answer, err := locate(shape, reply)
	if err == nil {
		err = checkShape(shape, answer, "$")
	}
	if err != nil {
		return nil, err
	}
	return json.RawMessage(encode(answer)), nil
}

// locate takes an answer out of its prose, fences and wrappers. It uses only the keys of shape, and
// whether their values are lists, so that a reply with several candidates gets one chance: its last.
func locate(shape, answer any) (any, error) {
	if text, ok := answer.(string); ok {
		return locateInText(shape, text)
	}
	want, wantsObject := shape.(object)
	fields, isObject := answer.(object)
	switch {
	case isObject && hasAnyKey(fields, want):
		return answer, nil
	case isObject:
		for _, wrapper := range wrappers {
			if inner, ok := fields[wrapper]; ok {
				return locate(shape, inner)
			}
		}
	}
	if !wantsObject || isObject && len(want) == 0 {
		return answer, nil
	}
	items, isList := asList(answer)
	if isList && len(items) == 1 {
		if only, ok := items[0].(object); ok && hasAnyKey(only, want) {
			return only, nil
		}
	}
	keys := sortedKeys(want)
	if len(keys) == 1 && !isObject && answer != nil {
		if _, wantsList := want[keys[0]].(list); wantsList == isList {
			return object{keys[0]: answer}, nil
		}
	}
	return nil, fmt.Errorf("it holds no JSON object with the keys %s", encode(keys))
}

func hasAnyKey(fields, want object) bool {
	for key := range want {
		if _, ok := fields[key]; ok {
			return true
		}
	}
	return false
}

func locateInText(shape any, text string) (any, error) {
	// Quotes around anything but an object are part of a value: the repr '5' is not 5.
	value, whole := parse(text)
	if inner, quoted := value.(string); whole && (!quoted || strings.Contains(inner, "{")) {
		return locate(shape, value)
	}
	if _, after, thought := strings.Cut(text, "</think>"); thought {
		text = after
	} else if strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		return nil, errors.New("it ends inside its <think> section")
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	candidates := embeddedObjects(text)
	if len(candidates) == 0 && !whole {
		// A bare number or list counts only where it stands alone: prose is full of them.
		for _, match := range fence.FindAllStringSubmatch(text, -1) {
			if _, ok := parse(match[1]); ok {
				candidates = append(candidates, match[1])
			}
		}
	}
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, isTemplate)
	}
	problem := errors.New("it holds no complete JSON object")
	for _, candidate := range slices.Backward(candidates) {
		answer, err := locate(shape, candidate)
		if err == nil {
			return answer, nil
		}
		problem = err
	}
	return nil, problem
}

// isTemplate says whether each leaf of a value is the name of a type, as where a reply quotes the question.
func isTemplate(value any) bool {
	var parts list
	switch value := value.(type) {
	case string:
		return slices.Contains([]string{"int", "float", "number", "bool", "str"}, value)
	case object:
		parts = slices.Collect(maps.Values(value))
	case list:
		parts = value
	}
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part any) bool { return !isTemplate(part) })
}

// parse reads text that is one value, in JSON's notation or in Python's.
func parse(text string) (any, bool) {
	if value, err := decode(text); err == nil {
		return value, true
	}
	return parseLiteral(text)
}

// embeddedObjects lists the outermost objects in prose.
func embeddedObjects(text string) (found list) {
	// Failed attempts share a budget, or a reply of nested, unclosed braces would take quadratic time.
	for budget := 16*len(text) + 4096; budget > 0; {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return found
		}
		text = text[start:]
		value, length, err := decodePrefix(text)
		ok, read := err == nil, len(text)
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			read = int(syntax.Offset)
		}
		if !ok {
			value, length, ok = literalPrefix(text)
		}
		if ok {
			found = append(found, value)
		} else {
			budget -= max(read, length)
			length = 1
		}
		text = text[length:]
	}
	return nil
}
