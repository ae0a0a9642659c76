package dataflow_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/python/randprog"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/dataflow"
	"github.com/fluxtrace/fluxtrace/questions/oracle"
)

type counted struct {
	dataflow.Pair
	Count int `json:"count,omitempty"`
}

type answer struct {
	Pairs []counted `json:"observed_def_use_pairs"`
	Slice []int     `json:"slice_lines"`
}

// truth is what testdata/truth.py saw of the definitions that share a name.
type truth struct {
	fn     *source.Func
	counts map[dataflow.Pair]int
	slices map[string][]int // at the end of the first invocation
}

func (tr *truth) pairs(withCounts bool) answer {
	pairs := []counted{}
	for _, pair := range slices.SortedFunc(maps.Keys(tr.counts), dataflow.Pair.Compare) {
		if pairs = append(pairs, counted{Pair: pair}); withCounts {
			pairs[len(pairs)-1].Count = tr.counts[pair]
		}
	}
	return answer{Pairs: pairs}
}

func opcodeTruth(t *testing.T, project *collector.Project, python string, tests []string) []*truth {
	script, err := filepath.Abs("testdata/truth.py")
	require.NoError(t, err)
	out := filepath.Join(t.TempDir(), "truth.json")
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-B", script, out}, tests...)...)
	cmd.Dir, cmd.Env = project.Root, append(os.Environ(), "PYTHONHASHSEED=0")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	data, err := os.ReadFile(out)
	require.NoError(t, err)
	var reports []struct {
		File, Name string
		Line       int
		Counts     []counted
		Slices     map[string][]int
	}
	require.NoError(t, json.Unmarshal(data, &reports))

	var truths []*truth
	byName, blurred := map[string]*truth{}, map[string]bool{}
	for _, report := range reports {
		file, err := project.Source.File(t.Context(), report.File)
		require.NoError(t, err)
		at := slices.IndexFunc(file.Funcs, func(fn *source.Func) bool { return fn.CodeName == report.Name && fn.FirstLine == report.Line })
		if at < 0 || source.IsTest(report.File) {
			continue
		}
		fn := file.Funcs[at]
		// The truth goes by name and line, which do not tell a lambda from one nested in it.
		for _, twin := range file.Funcs[at:] {
			if twin.CodeName == fn.CodeName && twin.FirstLine == fn.FirstLine && twin.Name != fn.Name {
				blurred[fn.Name], blurred[twin.Name] = true, true
			}
		}
		if byName[fn.Name] == nil {
			byName[fn.Name] = &truth{fn: fn, counts: map[dataflow.Pair]int{}, slices: report.Slices}
			truths = append(truths, byName[fn.Name])
		}
		for _, c := range report.Counts {
			if written := slices.IndexFunc(fn.Locals(), func(name string) bool { return fn.Mangle(name) == c.Variable }); written >= 0 {
				c.Variable = fn.Locals()[written]
			}
			byName[fn.Name].counts[c.Pair] += c.Count
		}
	}
	return slices.DeleteFunc(truths, func(tr *truth) bool { return blurred[tr.fn.Name] })
}

// score counts the questions of each row, and those refused.
type score struct{ asked, refused map[string]int }

// compare asks about every function that the tests reach, and holds each answer against the truth.
func (s score) compare(t *testing.T, root, python string, tests []string, rows ...string) {
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: python})
	require.NoError(t, err)
	defer project.Close()
	var jobs []questions.Job
	var wanted []answer
	var kinds []string
	for _, tr := range opcodeTruth(t, project, python, tests) {
		named := !strings.HasPrefix(tr.fn.CodeName, "<")
		add := func(spec questions.Spec, want answer) {
			if spec.Func = tr.fn.Name; slices.Contains(rows, spec.Ask) && (named || spec.Ask == "def_use_pairs") {
				jobs, wanted = append(jobs, questions.Job{Spec: spec, Tests: tests}), append(wanted, want)
				if named {
					kinds = append(kinds, spec.Ask)
				} else {
					kinds = append(kinds, spec.Ask+" of lambdas and generator expressions")
				}
			}
		}
		add(questions.Spec{Ask: "def_use_pairs"}, tr.pairs(false))
		add(questions.Spec{Ask: "def_use_counts"}, tr.pairs(true))
		for _, variable := range []string{"a", "c", "xs"} {
			if lines := tr.slices[variable]; lines != nil {
				add(questions.Spec{Ask: "data_slice", At: questions.AtExit, Variable: variable}, answer{Slice: lines})
			}
		}
	}
	require.NotEmpty(t, jobs)
	for i, result := range oracle.Ask(t.Context(), project, jobs, oracle.Options{Unconfirmed: true}) {
		spec := jobs[i].Spec
		s.asked[kinds[i]]++
		if reason := questions.ReasonOf(result.Err); reason == questions.Unsettled || reason == questions.Unfinished || reason == questions.Threads {
			if s.refused[kinds[i]]++; testing.Verbose() {
				t.Logf("refused %s %s: %v", spec.Ask, spec.Func, result.Err)
			}
		} else if assert.NoError(t, result.Err, spec.Func) {
			var got answer
			require.NoError(t, json.Unmarshal(result.Record.Answer, &got))
			missing := slices.DeleteFunc(slices.Clone(wanted[i].Pairs), func(c counted) bool { return slices.Contains(got.Pairs, c) })
			extra := slices.DeleteFunc(slices.Clone(got.Pairs), func(c counted) bool { return slices.Contains(wanted[i].Pairs, c) })
			if !assert.ObjectsAreEqual(wanted[i], got) {
				t.Errorf("wrong %s %s %s: missing %v, extra %v, slice %v for %v", spec.Ask, spec.Func, spec.Variable,
					missing, extra, got.Slice, wanted[i].Slice)
			}
		}
	}
}

func (s score) log(t *testing.T) {
	for _, kind := range slices.Sorted(maps.Keys(s.asked)) {
		t.Logf("%s: %d of %d refused (%.1f%%)", kind, s.refused[kind], s.asked[kind], 100*float64(s.refused[kind])/float64(s.asked[kind]))
	}
}

// FLUXTRACE_TEST_PROGRAMS sets the number of programs, and FLUXTRACE_TEST_SEED the first one's seed.
func TestRandomProgramsAgainstOpcodes(t *testing.T) {
	programs, batch := 10, 50
	if n, err := strconv.Atoi(os.Getenv("FLUXTRACE_TEST_PROGRAMS")); err == nil {
		programs = n
	}
	seed, _ := strconv.Atoi(os.Getenv("FLUXTRACE_TEST_SEED"))
	pythontest.Each(t, func(t *testing.T, python string) {
		s := score{map[string]int{}, map[string]int{}}
		for first := 0; first < programs; first += batch {
			root := pythontest.Repo(t, randprog.Repo(seed+first, min(batch, programs-first), 10))
			s.compare(t, root, python, []string{randprog.TestFile}, "def_use_pairs", "def_use_counts", "data_slice")
			t.Logf("after %d programs", min(first+batch, programs))
			s.log(t)
		}
		assert.LessOrEqual(t, s.refused["def_use_pairs"]*100, s.asked["def_use_pairs"]*15)
	})
}

// repository returns the folder and the tests that FLUXTRACE_TEST_REPO lists, or else the fixture's.
func repository() (root string, tests []string) {
	if args := strings.Fields(os.Getenv("FLUXTRACE_TEST_REPO")); len(args) > 0 {
		return args[0], args[1:]
	}
	return filepath.Join(pythontest.Root(), "fixtures", "shop"), []string{"tests"}
}

// The tests must do the same on each run.
func TestRepositoryAgainstOpcodes(t *testing.T) {
	root, tests := repository()
	s := score{map[string]int{}, map[string]int{}}
	s.compare(t, root, pythontest.Default(t), tests, "def_use_pairs", "def_use_counts")
	s.log(t)
}

// This needs no truth, which is slow to take on a large repository.
func TestRefusalRate(t *testing.T) {
	root, tests := repository()
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: pythontest.Default(t)})
	require.NoError(t, err)
	defer project.Close()
	var calls bytes.Buffer
	_, err = project.Record(t.Context(), collector.Request{Tests: tests, Scope: trace.Scope{Under: []string{"."}, SkipTests: true}}, &calls)
	require.NoError(t, err)
	reader, err := trace.NewReader(&calls)
	require.NoError(t, err)
	var jobs []questions.Job
	reached := map[string]bool{}
	for record, err := range reader.Records() {
		require.NoError(t, err)
		if fn, ok := record.(*trace.Func); ok && !reached[fn.Name] && !strings.HasPrefix(fn.CodeName, "<") {
			reached[fn.Name] = true
			jobs = append(jobs, questions.Job{Spec: questions.Spec{Ask: "def_use_pairs", Func: fn.Name}, Tests: tests})
		}
	}
	s := score{map[string]int{"def_use_pairs": len(jobs)}, map[string]int{}}
	for i, result := range oracle.Ask(t.Context(), project, jobs, oracle.Options{Unconfirmed: true}) {
		if result.Err != nil {
			s.refused["def_use_pairs"]++
			t.Logf("refused def_use_pairs %s: %v", jobs[i].Spec.Func, result.Err)
		}
	}
	s.log(t)
	assert.Less(t, s.refused["def_use_pairs"]*100, len(jobs)*5)
}
