// Package questions turns a spec and a trace into a question and its gold answer.
//
// A spec is parsed (ParseSpec), planned against the source (NewPlan), which says what a run must
// capture, and answered from any trace that holds that much (Answer). Catalogue lists what can be asked.
package questions

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Spec is a question as data. docs/questions.md gives the meaning of each field.
type Spec struct {
	Ask        string   `json:"ask"`
	Func       string   `json:"func,omitempty"`
	Funcs      []string `json:"funcs,omitempty"`
	Under      []string `json:"under,omitempty"`
	Within     string   `json:"within,omitempty"`
	Invocation int      `json:"invocation,omitempty"`
	Loop       int      `json:"loop,omitempty"`
	At         string   `json:"at,omitempty"`
	Line       int      `json:"line,omitempty"`
	Hit        int      `json:"hit,omitempty"`
	Iteration  int      `json:"iteration,omitempty"`
	Variable   string   `json:"variable,omitempty"`
	Variables  []string `json:"variables,omitempty"`
	Predicate  string   `json:"predicate,omitempty"`
	Predicates []string `json:"predicates,omitempty"`
	Combine    string   `json:"combine,omitempty"`
	Nested     bool     `json:"nested,omitempty"`
	Unit       string   `json:"unit,omitempty"`
}

// The values of Spec.At, Spec.Combine and Spec.Unit.
const (
	AtEntry  = "entry"
	AtExit   = "exit"
	AtBefore = "before"
	AtAfter  = "after"

	Union        = "union"
	Intersection = "intersection"

	UnitLine      = "line"
	UnitStatement = "statement"
)

// field is one field of a spec, by its JSON name.
type field struct {
	name  string
	value any // *string, *[]string, *int or *bool
}

func (s *Spec) fields() []field {
	return []field{
		{"ask", &s.Ask}, {"func", &s.Func}, {"funcs", &s.Funcs}, {"under", &s.Under}, {"within", &s.Within},
		{"invocation", &s.Invocation}, {"loop", &s.Loop}, {"at", &s.At}, {"line", &s.Line}, {"hit", &s.Hit},
		{"iteration", &s.Iteration}, {"variable", &s.Variable}, {"variables", &s.Variables},
		{"predicate", &s.Predicate}, {"predicates", &s.Predicates}, {"combine", &s.Combine},
		{"nested", &s.Nested}, {"unit", &s.Unit},
	}
}

func (f field) isSet() bool {
	switch value := f.value.(type) {
	case *string:
		return *value != ""
	case *[]string:
		return len(*value) > 0
	case *int:
		return *value != 0
	default:
		return *value.(*bool)
	}
}

// Functions returns the functions that the spec names.
func (s Spec) Functions() []string {
	return nonEmpty(slices.Concat([]string{s.Func}, s.Funcs, []string{s.Within}))
}

// expressions returns the spec's variables or predicates.
func (s Spec) expressions() []string {
	return nonEmpty(slices.Concat([]string{s.Variable, s.Predicate}, s.Variables, s.Predicates))
}

func nonEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// String returns the spec as one line of JSON.
func (s Spec) String() string { return string(marshal(s)) }

// marshal encodes a value that is known to have a JSON form, and leaves <, > and & as they are.
func marshal(value any) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return json.RawMessage(strings.TrimSuffix(text.String(), "\n"))
}

// Check returns the spec in its normal form, or a *SpecError. It needs no source; NewPlan checks the rest.
func (s Spec) Check() (Spec, error) {
	s = s.tidy()
	row, err := findRow(s.Ask)
	if err != nil {
		return s, err
	}
	for _, check := range []func(Row) error{s.checkFields, s.checkValues, s.checkPoint} {
		if err := check(row); err != nil {
			return s, err
		}
	}
	return s, nil
}

// tidy returns a copy without stray spaces, with keywords in lower case and with clean paths.
func (s Spec) tidy() Spec {
	for _, f := range s.fields() {
		switch value := f.value.(type) {
		case *string:
			*value = strings.TrimSpace(*value)
		case *[]string:
			*value = slices.Clone(*value)
			for i, item := range *value {
				(*value)[i] = strings.TrimSpace(item)
			}
		}
	}
	for _, keyword := range []*string{&s.Ask, &s.At, &s.Combine, &s.Unit} {
		*keyword = strings.ToLower(*keyword)
	}
	for i, place := range s.Under {
		if place != "" {
			s.Under[i] = path.Clean(place)
		}
	}
	return s
}

func (s Spec) checkFields(row Row) error {
	var set []string
	for _, f := range s.fields()[1:] {
		if !f.isSet() {
			continue
		}
		if !slices.Contains(row.Fields(), f.name) {
			return badSpec("%s does not take %q: its fields are %s", row.Name, f.name, strings.Join(row.Fields(), ", "))
		}
		set = append(set, f.name)
	}
	for _, need := range row.Needs {
		choices := strings.Split(need, "|")
		given := slices.DeleteFunc(slices.Clone(choices), func(name string) bool { return !slices.Contains(set, name) })
		if len(given) == 0 {
			return badSpec("%s needs %s, as in %s", row.Name, list(each(choices, strconv.Quote), "or"), row.Example)
		}
		if len(given) > 1 {
			return badSpec("%s takes only one of %s", row.Name, list(each(given, strconv.Quote), "and"))
		}
	}
	if s.Invocation != 0 && s.Func == "" {
		return badSpec(`"invocation" counts the invocations of "func": leave it out with "funcs"`)
	}
	return nil
}

func (s Spec) checkValues(Row) error {
	keywords := map[string][]string{
		"at": {AtEntry, AtExit, AtBefore, AtAfter}, "combine": {Union, Intersection}, "unit": {UnitLine, UnitStatement},
	}
	for _, f := range s.fields() {
		switch value := f.value.(type) {
		case *int:
			if *value < 0 {
				return notPositive(f.name, *value)
			}
		case *string:
			if allowed := keywords[f.name]; allowed != nil && *value != "" && !slices.Contains(allowed, *value) {
				return badSpec("%q is %s, not %q", f.name, list(allowed, "or"), *value)
			}
		case *[]string:
			seen := map[string]bool{}
			for _, item := range *value {
				if item == "" {
					return badSpec("%q holds an empty string", f.name)
				}
				if seen[item] {
					return badSpec("%q holds %q twice", f.name, item)
				}
				seen[item] = true
			}
		}
	}
	for _, place := range s.Under {
		if path.IsAbs(place) || place == ".." || strings.HasPrefix(place, "../") {
			return badSpec(`"under" takes paths inside the repository, relative to its root, not %q`, place)
		}
	}
	return nil
}

func (s Spec) checkPoint(row Row) error {
	onLine := s.At == AtBefore || s.At == AtAfter
	switch {
	case !slices.Contains(row.Fields(), "at"):
	case onLine && s.Line == 0:
		return badSpec(`"at": %q needs a "line"`, s.At)
	case !onLine && s.Line != 0:
		return badSpec(`"line" needs "at" to be before or after`)
	case s.At == "" && s.Hit != 0:
		return badSpec(`"hit" needs a point: give "at" and "line"`)
	}
	return nil
}

func notPositive(name string, value int) error {
	return badSpec("%q counts from 1, so it cannot be %d", name, value)
}
