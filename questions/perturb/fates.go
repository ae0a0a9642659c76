package perturb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// reject counts a try that was refused, and returns any other error.
func (s *search) reject(t *try, err error) error {
	refusal := vet.AsRefusal(err)
	if refusal == nil {
		return err
	}
	t.refused, s.parents = true, slices.DeleteFunc(s.parents, func(parent *try) bool { return parent == t })
	reason := refusal.Reason
	if cause, _, _ := strings.Cut(refusal.Detail, ":"); reason == vet.Fails && (cause == string(Fenced) || cause == string(Overtime)) {
		reason = questions.Reason(cause)
	}
	s.count(t, reason, refusal.Detail)
	return nil
}

// count notes why a try is no variant, and turns the search from its sites.
func (s *search) count(t *try, reason questions.Reason, detail string) {
	s.failures[reason]++
	s.examples[reason] = cmp.Or(s.examples[reason], detail)
	for _, change := range t.changes {
		switch site := change.site; {
		case reason == Fenced || site.Narrow && len(t.changes) == 1:
			site.Weight /= 30
		case site.Narrow && reason == vet.Fails:
			site.Weight /= 4
		case reason == SameAnswer && t.glimpse.Path != s.base.Path: // It bears on the run, at least.
		case reason == vet.Trivial || reason == vet.GivenAway || reason == vet.TooLong:
		default:
			site.Weight *= 1 - 0.4/float64(len(t.changes))
		}
	}
}

// whyNone gives the most common fate of the tries as the reason.
func (s *search) whyNone() error {
	counts, total := map[string]int{}, 0
	var commonest questions.Reason
	for reason, count := range s.failures {
		counts[string(reason)], total = count, total+count
		if cmp.Or(count-s.failures[commonest], cmp.Compare(commonest, reason)) > 0 {
			commonest = reason
		}
	}
	switch {
	case s.bare && s.inputs.Guarded > 0:
		return questions.Refuse(OnlyGuarded, "its inputs are paths, commands or addresses, which are left alone")
	case s.bare:
		return questions.Refuse(NoInputs, "its tests, their fixtures and their constants have no input that can be edited")
	case total == 0:
		return questions.Refuse(NoInputs, "no edit fits its inputs")
	}
	example := ""
	if s.examples[commonest] != "" && commonest != Fenced {
		example = "; the first: " + s.examples[commonest]
	}
	return questions.Refuse(commonest, "none of %d tries is valid (%s)%s", total, suite.Tally(counts), example)
}
