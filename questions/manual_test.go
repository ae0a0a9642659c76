package questions_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions"
)

func TestTheManualsExamplesAreTrue(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(pythontest.Root(), "docs", "questions.md"))
	require.NoError(t, err)
	for _, row := range questions.Catalogue() {
		assert.Contains(t, string(manual), "| `"+row.Name+"` |")
	}
	files := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```python\n(# (\\S+)\n.*?)```").FindAllStringSubmatch(string(manual), -1) {
		files[block[2]] = block[1]
	}
	var examples []ruleCase
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\{.*)` \\| (refused: )?`(.*)` \\|$").FindAllStringSubmatch(string(manual), -1) {
		want := "= " + row[3]
		if row[2] != "" {
			want = "! " + row[3]
		}
		examples = append(examples, ruleCase{place: row[1], spec: row[1], want: want})
	}
	require.Len(t, examples, 7)
	project := open(t, pythontest.Repo(t, files), pythontest.Default(t))
	cases, queries, scopes := planCases(t, project, examples)
	stored := record(t, project, collector.Request{Tests: []string{"test_bins.py"}, Scope: questions.Merge(scopes...)})
	for i, result := range answer(t, stored, queries) {
		cases[i].check(t, result)
	}
}
