package perturb

import (
	"bytes"
	"cmp"
	"context"
	"hash/fnv"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// The search is bounded by counts, so that a seed gives the same variants on any machine.
const (
	firstTries  = 14 // in the first round, for one variant
	moreTries   = 10 // than the round before, and for each further variant
	spares      = 2  // finds beyond those wanted, for those that fail their confirmation
	harderUntil = 2  // the rounds after which a variant that is no harder will do
	maxRounds   = 5
)

// try is one set of edits, with what came of it.
type try struct {
	name  string // of its package
	edits []replica.Patch
	sites []*inputs.Site // of the edits that its parent did not have
	score float64
	*vet.Candidate
}

// search looks for the variants of one question.
type search struct {
	*maker
	original questions.Record
	replica  *replica.Replica
	guide    *guide
	copies   *vet.Vetter
	inputs   *inputs.Inputs
	rng      *rand.Rand

	answers  [][]byte // those that a variant may not have
	toBeat   float64
	proposed map[string]bool
	parents  []*try // those that ran to an answer, new or not
	finds    []*try
	failures map[questions.Reason]int
	examples map[questions.Reason]string
}

// run returns the finds, the best first, or a *questions.Refusal that says why there are none.
func (s *search) run(ctx context.Context) ([]*try, error) {
	seed := fnv.New64a()
	seed.Write([]byte(s.original.ID))
	s.rng = rand.New(rand.NewPCG(uint64(s.Seed), seed.Sum64()))
	s.answers = [][]byte{s.plain(s.original.Answer, s.original.Tests)}
	s.failures, s.examples = map[questions.Reason]int{}, map[questions.Reason]string{}

	var err error
	for _, compare := range []bool{false, true} {
		s.replica.Relax(s.guide, compare)
		if s.inputs = inputs.Find(s.replica, s.guide, s.guide.hints); len(s.inputs.Sites) == 0 {
			if s.inputs.Guarded > 0 {
				return nil, questions.Refuse(OnlyGuarded, "its inputs are paths, commands or addresses, which are left alone")
			}
			return nil, questions.Refuse(NoInputs, "its tests, their fixtures and their constants have no input that can be edited")
		}
		s.proposed = map[string]bool{}
		if err = s.round(ctx, 0); questions.ReasonOf(err) != CopyFails {
			break
		}
	}
	for round := 1; err == nil && round < maxRounds && !s.satisfied(round); round++ {
		if err = s.round(ctx, round); questions.ReasonOf(err) == CopyFails {
			err = nil // An edit kept pytest from collecting any of this round.
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(s.finds) == 0:
		return nil, s.whyNone()
	}
	slices.SortStableFunc(s.finds, byScore)
	return s.finds[:min(len(s.finds), s.Variants+spares)], nil
}

func byScore(a, b *try) int { return cmp.Or(cmp.Compare(b.score, a.score), len(a.edits)-len(b.edits)) }

func (s *search) harder() (count int) {
	for _, find := range s.finds {
		if find.score > s.toBeat {
			count++
		}
	}
	return count
}

func (s *search) satisfied(rounds int) bool {
	return s.harder() >= s.Variants || rounds >= harderUntil && len(s.finds) >= s.Variants
}

// round runs new tries in forks of one process, after the unedited copy.
func (s *search) round(ctx context.Context, number int) error {
	tries := s.propose(firstTries+moreTries*(number+s.Variants-1), number)
	if len(tries) == 0 {
		return nil
	}
	stage, err := newStage(s.MaxMemory)
	if err != nil {
		return err
	}
	defer stage.remove()
	for _, t := range append([]*try{{name: unedited}}, tries...) {
		if err := stage.addTry(s.replica, t.name, t.edits); err != nil {
			return err
		}
	}
	v := s.copies.Collecting(stage.files)
	if err := s.runUnedited(ctx, v, stage); err != nil {
		return err
	}
	collected, err := stage.collected()
	if err != nil {
		return err
	}
	for _, t := range tries {
		if s.harder() >= s.Variants && len(s.finds) >= s.Variants+spares {
			break
		}
		ids := stage.ids(t.name, s.replica.Tests)
		err := questions.Refuse(vet.CannotRun, "pytest does not collect it under its own name")
		if !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(collected, id) }) {
			t.Candidate, err = assess(ctx, v, ids, s.original.Spec)
		}
		if err != nil && vet.AsRefusal(err) == nil {
			return err
		}
		s.learn(t, vet.AsRefusal(err))
	}
	return nil
}

func assess(ctx context.Context, v *vet.Vetter, tests []string, spec questions.Spec) (*vet.Candidate, error) {
	seen, err := v.Observe(ctx, tests)
	if err != nil {
		return nil, err
	}
	return v.Assess(ctx, seen, spec)
}

// runUnedited teaches the fence what is allowed, and notes the answer that copying alone gives.
func (s *search) runUnedited(ctx context.Context, v *vet.Vetter, stage *stage) error {
	c, err := assess(ctx, v, stage.ids(unedited, s.replica.Tests), s.original.Spec)
	switch refusal := vet.AsRefusal(err); {
	case err == nil:
		s.answers = append(s.answers, s.plain(c.Record.Answer, c.Record.Tests))
		s.toBeat = cmp.Or(s.original.Difficulty, c.Record.Difficulty).Score
	case refusal == nil:
		return err
	case refusal.Reason != vet.Trivial && refusal.Reason != vet.GivenAway:
		return questions.Refuse(CopyFails, "a copy with the same inputs has no answer (%s): %s", refusal.Reason, refusal.Detail)
	}
	return nil
}

// plain returns an answer without what copying changes: the folders of its tests, and their package.
func (s *search) plain(answer []byte, tests []string) []byte {
	for _, file := range filesOf(tests) {
		answer = bytes.ReplaceAll(answer, []byte(file+"::"), []byte(path.Base(file)+"::"))
	}
	return packageName.ReplaceAll(answer, nil)
}

// learn keeps a try that is worth building on, and turns the search from the sites of one that is not.
func (s *search) learn(t *try, refusal *questions.Refusal) {
	if refusal == nil {
		t.score = t.Record.Difficulty.Score
		s.parents = append(s.parents, t)
		answer := s.plain(t.Record.Answer, t.Record.Tests)
		same := func(other []byte) bool { return bytes.Equal(other, answer) }
		if !slices.ContainsFunc(s.answers, same) {
			if at := slices.IndexFunc(s.finds, func(f *try) bool { return same(s.plain(f.Record.Answer, f.Record.Tests)) }); at < 0 {
				s.finds = append(s.finds, t)
			} else if byScore(t, s.finds[at]) < 0 {
				s.finds[at] = t
			}
			return
		}
		refusal = &questions.Refusal{Reason: SameAnswer}
	}
	reason := refusal.Reason
	if cause, _, _ := strings.Cut(refusal.Detail, ":"); reason == vet.Fails && (cause == string(Fenced) || cause == string(Overtime)) {
		reason = questions.Reason(cause)
	}
	s.failures[reason]++
	s.examples[reason] = cmp.Or(s.examples[reason], refusal.Detail)
	for _, site := range t.sites {
		switch {
		case reason == Fenced || site.Flag && len(t.sites) == 1:
			site.Weight /= 100
		case reason == SameAnswer && t.score != s.toBeat: // It bears on the run, at least.
		default:
			site.Weight *= 1 - 0.5/float64(len(t.sites))
		}
	}
}

// propose returns tries that have not been made. Later rounds build on earlier tries, and edit more at once.
func (s *search) propose(count, round int) (tries []*try) {
	slices.SortStableFunc(s.parents, byScore)
	for attempt := 0; attempt < 8*count && len(tries) < count; attempt++ {
		t := &try{}
		if from := s.parents; len(from) > 0 && s.rng.IntN(2) == 0 {
			if len(s.finds) > 0 {
				from = slices.SortedStableFunc(slices.Values(s.finds), byScore)
			}
			t.edits = slices.Clone(from[s.rng.IntN(1+s.rng.IntN(len(from)))].edits)
		}
		grow := s.rng.IntN(4) > 0 && (round == 0 || s.failures[vet.TooLong] < 4*round && s.rng.IntN(3) > 0)
		// Among many inputs, one alone seldom matters.
		for range 1 + s.rng.IntN(1+min(len(s.inputs.Sites)/4, 1+2*round)) {
			site := inputs.Pick(s.rng, s.inputs.Sites)
			if edit, ok := s.inputs.Edit(s.rng, site, grow); ok {
				t.edits, t.sites = append(slices.DeleteFunc(t.edits, edit.Overlaps), edit), append(t.sites, site)
			}
		}
		if t.name = s.nameOf(t.edits); len(t.sites) > 0 && !s.proposed[t.name] {
			s.proposed[t.name], tries = true, append(tries, t)
		}
	}
	return tries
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
	if total == 0 {
		return questions.Refuse(NoInputs, "no edit fits its inputs")
	}
	example := ""
	if s.examples[commonest] != "" && commonest != Fenced {
		example = "; the first: " + s.examples[commonest]
	}
	return questions.Refuse(commonest, "none of %d tries is valid (%s)%s", total, suite.Tally(counts), example)
}
