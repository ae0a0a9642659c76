package questions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxSpecBytes is the size of the largest file of specs that is read.
const MaxSpecBytes = 64 << 20

// Job is one question to ask: a spec, and the pytest ids or paths to run.
type Job struct {
	Spec  Spec     `json:"spec"`
	Tests []string `json:"tests"`
}

// ParseSpec reads and checks a spec, which is one JSON object. Its errors are of type *SpecError.
func ParseSpec(data []byte) (Spec, error) {
	var spec Spec
	data, err := plainText(data)
	if err != nil {
		return spec, err
	}
	members, err := parseObject(data)
	if err != nil {
		return spec, err
	}
	fields := spec.fields()
	for _, member := range members {
		at := slices.IndexFunc(fields, func(f field) bool { return f.name == member.name })
		if at < 0 {
			names := each(fields, func(f field) string { return f.name })
			return spec, badSpec("a spec has no field %q: its fields are %s", member.name, strings.Join(names, ", "))
		}
		if err := fields[at].parse(member.value); err != nil {
			return spec, err
		}
	}
	return spec.Check()
}

// wholeNumber matches 34 as people and data frames also write it: "34" or 34.0. Three zeros after the
// point are left to fail, since 1.000 is a thousand to many.
var wholeNumber = regexp.MustCompile(`^(?:" *(-?\d+)(?:\.00?)? *"|(-?\d+)\.00?)$`)

func (f field) parse(data json.RawMessage) error {
	if string(data) == "null" {
		return nil
	}
	plain := data
	if _, counts := f.value.(*int); counts {
		plain = wholeNumber.ReplaceAll(data, []byte("$1$2"))
	}
	err := json.Unmarshal(plain, f.value)
	wanted := "true or false"
	switch value := f.value.(type) {
	case *int:
		if wanted = "a whole number"; err == nil && *value <= 0 {
			return notPositive(f.name, *value)
		}
	case *string:
		if wanted = "a string"; err == nil && strings.TrimSpace(*value) == "" {
			return badSpec("%q is empty: fill it in or leave it out", f.name)
		}
	case *[]string:
		if wanted = "a list of strings"; err == nil && len(*value) == 0 {
			return badSpec("%q is empty: fill it in or leave it out", f.name)
		}
	}
	if err != nil {
		return badSpec("%q must be %s, not %.60s", f.name, wanted, data)
	}
	return nil
}

// Set fills in a field from the text of a command-line flag. A list takes items with commas between them,
// and may be set again for more.
func (s *Spec) Set(name, text string) error {
	f := firstOf(s.fields(), func(f field) bool { return f.name == name })
	switch value := f.value.(type) {
	case nil:
		return badSpec("a spec has no field %q", name)
	case *[]string:
		*value = append(*value, splitItems(text)...)
		return nil
	case *string:
		text = string(marshal(text))
	}
	if f.isSet() {
		return badSpec("%q is given twice, and takes one value", name)
	}
	return f.parse([]byte(text))
}

// splitItems splits text at the commas that are outside brackets and quotes.
func splitItems(text string) []string {
	var items []string
	var quote rune
	depth, start, escaped := 0, 0, false
	for at, r := range text {
		switch {
		case quote != 0:
			if r == quote && !escaped {
				quote = 0
			}
			escaped = r == '\\' && !escaped
		case r == '"' || r == '\'':
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, text[start:at]), at+1
		}
	}
	return append(items, text[start:])
}

// ParseJobs reads one {"spec": ..., "tests": [...]} object from each line that is not blank. Other
// members are ignored, so a file of records serves too. A line without tests takes the default ones.
func ParseJobs(data []byte, defaultTests []string) ([]Job, error) {
	data, err := plainText(data)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		job, err := parseJob(line, defaultTests)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		jobs = append(jobs, job)
	}
	if len(jobs) == 0 {
		return nil, badSpec(`it is empty: put one {"spec": {...}, "tests": [...]} on each line`)
	}
	return jobs, nil
}

func parseJob(line []byte, defaultTests []string) (Job, error) {
	var job Job
	members, err := parseObject(line)
	if err != nil {
		return job, err
	}
	for _, member := range members {
		switch member.name {
		case "spec":
			if job.Spec, err = ParseSpec(member.value); err != nil {
				return job, err
			}
		case "tests":
			if err := (field{"tests", &job.Tests}).parse(member.value); err != nil {
				return job, err
			}
		case "test":
			return job, badSpec(`write "tests", with a list, in place of "test"`)
		}
	}
	if job.Spec.Ask == "" {
		return job, badSpec(`there is no "spec": write each line as {"spec": {...}, "tests": [...]}`)
	}
	if job.Tests == nil {
		job.Tests = defaultTests
	}
	return job, nil
}

// plainText returns UTF-8 text without its byte order mark.
func plainText(data []byte) ([]byte, error) {
	switch {
	case len(data) > MaxSpecBytes:
		return nil, badSpec("it is larger than the limit of %d MiB", MaxSpecBytes>>20)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return nil, badSpec("it is not UTF-8 text: save it with that encoding")
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

type member struct {
	name  string // in lower case
	value json.RawMessage
}

// parseObject returns the members of one JSON object in their order, and refuses a repeated name.
func parseObject(data []byte) ([]member, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	invalid := func(err error) error {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return badSpec("it is not valid JSON: %v", err)
	}
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, badSpec(`a JSON object was expected, such as {"ask": "call_count", "func": "total"}`)
	}
	var members []member
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, invalid(err)
		}
		name, _ := token.(string)
		next := member{name: strings.ToLower(strings.TrimSpace(name))}
		if err := decoder.Decode(&next.value); err != nil {
			return nil, invalid(err)
		}
		if seen[next.name] {
			return nil, badSpec("%q is given twice", next.name)
		}
		seen[next.name] = true
		members = append(members, next)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, invalid(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, badSpec("there is more after the JSON object: several specs go to --specs, one on each line")
	}
	return members, nil
}
