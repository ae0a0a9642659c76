// Package perturb makes variants of a benchmark's questions: the same specs, over copies of their
// tests with edited inputs. It searches for edits that give another, harder answer, and vets each
// variant as a harvested question is vetted. docs/perturb.md is its manual.
package perturb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// The reasons why a question has no variant, beside those of packages questions and vet.
const (
	CannotCopy    questions.Reason = "cannot-copy"
	OriginalFails questions.Reason = "original-fails"
	CopyFails     questions.Reason = "copy-fails" // with the original's own inputs
	NoInputs      questions.Reason = "no-inputs"
	OnlyGuarded   questions.Reason = "guarded-inputs" // paths, commands and addresses
	SameAnswer    questions.Reason = "same-answer"
	Fenced        questions.Reason = "fenced" // the tries would touch what the original does not
	Overtime      questions.Reason = "overtime"
)

// Defaults and limits of Options.
const (
	MaxVariants      = 20
	DefaultMaxMemory = 4 << 30
	DefaultTimeout   = time.Minute
)

// batchSize is how many questions share their processes.
const batchSize = 40

// Options say which variants to make, and how.
type Options struct {
	Variants  int // for each question; default: 1
	Seed      int64
	Shard     suite.Shard
	Config    collector.Config // the base for suite.Project
	Jobs      int              // questions at once; default: the number of cores
	Timeout   time.Duration    // for each test of a try, by the clock
	MaxMemory int64            // bytes of address space for a try
	// Progress is called from any goroutine, with the steps done. A question takes two: search and confirmation.
	Progress func(done, total int, detail string)
}

// Run makes the variants of a benchmark in the folder dir, or goes on with an earlier call that was
// cut short. The error wraps suite.ErrFinished if the folder already holds just these variants.
func Run(ctx context.Context, from *suite.Suite, dir string, options Options) (made *suite.Suite, err error) {
	options.Variants, options.Jobs = cmp.Or(options.Variants, 1), cmp.Or(options.Jobs, runtime.GOMAXPROCS(0))
	options.Timeout, options.MaxMemory = cmp.Or(options.Timeout, DefaultTimeout), cmp.Or(options.MaxMemory, DefaultMaxMemory)
	if changed := suite.ChangedFiles(from.Dir, from.Manifest.Files); len(changed) > 0 {
		return nil, fmt.Errorf("the benchmark's own tests have changed since it was made (%s): restore them", suite.Few(changed))
	}
	first, end := options.Shard.Range(len(from.Records))
	j := &job{Options: options, from: from, records: from.Records[first:end]}
	j.made = &suite.Suite{Places: map[string]suite.Place{}, Manifest: suite.Manifest{Repos: slices.Clone(from.Manifest.Repos)}}
	maps.Copy(j.made.Places, from.Places)
	for _, repo := range from.Manifest.Repos {
		if err := j.checkSource(repo); err != nil {
			return nil, err
		}
	}
	settings := map[string]string{"benchmark": from.Digest(), "variants": strconv.Itoa(options.Variants), "seed": fmt.Sprint(options.Seed)}
	if j.out, err = suite.Begin(dir, suite.Job{Command: "perturb", Settings: settings, Shard: options.Shard}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.out.Close()) }()
	for _, repo := range from.Manifest.Repos {
		if err := j.perturbRepo(ctx, repo.Name); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	if err := os.RemoveAll(filepath.Join(j.out.Dir, pendingDir)); err != nil {
		return nil, err
	}
	return j.made, j.out.Finish(j.made)
}

// job is one call of Run.
type job struct {
	Options
	from, made *suite.Suite
	out        *suite.Output
	records    []questions.Record // this shard's
	steps      atomic.Int64
}

func ofRepo(records []questions.Record, name string) []questions.Record {
	return slices.DeleteFunc(slices.Clone(records), func(record questions.Record) bool { return record.Repo != name })
}

// checkSource refuses a repository whose questions' answers, which variants must differ from, may no longer be true.
func (j *job) checkSource(repo suite.Repo) error {
	if len(ofRepo(j.records, repo.Name)) == 0 {
		return nil
	}
	root, err := j.from.Root(repo.Name)
	if err != nil {
		return err
	}
	if changed := repo.ChangedUsed(root); len(changed) > 0 {
		return fmt.Errorf("%s has changed since its questions were made (%s): restore it, or harvest again", repo.Name, suite.Few(changed))
	}
	return nil
}

func (j *job) step(detail string) {
	if done := int(j.steps.Add(1)); j.Progress != nil {
		j.Progress(done, 2*len(j.records), detail)
	}
}

func (j *job) perturbRepo(ctx context.Context, name string) error {
	records := ofRepo(j.records, name)
	if len(records) == 0 {
		return nil
	}
	project, err := j.from.Project(ctx, name, j.Config)
	if err != nil {
		return err
	}
	defer project.Close()
	if was := j.from.Repo(name).Python; project.Python.Version != was {
		return fmt.Errorf("the questions of %s were made with Python %s, not %s: give that one with --python", name, was, project.Python.Version)
	}
	m := &maker{Options: j.Options, from: j.from, out: j.out, vetter: vet.New(project), library: &replica.Library{Root: project.Root, Index: project.Source}}
	m.vetter.Timeout, m.vetter.MaxMemory = j.Timeout, j.MaxMemory
	m.records, m.stages.made = ofRepo(j.from.Records, name), map[company]*stage{}
	defer m.stages.remove()
	for _, record := range m.records {
		if record.VariantOf == "" {
			m.files = collector.FilesOf(slices.Concat(m.files, record.Tests))
		}
	}
	for batch := range slices.Chunk(records, batchSize) {
		if err := j.perturbBatch(ctx, m, batch); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) perturbBatch(ctx context.Context, m *maker, records []questions.Record) error {
	outcomes := make([]*outcome, len(records))
	open := func(o *outcome) bool { return len(o.Drafts) > 0 && len(o.Variants) < j.Variants }
	group, searching := errgroup.WithContext(ctx)
	group.SetLimit(j.Jobs)
	for i, record := range records {
		group.Go(func() error {
			o, err := suite.Remember(j.out.Journal, record.ID, func() (outcome, error) {
				o, err := m.find(searching, record)
				return o, cmp.Or(searching.Err(), err)
			})
			if outcomes[i] = &o; !open(&o) {
				j.step("")
			}
			j.step("searching in " + record.Repo)
			return err
		})
	}
	err := group.Wait()
	for err == nil && slices.ContainsFunc(outcomes, open) {
		err = m.confirm(ctx, records, outcomes, func(i int) error {
			if !open(outcomes[i]) {
				j.step("confirming in " + records[i].Repo)
			}
			return cmp.Or(ctx.Err(), j.out.Journal.Put(records[i].ID, outcomes[i]))
		})
	}
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		j.add(records[i], o)
	}
	return nil
}

func (j *job) add(original questions.Record, o *outcome) {
	j.made.Records = append(j.made.Records, o.Variants...)
	repo := j.made.Repo(original.Repo)
	repo.Used = slices.Compact(slices.Sorted(slices.Values(slices.Concat(repo.Used, o.Used))))
	drop := suite.Drop{Repo: original.Repo, Kind: "variant", Subject: original.ID}
	switch {
	case len(o.Variants) == j.Variants:
		return
	case len(o.Variants) > 0:
		drop.Reason, drop.Detail = "too-few", fmt.Sprintf("it has %d variants with different answers, of %d", len(o.Variants), j.Variants)
	default:
		drop.Reason, drop.Detail = string(o.Refusal.Reason), machinePath.ReplaceAllString(o.Refusal.Detail, "$1")
	}
	j.made.Report.Drops = append(j.made.Report.Drops, drop)
}
