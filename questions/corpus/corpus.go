// Package corpus records traces in bulk: a folder with one trace a test, and an index.
package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// IndexFile lists a folder's traces, one Entry a line, by id.
const IndexFile = "index.jsonl"

// DefaultTimeout keeps a test that hangs from holding up the others for ever.
const DefaultTimeout = 10 * time.Minute

// Entry is one test. It holds no time and no path of the machine.
type Entry struct {
	ID       string   `json:"id"`
	Trace    string   `json:"trace,omitempty"` // relative to the folder; absent if the test could not start
	Outcome  string   `json:"outcome"`
	Events   int      `json:"events"`
	Complete bool     `json:"complete"`
	Gaps     []string `json:"gaps,omitempty"` // their causes
}

// Options say what is recorded.
type Options struct {
	Selection collector.Selection
	Request   collector.Request // its limits hold for each test
	Jobs      int               // default: the number of cores
	Shard     suite.Shard
	Progress  func(done, total int, test string)
}

// Summary counts a folder's entries.
type Summary struct {
	Tests       int      `json:"tests"`
	Events      int      `json:"events"`
	Failed      int      `json:"failed"`
	Incomplete  []string `json:"incomplete"`  // ids
	Uncollected []string `json:"uncollected"` // files that pytest could not import
}

// Record traces each test alone, so that a crash costs one test, and resumes an unfinished folder.
func Record(ctx context.Context, project *collector.Project, dir string, options Options) (Summary, error) {
	request := options.Request
	request.Fork, request.Timeout = true, cmp.Or(request.Timeout, DefaultTimeout)
	var err error
	if request.Scope, err = project.FullScope(ctx, options.Selection); err != nil {
		return Summary{}, err
	}
	tests, err := project.List(ctx, request.Tests)
	broken := new(collector.CollectionError)
	if err != nil && (len(tests) == 0 || !errors.As(err, &broken)) {
		return Summary{}, err
	}
	job, err := jobOf(project, tests, options)
	if err != nil {
		return Summary{}, err
	}
	output, err := suite.Begin(dir, job)
	if errors.Is(err, suite.ErrFinished) {
		return summarise(dir, broken.Files)
	} else if err != nil {
		return Summary{}, err
	}
	defer output.Close()

	from, to := options.Shard.Range(len(tests)) // Neighbours share a file, and so a process to fork from.
	entries, err := recordAll(ctx, project, output, tests[from:to], request, options)
	if err != nil {
		return Summary{}, err
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.ID, b.ID) })
	if err := suite.WriteLines(filepath.Join(output.Dir, IndexFile), entries); err != nil {
		return Summary{}, err
	}
	if err := output.FinishResults(); err != nil {
		return Summary{}, err
	}
	return summarise(dir, broken.Files)
}

// jobOf names all that the traces depend on, so that a changed run neither resumes nor merges.
func jobOf(project *collector.Project, tests []collector.Listed, options Options) (suite.Job, error) {
	sources, err := suite.HashSources(project.Root)
	ids := make([]string, len(tests))
	for i, test := range tests {
		ids[i] = test.ID
	}
	request := options.Request
	return suite.Job{Command: "trace", Shard: options.Shard, Settings: map[string]string{
		"tests":   suite.Digest(ids, project.Config.PytestArgs),
		"sources": suite.Digest(sources),
		"python":  project.Python.Version,
		"scope":   strings.ReplaceAll(fmt.Sprintf("%q", options.Selection), project.Root+"/", ""),
		"mode":    string(request.Mode),
		"limits":  fmt.Sprint(request.MaxEvents, request.MaxValue, request.MaxMemory),
	}}, err
}

func recordAll(ctx context.Context, project *collector.Project, output *suite.Output, tests []collector.Listed,
	request collector.Request, options Options,
) ([]Entry, error) {
	if err := os.MkdirAll(filepath.Join(output.Dir, "traces"), 0o777); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	entries, done := make([]Entry, len(tests)), 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(options.Jobs, runtime.NumCPU()))
	for i, test := range tests {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			entries[i], err = suite.Remember(output.Journal, test.ID, func() (Entry, error) {
				return recordOne(ctx, project, output.Dir, test, request)
			})
			mu.Lock()
			defer mu.Unlock()
			if done++; options.Progress != nil {
				options.Progress(done, len(tests), test.ID)
			}
			return err
		})
	}
	return entries, group.Wait()
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func recordOne(ctx context.Context, project *collector.Project, dir string, test collector.Listed, request collector.Request) (Entry, error) {
	entry := Entry{ID: test.ID, Outcome: "error"}
	entry.Trace = fmt.Sprintf("traces/%.100s-%s.flux", strings.Trim(unsafeInName.ReplaceAllString(test.ID, "-"), "-"), suite.Digest(test.ID))
	request.Tests = []string{test.Argument}
	result, err := project.RecordFile(ctx, request, filepath.Join(dir, entry.Trace))
	if errors.Is(err, collector.ErrNoSuchTest) { // Its id differs from one process to the next.
		return Entry{ID: test.ID, Outcome: "error", Gaps: []string{"not-found"}}, nil
	} else if err != nil {
		return entry, err
	}
	entry.Events, entry.Complete = result.Events, len(result.Gaps) == 0
	for _, outcome := range result.Outcomes {
		entry.Outcome = outcome.Result
	}
	for _, gap := range result.Gaps {
		entry.Gaps = append(entry.Gaps, gap.Cause)
	}
	return entry, nil
}

func summarise(dir string, uncollected []string) (Summary, error) {
	summary := Summary{Incomplete: []string{}, Uncollected: append([]string{}, uncollected...)}
	err := suite.ReadLines(filepath.Join(dir, IndexFile), func(_ int, entry Entry) error {
		summary.Tests++
		summary.Events += entry.Events
		if !entry.Complete {
			summary.Incomplete = append(summary.Incomplete, entry.ID)
		} else if entry.Outcome == "failed" || entry.Outcome == "error" {
			summary.Failed++
		}
		return nil
	})
	return summary, err
}

// Err says what is missing from the folder, or is nil.
func (s Summary) Err() error {
	switch {
	case len(s.Incomplete) > 0:
		return fmt.Errorf("%d of %d traces are incomplete, the first %s: %s gives each one's cause", len(s.Incomplete), s.Tests, s.Incomplete[0], IndexFile)
	case len(s.Uncollected) > 0:
		return fmt.Errorf("pytest could not collect %s, so their tests are missing: mend them, or leave them out with -- --ignore FILE",
			suite.Few(s.Uncollected))
	}
	return nil
}
