package vet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

var expectsException = regexp.MustCompile(`\b(raises|assertRaises\w*|assert_raises\w*)\(`)

// givenAway says how the question's text or its tests hold the answer.
func (s screening) givenAway() string {
	var code []*source.Func
	for _, profile := range s.seen.Profiles {
		code = append(code, profile.code...)
	}
	// Parameters may stand only in a test's id, which the question has.
	given, asserted := s.record.Question+textOf(code), assertions(code)
	values, counts := s.texts(valueKeys...), s.texts(countKeys...)
	distinctive := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !isDistinctive(value) })
	switch spec := s.record.Spec; {
	case spec.Ask == "crashing_tests" && s.crashesAreExpected():
		return "the tests that crash are those that expect an exception"
	case spec.Ask == "exception_counts" && s.sum("count") == len(expectsException.FindAllString(given, -1)) && share(s.texts("exception_type"), given) == 1:
		return "the tests expect just these exceptions"
	case spec.Ask == "caught_exceptions" && share(s.texts("caught_exception_kinds"), textOf(code)) == 1:
		return "the tests name all the exceptions"
	case spec.Ask == "raised_exception" && share(longWord.FindAllString(values[0], -1), textOf(code)) >= 0.6:
		return "the test has most of the message"
	case len(distinctive) > 0 && share(distinctive, given) >= 0.8:
		return "the question or its tests have the values"
	case len(distinctive) == 0 && len(values) > 0 && share(values, asserted) == 1:
		return "the tests assert the values"
	case len(s.leaves) <= 2 && len(counts) > 0 && share(counts, asserted) == 1:
		return "the tests assert the count"
	}
	return ""
}

// isDistinctive reports whether a value is unlikely to stand in a text by chance.
func isDistinctive(value string) bool {
	if strings.Trim(value, "-.0123456789") == "" {
		return len(strings.TrimPrefix(value, "-")) >= 2
	}
	return !commonplace.MatchString(value) && len(strings.Trim(value, `'"`)) >= 4
}

var (
	quotesAndSpace = strings.NewReplacer(`"`, "'", " ", "", "\n", "", "\t", "")
	longWord       = regexp.MustCompile(`\w{3,}`)
	word           = regexp.MustCompile(`[\w.]+`)
)

// share returns the part of the values that stand in a text, however it is quoted and spaced.
func share(values []string, text string) float64 {
	words, squeezed, found := word.FindAllString(text, -1), quotesAndSpace.Replace(text), 0
	for _, value := range values {
		if digits := strings.TrimPrefix(value, "-"); strings.Trim(digits, ".0123456789") == "" {
			if slices.Contains(words, digits) {
				found++
			}
		} else if strings.Contains(squeezed, strings.Trim(quotesAndSpace.Replace(value), "'")) {
			found++
		}
	}
	return float64(found) / float64(max(len(values), 1))
}

// assertions returns the text of the functions' assertions, and of the decorators that may hold their expected values.
func assertions(code []*source.Func) string {
	var text strings.Builder
	for _, fn := range code {
		fn.Node().Inspect(func(n *source.Node) bool {
			asserts := n.Is("Assert") || n.Field == "decorator_list" ||
				n.Is("Call") && strings.Contains(strings.ToLower(dotted(n.Child("func"))), "assert")
			if asserts {
				text.WriteString(fn.File.Source(n) + "\n")
			}
			return !asserts
		})
	}
	return text.String()
}

func (s screening) crashesAreExpected() bool {
	crashing := s.texts("test")
	return !slices.ContainsFunc(s.seen.Profiles, func(p *Profile) bool {
		return slices.Contains(crashing, p.Test) != p.Expects
	})
}

// Alike reports whether two answers to one kind of question have nearly all their values in common.
func Alike(a, b []byte) bool {
	left, right, common := parseAnswer(a).leaves, parseAnswer(b).leaves, 0
	unmatched := map[leaf]int{}
	for _, l := range left {
		unmatched[l]++
	}
	for _, l := range right {
		if unmatched[l] > 0 {
			unmatched[l]--
			common++
		}
	}
	return float64(common) >= 0.85*float64(max(len(left), len(right)))
}
