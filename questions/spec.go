// Package questions turns a spec and a trace into a question and its gold answer.
package questions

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
