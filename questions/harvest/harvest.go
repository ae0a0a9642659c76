// Package harvest builds a benchmark from a repository's own tests. It surveys a sample of them,
// proposes questions about the functions that do most, and keeps those that package vet passes.
package harvest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// MaxQuestions is the largest Options.N.
const MaxQuestions = 100_000

// The reasons for dropping a question, beside those of package vet.
const (
	NearDuplicate   questions.Reason = "near-duplicate"
	OtherDifficulty questions.Reason = "other-difficulty"
)

// Options says what to harvest.
type Options struct {
	Config   collector.Config
	Tests    []string // pytest ids or paths; none is the whole suite
	RepoName string   // of the repository; default: that of its folder
	N        int      // questions, over all shards
	Seed     int64

	Funcs, Files, Exclude []string
	Since                 string   // a git revision or a date
	Categories            []string // as ParseCategories gives them; none is all
	Difficulty            []string // levels; none is all

	Shard    suite.Shard
	Jobs     int                                  // runs at a time; default: the number of cores
	Progress func(done, total int, detail string) // may be called from any goroutine
}

// ShortError says that a benchmark was made and kept, but with fewer questions than were wanted.
type ShortError struct{ Found, Wanted int }

func (e *ShortError) Error() string {
	return fmt.Sprintf("found only %d good questions of the %d wanted, and kept them: %s says what was dropped; "+
		"ask for fewer with -n, name more tests, or widen the aim", e.Found, e.Wanted, suite.ReportFile)
}

// harvester is one harvest. The survey fills it in; after that, only what mu guards is written.
type harvester struct {
	Options
	project    *collector.Project
	vetter     *vet.Vetter
	journal    *suite.Journal
	aim        *aim
	categories []string
	progress   *progress

	order    map[string]int // the surveyed tests, with their place in pytest's order
	usable   int
	unforked bool               // some test could not be run in a fork
	targets  map[string]*target // nil for a function that questions may not name
	files    []string           // the test files that leads lie in
	notes    []string

	mu       sync.Mutex
	drops    []suite.Drop
	observed map[string]*vet.Observation // by their tests
	held     int                         // events in observed
}

// Run harvests into a folder, or resumes there. With a *ShortError it returns the benchmark too.
func Run(ctx context.Context, options Options, dir string) (*suite.Suite, error) {
	project, err := collector.Open(ctx, options.Config)
	if err != nil {
		return nil, err
	}
	defer project.Close()
	h := &harvester{Options: options, project: project, vetter: vet.New(project), order: map[string]int{}, targets: map[string]*target{}, observed: map[string]*vet.Observation{}}
	h.RepoName, h.Jobs = cmp.Or(h.RepoName, filepath.Base(project.Root)), cmp.Or(h.Jobs, runtime.GOMAXPROCS(0))
	h.categories = h.chosenCategories()
	from, to := h.Shard.Range(h.N)
	h.progress = &progress{show: h.Progress, questions: to - from}
	if h.aim, err = newAim(ctx, project, options); err != nil {
		return nil, err
	}
	// A debugpy that cannot be installed must end the harvest, and not count against each test.
	if _, err := project.Python.Debugpy(ctx, h.Config.Debugpy); err != nil {
		return nil, err
	}
	repo, err := suite.Describe(ctx, project, h.RepoName)
	if err != nil {
		return nil, err
	}
	repo.Seed = h.Seed
	out, err := suite.Begin(dir, h.job(repo))
	var s *suite.Suite
	if errors.Is(err, suite.ErrFinished) {
		s, err = suite.Open(dir)
	} else if err == nil {
		if s, err = h.harvest(ctx, out, repo); errors.As(err, new(barrenError)) {
			return nil, errors.Join(err, out.Discard())
		}
		err = errors.Join(err, out.Close())
	}
	if err != nil {
		return nil, err
	}
	if len(s.Records) < to-from {
		return s, &ShortError{len(s.Records), to - from}
	}
	return s, nil
}

func (h *harvester) job(repo suite.Repo) suite.Job {
	settings := map[string]string{
		"repo": h.RepoName, "n": fmt.Sprint(h.N), "seed": fmt.Sprint(h.Seed), "fluxtrace": collector.Version(),
		"source": suite.Digest(repo.Commit, repo.Files), "environment": suite.Digest(repo.Python, repo.Packages, repo.Env, repo.PytestArgs),
	}
	for name, values := range map[string][]string{
		"tests": h.Tests, "func": h.Funcs, "file": h.Files, "exclude": h.Exclude, "since": {h.Since},
		"category": h.Categories, "difficulty": h.Difficulty,
	} {
		if text := h.portable(strings.Join(values, " ")); text != "" {
			settings[name] = text
		}
	}
	return suite.Job{Command: "harvest", Settings: settings, Shard: h.Shard}
}

func (h *harvester) harvest(ctx context.Context, out *suite.Output, repo suite.Repo) (*suite.Suite, error) {
	h.journal = out.Journal
	if err := h.survey(ctx); err != nil {
		return nil, err
	}
	chosen, err := h.choose(ctx)
	if err != nil {
		return nil, err
	}
	s := &suite.Suite{Places: map[string]suite.Place{h.RepoName: {Repo: h.project.Root, Python: h.project.Python.Path}}}
	used := map[string]bool{}
	for _, o := range chosen {
		record := o.candidate.Record
		record.ID, record.Repo, record.Commit = questions.ID(h.RepoName, record.Spec, record.Tests), h.RepoName, repo.Commit
		s.Records = append(s.Records, record)
		for _, file := range append(o.candidate.Files, collector.FileOf(o.tests[0])) {
			used[file] = true
		}
	}
	repo.Used = slices.Sorted(maps.Keys(used))
	s.Manifest.Repos, s.Report.Drops = []suite.Repo{repo}, h.drops
	for _, text := range h.notes {
		s.Report.Notes = append(s.Report.Notes, suite.Note{Repo: h.RepoName, Text: text})
	}
	return s, out.Finish(s)
}

// remember keeps a step's result in the journal, unless an interruption may have spoilt it.
func remember[T any](ctx context.Context, h *harvester, key string, do func() (T, error)) (T, error) {
	return suite.Remember(h.journal, key, func() (T, error) {
		result, err := do()
		return result, cmp.Or(ctx.Err(), err)
	})
}

func (h *harvester) drop(kind, subject string, fault *questions.Refusal) suite.Drop {
	return suite.Drop{Repo: h.RepoName, Kind: kind, Reason: string(fault.Reason), Subject: subject, Detail: h.portable(fault.Detail)}
}

func (h *harvester) report(drops ...suite.Drop) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drops = append(h.drops, drops...)
}

var absolutePath = regexp.MustCompile(`(^|[\s'"(=:])/(?:[\w.+@-]+/)+([\w.+@-]+)`)

// portable takes this machine's folders out of a text.
func (h *harvester) portable(text string) string {
	text = strings.NewReplacer(h.project.Root+"/", "", h.project.Root, ".").Replace(text)
	return absolutePath.ReplaceAllString(text, "$1.../$2")
}
