package harvest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// A wave of the survey takes so many test files and tests.
func (h *harvester) waveFiles() int { return max(20, h.N/2) }
func (h *harvester) waveTests() int { return max(300, h.N*6) }

// testFiles returns the files in the given folders that are named like tests, in the order of surveying them.
func (h *harvester) testFiles() []string {
	folders := slices.DeleteFunc(slices.Clone(h.Tests), func(test string) bool {
		info, err := os.Stat(h.project.Absolute(test))
		return err != nil || !info.IsDir()
	})
	if len(h.Tests) == 0 {
		folders = []string{"."}
	}
	files, _ := h.project.Source.List(folders, false) // pytest explains a bad path better
	files = slices.DeleteFunc(files, func(file string) bool {
		return !strings.HasPrefix(path.Base(file), "test_") && !strings.HasSuffix(file, "_test.py")
	})
	return ranked(files, h.fileRank)
}

// fileRank prefers larger files a little: they give more tests for one import.
func (h *harvester) fileRank(file string) float64 {
	rank := float64(h.aim.affinity(h.project.Root, file)) + h.chance(file)
	if info, err := os.Stat(h.project.Absolute(file)); err == nil {
		rank += min(float64(info.Size())/8000, 1) / 2
	}
	return rank
}

// beside returns few paths that cover all the files but the wanted ones: pytest holds each path that it
// meets against each that it must ignore.
func (h *harvester) beside(wanted, all []string) []string {
	kept := map[string]bool{".": true}
	for _, place := range slices.Concat(wanted, h.Tests) {
		place, _ = filepath.Rel(h.project.Root, h.project.Absolute(collector.FileOf(place)))
		for ; !kept[place]; place = path.Dir(place) {
			kept[place] = true
		}
	}
	var ignored []string
	for _, file := range all {
		for !kept[path.Dir(file)] {
			file = path.Dir(file)
		}
		if !kept[file] {
			ignored = append(ignored, file)
		}
	}
	return unique(ignored)
}

// shortFirst puts a file's long tests last, as they are the ones that use up its budget of events.
func (h *harvester) shortFirst(ctx context.Context, tests []string) []string {
	const short = 15 // lines
	sizes := map[string]int{}
	if file, err := h.project.Source.File(ctx, collector.FileOf(tests[0])); err == nil { // else the survey says why not
		for _, fn := range file.Funcs {
			sizes[file.Path+"::"+strings.ReplaceAll(fn.Qualname(), ".", "::")] = fn.EndLine - fn.DefLine
		}
	}
	return ranked(tests, func(test string) float64 {
		function, _, _ := strings.Cut(test, "[")
		return float64(100*h.aim.mentions(test) - sizes[function]/short)
	})
}

// listing is the tests that pytest collected.
type listing struct {
	Tests []string
	Drops []suite.Drop
}

// list collects the tests, but for those under some paths. Collecting all of a large suite would take longer
// than the harvest; naming the wanted files would overrule the project's own choice of what is a test.
func (h *harvester) list(ctx context.Context, without []string) (listing, error) {
	config := h.Config
	config.PytestArgs = slices.Clone(config.PytestArgs)
	for _, file := range without {
		config.PytestArgs = append(config.PytestArgs, "--ignore="+file)
	}
	project, err := collector.Open(ctx, config)
	if err != nil {
		return listing{}, err
	}
	defer project.Close()
	tests, err := project.List(ctx, h.Tests)
	var l listing
	if broken, ok := errors.AsType[*collector.CollectionError](err); ok && (len(tests) > 0 || len(without) > 0) {
		for i, file := range broken.Files {
			detail := ""
			if i == 0 {
				detail = ": " + broken.Cause
			}
			l.Drops = append(l.Drops, h.drop("test", file, &questions.Refusal{Reason: vet.CannotRun, Detail: "pytest cannot import it" + detail}))
		}
	} else if err != nil && (!errors.Is(err, collector.ErrNoTests) || len(without) == 0) {
		return l, err
	}
	for _, test := range tests {
		file, name, _ := strings.Cut(test.ID, "::")
		_, statErr := os.Stat(h.project.Absolute(file))
		switch function, _, _ := strings.Cut(name, "["); {
		case statErr != nil:
			return l, fmt.Errorf("%s lies outside the repository, and a benchmark can only name tests inside it: move it, or give another --repo", file)
		case test.Hypothesis:
			l.Drops = append(l.Drops, h.drop("test", test.ID, &questions.Refusal{Reason: vet.Hypothesis, Detail: "Hypothesis chooses its inputs"}))
		case path.Ext(file) == ".py" && function != "" && !strings.Contains(function, "."): // a doctest prints its own answers
			l.Tests = append(l.Tests, test.ID)
		}
	}
	return l, nil
}

// sample takes a wave of the tests that are not yet surveyed, evenly over files and test functions, and
// returns them by file in pytest's order.
func (h *harvester) sample(tests []string) [][]string {
	byFile := map[string][]string{}
	var files []string
	for _, test := range tests {
		file := collector.FileOf(test)
		if _, surveyed := h.order[test]; surveyed {
			continue
		}
		if byFile[file] = append(byFile[file], test); len(byFile[file]) == 1 {
			files = append(files, file)
		}
	}
	files = first(ranked(files, h.fileRank), h.waveFiles())
	turn := map[string]float64{}
	var all []string
	for _, file := range files {
		cases, rank := map[string]int{}, map[string]float64{}
		for _, test := range ranked(byFile[file], func(test string) float64 { return h.chance(test) }) {
			// A test function's cases come four at a time: together they make good questions over several tests.
			function, _, _ := strings.Cut(test, "[")
			rank[test] = float64(2*h.aim.mentions(test)-cases[function]/4) + h.chance(function)
			cases[function]++
		}
		weight := float64(1 + h.aim.affinity(h.project.Root, file))
		for i, test := range ranked(byFile[file], func(test string) float64 { return rank[test] }) {
			turn[test], all = -float64(i)/weight, append(all, test)
		}
	}
	chosen := map[string]bool{}
	for _, test := range first(ranked(all, func(test string) float64 { return turn[test] }), h.waveTests()) {
		chosen[test] = true
	}
	var wave [][]string
	for _, file := range files {
		if tests := slices.DeleteFunc(byFile[file], func(test string) bool { return !chosen[test] }); len(tests) > 0 {
			wave = append(wave, tests)
		}
	}
	return wave
}
