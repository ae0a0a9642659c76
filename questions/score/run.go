package score

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// The files of a folder that eval wrote.
const (
	AnswersFile  = "answers.jsonl"
	SettingsFile = "settings.json"
)

const maxLine = 64 << 20

// Answer is a line of an answers file.
type Answer struct {
	ID     string          `json:"id"`
	Sample int             `json:"sample,omitempty"`
	Answer json.RawMessage `json:"answer,omitempty"`
	// Failed says why the model could not be asked, in place of an answer.
	Failed   string `json:"failed,omitempty"`
	Executes bool   `json:"executes_code,omitempty"`

	flaw string // why the answer cannot be read
}

// Problems are the parts of a run that fit no question, or one already answered.
type Problems struct {
	Duplicates []string `json:"duplicate_ids,omitempty"`
	Unknown    []string `json:"unknown_ids,omitempty"`
	BadLines   []string `json:"bad_lines,omitempty"` // each as FILE:LINE: cause
}

// Run is one model's or agent's answers to a benchmark.
type Run struct {
	Name     string
	Executes bool // whoever answered could run the code
	Problems

	answers map[string]map[int]Answer // by id and sample
	asked   map[string]bool           // questions whose answer is missing if there is none
	marked  bool                      // an answer has settled Executes
}

// ReadRuns reads the answers to records in each source: a JSON Lines file, a folder that eval wrote,
// or a folder of SWE-Flux's answer.json files. Sources given as NAME=PATH with one name are one run.
func ReadRuns(sources []string, records []questions.Record, rules Rules) ([]*Run, error) {
	var runs []*Run
	named := map[string]*Run{}
	for _, source := range sources {
		name, path, isNamed := strings.Cut(source, "=")
		if _, err := os.Stat(source); err == nil || !isNamed {
			name, path, isNamed = runName(source, sources), source, false
		}
		run := named[name]
		if run == nil || !isNamed {
			run = &Run{Name: name, answers: map[string]map[int]Answer{}, asked: map[string]bool{}}
			runs, named[name] = append(runs, run), run
		}
		if err := run.read(path, records, rules); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// runName is the last part of a source's path, unless another source ends alike.
func runName(source string, sources []string) string {
	short := func(path string) string { return filepath.Base(strings.TrimSuffix(path, "/"+AnswersFile)) }
	if slices.ContainsFunc(sources, func(other string) bool { return other != source && short(other) == short(source) }) {
		return source
	}
	return short(source)
}

func (r *Run) read(path string, records []questions.Record, rules Rules) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot read the answers: %w", err)
	}
	if inside := filepath.Join(path, AnswersFile); exists(inside) {
		path = inside
	} else if info.IsDir() {
		return r.readInstanceAnswers(path, records, rules)
	}
	answers, err := r.readLines(path)
	if err != nil {
		return err
	}
	// eval writes a line for every question that it has asked, answered or not.
	if !writtenByEval(path) {
		for _, record := range records {
			r.asked[record.ID] = true
		}
	}
	return r.add(path, answers, records)
}

// writtenByEval looks into the settings, since another harness may name its files alike.
func writtenByEval(path string) bool {
	var settings struct {
		Executes *bool `json:"executes_code"`
	}
	return filepath.Base(path) == AnswersFile &&
		suite.ReadJSON(filepath.Join(filepath.Dir(path), SettingsFile), &settings) == nil && settings.Executes != nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var idField = regexp.MustCompile(`^\{\s*"id"\s*:\s*("(?:[^"\\]|\\.)*")`)

func (r *Run) readLines(path string) (answers []Answer, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the answers: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	lines := bufio.NewScanner(suite.Decoded(file))
	lines.Buffer(nil, maxLine)
	number, readable, firstBad := 0, false, len(r.BadLines)
	for lines.Scan() {
		number++
		line := strings.TrimSpace(lines.Text())
		if line == "" {
			continue
		}
		answer, err := parseLine(line)
		if readable = readable || err == nil; err != nil {
			answer = Answer{flaw: fmt.Sprintf("%s:%d: %v", filepath.Base(path), number, err)}
			r.BadLines = append(r.BadLines, answer.flaw)
			if id := idField.FindStringSubmatch(line); id == nil || json.Unmarshal([]byte(id[1]), &answer.ID) != nil {
				continue
			}
		}
		answers = append(answers, answer)
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("%s:%d: the line is over %d MiB; shorten that answer", path, number+1, maxLine>>20)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the answers: %w", err)
	}
	if !readable && len(r.BadLines) > firstBad {
		return nil, fmt.Errorf(`%s; each line must be one {"id": ..., "answer": ...}`, r.BadLines[firstBad])
	}
	return answers, nil
}

func parseLine(line string) (answer Answer, err error) {
	if !strings.HasPrefix(line, "{") {
		return answer, errors.New("not a JSON object")
	}
	if err := json.Unmarshal([]byte(line), &answer); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return answer, fmt.Errorf("%q must be of type %s", wrong.Field, wrong.Type)
		}
		// Python writes NaN and Infinity into its JSON.
		if json.Unmarshal([]byte(finite(line)), &answer) != nil {
			return answer, err
		}
	}
	switch answer.ID = strings.TrimSpace(answer.ID); {
	case answer.ID == "":
		return answer, errors.New(`the key "id" is missing`)
	case answer.Answer == nil && answer.Failed == "":
		return answer, errors.New(`the key "answer" is missing`)
	}
	return answer, nil
}

func (r *Run) add(path string, answers []Answer, records []questions.Record) error {
	known, matched := map[string]bool{}, false
	for _, record := range records {
		known[record.ID] = true
	}
	for _, answer := range answers {
		if !known[answer.ID] {
			r.Unknown = append(r.Unknown, answer.ID)
			continue
		}
		matched = true
		if err := r.keepApart(answer); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if r.answers[answer.ID] == nil {
			r.answers[answer.ID] = map[int]Answer{}
		}
		if earlier, repeated := r.answers[answer.ID][answer.Sample]; repeated {
			r.Duplicates = append(r.Duplicates, answer.ID)
			answer = reconcile(earlier, answer)
		}
		r.answers[answer.ID][answer.Sample] = answer
	}
	if len(answers) > 0 && !matched {
		return fmt.Errorf("%s answers another benchmark: all its ids are unknown, such as %q", path, answers[0].ID)
	}
	slices.Sort(r.Duplicates)
	slices.Sort(r.Unknown)
	r.Duplicates, r.Unknown = slices.Compact(r.Duplicates), slices.Compact(r.Unknown)
	return nil
}

func (r *Run) keepApart(answer Answer) error {
	if answer.flaw != "" {
		return nil
	}
	if r.marked && r.Executes != answer.Executes {
		return errors.New("answers made with and without executing code cannot be one run; score them as two")
	}
	r.marked, r.Executes = true, answer.Executes
	return nil
}

// reconcile makes one answer of two. Two guesses must not do better than one, so if they differ both lose.
func reconcile(earlier, later Answer) Answer {
	switch {
	case earlier.Failed != "":
		return later
	case later.Failed != "":
		return earlier
	}
	a, _ := decode(string(earlier.Answer))
	b, _ := decode(string(later.Answer))
	if earlier.flaw = cmp.Or(earlier.flaw, later.flaw); encode(a) != encode(b) {
		earlier.flaw = `duplicate id with different answers; keep one, or number them with "sample"`
	}
	return earlier
}

// grade gives a verdict for each sample, and none for a question that was not asked.
func (r *Run) grade(record questions.Record, rules Rules) (verdicts []Verdict, err error) {
	samples := r.answers[record.ID]
	if samples == nil && r.asked[record.ID] {
		samples = map[int]Answer{0: {}}
	}
	for _, sample := range slices.Sorted(maps.Keys(samples)) {
		answer := samples[sample]
		verdict := Verdict{ID: record.ID, Status: Unreadable, Difference: answer.flaw}
		if answer.Failed != "" && answer.Answer == nil {
			verdict.Status, verdict.Difference = Failed, answer.Failed
		} else if answer.flaw == "" {
			if verdict, err = Grade(record, answer.Answer, rules); err != nil {
				return nil, err
			}
		}
		verdict.Sample = sample
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}
