package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// listing is what a pytest process collected.
type listing struct {
	Tests    []listedTest
	Errors   []struct{ ID, Text string }
	Forkable bool // it has no other thread and no child
	Misled   bool // an import may have seen the agent's thresholds for the cycle collector
}

type listedTest struct {
	Path       string // absolute
	Name       string // the node id after the file
	Hypothesis bool
}

// Listed is a collected test.
type Listed struct {
	trace.Test
	Argument string // selects it in a Request, also when it lies outside the repository
}

// ErrNoSuchTest says that a test id selects nothing.
var ErrNoSuchTest = errors.New("no test")

// ErrNoTests says that pytest collected no test.
var ErrNoTests = errors.New("no tests were collected")

// CollectionError says that some files could not be imported.
type CollectionError struct {
	Files []string
	Cause string // the last lines of the first one's error
}

func (e *CollectionError) Error() string {
	more := ""
	if len(e.Files) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(e.Files)-1)
	}
	return fmt.Sprintf("pytest cannot collect %s%s: %s; mend that, or choose the right environment with --python. %s",
		e.Files[0], more, e.Cause, Withheld)
}

// Withheld is the reminder that goes with a test's failure.
const Withheld = "Environment variables are withheld from tests: pass any they need with --env NAME."

// List returns the tests that ids or paths select, in pytest's order, and runs none. If some files
// cannot be imported, it returns the others' tests along with a *CollectionError.
func (p *Project) List(ctx context.Context, tests []string) ([]Listed, error) {
	args, err := p.locate(tests)
	if err != nil {
		return nil, err
	}
	proc, err := p.start(ctx, launch{Args: args, HashSeed: p.hashSeed(""), ListOnly: true}, 0)
	if err != nil {
		return nil, err
	}
	defer proc.kill()
	listed := make([]Listed, len(proc.listing.Tests))
	for i, test := range proc.listing.Tests {
		listed[i] = Listed{p.testOf(test), strings.TrimSuffix(test.Path+"::"+test.Name, "::")}
	}
	return listed, p.listingError(args, proc.listing)
}

func (p *Project) hashSeed(asked string) string {
	return cmp.Or(asked, p.PinnedSeed(), "0")
}

// PinnedSeed returns the hash seed that Config.Env sets, or "".
func (p *Project) PinnedSeed() string { return lookup(p.env, "PYTHONHASHSEED") }

func (p *Project) testOf(test listedTest) trace.Test {
	id := p.fileName(test.Path)
	if test.Name != "" {
		id += "::" + test.Name
	}
	return trace.Test{ID: id, Hypothesis: test.Hypothesis}
}

// choose returns the positions of the tests that args select from a listing of their files, or nil
// if only pytest itself can tell. It then names an id that its file's tests lack, if that is why.
func (p *Project) choose(args []string, tests []listedTest) (chosen []int, absent string) {
	byFile := map[string][]int{}
	for at, test := range tests {
		byFile[test.Path] = append(byFile[test.Path], at)
	}
	taken := map[int]bool{}
	for _, arg := range args {
		file, name, _ := strings.Cut(arg, "::")
		before := len(chosen)
		for _, at := range byFile[p.Absolute(file)] {
			rest, ok := strings.CutPrefix(tests[at].Name, name)
			if !ok || name != "" && rest != "" && rest[0] != '[' && !strings.HasPrefix(rest, "::") {
				continue
			}
			if taken[at] {
				return nil, "" // pytest's versions differ on whether it runs twice
			}
			chosen, taken[at] = append(chosen, at), true
		}
		if len(chosen) == before && len(byFile[p.Absolute(file)]) > 0 {
			return nil, arg
		} else if len(chosen) == before {
			return nil, ""
		}
	}
	return chosen, ""
}
