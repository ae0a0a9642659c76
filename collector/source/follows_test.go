package source_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/source"
)

// codeLog is what testdata/steps.py saw of one code object.
type codeLog struct {
	File, Name, Qualname string
	Line                 int
	Fingerprint          uint32
	Runs                 [][3]*[3]int
	Rethrown             []struct {
		Line    int
		Handled bool
	}
}

// settraceLogs runs testdata/steps.py. With FLUXTRACE_TEST_STEPS set to a repository's folder followed
// by pytest's arguments, it logs those tests instead.
func settraceLogs(t *testing.T, python string) []codeLog {
	script, err := filepath.Abs("testdata/steps.py")
	require.NoError(t, err)
	out := filepath.Join(t.TempDir(), "steps.json")
	cmd := exec.CommandContext(t.Context(), python, "-B", script, out)
	if args := strings.Fields(os.Getenv("FLUXTRACE_TEST_STEPS")); len(args) > 0 {
		cmd.Dir, cmd.Args = args[0], append(cmd.Args, args[1:]...)
	}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	data, err := os.ReadFile(out)
	require.NoError(t, err)
	var logs []codeLog
	require.NoError(t, json.Unmarshal(data, &logs))
	return logs
}

func stepOf(s *[3]int) source.Step {
	return source.Step{Kind: source.StepKind(s[0]), Line: s[1], Offset: s[2]}
}

func TestModelAgreesWithSettrace(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		x := source.NewIndex(t.TempDir(), python, python, os.Getenv("FLUXTRACE_TEST_CACHE"))
		defer x.Close()
		var pairs, lines, dropsSeen, doublesSeen int
		rethrows := map[string]bool{}
		for _, log := range settraceLogs(t, python) {
			if _, err := os.Stat(log.File); err != nil {
				continue // code compiled from a string
			}
			file, err := x.File(t.Context(), log.File)
			require.NoError(t, err)
			at := slices.IndexFunc(file.Funcs, func(fn *source.Func) bool {
				return fn.CodeName == log.Name && fn.FirstLine == log.Line && fn.Fingerprint == log.Fingerprint
			})
			if !assert.GreaterOrEqual(t, at, 0, "no Func for the live code of %s:%d %s", log.File, log.Line, log.Name) {
				continue
			}
			fn := file.Funcs[at]
			if log.Qualname != "" {
				assert.Equal(t, file.Module+"."+log.Qualname, fn.Name)
			}
			for _, run := range log.Runs {
				if run[1] == nil {
					continue
				}
				pairs++
				prev, next := stepOf(run[1]), stepOf(run[2])
				if !fn.Follows(prev, next) {
					t.Errorf("false alarm in %s:%d %s: %v, %+v, %+v", log.File, log.Line, log.Name, run[0], prev, next)
				}
				if prev.Kind == source.StepLine {
					lines++
					if !fn.Follows(stepOf(run[0]), next) {
						dropsSeen++
					}
					if !fn.Follows(prev, prev) {
						doublesSeen++
					}
				}
			}
			for _, seen := range log.Rethrown {
				rethrows[fn.CodeName] = fn.Rethrows(seen.Line)
				assert.True(t, fn.Handles() || !fn.Rethrows(seen.Line), fn.Name)
				assert.False(t, fn.Rethrows(seen.Line) && !seen.Handled, "%s line %d", fn.Name, seen.Line)
			}
		}
		t.Logf("%d pairs; of %d line events, %d would be missed if dropped and %d if doubled",
			pairs, lines, lines-dropsSeen, lines-doublesSeen)
		assert.Greater(t, dropsSeen, lines*9/10)
		assert.Greater(t, doublesSeen, lines*9/10)
		if os.Getenv("FLUXTRACE_TEST_STEPS") == "" {
			assert.Subset(t, rethrows, map[string]bool{"bare_raise": true, "unmatched": true, "through_finally": true,
				"caught_within_finally": false, "suppressed_within_finally": false})
		}
	})
}
