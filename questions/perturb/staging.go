package perturb

import (
	"context"
	"slices"
	"sync"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/inputs"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// manyImports is the number of modules that cost more to import in each try than a process of its own does.
const manyImports = 30

// company names the questions that share a stage. They are counted in the whole benchmark, so that a
// search goes the same way in any shard.
type company struct {
	batch  int
	config string
}

// stages are those that the searches of a repository share.
type stages struct {
	mu   sync.Mutex
	made map[company]*stage
}

func (s *stages) remove() {
	for _, stage := range s.made {
		stage.remove()
	}
}

func (m *maker) sharedStage(ctx context.Context, original questions.Record, config string) (*stage, error) {
	m.stages.mu.Lock()
	defer m.stages.mu.Unlock()
	key := company{slices.IndexFunc(m.records, func(r questions.Record) bool { return r.ID == original.ID }) / batchSize, config}
	if stage := m.stages.made[key]; stage != nil {
		return stage, nil
	}
	replicas := map[string]*replica.Replica{}
	for _, record := range m.records[key.batch*batchSize : min((key.batch+1)*batchSize, len(m.records))] {
		if r, err := m.gather(ctx, record); err == nil && r.Config() == config { // Its own search reports an error.
			replicas[folderOf(record)] = r
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	stage, err := newSearchStage(replicas, nil)
	if err == nil {
		m.stages.made[key] = stage
	}
	return stage, err
}

// takeStage finds a stage on which the unedited copy has an answer, and its tries are quick: the
// shared one, or else one of its own. The caller removes those of its own.
func (s *search) takeStage(ctx context.Context) error {
	shared, err := s.sharedStage(ctx, s.original, s.replica.Config())
	if err != nil {
		return err
	}
	if err = s.rehearse(ctx, shared); questions.ReasonOf(err) == CopyFails || err == nil && !s.base.Forked {
		err = s.rehearseAlone(ctx, nil)
	}
	if err != nil {
		return err
	}
	did, err := s.stage.conduct(folderOf(s.original))
	if err == nil && len(did.Imported) >= manyImports && s.base.Forked {
		if err = s.rehearseAlone(ctx, did.Imported); err == nil {
			did, err = s.stage.conduct(folderOf(s.original))
		}
	}
	// What a lent helper has opened would be shared by all tries, and out of the fence's sight.
	if s.acts = did.Acts; err == nil && !did.Opens && s.base.Forked && s.replica.CanBorrow() {
		err = s.rehearseBorrowing(ctx)
	}
	return err
}

// rehearseBorrowing lets glances borrow helpers unless that changes the run, as when a test module adds to a helper's registry.
func (s *search) rehearseBorrowing(ctx context.Context) error {
	s.lender = warmPackage(folderOf(s.original))
	t := &try{name: borrower}
	err := s.glance(ctx, t)
	if t.glimpse == nil || t.glimpse.Path != s.base.Path || plain(t.glimpse.Answer, t.glimpse.Tests) != plain(s.base.Answer, s.base.Tests) {
		s.lender = ""
	}
	if vet.AsRefusal(err) != nil {
		return nil
	}
	return err
}

func (s *search) rehearseAlone(ctx context.Context, ahead []string) error {
	own, err := newSearchStage(map[string]*replica.Replica{folderOf(s.original): s.replica}, ahead)
	if err != nil {
		return err
	}
	s.ownStages = append(s.ownStages, own)
	return s.rehearse(ctx, own)
}

// rehearse runs the unedited copy. That teaches the fence what is allowed, and shows what copying alone does to the answer.
func (s *search) rehearse(ctx context.Context, on *stage) (err error) {
	s.stage, s.copies = on, s.copies.CollectingLate(on.files)
	for _, s.style.Compare = range []bool{false, true} {
		s.replica.Relax(s.guide, s.style)
		base := &try{name: unedited}
		if err = s.glance(ctx, base); base.glimpse != nil {
			s.base, s.inputs = base.glimpse, inputs.Find(s.replica, s.guide, s.guide.hints)
			return nil
		} else if vet.AsRefusal(err) == nil {
			return err
		}
	}
	refusal := vet.AsRefusal(err)
	return questions.Refuse(CopyFails, "a copy with the same inputs has no answer (%s): %s", refusal.Reason, refusal.Detail)
}

// folderOf returns a question's folder on a stage. An id may be any text.
func folderOf(question questions.Record) string { return suite.Digest(question.ID)[:12] }

func (s *search) glance(ctx context.Context, t *try) error {
	return s.stage.with(folderOf(s.original), s.replica, t, s.lender, func(tests []string) (err error) {
		t.glimpse, err = s.copies.Glance(ctx, tests, s.plan)
		return err
	})
}
