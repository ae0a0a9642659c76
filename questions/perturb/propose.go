package perturb

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// widen adds the edits that a round may make. Each kind makes a variant less like its original than
// the kinds before it, so it comes only if those have failed.
func (s *search) widen(round int) {
	if round == 0 {
		s.bare = len(s.inputs.Sites) == 0
	}
	if !s.style.Forgive && round >= 2 && len(s.finds) == 0 && s.failures[vet.Fails] >= firstTries/3*round {
		s.style.Forgive, s.proposed = true, map[string]bool{}
		s.replica.Relax(s.guide, s.style)
	}
	if s.acts {
		return
	}
	if s.bare && round == 0 || !s.bare && round == 1 {
		s.inputs.AddCases(s.replica, s.guide)
	}
	if round == 2 {
		s.inputs.AddLongShots(s.replica, s.guide)
	}
	if round == 3 {
		s.loans = s.inputs.Loans
	}
	s.mends, s.inputs.LastResort = round >= 2, round >= 3
}

// propose returns a try that has not been made, or nil. It may build on an earlier one.
func (s *search) propose(round int) *try {
	if len(s.loans) > 0 {
		site := s.loans[0]
		s.loans = s.loans[1:]
		if edit, ok := s.inputs.Edit(s.rng, site, inputs.Whole); ok {
			return s.newTry(nil, []change{{site, edit}})
		}
	}
	slices.SortStableFunc(s.parents, byPromise)
	for range 8 {
		var changes []change
		lean := s.lean(round)
		for range s.width(round, lean) {
			if site := inputs.Pick(s.rng, s.inputs.Sites); site != nil {
				if edit, ok := s.inputs.Edit(s.rng, site, lean); ok {
					changes = append(changes, change{site, edit})
				}
			}
		}
		if t := s.newTry(s.inherit(lean), changes); t != nil {
			return t
		}
	}
	return nil
}

// inherit returns the edits of an earlier try, or none. A try that leans to less builds on those that
// did least: an answer that many cases bear out changes only when the last of them is gone.
func (s *search) inherit(lean inputs.Lean) []replica.Patch {
	from := s.parents
	switch roll := s.rng.IntN(4); {
	case len(from) == 0:
		return nil
	case lean == inputs.Shrink && roll > 0:
		return from[len(from)-1-s.rng.IntN(min(len(from), 4))].edits
	case roll < 2:
		return nil
	case roll == 2 && len(s.finds) > 0:
		from = s.finds
	}
	return from[s.rng.IntN(1+s.rng.IntN(len(from)))].edits
}

// broken matches the errors of a test that is at fault itself, which a variant must not hide.
var broken = regexp.MustCompile(`^(assert|AssertionError|Failed|NameError|UnboundLocalError|fenced|overtime)`)

// mend returns a try in which the changes of one that failed are further cases that may raise, or nil.
func (s *search) mend(failed *try, refusal *questions.Refusal) *try {
	if !s.mends || failed.mended || refusal.Reason != vet.Fails || broken.MatchString(refusal.Detail) {
		return nil
	}
	var changes []change
	for _, c := range failed.changes {
		if edit, ok := c.site.Tolerate(c.edit, s.guide); ok {
			changes = append(changes, change{c.site, edit})
		}
	}
	t := s.newTry(failed.inherited, changes)
	if t != nil {
		t.mended = true
	}
	return t
}

// trim takes out of a try the changes to whole statements that do nothing for its answer, so that it
// stays as like its original as it can.
func (s *search) trim(ctx context.Context, t *try) error {
	for _, edit := range slices.Clone(t.edits) {
		if len(t.edits) == 1 || edit.Start != edit.End && edit.Text != "" && !strings.HasSuffix(edit.Text, "\n") {
			continue
		}
		less := &try{edits: slices.DeleteFunc(slices.Clone(t.edits), func(other replica.Patch) bool { return other == edit })}
		less.name = s.nameOf(less.edits)
		err := s.glance(ctx, less)
		if err != nil && vet.AsRefusal(err) == nil {
			return err
		}
		if err == nil && plain(less.glimpse.Answer, less.glimpse.Tests) == t.answer && less.glimpse.Score >= t.glimpse.Score {
			t.name, t.edits, t.glimpse = less.name, less.edits, less.glimpse
		}
	}
	return nil
}

// newTry returns nil if it would be nothing new.
func (s *search) newTry(inherited []replica.Patch, changes []change) *try {
	t := &try{edits: slices.Clone(inherited), inherited: inherited, changes: changes}
	for _, c := range changes {
		for _, edit := range append([]replica.Patch{c.edit}, c.site.Needs...) {
			t.edits = append(slices.DeleteFunc(t.edits, edit.Overlaps), edit)
		}
	}
	if t.name = s.nameOf(t.edits); len(changes) == 0 || s.proposed[t.name] {
		return nil
	}
	s.proposed[t.name] = true
	return t
}

// lean starts with growth, for harder variants. An answer that more work does not change, such as the
// lines covered, may change with less.
func (s *search) lean(round int) inputs.Lean {
	leans := []inputs.Lean{inputs.Grow, inputs.Grow, inputs.Grow, inputs.Any}
	switch {
	case round == 0 || len(s.finds) > 0 && s.failures[vet.TooLong] < 6:
	case round == 1 && s.failures[vet.TooLong] < 6:
		leans = []inputs.Lean{inputs.Grow, inputs.Grow, inputs.Any, inputs.Any, inputs.Shrink}
	default:
		leans = []inputs.Lean{inputs.Grow, inputs.Any, inputs.Any, inputs.Shrink, inputs.Shrink}
	}
	return leans[s.rng.IntN(len(leans))]
}

// width is how many sites a try edits: few while tries fail, and more while they change nothing.
func (s *search) width(round int, lean inputs.Lean) int {
	most := 2
	if s.failures[SameAnswer] > s.failures[vet.Fails] {
		most += 2 * round
		if lean == inputs.Shrink {
			most *= 2
		}
	}
	return 1 + s.rng.IntN(1+s.rng.IntN(1+min(most, len(s.inputs.Sites))))
}

// nameOf returns a package name that no other edit of any question has.
func (s *search) nameOf(edits []replica.Patch) string {
	var parts []string
	for _, edit := range edits {
		parts = append(parts, suite.Digest(edit.Module.Name, edit.Start, edit.End, edit.Text))
	}
	slices.Sort(parts)
	return "v" + suite.Digest(s.original.ID, parts)[:12]
}
