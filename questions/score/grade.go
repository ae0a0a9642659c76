// Package score grades answers against gold ones, without a judge, and reports accuracy.
//
// [Grade] judges one answer. [ReadBenchmark], [ReadRuns] and [NewReport] judge whole runs.
package score

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/fluxtrace/fluxtrace/questions"
)

// Rules say which answers equal a gold one.
type Rules string

const (
	// Strict rules forgive form, and no difference of meaning.
	Strict Rules = "strict"
	// SWEFlux rules give the verdicts of SWE-Flux's scorer, which accepts some wrong answers.
	SWEFlux Rules = "sweflux"
)

// Status is the outcome of one answer.
type Status string

// Missing and unreadable answers count against a run, as wrong ones do. A failed request does not.
const (
	Correct    Status = "correct"
	Wrong      Status = "wrong"
	Missing    Status = "missing"
	Unreadable Status = "unreadable"
	Failed     Status = "failed"
)

// Verdict is the grade of one answer.
type Verdict struct {
	ID      string  `json:"id"`
	Sample  int     `json:"sample,omitempty"`
	Status  Status  `json:"status"`
	Partial float64 `json:"partial"` // from 0 to 1
	// Difference is the first difference from the gold answer, or why there was nothing to compare.
	Difference string `json:"difference,omitempty"`
}

// Grade judges an answer: a JSON value, or a JSON string that holds a model's whole reply.
// It fails only if the record has no gold answer.
func Grade(record questions.Record, answer json.RawMessage, rules Rules) (Verdict, error) {
	gold, err := decodeAsPython(string(record.Answer))
	if err != nil {
		return Verdict{}, fmt.Errorf("question %s has no readable gold answer: %w", record.ID, err)
	}
	verdict := Verdict{ID: record.ID}
	got, err := decodeAsPython(string(answer))
	if len(answer) == 0 || err == nil && got == nil && gold != nil {
		verdict.Status, verdict.Difference = Missing, "no answer"
		return verdict, nil
	}
	compare := compareStrictly
	if rules == SWEFlux {
		got, compare = unwrapAsSWEFlux(got), compareAsSWEFlux
	} else if err == nil {
		got, err = essence(gold, got, record.Template)
	}
	if err != nil {
		verdict.Status, verdict.Difference = Unreadable, err.Error()
	} else if m := compare(gold, got, ""); m != nil {
		verdict.Status, verdict.Difference, verdict.Partial = Wrong, m.String(), partialCredit(gold, got, "")
	} else {
		verdict.Status, verdict.Partial = Correct, 1
	}
	return verdict, nil
}

// essence is an answer without its wrapping, and without remarks beside the fields that were asked for.
func essence(gold, got any, template json.RawMessage) (any, error) {
	if isBareText(gold, got) {
		return gold, nil
	}
	got, err := locate(gold, got)
	want, _ := gold.(object)
	fields, isObject := got.(object)
	if err != nil || !isObject || len(want) == 0 {
		return got, err
	}
	// Where the template does not name the keys they are data, and one more is a wrong answer.
	if shape, err := decode(string(template)); err == nil {
		if named, _ := shape.(object); !hasAnyKey(named, want) {
			return got, nil
		}
	}
	maps.DeleteFunc(fields, func(key string, _ any) bool {
		_, asked := want[key]
		return !asked
	})
	return fields, nil
}

// isBareText says whether got is the very string that gold is, or holds as its only field.
func isBareText(gold, got any) bool {
	if fields, ok := gold.(object); ok && len(fields) == 1 {
		gold = fields[sortedKeys(fields)[0]]
	}
	if fields, ok := got.(object); ok && len(fields) == 1 {
		got = fields[wrappers[0]]
	}
	text, ok := got.(string)
	return ok && gold == any(text)
}
