package sweflux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fluxtrace/fluxtrace/questions/score"
)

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
			return len(entries) == 1 || score.Difference(fields["question"], asked["question"]) == ""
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
