package questions

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Topic is one of SWE-Flux's seven subjects.
type Topic string

// The topics.
const (
	ControlFlow Topic = "IntraProceduralCFG"
	Loops       Topic = "Loops"
	State       Topic = "ProgramState"
	Dataflow    Topic = "DataFlow"
	Exceptions  Topic = "Exceptions"
	Calls       Topic = "InterProceduralCFG"
	Invariants  Topic = "Invariants"
)

var topics = []Topic{ControlFlow, Loops, State, Dataflow, Exceptions, Calls, Invariants}

// Category returns the category of the topic's questions over so many tests, such as S2_Loops.
func (t Topic) Category(tests int) string {
	scale := "M"
	if tests == 1 && t != Invariants {
		scale = "S"
	}
	return fmt.Sprintf("%s%d_%s", scale, slices.Index(topics, t)+1, t)
}

// CategoryCode returns the short name of a category, such as S2.
func CategoryCode(category string) string {
	code, _, _ := strings.Cut(category, "_")
	return code
}

// Categories returns the 13 categories: those over one test, then those over several.
func Categories() []string {
	var all []string
	for _, topic := range topics[:len(topics)-1] {
		all = append(all, topic.Category(1))
	}
	for _, topic := range topics {
		all = append(all, topic.Category(2))
	}
	return all
}

// Row is one kind of question. To add one, call register from a file's init.
type Row struct {
	Name    string `json:"ask"`
	Topic   Topic  `json:"topic"`
	Summary string `json:"summary"`
	// Needs are the spec fields that must be set; "a|b" stands for exactly one of the two.
	// Takes are those that may be.
	Needs   []string `json:"needs"`
	Takes   []string `json:"takes"`
	Example Spec     `json:"example"`
	// Template is the answer with a type's name for each leaf, and one item in each list.
	Template json.RawMessage `json:"template"`
	// Sets are the answer's keys whose list is a set, where order means nothing. Other lists are sequences.
	Sets []string `json:"sets,omitempty"`

	// check, if set, holds the spec against the source, beyond what is checked for every row.
	check func(q *question) error
	// capture, if set, says what the row needs of one definition beyond calls and exceptions.
	capture func(s *site)
	// text returns what is asked, and the rules that the answer depends on.
	text func(q *question) (ask string, rules []string)
	// tally starts to answer.
	tally func(q *question) tally
}

var rows []Row

func register(more ...Row) {
	rows = append(rows, more...)
	slices.SortStableFunc(rows, func(a, b Row) int { return slices.Index(topics, a.Topic) - slices.Index(topics, b.Topic) })
}

// Catalogue returns the rows, by topic.
func Catalogue() []Row { return slices.Clone(rows) }

// Lookup returns the row that Spec.Ask names.
func Lookup(name string) (Row, bool) {
	at := slices.IndexFunc(rows, func(row Row) bool { return row.Name == name })
	if at < 0 {
		return Row{}, false
	}
	return rows[at], true
}

func findRow(name string) (Row, error) {
	if row, ok := Lookup(name); ok {
		return row, nil
	}
	names := each(rows, func(row Row) string { return row.Name })
	problem := fmt.Sprintf("there is no question %q", name)
	if name == "" {
		problem = `the spec has no "ask"`
	}
	return Row{}, badSpec("%s: ask one of %s", problem, strings.Join(names, ", "))
}

// Fields returns the names of all the spec fields that the row takes, but for ask.
func (r Row) Fields() []string {
	return append(strings.Split(strings.Join(r.Needs, "|"), "|"), r.Takes...)
}

// Category returns the category of the row's questions over so many tests.
func (r Row) Category(tests int) string { return r.Topic.Category(tests) }
