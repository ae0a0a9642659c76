package vet

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions"
)

// What a reader can be expected to work out and write down.
const (
	maxAnswerBytes = 6000
	maxItems       = 60 // of one list
	maxCount       = 1000
	// MaxValue is the length of the longest repr in an answer.
	MaxValue = 240
)

// roundedFloat finds digits that come from rounding, which no reader can supply and which differ between machines.
var roundedFloat = regexp.MustCompile(`\d\.\d{9,}`)

// digest finds a hash or a key, which no reader can compute.
var digest = regexp.MustCompile(`(?i)[0-9a-f]{16,}`)

// Readable reports whether a reader could write a repr down exactly.
func Readable(repr string) bool {
	return len(repr) <= MaxValue && !strings.Contains(repr, "\n") && !roundedFloat.MatchString(repr) && !digest.MatchString(repr)
}

// screening is a question with what a reader is given beside it.
type screening struct {
	answer
	record   questions.Record
	seen     *Observation
	fn       *source.Func // that of Spec.Func, or nil
	activity *Activity
}

// screen refuses a question that is trivial, too long to answer, or given away.
func (s screening) screen() error {
	if err := s.tooLong(len(s.record.Answer)); err != nil {
		return err
	}
	if why := s.trivial(); why != "" {
		return refusal(Trivial, "%s", why)
	}
	if why := s.givenAway(); why != "" {
		return refusal(GivenAway, "%s", why)
	}
	return nil
}

func (a answer) tooLong(size int) error {
	if size > maxAnswerBytes || a.items > maxItems {
		return refusal(TooLong, "the answer has %d bytes and %d items", size, a.items)
	}
	for _, l := range a.leaves {
		count, _ := json.Number(l.text).Int64()
		if slices.Contains(valueKeys, l.key) && !Readable(l.text) {
			return refusal(TooLong, "a value is long, or has a hash or a float's rounding error")
		} else if slices.Contains(countKeys, l.key) && count > maxCount {
			return refusal(TooLong, "it counts to %d", count)
		}
	}
	return nil
}

// trivial says why the answer can be guessed, or read off the source without following the run.
func (s screening) trivial() string {
	unless := func(worthAsking bool, why string) string {
		if worthAsking {
			return ""
		}
		return why
	}
	const short, same, small = "the answer is too short", "the answer's items are all the same", "the count is small enough to guess"
	telling := slices.ContainsFunc(s.texts(valueKeys...), func(value string) bool { return !commonplace.MatchString(value) })
	switch s.record.Spec.Ask {
	case "executed_path":
		return unless(s.items >= 6 && (s.kinds("line") < s.items || s.skipsStatements()), "the path is short, or straight")
	case "covered_lines":
		return unless(s.items >= 5 && (s.skipsStatements() || s.record.Spec.Combine == questions.Intersection && s.items < len(s.activity.Hits)), "few lines run, or all of them")
	case "line_counts", "invocation_counts":
		return unless(s.items >= 2 && s.kinds("count") >= 2 && s.sum("count") >= 6, same)
	case "branch_outcomes":
		return unless(s.sum("true", "false") >= 5 && s.sum("true") > 0 && s.sum("false") > 0, "the branches are few, or all go one way")
	case "loop_iteration_count", "total_iterations", "call_count", "call_depth":
		return unless(s.sum(countKeys...) >= 4, small)
	case "iteration_range":
		return unless(s.kinds(countKeys...) == 2 && s.sum("max_iterations") >= 3, small)
	case "tests_terminating_at_break":
		return unless(s.items > 0 && s.items < len(s.record.Tests) && len(s.record.Tests) >= 3, "all the tests break there, or none")
	case "nth_iteration_value", "return_value", "observed_state":
		return unless(telling, "the value is a commonplace")
	case "value_history", "unique_values":
		return unless(s.kinds(valueKeys...) >= 3 && (telling || s.items >= 6) && !countsUp(s.texts(valueKeys...)), "the values are few, or just count up")
	case "value_range":
		return unless(s.kinds(valueKeys...) == 2 && !commonplace.MatchString(s.texts("max_value")[0]), small)
	case "def_use_pairs":
		return unless(s.items >= 4 && (s.skipsStatements() || s.loops()), "the pairs are few, or the code is straight")
	case "def_use_counts":
		return unless(s.items >= 4 && s.kinds("count") >= 2, same)
	case "data_slice":
		return unless(s.items >= 3 && (s.skipsStatements() || s.loops()), "the slice is short, or the code is straight")
	case "raised_exception":
		message := s.texts("exception_message")[0]
		return unless(message != "" && (!strings.Contains(textOf([]*source.Func{s.fn}), message) || s.count("Raise") > 1), "the function's one raise spells it out")
	case "caught_exceptions":
		return unless(s.items >= 2, short)
	case "exception_counts":
		return unless(s.sum("count") >= 2, small)
	case "crashing_tests":
		return unless(len(s.texts("test")) > 0 && len(s.texts("safe_tests")) > 0, "all the tests crash, or none")
	case "call_order", "dispatched_implementations":
		return unless(s.items >= 4 && s.kinds("func") >= 2, same)
	case "covered_functions":
		return unless(s.items >= 2 && (len(s.record.Spec.Funcs) == 0 || s.items < len(s.record.Spec.Funcs)), "few of the functions run, or all of them")
	case "invariant":
		return unless(s.sum("total_iterations_observed") >= 5, small)
	case "invariant_report":
		return unless(s.sum("observations") >= 5*s.items && s.kinds("held_always") == 2, "the predicates are seen seldom, or all fare alike")
	case "monotonicity":
		return unless(s.items >= 3 && s.kinds("monotonicity") >= 2, same)
	}
	return unless(len(s.leaves) > 0, short)
}

// commonplace matches the values that anyone would guess, and pairs of them.
var commonplace = regexp.MustCompile(`^[\[(]?((None|True|False|-?[0-3](\.0)?|b?''|\[\]|\{\}|\(\)|set\(\))(, ?|[\])]|$)){1,2}\)?$`)

func countsUp(values []string) bool {
	numbers := map[int64]bool{}
	for _, value := range values {
		number, err := json.Number(value).Int64()
		if err != nil || numbers[number] {
			return false
		}
		numbers[number] = true
	}
	all := slices.Sorted(maps.Keys(numbers))
	return all[len(all)-1]-all[0] == int64(len(all)-1)
}

func (s screening) skipsStatements() bool {
	return s.fn == nil || slices.ContainsFunc(s.fn.Stmts(), func(stmt *source.Stmt) bool {
		ran := stmt.Docstring || stmt.Node.Is("Try", "TryStar", "Global", "Nonlocal", "AnnAssign")
		for line := stmt.First; line <= stmt.Last; line++ {
			ran = ran || s.activity.Hits[line] > 0
		}
		return !ran
	})
}

func (s screening) loops() bool { return s.count("For", "While", "AsyncFor") > 0 }

func (s screening) count(types ...string) (count int) {
	for _, stmt := range s.fn.Stmts() {
		if stmt.Node.Is(types...) {
			count++
		}
	}
	return count
}
