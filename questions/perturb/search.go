package perturb

import (
	"cmp"
	"context"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// The search is bounded by counts, so that a seed gives the same variants on any machine.
const (
	firstTries   = 16 // in the first round, for one variant
	moreTries    = 8  // than the round before, and for each further variant
	choice       = 3  // promising tries, for each variant, after which a round makes no more
	maxVetted    = 3  // tries in a round, for each variant; three times as many while finds are lacking
	spares       = 2  // tries that are kept unvetted, for a find that fails its confirmation
	maxRounds    = 6
	harderRounds = 2 // in which a variant that is no harder does not end the search
)

// try is one set of edits, with what came of it.
type try struct {
	name      string // of its package
	edits     []replica.Patch
	inherited []replica.Patch // those of its parent
	changes   []change        // its own
	refused   bool
	mended    bool
	glimpse   *vet.Glimpse
	answer    string         // see plain
	candidate *vet.Candidate // once it is vetted
}

// change is the edit of one site.
type change struct {
	site *inputs.Site
	edit replica.Patch
}

// search looks for the variants of one question.
type search struct {
	*maker
	original questions.Record
	plan     *questions.Plan
	replica  *replica.Replica
	guide    *guide
	copies   *vet.Vetter
	inputs   *inputs.Inputs
	bare     bool // the tests have no inputs, so only their cases can change
	rng      *rand.Rand
	style    replica.Style
	loans    []*inputs.Site // to be tried each by itself, before anything else
	acts     bool           // the tests act outside their process, so each of their statements must stay, and run once
	mends    bool           // a try that fails gets a second chance

	stage     *stage
	ownStages []*stage
	lender    string // of helpers, for glances: see replica.Replica.WriteBorrowing

	base     *vet.Glimpse    // of the unedited copy
	taken    map[string]bool // the answers that a variant may not have
	paths    map[string]bool
	proposed map[string]bool
	parents  []*try // those that took a new path or gave a new answer
	fresh    []*try // those that gave a new answer
	finds    []*try // those that are vetted, each with another answer
	failures map[questions.Reason]int
	examples map[questions.Reason]string
}

// run returns the finds, the best first, and then some spares. A *questions.Refusal says why there are none.
func (s *search) run(ctx context.Context) ([]*try, error) {
	seed := fnv.New64a()
	seed.Write([]byte(s.original.ID))
	s.rng = rand.New(rand.NewPCG(uint64(s.Seed), seed.Sum64()))
	s.taken, s.paths, s.proposed = map[string]bool{plain(s.original.Answer, s.original.Tests): true}, map[string]bool{}, map[string]bool{}
	s.failures, s.examples = map[questions.Reason]int{}, map[questions.Reason]string{}

	defer func() {
		for _, stage := range s.ownStages {
			stage.remove()
		}
	}()
	if err := s.takeStage(ctx); err != nil {
		return nil, err
	}
	s.taken[plain(s.base.Answer, s.base.Tests)], s.paths[s.base.Path] = true, true
	for round := 0; round < maxRounds && len(s.finds) < s.Variants || round < harderRounds && !s.enoughHarder(); round++ {
		s.widen(round)
		if err := s.round(ctx, round); err != nil {
			return nil, err
		}
	}
	if len(s.finds) == 0 {
		return nil, s.whyNone()
	}
	slices.SortStableFunc(s.finds, func(a, b *try) int { return cmp.Compare(b.difficulty(), a.difficulty()) })
	slices.SortStableFunc(s.fresh, byPromise)
	for _, t := range s.fresh {
		if !t.refused && !slices.ContainsFunc(s.finds, func(find *try) bool { return find.answer == t.answer }) {
			s.finds = append(s.finds, t)
		}
	}
	return s.finds[:min(len(s.finds), s.Variants+spares)], nil
}

func (t *try) difficulty() float64 { return t.candidate.Record.Difficulty.Score }

func byPromise(a, b *try) int {
	return cmp.Or(cmp.Compare(b.glimpse.Score, a.glimpse.Score), len(a.edits)-len(b.edits))
}

func (s *search) enoughHarder() bool {
	count := 0
	for _, find := range s.finds {
		if s.original.Difficulty == nil || find.difficulty() > s.original.Difficulty.Score {
			count++
		}
	}
	return count >= s.Variants
}

// round makes tries: each for a glance, and the best of them to be vetted.
func (s *search) round(ctx context.Context, number int) error {
	left := firstTries + moreTries*(number+s.Variants-1) + len(s.loans)
	enough := choice * s.Variants
	if len(s.finds) >= s.Variants { // Only a harder one is sought.
		left, enough = firstTries, s.Variants
	}
	for again := true; again; again = left > 0 && len(s.finds) < s.Variants {
		var fresh []*try // with a new answer
		for promising := 0; left > 0 && promising < enough && len(fresh) < 3*choice*s.Variants; left-- {
			t, err := s.sift(ctx, s.propose(number))
			if err != nil {
				return err
			}
			if t != nil {
				if fresh = append(fresh, t); t.glimpse.Score > s.base.Score {
					promising++
				}
			}
		}
		slices.SortStableFunc(fresh, byPromise)
		if err := s.vet(ctx, fresh); err != nil {
			return err
		}
	}
	return nil
}

// sift returns a try, or its mended form, if that gives a new answer.
func (s *search) sift(ctx context.Context, t *try) (*try, error) {
	if t == nil {
		return nil, nil
	}
	if err := s.glance(ctx, t); err != nil {
		if err := s.reject(t, err); err != nil {
			return nil, err
		}
		return s.sift(ctx, s.mend(t, vet.AsRefusal(err)))
	}
	t.answer = plain(t.glimpse.Answer, t.glimpse.Tests)
	if !s.paths[t.glimpse.Path] || !s.taken[t.answer] {
		s.paths[t.glimpse.Path], s.parents = true, append(s.parents, t)
	}
	if s.taken[t.answer] {
		s.count(t, SameAnswer, "")
		return nil, nil
	}
	s.fresh = append(s.fresh, t)
	return t, nil
}

func (s *search) vet(ctx context.Context, tries []*try) error {
	for vetted, long := 0, s.failures[vet.TooLong]; len(tries) > 0; vetted++ {
		// Where the most promising run too long, the least have the best chance.
		if s.failures[vet.TooLong] >= long+2 {
			slices.Reverse(tries)
			long = math.MaxInt32
		}
		t := tries[0]
		tries = tries[1:]
		at := slices.IndexFunc(s.finds, func(find *try) bool { return find.answer == t.answer })
		if at >= 0 && t.glimpse.Score <= s.finds[at].glimpse.Score {
			vetted--
			continue
		}
		limit := maxVetted * s.Variants
		if len(s.finds) < s.Variants {
			limit *= 3
		}
		if vetted >= limit || s.enoughHarder() {
			break
		}
		if err := s.trim(ctx, t); err != nil {
			return err
		}
		switch err := s.stage.with(folderOf(s.original), s.replica, t, "", func(tests []string) error { return s.screen(ctx, t, tests) }); {
		case err != nil:
			if err := s.reject(t, err); err != nil {
				return err
			}
		case at < 0:
			s.finds = append(s.finds, t)
		case t.difficulty() > s.finds[at].difficulty():
			s.finds[at] = t
		}
	}
	return nil
}

func (s *search) screen(ctx context.Context, t *try, tests []string) (err error) {
	if t.candidate, err = assess(ctx, s.copies, tests, s.original.Spec); err != nil {
		return err
	}
	if plain(t.candidate.Record.Answer, t.candidate.Record.Tests) != t.answer {
		return questions.Refuse(questions.Unrepeatable, "a second run gives another answer")
	}
	return s.copies.Foretaste(ctx, t.candidate, s.plan)
}

func assess(ctx context.Context, v *vet.Vetter, tests []string, spec questions.Spec) (*vet.Candidate, error) {
	seen, err := v.Observe(ctx, tests)
	if err != nil {
		return nil, err
	}
	return v.Assess(ctx, seen, spec)
}
