package score

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file gives the verdicts of SWE-Flux's scorer at its commit 2fd7550d, wrong ones included.

var (
	swefluxSets = strings.Fields(`observed_def_use_pairs covered_def_use_pairs covered_du_pairs
		uncovered_du_pairs_list covered_lines covered_functions union_lines_sorted intersection_lines_sorted
		lines_covered_by_only_one_test exception_types unique_values subtype_value_set guess_value_set
		safe_tests crashing_tests`)
	swefluxIdentifiers = strings.Fields(`file func cls class concrete_class dispatched_file
		dispatched_function dispatched_class`)

	classRepr    = regexp.MustCompile(`^<class\s+'([^']+)'>$`)
	conditionCue = regexp.MustCompile(`^(if|elif|while|for|assert)\b\s*`)
	slashes      = regexp.MustCompile(`[/\\]+`)
	mappingProxy = regexp.MustCompile(`(?s)^\s*mappingproxy\((.*)\)\s*$`)
)

func unwrapAsSWEFlux(answer any) any {
	fields, _ := answer.(object)
	for _, wrapper := range []string{"oracle_answer", "answer"} {
		if inner, ok := fields[wrapper]; ok {
			return inner
		}
	}
	return answer
}

func compareAsSWEFlux(gold, got any, key string) *mismatch {
	gold, got = unproxy(gold), unproxy(got)
	text, isText := got.(string)
	same := false
	switch gold := gold.(type) {
	case object:
		if fields, ok := unquoteContainer(got).(object); ok {
			return compareFields(gold, fields, compareAsSWEFlux)
		}
	case list:
		items, ok := unquoteContainer(got).(list)
		if ok && len(items) == len(gold) && slices.Contains(swefluxSets, key) {
			return firstFit(gold, items, key)
		}
		if ok {
			return compareItems(gold, items, key, compareAsSWEFlux)
		}
	case string:
		same = isText && gold != notANumber && slices.ContainsFunc(alternatives(gold), func(choice string) bool {
			return similarText(choice, text, strings.ToLower(key))
		})
	case json.Number:
		if number, ok := got.(json.Number); ok {
			text, isText = string(number), true
		}
		same = isText && nearNumber(float(gold), text) || equalInPython(gold, got)
	case bool:
		truth, ok := asBool(got)
		same = ok && truth == gold || equalInPython(gold, got)
	case nil:
		word := strings.ToLower(strings.TrimSpace(text))
		same = got == nil || word == "null" || word == "none"
	default:
		same = equalInPython(gold, got)
	}
	if same {
		return nil
	}
	return unequal(gold, got)
}

func unproxy(value any) any {
	if text, ok := value.(string); ok {
		if match := mappingProxy.FindStringSubmatch(text); match != nil {
			if inner, ok := parseLiteral(match[1]); ok {
				if fields, ok := inner.(object); ok {
					return fields
				}
			}
		}
	}
	return value
}

func unquoteContainer(value any) any {
	text, _ := value.(string)
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return value
	}
	if inner, err := decodeAsPython(text); err == nil {
		return inner
	}
	if inner, ok := parseLiteral(text); ok {
		return inner
	}
	return value
}

// firstFit gives each gold item the first free item that it accepts, and never reconsiders.
func firstFit(gold, got list, key string) *mismatch {
	free := slices.Clone(got)
	for _, want := range gold {
		i := slices.IndexFunc(free, func(item any) bool { return compareAsSWEFlux(want, item, key) == nil })
		if i < 0 {
			return mismatchf("%s is missing", brief(want))
		}
		free = slices.Delete(free, i, i+1)
	}
	return nil
}

func nearNumber(gold float64, text string) bool {
	const tolerance = 1e-6
	got, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), strings.ContainsAny(text, "xX"):
		return false
	case math.IsInf(gold, 0) || math.IsInf(got, 0):
		return gold == got
	}
	return math.Abs(gold-got) <= tolerance*max(math.Abs(gold), math.Abs(got), 1)
}

// equalInPython is ==, under which True is 1.
func equalInPython(a, b any) bool {
	within := func(items []any, others []any) bool {
		return !slices.ContainsFunc(items, func(item any) bool {
			return !slices.ContainsFunc(others, func(other any) bool { return equalInPython(item, other) })
		})
	}
	switch a := a.(type) {
	case tuple:
		b, ok := b.(tuple)
		return ok && slices.EqualFunc(a, b, equalInPython)
	case set:
		b, ok := b.(set)
		return ok && within(a, b) && within(b, a)
	case bool, json.Number:
		return numericValue(a) == numericValue(b)
	}
	return encode(a) == encode(b)
}

func numericValue(value any) float64 {
	switch value := value.(type) {
	case json.Number:
		return float(value)
	case bool:
		if value {
			return 1
		}
		return 0
	}
	return math.NaN()
}

func alternatives(gold string) []string {
	choices := strings.Split(gold, "|||")
	for i := range choices {
		choices[i] = strings.TrimSpace(choices[i])
	}
	if len(choices) == 1 || slices.Contains(choices, "") {
		return []string{gold}
	}
	return append(choices, gold)
}

func similarText(gold, got, key string) bool {
	gold, got = strings.TrimSpace(gold), strings.TrimSpace(got)
	switch {
	case gold == got,
		key == "condition" && bareCondition(gold) == bareCondition(got),
		slices.Contains(swefluxIdentifiers, key) && sameTail(gold, got),
		(key == "type" || key == "status") && lastWord(gold) == lastWord(got):
		return true
	}
	accepted := spellings(gold, key)
	return slices.ContainsFunc(spellings(got, key), func(form string) bool { return slices.Contains(accepted, form) })
}

// spellings lists the readings of a string as a path.
func spellings(text, key string) []string {
	asPath := func(text string) string {
		path := strings.TrimPrefix(slashes.ReplaceAllString(text, "/"), "./")
		if path == "/" {
			return path
		}
		return strings.TrimSuffix(path, "/")
	}
	forms := []string{text, asPath(text)}
	if !strings.ContainsAny(text, `/\`) {
		forms = append(forms, asPath(strings.ReplaceAll(text, ".", "/")))
	}
	if strings.Contains(key, "file") {
		for _, form := range forms {
			if stem, cut := strings.CutSuffix(form, ".py"); cut {
				forms = append(forms, stem)
			} else {
				forms = append(forms, form+".py")
			}
		}
	}
	return forms
}

func bareCondition(text string) string {
	return strings.TrimSpace(strings.TrimSuffix(conditionCue.ReplaceAllString(text, ""), ":"))
}

func sameTail(gold, got string) bool {
	parts := func(name string) []string {
		name = strings.TrimSpace(classRepr.ReplaceAllString(name, "$1"))
		return strings.FieldsFunc(name, func(char rune) bool { return char == '.' || char == '/' })
	}
	a, b := parts(gold), parts(got)
	n := min(len(a), len(b))
	return n > 0 && slices.Equal(a[len(a)-n:], b[len(b)-n:])
}

func lastWord(text string) string {
	if len(text) > 2 && text[0] == '<' && text[len(text)-1] == '>' {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	return strings.ToUpper(text[strings.LastIndexByte(text, '.')+1:])
}
