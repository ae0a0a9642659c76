package harvest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

const (
	maxWaves    = 4
	batchTests  = 20 // in one traced run
	batchEvents = vet.MaxTestEvents * 6 / 5
	waveEvents  = 80_000 // for each question, or for 40 if fewer are wanted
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
			l, err := remember(ctx, h, fmt.Sprint("list ", wave), func() (listing, error) {
				return h.list(ctx, h.beside(files, all))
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

// enough reports whether the functions found so far can fill the benchmark without many repeats.
func (h *harvester) enough() bool {
	rich := 0
	for _, t := range h.targets {
		if t.worthAsking() && slices.ContainsFunc(t.visits, func(v visit) bool { return v.Lines()-v.Incidental >= 20 && !v.slow }) {
			rich++
		}
	}
	if len(h.aim.Funcs) > 0 && len(h.aim.Files) == 0 {
		return rich >= len(h.aim.Funcs)
	}
	return rich >= h.N*2/3+1 && h.usable >= 2*h.N // Questions over several tests need tests to choose from.
}

func (h *harvester) surveyWave(ctx context.Context, wave [][]string, listed []string) error {
	var files []string
	for _, tests := range wave {
		files = append(files, collector.FileOf(tests[0]))
	}
	slices.Sort(files)
	vetter, profiles := h.vetter.Collecting(files), make([][]*vet.Profile, len(wave))
	h.progress.expect(len(wave))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(h.Jobs)
	for i, batch := range wave {
		group.Go(func() (err error) {
			profiles[i], err = remember(running, h, "survey "+suite.Digest(batch), func() ([]*vet.Profile, error) {
				return surveyFile(running, vetter, h.shortFirst(running, batch), waveEvents*max(h.N, 40)/len(wave))
			})
			h.progress.step("surveying " + collector.FileOf(batch[0]))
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
		h.unforked = h.unforked || profile.Unforked
		for _, name := range slices.Sorted(maps.Keys(profile.Funcs)) {
			if err := h.addVisit(ctx, name, visit{profile.Funcs[name], profile.Test, profile.Events, profile.Expects, profile.Slow}); err != nil {
				return err
			}
		}
	}
	return nil
}

// surveyFile returns a profile of each of a file's tests, as far as the budget of events goes.
func surveyFile(ctx context.Context, vetter *vet.Vetter, tests []string, budget int) ([]*vet.Profile, error) {
	var all []*vet.Profile
	for size := batchTests; len(tests) > 0 && budget > 0; {
		batch := first(tests, size)
		profiles, err := surveyBatch(ctx, vetter, batch)
		if err != nil {
			return nil, err
		}
		if size = batchTests; len(profiles) == 0 {
			size = (len(batch) + 1) / 2 // halving finds the test at fault
		}
		for _, p := range profiles {
			tests = slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return test == p.Test })
			if budget <= 0 {
				break
			}
			// The events of a test that rests on luck vary, and must not move the end of the survey.
			switch all = append(all, p); {
			case p.Fault == nil:
				budget -= p.Events
			case p.Fault.Reason == vet.TooLong:
				budget -= batchEvents
			default:
				budget -= vet.MaxTestEvents / 10
			}
			if p.Fault != nil {
				p.Funcs = nil
			}
		}
	}
	return all, nil
}

// surveyBatch runs tests together, and returns the profiles of those that it can judge: at least
// that of a single test, and none if one of several spoils the run for all.
func surveyBatch(ctx context.Context, vetter *vet.Vetter, tests []string) ([]*vet.Profile, error) {
	seen, err := vetter.Survey(ctx, tests, batchEvents)
	if err == nil {
		seen.Profiles = slices.DeleteFunc(seen.Profiles, func(p *vet.Profile) bool {
			// A test may have been cut short for what those before it used up.
			cut := p != seen.Profiles[0] && p.Fault != nil && p.Fault.Reason == vet.TooLong && p.Events <= vet.MaxTestEvents
			return cut || !slices.Contains(tests, p.Test)
		})
		switch {
		case len(seen.Run.Changed) > 0:
			err = seen.Run.WriteFault()
		case len(seen.Profiles) == 0:
			err = questions.Refuse(vet.CannotRun, "pytest does not run it by its id")
		default:
			return seen.Profiles, nil
		}
	}
	fault := vet.AsRefusal(err)
	if fault == nil {
		return nil, err
	} else if len(tests) > 1 {
		return nil, nil
	}
	return []*vet.Profile{{Test: tests[0], Fault: fault}}, nil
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
	if h.unforked {
		h.notes = append(h.notes, "Importing the tests leaves a thread or a process running, so each run needed a new process. "+
			"Harvesting is many times faster if that can be turned off, as with --env.")
	}
	for _, drop := range h.drops {
		if drop.Reason == string(vet.Writes) {
			h.notes = append(h.notes, fmt.Sprintf("%s ran and wrote into the repository (%s).", drop.Subject, drop.Detail))
		}
	}
	return nil
}

// barrenError says that no run with these settings can give a question, so there is nothing to resume.
type barrenError struct{ error }

func barren(format string, args ...any) error { return barrenError{fmt.Errorf(format, args...)} }
