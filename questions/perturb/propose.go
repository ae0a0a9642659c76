package perturb

import (
	"slices"

	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// propose returns tries that have not been made. Later rounds build on earlier tries, and edit more at once.
func (s *search) propose(count, round int) (tries []*try) {
	slices.SortStableFunc(s.parents, byPromise)
	for attempt := 0; attempt < 8*count && len(tries) < count; attempt++ {
		t := &try{}
		if from := s.parents; len(from) > 0 && s.rng.IntN(2) == 0 {
			if len(s.finds) > 0 && s.rng.IntN(2) == 0 {
				from = s.finds
			}
			t.edits = slices.Clone(from[s.rng.IntN(1+s.rng.IntN(len(from)))].edits)
		}
		lean := s.lean(round)
		for range s.width(round, lean) {
			site := inputs.Pick(s.rng, s.inputs.Sites)
			if site == nil {
				break
			}
			if edit, ok := s.inputs.Edit(s.rng, site, lean); ok {
				t.edits, t.sites = append(slices.DeleteFunc(t.edits, edit.Overlaps), edit), append(t.sites, site)
			}
		}
		if t.name = s.nameOf(t.edits); len(t.sites) > 0 && !s.proposed[t.name] {
			s.proposed[t.name], tries = true, append(tries, t)
		}
	}
	return tries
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
