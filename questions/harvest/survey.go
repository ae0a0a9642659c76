package harvest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

const (
	maxWaves    = 4
	batchTests  = 20 // in one traced run
	batchEvents = 3 * vet.MaxEvents
)

// survey learns which tests reach which functions, in waves until it has found enough to ask about.
func (h *harvester) survey(ctx context.Context) error {
	unlisted := h.testFiles()
	all := slices.Clone(unlisted)
	var tests []string
	for wave := 0; wave < maxWaves && !h.enough(); wave++ {
		if wave == 0 || len(unlisted) > 0 {
			h.progress.stage("collecting tests")
			files := first(unlisted, h.waveFiles())
			unlisted = unlisted[len(files):]
			l, err := suite.Remember(h.journal, fmt.Sprint("list ", wave), func() (listing, error) {
				return h.list(ctx, slices.DeleteFunc(slices.Clone(all), func(file string) bool { return slices.Contains(files, file) }))
			})
			if err != nil {
				return err
			}
			h.report(l.Drops...)
			tests = unique(append(tests, l.Tests...))
		}
		if err := h.surveyWave(ctx, h.sample(tests), tests); err != nil {
			return err
		}
	}
	return h.conclude(len(tests), len(unlisted))
}

func unique(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// enough reports whether the functions found so far can fill the benchmark without many repeats.
func (h *harvester) enough() bool {
	rich := 0
	for _, t := range h.targets {
		if t.worthAsking() && slices.ContainsFunc(t.visits, func(v visit) bool { return v.Lines() >= 20 }) {
			rich++
		}
	}
	if len(h.aim.Funcs) > 0 && len(h.aim.Files) == 0 {
		return rich >= len(h.aim.Funcs)
	}
	return rich >= h.N
}

func (h *harvester) surveyWave(ctx context.Context, wave [][]string, listed []string) error {
	var files []string
	var batches [][]string
	for _, tests := range wave {
		files = append(files, suite.FileOf(tests[0]))
		batches = slices.AppendSeq(batches, slices.Chunk(tests, batchTests))
	}
	slices.Sort(files)
	vetter, profiles := h.vetter.Collecting(files), make([][]*vet.Profile, len(batches))
	h.progress.expect(len(batches))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(h.Jobs)
	for i, batch := range batches {
		group.Go(func() (err error) {
			profiles[i], err = suite.Remember(h.journal, "survey "+suite.Digest(batch), func() ([]*vet.Profile, error) {
				return surveyBatch(running, vetter, batch)
			})
			h.progress.step("surveying " + suite.FileOf(batch[0]))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	positions := map[string]int{}
	for at, test := range listed {
		positions[test] = at
	}
	for _, profile := range slices.Concat(profiles...) {
		h.order[profile.Test] = positions[profile.Test]
		if profile.Fault != nil {
			h.report(h.drop("test", profile.Test, profile.Fault))
			continue
		}
		h.usable++
		for _, name := range slices.Sorted(maps.Keys(profile.Funcs)) {
			if err := h.addVisit(ctx, name, visit{profile.Funcs[name], profile.Test, profile.Events}); err != nil {
				return err
			}
		}
	}
	return nil
}

// surveyBatch returns a profile of each test. A test that ends the run costs only itself.
func surveyBatch(ctx context.Context, vetter *vet.Vetter, tests []string) ([]*vet.Profile, error) {
	limit := map[bool]int{true: vet.MaxEvents, false: batchEvents}[len(tests) == 1]
	seen, err := vetter.Survey(ctx, tests, limit)
	fault := vet.AsRefusal(err)
	if err != nil && fault == nil {
		return nil, err
	}
	if fault == nil && (len(seen.Run.Changed) > 0 || len(seen.Profiles) == 0) {
		fault = vet.AsRefusal(seen.Run.Fault())
	}
	if fault != nil && len(tests) == 1 {
		return []*vet.Profile{{Test: tests[0], Fault: fault}}, nil
	}
	var profiles []*vet.Profile
	rest := slices.Collect(slices.Chunk(tests, (len(tests)+1)/2)) // halving finds the test at fault
	if fault == nil && len(seen.Profiles) > 0 {
		profiles = seen.Profiles
		// The last test may have been cut short for what those before it used up.
		if last := profiles[len(profiles)-1]; len(profiles) > 1 && last.Fault != nil && last.Fault.Reason == vet.TooLong && last.Events <= vet.MaxEvents {
			profiles = profiles[:len(profiles)-1]
		}
		unreached := slices.DeleteFunc(slices.Clone(tests), func(test string) bool {
			return slices.ContainsFunc(profiles, func(p *vet.Profile) bool { return p.Test == test })
		})
		if len(unreached) < len(tests) {
			rest = slices.Collect(slices.Chunk(unreached, batchTests))
		}
	}
	for _, profile := range profiles {
		if profile.Fault != nil {
			profile.Funcs = nil
		}
	}
	for _, tests := range rest {
		if len(tests) == 1 && fault == nil && len(profiles) == 0 {
			continue
		}
		more, err := surveyBatch(ctx, vetter, tests)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, more...)
	}
	return profiles, nil
}

// conclude sums the survey up, and fails if it found nothing to ask about.
func (h *harvester) conclude(listed, unlisted int) error {
	faults := suite.Report{Drops: h.drops}
	why := suite.Tally(faults.Reasons("test"))
	if len(h.drops) > 0 {
		why += fmt.Sprintf("; for one, %s: %s", h.drops[0].Subject, h.drops[0].Detail)
	}
	functions := 0
	for _, t := range h.targets {
		if t.worthAsking() {
			functions++
		}
	}
	switch {
	case len(h.order) == 0 && len(h.drops) == 0:
		return barren("pytest found no tests in %s: give their folder, or another --repo", h.project.Root)
	case h.usable == 0:
		return barren("no passing tests that a question can rest on, of %d (%s). Check the interpreter with --python, or name other tests. %s",
			len(faults.Drops), why, collector.Withheld)
	case functions == 0 && h.aim.narrow():
		return barren("none of the %d usable tests surveyed reaches a function of %d or more statements in the code aimed at: "+
			"name tests that do, or widen --func, --file or --since", h.usable, minStatements)
	case functions == 0:
		return barren("the %d usable tests reach no function of %d or more statements in the repository: "+
			"check that they import this checkout (fluxtrace doctor), or name other tests", h.usable, minStatements)
	}
	text := fmt.Sprintf("Surveyed %d of %d collected tests: %d are usable, and reach %d functions worth asking about.", len(h.order), listed, h.usable, functions)
	if unlisted > 0 {
		text += fmt.Sprintf(" %d more test files were not collected.", unlisted)
	}
	h.notes = append(h.notes, text)
	return nil
}

// barrenError says that no run with these settings can give a question, so there is nothing to resume.
type barrenError struct{ error }

func barren(format string, args ...any) error { return barrenError{fmt.Errorf(format, args...)} }
