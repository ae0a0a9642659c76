package harvest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

func TestAim(t *testing.T) {
	const old = "def old():\n    return 1\n\n\ndef edited():\n    return 2\n"
	root := pythontest.Repo(t, map[string]string{"pkg/é a.py": old, "pkg/b.py": "def same():\n    return 3\n", "docs/conf.py": "def side():\n    return 4\n"})
	commit := func(date string) {
		t.Setenv("GIT_COMMITTER_DATE", date+"T12:00:00Z")
		for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "-m", date}} {
			_, err := collector.Git(t.Context(), root, args...)
			require.NoError(t, err)
		}
	}
	commit("2024-01-10")
	require.NoError(t, os.WriteFile(filepath.Join(root, "pkg/é a.py"), []byte(old+"    pass\n"), 0o644))
	commit("2025-03-10")
	require.NoError(t, os.WriteFile(filepath.Join(root, "pkg/c.py"), []byte("def fresh():\n    return 5\n"), 0o644))
	project, err := collector.Open(t.Context(), collector.Config{Repo: root, Python: pythontest.Default(t)})
	require.NoError(t, err)
	defer project.Close()

	for _, c := range []struct {
		options Options
		want    []string
	}{
		{Options{}, []string{"old", "edited", "same", "fresh"}},
		{Options{Since: "HEAD~1"}, []string{"edited", "fresh"}},
		{Options{Since: "2025-01-01"}, []string{"edited", "fresh"}},
		{Options{Since: "2025-03-11"}, []string{"fresh"}},
		{Options{Since: "2020-01"}, []string{"old", "edited", "same", "fresh"}},
		{Options{Since: "HEAD~1", Files: []string{"pkg/c.py"}}, []string{"fresh"}},
		{Options{Files: []string{"docs"}, Funcs: []string{"same"}}, []string{"side", "same"}},
		{Options{Exclude: []string{"pkg/*a.py", "fresh"}}, []string{"same"}},
	} {
		a, err := newAim(t.Context(), project, c.options)
		require.NoError(t, err)
		var got []string
		for _, path := range []string{"pkg/é a.py", "pkg/b.py", "pkg/c.py", "docs/conf.py"} {
			file, err := project.Source.File(t.Context(), path)
			require.NoError(t, err)
			for _, fn := range file.Funcs {
				if a.has(fn) {
					got = append(got, fn.CodeName)
				}
			}
		}
		assert.ElementsMatch(t, c.want, got, "%+v", c.options)
	}
	_, err = newAim(t.Context(), project, Options{Since: "01/02/2024"})
	assert.ErrorContains(t, err, "neither a revision")
	_, err = newAim(t.Context(), project, Options{Exclude: []string{"nothing"}})
	assert.ErrorContains(t, err, "names no file or folder, and no function")

	repo, err := suite.Describe(t.Context(), project, "pkg")
	require.NoError(t, err)
	assert.Len(t, repo.Commit, 40)
	assert.True(t, repo.Dirty)
}

func TestCategoriesGoByNameCodeOrTopic(t *testing.T) {
	got, err := ParseCategories([]string{"loops", " s4", "M7_INVARIANTS", "S2"})
	require.NoError(t, err)
	assert.Equal(t, []string{"M2_Loops", "M7_Invariants", "S2_Loops", "S4_DataFlow"}, got)
}
