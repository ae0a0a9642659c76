package source_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/collector/source"
)

const sampleFunc = `def f(a, *rest, k=1):
    "Doc."
    import os.path, json as j
    for i, a[0] in (
            rest):
        if i: k += 1
        elif (w := [x + k for x in a]):
            del k
    try:
        with a as b: pass
    except OSError as e:
        raise
    match a:
        case [p, *q] if p:
            def g(d=a): return rest
`

func sample(t *testing.T, python string) *source.Func {
	t.Helper()
	file, err := newTestIndex(t, python, map[string]string{"m.py": sampleFunc}).File(t.Context(), "m.py")
	require.NoError(t, err)
	return file.Funcs[0]
}

func outline(fn *source.Func) []string {
	ids := func(names []source.Name) (found []string) {
		for _, name := range names {
			found = append(found, name.ID)
		}
		return found
	}
	var lines []string
	for _, s := range fn.Stmts() {
		lines = append(lines, fmt.Sprintf("%s %d-%d %v %v", s.Node.Type, s.First, s.Last, ids(s.Reads), ids(s.Writes)))
	}
	return lines
}

func TestStatements(t *testing.T) {
	pythontest.Each(t, func(t *testing.T, python string) {
		fn := sample(t, python)
		assert.Equal(t, []string{
			"Expr 2-2 [] []", "Import 3-3 [] [os j]", "For 4-5 [a rest] [i]", "If 6-6 [i] []", "AugAssign 6-6 [k] [k]",
			"If 7-7 [a k] [w]", "Delete 8-8 [] [k]", "Try 9-9 [] []", "With 10-10 [a] [b]", "Pass 10-10 [] []",
			"ExceptHandler 11-11 [OSError] [e]", "Raise 12-12 [] []", "Match 13-13 [a] []", "match_case 14-14 [p] [p q]",
			"FunctionDef 15-15 [a] [g]",
		}, outline(fn))
		assert.Equal(t, []string{"a", "b", "e", "g", "i", "j", "k", "os", "p", "q", "rest", "w"}, fn.Locals())
		assert.True(t, fn.Stmts()[0].Docstring && fn.Stmts()[5].Elif && !fn.Stmts()[3].Elif)
		assert.Equal(t, fn.Loops(), fn.StmtsAt(5))
		assert.Len(t, fn.StmtsAt(6), 2)
		assert.True(t, fn.Handles())
		assert.False(t, fn.File.Funcs[1].Handles())
	})
}

func TestFactsRebuildTheFunctionAndSurviveCorruption(t *testing.T) {
	fn := sample(t, pythontest.Default(t))
	rebuild := func(facts []byte) (*source.Func, error) {
		return (&source.File{Text: sampleFunc}).AddFunc(&source.Func{Name: fn.Name}, facts)
	}
	again, err := rebuild(fn.Facts())
	require.NoError(t, err)
	assert.Equal(t, outline(fn), outline(again))
	assert.Equal(t, fn.Code(), again.Code())

	for _, facts := range [][]byte{nil, fn.Facts()[:99], {0x93, 0xdd, 0xff, 0xff, 0xff, 0xff}, {0x93, 0x91, 0x97, 0xdb, 0x7f, 0xff, 0xff, 0xff}} {
		_, err := rebuild(facts)
		require.Error(t, err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		facts := slices.Clone(fn.Facts())
		facts[random.IntN(len(facts))] = byte(random.IntN(128))
		if damaged, err := rebuild(facts); err == nil {
			assert.NotPanics(t, func() {
				damaged.Rethrows(12)
				for _, in := range damaged.Code() {
					damaged.Follows(source.Step{Kind: source.StepKind(random.IntN(7)), Offset: in.Offset}, source.Step{Kind: source.StepLine})
				}
			})
		}
	}
}
