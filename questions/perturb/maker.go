package perturb

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// pendingDir holds, in an unfinished folder, the replicas that wait for their confirmation.
const pendingDir = ".pending"

// guideEvents bounds the run of an original, which may import here what its harvest's process had loaded.
const guideEvents = 20 * vet.MaxEvents

// machinePath matches what no report may hold.
var machinePath = regexp.MustCompile(`(^|[\s'"(\[=])/[^\s'":]*/| at 0x[0-9a-f]+`)

// maker makes the variants of one repository's questions.
type maker struct {
	Options
	from    *suite.Suite
	out     *suite.Output
	vetter  *vet.Vetter
	library *replica.Library
	records []questions.Record // of all shards
	files   []string           // of the tests of those that are no variants
	stages  stages
}

// draft is a variant before its confirmation.
type draft struct {
	Package   string
	Tests     []string // relative to the package
	Edit      string
	Answer    string         // see plain
	Seeded    bool           // see vet.Copies
	Candidate *vet.Candidate // nil for a spare, which is vetted only if it is needed
}

// outcome is how far a question has come. The journal keeps it.
type outcome struct {
	Drafts   []draft // the best first
	Variants []questions.Record
	Used     []string           // the repository's files that the variants run
	Refusal  *questions.Refusal // why there is no further variant
}

// find searches for a question's variants, and writes the best under pendingDir.
func (m *maker) find(ctx context.Context, original questions.Record) (outcome, error) {
	drafts, err := m.drafts(ctx, original)
	if refusal := vet.AsRefusal(err); refusal != nil {
		return outcome{Refusal: refusal}, nil
	}
	return outcome{Drafts: drafts}, err
}

func (m *maker) drafts(ctx context.Context, original questions.Record) (drafts []draft, err error) {
	project := m.vetter.Project
	v := m.vetter
	if original.VariantOf == "" {
		v = v.Collecting(m.files)
	}
	s := &search{maker: m, original: original}
	if s.replica, err = m.gather(ctx, original); err != nil {
		return nil, errors.Join(ctx.Err(), questions.Refuse(CannotCopy, "%v", err))
	}
	if s.plan, err = questions.NewPlan(ctx, original.Spec, project.Source); err != nil {
		return nil, err
	}
	seen, err := v.Survey(ctx, m.from.Tests(original), guideEvents)
	if err == nil {
		err = seen.Run.Fault()
	}
	if refusal := vet.AsRefusal(err); refusal != nil {
		return nil, questions.Refuse(OriginalFails, "the original has no answer here (%s): %s", refusal.Reason, refusal.Detail)
	} else if err != nil {
		return nil, err
	}
	s.guide, s.copies = newGuide(seen.Run, s.plan), m.vetter.Copies(seen.HelpersSeed())
	s.guide.hints.Answer = string(original.Answer)
	if err := s.guide.learnValues(ctx, v, m.from.Tests(original), project.Source); err != nil {
		return nil, err
	}
	finds, err := s.run(ctx)
	for _, find := range finds {
		drafts = append(drafts, draft{find.name, s.replica.Tests, s.replica.Diff(find.edits), find.answer, seen.HelpersSeed(), find.candidate})
		err = errors.Join(err, s.replica.Write(m.pending(find.name), find.edits))
	}
	return drafts, err
}

func (m *maker) gather(ctx context.Context, original questions.Record) (*replica.Replica, error) {
	if original.VariantOf == "" {
		return m.library.Gather(ctx, m.library.Root, original.Tests)
	}
	home, tests := splitPackage(original.Tests)
	return m.library.Gather(ctx, filepath.Join(m.from.Dir, home), tests)
}

// splitPackage takes a variant's tests apart into the folder of their replica and their ids in it.
func splitPackage(tests []string) (folder string, ids []string) {
	for _, test := range tests {
		name, id, _ := strings.Cut(strings.TrimPrefix(test, suite.VariantsDir+"/"), "/")
		folder, ids = path.Join(suite.VariantsDir, name), append(ids, id)
	}
	return folder, ids
}

func (m *maker) pending(name string) string { return filepath.Join(m.out.Dir, pendingDir, name) }

// confirm takes as many of the outcomes' drafts as they still want. The drafts share the processes
// in which their answers are repeated.
func (m *maker) confirm(ctx context.Context, originals []questions.Record, outcomes []*outcome, done func(int) error) error {
	stage, err := newStage(fenceSettings{})
	if err != nil {
		return err
	}
	defer stage.remove()
	wanted := func(o *outcome) []draft { return o.Drafts[:min(len(o.Drafts), m.Variants-len(o.Variants))] }
	for _, o := range outcomes {
		for _, d := range wanted(o) {
			if err := stage.addFinished(m.pending(d.Package), d.Tests); err != nil {
				return err
			}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(m.Jobs)
	for i, o := range outcomes {
		if len(wanted(o)) == 0 {
			continue
		}
		group.Go(func() error {
			for _, d := range wanted(o) {
				o.Drafts = o.Drafts[1:]
				err := d.confirm(ctx, m.vetter.Copies(d.Seeded), stage, originals[i].Spec)
				if o.Refusal = vet.AsRefusal(err); err == nil {
					err = m.accept(originals[i], d, o)
				}
				if err != nil && o.Refusal == nil {
					return err
				}
			}
			return done(i)
		})
	}
	return group.Wait()
}

// confirm leaves a draft with its candidate. Which drafts share a stage depends on the shard, so the
// others must not be what measures this one, or what fails it.
func (d *draft) confirm(ctx context.Context, v *vet.Vetter, on *stage, spec questions.Spec) (err error) {
	tests := on.ids(d.Package, d.Tests)
	own := collector.FilesOf(tests)
	if d.Candidate == nil {
		if d.Candidate, err = assess(ctx, v.Collecting(own), tests, spec); err != nil {
			return err
		}
	}
	if plain(d.Candidate.Record.Answer, d.Candidate.Record.Tests) != d.Answer {
		return questions.Refuse(questions.Unrepeatable, "a second run gives another answer")
	}
	d.Candidate.Tests = tests
	if err = v.Collecting(on.files).Confirm(ctx, d.Candidate, nil); vet.AsRefusal(err) != nil && len(own) < len(on.files) {
		err = v.Collecting(own).Confirm(ctx, d.Candidate, nil)
	}
	return err
}

func (m *maker) accept(original questions.Record, d draft, o *outcome) error {
	folder := path.Join(suite.VariantsDir, d.Package)
	record := d.Candidate.Record
	record.Spec, record.Tests = original.Spec, prefixed(folder, d.Tests)
	record.ID = questions.ID(original.Repo, record.Spec, record.Tests)
	record.Repo, record.Commit, record.VariantOf, record.Edit = original.Repo, original.Commit, original.ID, d.Edit
	record.Question = whereabouts(record.Tests) + record.Question
	o.Variants = append(o.Variants, record)
	o.Used = append(o.Used, slices.DeleteFunc(slices.Clone(d.Candidate.Files), func(file string) bool {
		return m.from.Repo(original.Repo).Files[file] == ""
	})...)
	to := filepath.Join(m.out.Dir, folder)
	return errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(m.pending(d.Package))))
}

// whereabouts keeps a reader from taking the repository's tests of the same names for the variant's.
func whereabouts(tests []string) string {
	text := "The tests of this question are not the repository's own, but copies with other inputs: `" + strings.Join(collector.FilesOf(tests), "`, `") + "`."
	if slices.ContainsFunc(tests, func(test string) bool { return strings.HasSuffix(test, "]") }) {
		text += " What a test's name has in brackets is only a label, and may not show the values that it is given."
	}
	return text + "\n\n"
}
