package perturb

import (
	"bytes"
	"cmp"
	"context"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// The search is bounded by counts, so that a seed gives the same variants on any machine.
const (
	firstTries = 24 // in the first round, for one variant
	moreTries  = 8  // than the round before, and for each further variant
	choice     = 3  // promising tries, for each variant, after which a round makes no more
	maxVetted  = 3  // tries in a round, for each variant; three times as many while finds are lacking
	spares     = 1  // finds beyond those wanted, for one that fails its confirmation
	maxRounds  = 4
)

// try is one set of edits, with what came of it.
type try struct {
	name      string // of its package
	edits     []replica.Patch
	sites     []*inputs.Site // of the edits that its parent did not have
	glimpse   *vet.Glimpse
	answer    string         // see plain
	candidate *vet.Candidate // once it is vetted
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

	base     *vet.Glimpse    // of the unedited copy
	taken    map[string]bool // the answers that a variant may not have
	paths    map[string]bool
	proposed map[string]bool
	parents  []*try // those that took a new path or gave a new answer
	finds    []*try // those that are vetted, each with another answer
	failures map[questions.Reason]int
	examples map[questions.Reason]string
}

// run returns the finds, the best first, or a *questions.Refusal that says why there are none.
func (s *search) run(ctx context.Context) ([]*try, error) {
	seed := fnv.New64a()
	seed.Write([]byte(s.original.ID))
	s.rng = rand.New(rand.NewPCG(uint64(s.Seed), seed.Sum64()))
	s.taken, s.paths = map[string]bool{plain(s.original.Answer, s.original.Tests): true}, map[string]bool{}
	s.failures, s.examples = map[questions.Reason]int{}, map[questions.Reason]string{}

	var err error
	var style replica.Style
	for _, compare := range []bool{false, true} {
		style.Compare = compare
		s.replica.Relax(s.guide, style)
		s.inputs = inputs.Find(s.replica, s.guide, s.guide.hints)
		if s.bare = len(s.inputs.Sites) == 0; s.bare {
			s.inputs.AddCases(s.replica, s.guide)
		}
		s.proposed = map[string]bool{}
		if err = s.round(ctx, 0); questions.ReasonOf(err) != CopyFails {
			break
		}
	}
	for round := 1; err == nil && round < maxRounds && len(s.finds) < s.Variants; round++ {
		if !style.Forgive && len(s.finds) == 0 && s.failures[vet.Fails] >= firstTries/3*round {
			style.Forgive, s.proposed = true, map[string]bool{}
			s.replica.Relax(s.guide, style)
		}
		if round == 1 && !s.bare {
			s.inputs.AddCases(s.replica, s.guide)
		}
		s.inputs.Repeats = round == maxRounds-1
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
	slices.SortStableFunc(s.finds, func(a, b *try) int { return cmp.Compare(b.difficulty(), a.difficulty()) })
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

// round runs new tries in forks of one process: each for a glance, and the best of them to be vetted.
func (s *search) round(ctx context.Context, number int) error {
	tries := s.propose(firstTries+moreTries*(number+s.Variants-1), number)
	err := s.runTries(ctx, tries)
	// An edit that breaks the import of a conftest file keeps pytest from collecting any try.
	if rest := slices.DeleteFunc(slices.Clone(tries), s.editsAnImport); questions.ReasonOf(err) == CopyFails && len(rest) < len(tries) {
		return s.runTries(ctx, rest)
	}
	return err
}

// editsAnImport reports whether a try changes what runs when a module beside the test files is imported.
func (s *search) editsAnImport(t *try) bool {
	return slices.ContainsFunc(t.sites, func(site *inputs.Site) bool {
		return replica.Owner(site.Node) == nil && !slices.Contains(collector.FilesOf(s.replica.Tests), site.Module.Name)
	})
}

func (s *search) runTries(ctx context.Context, tries []*try) error {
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
	// The unedited copy teaches the fence what is allowed, and shows what copying alone does to the answer.
	base, err := v.Glance(ctx, stage.ids(unedited, s.replica.Tests), s.plan)
	if refusal := vet.AsRefusal(err); refusal != nil && base == nil {
		return questions.Refuse(CopyFails, "a copy with the same inputs has no answer (%s): %s", refusal.Reason, refusal.Detail)
	} else if base == nil {
		return err
	}
	s.base, s.taken[plain(base.Answer, base.Tests)], s.paths[base.Path] = base, true, true
	for again := true; again; again = len(tries) > 0 && len(s.finds) < s.Variants {
		var fresh []*try
		if fresh, tries, err = s.sift(ctx, v, stage, tries); err == nil {
			err = s.vet(ctx, v, stage, fresh)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sift returns the tries that give a new answer, the most promising first, and those that it did not need to run.
func (s *search) sift(ctx context.Context, v *vet.Vetter, stage *stage, tries []*try) (fresh, rest []*try, err error) {
	collected, err := stage.collected()
	if err != nil {
		return nil, nil, err
	}
	for promising := 0; len(tries) > 0 && promising < choice*s.Variants && len(fresh) < 3*choice*s.Variants; tries = tries[1:] {
		t := tries[0]
		ids := stage.ids(t.name, s.replica.Tests)
		err := questions.Refuse(vet.CannotRun, "pytest does not collect it under its own name")
		if !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(collected, id) }) {
			t.glimpse, err = v.Glance(ctx, ids, s.plan)
		}
		if err != nil {
			if err := s.reject(t, err); err != nil {
				return nil, nil, err
			}
			continue
		}
		t.answer = plain(t.glimpse.Answer, t.glimpse.Tests)
		if !s.paths[t.glimpse.Path] || !s.taken[t.answer] {
			s.paths[t.glimpse.Path], s.parents = true, append(s.parents, t)
		}
		if s.taken[t.answer] {
			s.count(t, SameAnswer, "")
		} else if fresh = append(fresh, t); t.glimpse.Score > s.base.Score {
			promising++
		}
	}
	slices.SortStableFunc(fresh, byPromise)
	return fresh, tries, nil
}

func (s *search) vet(ctx context.Context, v *vet.Vetter, stage *stage, tries []*try) error {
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
		if vetted >= limit || s.enoughHarder() && len(s.finds) >= s.Variants+spares {
			break
		}
		seen, err := v.Observe(ctx, stage.ids(t.name, s.replica.Tests))
		if err == nil {
			t.candidate, err = v.Assess(ctx, seen, s.original.Spec)
		}
		if err == nil && !bytes.Equal(t.candidate.Record.Answer, t.glimpse.Answer) {
			err = questions.Refuse(questions.Unrepeatable, "a second run gives another answer")
		}
		if err == nil {
			err = v.Reorder(ctx, t.candidate, s.plan, nil)
		}
		switch {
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

// plain returns an answer without what copying changes: the folders of its tests, and their package.
func plain(answer []byte, tests []string) string {
	for _, file := range collector.FilesOf(tests) {
		answer = bytes.ReplaceAll(answer, []byte(file+"::"), []byte(path.Base(file)+"::"))
	}
	return string(packageName.ReplaceAll(answer, nil))
}

// reject counts a try that was refused, and returns any other error.
func (s *search) reject(t *try, err error) error {
	refusal := vet.AsRefusal(err)
	if refusal == nil {
		return err
	}
	s.parents = slices.DeleteFunc(s.parents, func(parent *try) bool { return parent == t })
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
	for _, site := range t.sites {
		switch {
		case reason == Fenced || site.Narrow && len(t.sites) == 1:
			site.Weight /= 30
		case site.Narrow && reason == vet.Fails:
			site.Weight /= 4
		case reason == SameAnswer && t.glimpse.Path != s.base.Path: // It bears on the run, at least.
		case reason == vet.Trivial || reason == vet.GivenAway || reason == vet.TooLong:
		default:
			site.Weight *= 1 - 0.4/float64(len(t.sites))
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
