package collector

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	notFound  = regexp.MustCompile(`(?m)^ERROR: (?:not found: |found no collectors for )(.+)$`)
	errorLine = regexp.MustCompile(`(?m)^E +(\S.*)$`)
)

// startError explains why pytest ended before it had listed its tests.
func (p *Project) startError(ctx context.Context, how launch, proc *process) error {
	output := proc.output.take()
	missing := notFound.FindStringSubmatch(output)
	switch {
	case strings.Contains(output, "No module named pytest"):
		return fmt.Errorf("%s has no pytest: install it there, or choose the repository's environment with --python", p.Python.Path)
	case missing != nil && strings.Contains(missing[1], "::") && !how.ListOnly:
		return p.noSuchTest(ctx, missing[1])
	}
	return fmt.Errorf("pytest ended (%s) before it could run a test: %s; check that `python -m pytest` works in %s. %s",
		describeExit(proc.status), causeIn(output), p.Root, Withheld)
}

func debuggerError(status error, proc *process) error {
	return fmt.Errorf("the debugger could not start (%s): %s; `fluxtrace doctor` checks the environment",
		describeExit(status), causeIn(proc.output.take()))
}

func (p *Project) noSuchTest(ctx context.Context, id string) error {
	file, name, _ := strings.Cut(id, "::")
	tests, err := p.List(ctx, []string{file})
	if err != nil {
		return err
	}
	names := make([]string, len(tests))
	for i, test := range tests {
		_, names[i], _ = strings.Cut(test.ID, "::")
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
	return fmt.Errorf("%w %s in %s; the nearest: %s", ErrNoSuchTest, name, p.fileName(file), strings.Join(names[:min(len(names), 3)], ", "))
}

// listingError says why the tests of a listing cannot run, if they cannot.
func (p *Project) listingError(args []string, listing listing) error {
	if failures := listing.Errors; len(failures) > 0 {
		err := &CollectionError{Cause: p.redactor().Replace(causeIn(failures[0].Text))}
		for _, failure := range failures {
			if failure.ID == "" { // a file outside pytest's root folder
				failure.ID = strings.Join(FilesOf(args), ", ")
			}
			err.Files = append(err.Files, failure.ID)
		}
		return err
	}
	if len(listing.Tests) == 0 {
		where := strings.Join(args, ", ")
		if len(args) == 0 {
			where = p.Root
		}
		return fmt.Errorf("%w from %s: name a file that has tests, and check the pytest arguments", ErrNoTests, where)
	}
	return nil
}

// causeIn picks the error out of what pytest printed.
func causeIn(output string) string {
	if marked := errorLine.FindAllStringSubmatch(output, -1); marked != nil {
		return marked[len(marked)-1][1]
	}
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, " ") || strings.HasPrefix(line, "=")
	})
	if len(lines) == 0 {
		return "it printed nothing"
	}
	for _, line := range lines {
		if strings.HasPrefix(line, "Fatal Python error") {
			return line
		}
	}
	return lines[len(lines)-1]
}

func describeExit(status error) string {
	if status == nil {
		return "exit status 0"
	}
	return status.Error()
}
