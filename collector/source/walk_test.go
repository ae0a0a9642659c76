package source_test

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/python/randprog"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

var (
	walkPrograms = flag.Int("walk.programs", 20, "how many random programs the walker is checked on")
	walkSeed     = flag.Int("walk.seed", 0, "the first one's seed")
)

//go:embed testdata/crowded.txt
var crowded string

// walked is one frame's moves, in the words of testdata/statements.py.
type walked struct {
	fn       *source.Func
	walker   source.Walker
	moves    []string
	doubted  map[string]bool // by statement
	events   []string
	finished bool
	err      error
}

func TestWalkerAgreesWithProgramsThatLogTheirOwnStatements(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		project, err := collector.Open(t.Context(), collector.Config{Repo: t.TempDir(), Python: python})
		require.NoError(t, err)
		files := randprog.Repo(*walkSeed, *walkPrograms, project.Python.Minor)
		files["prog_crowded.py"] = crowded
		files[randprog.TestFile] += "import prog_crowded\ndef test_crowded():\n    prog_crowded.main()\n"
		root := pythontest.Repo(t, files)
		require.NoError(t, project.Close())

		programs, err := filepath.Glob(filepath.Join(root, "prog_*.py"))
		require.NoError(t, err)
		out, err := exec.CommandContext(t.Context(), python, append([]string{"testdata/statements.py"}, programs...)...).Output()
		require.NoError(t, err)
		var truth map[string][][]string
		require.NoError(t, json.Unmarshal(out, &truth))

		moves, total, doubtful, lost, wrong := 0, 0, 0, 0, 0
		frames := walkAll(t, root, python)
		for file, want := range truth {
			if !assert.Len(t, frames[file], len(want), "invocations in %s", file) {
				continue
			}
			for i, got := range frames[file] {
				moves, total = moves+len(got.moves), total+1
				if len(got.doubted) > 0 {
					doubtful++
				}
				if got.err != nil {
					lost++ // a refusal, which Python 3.10's events in dead code can cause
					t.Log(got.err)
				} else if problem := got.differs(want[i]); problem != "" {
					if wrong++; wrong <= 3 {
						t.Errorf("%s, %s: %s\nevents: %s\n%s", file, got.fn.Name, problem, strings.Join(got.events, ", "), listing(got.fn))
					}
					break
				}
			}
		}
		require.Greater(t, moves, 100**walkPrograms)
		assert.Less(t, doubtful, total/4, "doubt must stay the exception")
		assert.LessOrEqual(t, lost, total/1000)
		t.Logf("%d programs, %d moves, %d frames (%d with a doubt, %d refused), %d wrong", len(truth), moves, total, doubtful, lost, wrong)
	})
}

// walkAll traces the programs, and returns each file's frames in order of entry.
func walkAll(t *testing.T, root, python string) map[string][]*walked {
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: python})
	require.NoError(t, err)
	defer project.Close()
	var stored bytes.Buffer
	scope := trace.Scope{Under: []string{"."}, SkipTests: true, Rest: trace.Capture{Lines: true}}
	result, err := project.Record(t.Context(), collector.Request{Tests: []string{randprog.TestFile}, Scope: scope}, &stored)
	require.NoError(t, err)
	require.NoError(t, result.Incomplete())
	reader, err := trace.NewReader(&stored)
	require.NoError(t, err)

	files, frames, walks := map[string][]*walked{}, map[int]*walked{}, map[*source.Func]*source.Walk{}
	for record, err := range reader.Records() {
		require.NoError(t, err)
		event, ok := record.(*trace.Event)
		if !ok || strings.HasPrefix(event.Func.CodeName, "<") {
			continue
		}
		fn := event.Func.Func
		// A generator that an earlier program dropped may be finalized here.
		if !strings.HasSuffix(event.Test.ID, "::test_"+strings.TrimPrefix(fn.File.Module, "prog_")) {
			continue
		}
		if walks[fn] == nil {
			walks[fn] = source.NewWalk(fn)
		}
		if frames[event.Frame] == nil {
			frames[event.Frame] = &walked{fn: fn, walker: walks[fn].Start(), doubted: map[string]bool{}}
			files[fn.File.Path] = append(files[fn.File.Path], frames[event.Frame])
		}
		frames[event.Frame].take(event)
	}
	return files
}

func (w *walked) take(event *trace.Event) {
	if w.err != nil {
		return
	}
	w.events = append(w.events, fmt.Sprintf("%s %d@%d", event.Kind, event.Line, event.Offset))
	w.finished = event.Kind == trace.Return
	var moves []source.Move
	moves, w.err = w.walker.Next(event.Step(), event.Thrown())
	for _, move := range moves {
		if move.Kind == source.MoveLine {
			continue
		}
		var word string
		node := move.Stmt.Node
		simple := len(move.Stmt.Body)+len(move.Stmt.Clauses) == 0 && !node.Is("Return", "Break", "Continue")
		switch {
		case move.Kind == source.MoveBegin:
			word = "begin"
		case move.Kind == source.MoveFinish && simple:
			word = "finish"
		case move.Kind == source.MoveSuppress:
			word = "suppress " + move.Exception.Type
		case move.Catches() && node.Parent.Is("Try"):
			word = "enter " + move.Exception.Type
		case move.Kind == source.MoveEnter:
			word = "enter"
		default:
			continue
		}
		if node.Is("match_case") {
			node = node.Child("pattern")
		}
		place := fmt.Sprintf("%d:%d", node.Line, node.Col)
		if move.Doubt {
			w.doubted[place] = true
		} else {
			w.moves = append(w.moves, place+" "+word)
		}
	}
}

// differs checks that each sure move happened, and that no move is missing but of a statement in doubt.
func (w *walked) differs(truth []string) string {
	if truth[0] != fmt.Sprint(w.fn.DefLine) {
		return "the function on line " + truth[0] + " was invoked instead"
	}
	want, rest := truth[1:], truth[1:]
	for _, move := range w.moves {
		at := slices.Index(rest, move)
		if at < 0 {
			return fmt.Sprintf("%s did not happen: got %q, want %q", move, w.moves, want)
		}
		rest = rest[at+1:]
	}
	sure := func(moves []string) []string {
		return slices.DeleteFunc(slices.Clone(moves), func(move string) bool { return w.doubted[strings.Fields(move)[0]] })
	}
	got, want := sure(w.moves), sure(want)
	if !w.finished {
		want = want[:min(len(want), len(got))] // the copy's generators may be finalized sooner
	}
	if !slices.Equal(got, want) {
		return fmt.Sprintf("got %q, want %q", got, want)
	}
	return ""
}

func listing(fn *source.Func) string {
	var text strings.Builder
	for line := fn.DefLine; line <= fn.EndLine; line++ {
		fmt.Fprintf(&text, "%4d %s\n", line, fn.File.Line(line))
	}
	return text.String()
}
