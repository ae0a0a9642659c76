package verify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Status is what came of deriving an answer again.
type Status string

// The statuses.
const (
	Confirmed Status = "confirmed"
	Different Status = "different"
	Stale     Status = "stale"  // not confirmed, but the source or the environment has changed
	Failed    Status = "failed" // the tests gave no answer, or no longer pass
)

// The files of Options.Output.
const (
	verdictsFile = "verdicts.jsonl"
	changesFile  = "changes.json"
)

// Verdict is the status of one question.
type Verdict struct {
	ID     string `json:"id"`
	Repo   string `json:"repo"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
}

// Report sums the verdicts up.
type Report struct {
	Total     int                    `json:"total"`
	Confirmed int                    `json:"confirmed"`
	Different int                    `json:"different"`
	Stale     int                    `json:"stale"`
	Failed    int                    `json:"failed"`
	Problems  []Verdict              `json:"problems"` // all that are not confirmed
	Changes   map[string]suite.Drift `json:"changes"`  // by repository

	verdicts []Verdict
}

func newReport(verdicts []Verdict, changes map[string]suite.Drift) *Report {
	slices.SortFunc(verdicts, func(a, b Verdict) int { return strings.Compare(a.ID, b.ID) })
	r, counts := &Report{Total: len(verdicts), Problems: []Verdict{}, Changes: changes, verdicts: verdicts}, map[Status]int{}
	for _, verdict := range verdicts {
		if counts[verdict.Status]++; verdict.Status != Confirmed {
			r.Problems = append(r.Problems, verdict)
		}
	}
	r.Confirmed, r.Different, r.Stale, r.Failed = counts[Confirmed], counts[Different], counts[Stale], counts[Failed]
	return r
}

func (r *Report) write(out *suite.Output) error {
	if err := errors.Join(
		suite.WriteLines(filepath.Join(out.Dir, verdictsFile), r.verdicts),
		suite.WriteJSON(filepath.Join(out.Dir, changesFile), r.Changes),
	); err != nil {
		return err
	}
	return out.FinishResults()
}

// Read returns the report in a folder that Run, or merging its shards, has made.
func Read(dir string) (*Report, error) {
	var verdicts []Verdict
	var changes map[string]suite.Drift
	err := suite.ReadLines(filepath.Join(dir, verdictsFile), func(_ int, verdict Verdict) error {
		verdicts = append(verdicts, verdict)
		return nil
	})
	if err := errors.Join(err, suite.ReadJSON(filepath.Join(dir, changesFile), &changes)); err != nil {
		return nil, err
	}
	return newReport(verdicts, changes), nil
}

// Err is nil if every answer is confirmed and no file that the questions' tests run has changed: a
// reader of a changed file may rightly give another answer than the tests do.
func (r *Report) Err() error {
	var causes []string
	for _, name := range slices.Sorted(maps.Keys(r.Changes)) {
		stale := slices.ContainsFunc(r.Problems, func(verdict Verdict) bool { return verdict.Repo == name })
		if drift := r.Changes[name]; stale || len(drift.Used) > 0 {
			causes = append(causes, fmt.Sprintf("%s: %s", name, drift))
		}
	}
	switch {
	case len(causes) > 0:
		return fmt.Errorf("%s; restore what %s records, or harvest again", strings.Join(causes, "; "), suite.ManifestFile)
	case len(r.Problems) > 0:
		return fmt.Errorf("%d of %d answers are not confirmed", len(r.Problems), r.Total)
	}
	return nil
}

// String gives a line for each problem and each harmless change, and then the counts.
func (r *Report) String() string {
	var text strings.Builder
	for _, verdict := range r.Problems {
		if verdict.Status != Stale {
			fmt.Fprintln(&text, render.Printable(fmt.Sprintf("%s %s (%s): %s", verdict.Status, verdict.ID, verdict.Repo, verdict.Detail)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Changes)) {
		fmt.Fprintln(&text, render.Printable(fmt.Sprintf("%s: %s", name, r.Changes[name])))
	}
	fmt.Fprintf(&text, "%d of %d answers confirmed", r.Confirmed, r.Total)
	if r.Stale > 0 {
		fmt.Fprintf(&text, "; %d cannot be judged after those changes", r.Stale)
	}
	return text.String() + "\n"
}

// difference names the first place at which two answers differ, however they are laid out, or returns "".
func difference(gold, derived []byte) string {
	var values [2]any
	for i, text := range [][]byte{gold, derived} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&values[i]) // both have been through a JSON parser
	}
	return differenceAt("$", values[0], values[1])
}

func differenceAt(path string, gold, derived any) string {
	if reflect.DeepEqual(gold, derived) {
		return ""
	}
	goldObject, _ := gold.(map[string]any)
	derivedObject, _ := derived.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(goldObject)) {
		if found := differenceAt(path+"."+key, goldObject[key], derivedObject[key]); found != "" {
			return found
		}
	}
	goldList, isList := gold.([]any)
	derivedList, _ := derived.([]any)
	for i := range min(len(goldList), len(derivedList)) {
		if found := differenceAt(fmt.Sprintf("%s[%d]", path, i), goldList[i], derivedList[i]); found != "" {
			return found
		}
	}
	if isList && derivedList != nil {
		return fmt.Sprintf("%s has %d items in the benchmark, and %d in the run", path, len(goldList), len(derivedList))
	}
	return fmt.Sprintf("%s is %.200s in the benchmark, and %.200s in the run", path, text(gold), text(derived))
}

func text(value any) []byte {
	data, _ := suite.Marshal(value) // it came from JSON
	return data
}
