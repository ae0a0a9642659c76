// Package verify derives a benchmark's gold answers again, each in a fresh process, and tells a
// wrong answer from one whose source or environment has changed.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/oracle"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// Options says what to verify, and how.
type Options struct {
	Config   collector.Config // the base for Suite.Project
	Mode     collector.Mode
	IDs      []string // none is all
	Sample   int      // so many of them, chosen by Seed; 0 is all
	Seed     int64
	Shard    suite.Shard
	Output   string                               // a folder for the verdicts, in which the run can resume; default: none
	Jobs     int                                  // runs at a time; default: the number of cores
	Progress func(done, total int, detail string) // may be called from any goroutine
}

// Run verifies a benchmark. An error says that it could not be done; Report.Err says how it went.
func Run(ctx context.Context, s *suite.Suite, options Options) (*Report, error) {
	records, err := choose(s.Records, options)
	if err != nil {
		return nil, err
	}
	v := &verifier{Options: options, suite: s, repos: map[string]*repository{}}
	defer v.close()
	state := []any{suite.ChangedFiles(s.Dir, s.Manifest.Files)}
	for _, record := range records {
		if v.repos[record.Repo] == nil {
			if err := v.open(ctx, record.Repo); err != nil {
				return nil, err
			}
			state = append(state, v.repos[record.Repo].now)
		}
	}
	records = suite.Take(options.Shard, records)
	if options.Output == "" {
		return v.verifyAll(ctx, records, v.verify)
	}
	out, err := suite.Begin(options.Output, suite.Job{Command: "verify", Shard: options.Shard, Settings: map[string]string{
		"benchmark": s.Digest(), "mode": string(options.Mode), "source and environment": suite.Digest(state),
		"questions": suite.Digest(options.IDs, options.Sample, options.Seed),
	}})
	if errors.Is(err, suite.ErrFinished) {
		return Read(options.Output)
	} else if err != nil {
		return nil, err
	}
	defer out.Close()
	report, err := v.verifyAll(ctx, records, func(ctx context.Context, record questions.Record) (Verdict, error) {
		return suite.Remember(out.Journal, record.ID, func() (Verdict, error) { return v.verify(ctx, record) })
	})
	if err != nil {
		return nil, err
	}
	return report, report.write(out)
}

func choose(all []questions.Record, options Options) ([]questions.Record, error) {
	for _, id := range options.IDs {
		if !slices.ContainsFunc(all, func(record questions.Record) bool { return record.ID == id }) {
			return nil, fmt.Errorf("the benchmark has no question %q", id)
		}
	}
	records := slices.DeleteFunc(slices.Clone(all), func(record questions.Record) bool {
		return len(options.IDs) > 0 && !slices.Contains(options.IDs, record.ID)
	})
	if len(records) == 0 {
		return nil, fmt.Errorf("%s has no questions to verify", suite.QuestionsFile)
	}
	if 0 < options.Sample && options.Sample < len(records) {
		draws := map[string]string{}
		for _, record := range records {
			draws[record.ID] = suite.Digest(options.Seed, record.ID)
		}
		slices.SortFunc(records, func(a, b questions.Record) int { return strings.Compare(draws[a.ID], draws[b.ID]) })
		records = records[:options.Sample]
	}
	return records, nil
}

type verifier struct {
	Options
	suite *suite.Suite
	repos map[string]*repository
}

type repository struct {
	project *collector.Project
	now     suite.Repo
	drift   suite.Drift
}

func (v *verifier) open(ctx context.Context, name string) error {
	project, err := v.suite.Project(ctx, name, v.Config)
	if err != nil {
		return err
	}
	r := &repository{project: project}
	v.repos[name] = r
	if _, err := project.Python.Debugpy(ctx, v.Config.Debugpy); err != nil {
		return err
	}
	if r.now, err = suite.Describe(ctx, project, name); err != nil {
		return err
	}
	r.drift = v.suite.Repo(name).Drift(r.now)
	r.drift.Used = append(r.drift.Used, suite.ChangedFiles(v.suite.Dir, v.suite.Manifest.Files)...)
	return nil
}

func (v *verifier) close() {
	for _, r := range v.repos {
		_ = r.project.Close()
	}
}

func (v *verifier) verifyAll(ctx context.Context, records []questions.Record, verify func(context.Context, questions.Record) (Verdict, error)) (*Report, error) {
	verdicts := make([]Verdict, len(records))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(v.Jobs, runtime.GOMAXPROCS(0)))
	var done atomic.Int64
	for i, record := range records {
		group.Go(func() (err error) {
			if verdicts[i], err = verify(ctx, record); v.Progress != nil {
				v.Progress(int(done.Add(1)), len(records), record.Repo)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	changes := map[string]suite.Drift{}
	for name, r := range v.repos {
		if r.drift.String() != "" {
			changes[name] = r.drift
		}
	}
	return newReport(verdicts, changes), nil
}

func (v *verifier) verify(ctx context.Context, record questions.Record) (Verdict, error) {
	r, tests := v.repos[record.Repo], v.suite.Tests(record)
	limit := vet.HangLimit
	if v.Mode == collector.Step {
		limit *= 5
	}
	result := oracle.Ask(ctx, r.project, []questions.Job{{Spec: record.Spec, Tests: tests}},
		oracle.Options{Mode: v.Mode, Cold: true, Unconfirmed: true, Timeout: limit})[0]
	verdict := Verdict{ID: record.ID, Repo: record.Repo, Status: Different}
	if result.Err != nil {
		verdict.Status, verdict.Detail = Failed, result.Err.Error()
	} else if record.VariantOf != "" {
		verdict.Detail = difference(record.Answer, []byte(suite.ByBaseName(string(result.Record.Answer), tests, r.project.Root)))
	} else {
		verdict.Detail = difference(record.Answer, result.Record.Answer)
	}
	switch {
	case verdict.Detail == "":
		verdict.Status = Confirmed
	case r.drift.String() != "":
		verdict.Status, verdict.Detail = Stale, ""
	case result.Run != nil && len(result.Run.Failures()) > 0:
		failure := result.Run.Failures()[0]
		cause, _, _ := strings.Cut(failure.Error, "\n")
		verdict.Status, verdict.Detail = Failed, fmt.Sprintf("%s fails here (%s), and so %s", failure.Test.ID, cause, verdict.Detail)
	}
	return verdict, ctx.Err()
}
