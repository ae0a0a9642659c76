package suite

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func seeded(seed string, shard Shard) Job {
	return Job{Command: "harvest", Settings: map[string]string{"seed": seed}, Shard: shard}
}

// build makes the job's share of a benchmark of six questions.
func build(t *testing.T, repo string, job Job) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), repo+strings.ReplaceAll(job.Shard.String(), "/", "of"))
	s := &Suite{Places: map[string]Place{repo: {Repo: "/nowhere/" + repo}}}
	s.Manifest.Repos = []Repo{{Name: repo, Python: "3.12.1", Files: map[string]string{"a.py": "1"}}}
	for _, i := range Take(job.Shard, []int{5, 3, 1, 0, 2, 4}) {
		s.Records = append(s.Records, questions.Record{
			ID: fmt.Sprint(repo, i), Repo: repo, Spec: questions.Spec{Ask: "call_count", Func: "a.<lambda>"},
			Tests: []string{"test_a.py::test_é"}, Answer: json.RawMessage(fmt.Sprintf(`{"function_call_count":%d}`, i)),
		})
		s.Manifest.Repos[0].Used = union(s.Manifest.Repos[0].Used, []string{fmt.Sprint(i, ".py")})
		s.Report.Drops = append(s.Report.Drops, Drop{Repo: repo, Kind: "test", Reason: "failed", Subject: fmt.Sprint(i / 4)})
	}
	out, err := Begin(dir, job)
	require.NoError(t, err)
	require.NoError(t, out.Finish(s))
	require.NoError(t, out.Close())
	return dir
}

func TestQuestionsAreReadHoweverTheyWereSaved(t *testing.T) {
	dir := build(t, "shop", seeded("1", Shard{}))
	want, err := Open(dir)
	require.NoError(t, err)
	require.Len(t, want.Records, 6)
	clean := read(t, dir, QuestionsFile)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"bom": "\ufeff" + clean, "crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "utf-16": wide,
		"blank lines": "\n" + strings.ReplaceAll(clean, "\n", "\n \n"), "no last line end": strings.TrimSpace(clean),
	} {
		write(t, filepath.Join(dir, QuestionsFile), text)
		got, err := Open(dir)
		require.NoError(t, err, name)
		assert.Equal(t, want.Records, got.Records, name)
	}
}

func TestABadFolderIsExplained(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{QuestionsFile, `"shop3"`, `"shop1"`, "questions.jsonl:4: the id shop1 is on line 2 too"},
		{QuestionsFile, `"id":"shop2",`, `"id":,`, "questions.jsonl:3: expected one JSON object"},
		{QuestionsFile, `"repo":"shop"`, `"repo":"other"`, `"other" is not in manifest.json`},
		{QuestionsFile, `"test_a.py`, `"../test_a.py`, "is not the id of a test inside"},
		{QuestionsFile, `"answer"`, `"reply"`, `has no "answer"`},
		{ManifestFile, `"version": 1`, `"version": 2, "repos": 0`, "format version 2"},
		{QuestionsFile, `"id":"shop2"`, `"id":2`, `questions.jsonl:3: "id" has a number where a string belongs; mend or remove`},
		{ManifestFile, `"version": 1`, `"version": 1.5`, `line 2: "version" has the number 1.5 where a whole number belongs; mend`},
		{LocalFile, `"/nowhere/shop"`, `[]`, `local.json is damaged: line 3: "repo" has a list where a string belongs`},
		{ManifestFile, `}`, ``, "manifest.json is damaged"},
	} {
		dir := build(t, "shop", seeded("1", Shard{}))
		write(t, filepath.Join(dir, c.file), strings.Replace(read(t, dir, c.file), c.old, c.new, 1))
		_, err := Open(dir)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAFolderIsNeverTakenFromAnotherJob(t *testing.T) {
	job := seeded("1", Shard{})
	dir := build(t, "shop", job)
	_, err := Begin(dir, job)
	require.ErrorIs(t, err, ErrFinished)
	_, err = Begin(dir, seeded("2", Shard{}))
	require.ErrorContains(t, err, `seed is "1", not "2"`)

	dir = t.TempDir()
	write(t, filepath.Join(dir, "notes.txt"), "mine")
	_, err = Begin(dir, job)
	require.ErrorContains(t, err, "not empty")
}

func TestAJobResumesAfterATornWrite(t *testing.T) {
	dir, job := filepath.Join(t.TempDir(), "out"), seeded("1", Shard{})
	out, err := Begin(dir, job)
	require.NoError(t, err)
	require.NoError(t, out.Journal.Put("a", 7))
	_, err = Begin(dir, job)
	require.ErrorContains(t, err, "another fluxtrace is writing")
	require.NoError(t, out.Close())
	write(t, filepath.Join(dir, journalFile), read(t, dir, journalFile)+`{"key":"b","val`)

	_, err = Open(dir)
	require.ErrorContains(t, err, "unfinished")
	_, err = Begin(dir, seeded("1", Shard{0, 2}))
	require.ErrorContains(t, err, "another, unfinished run")
	for _, fresh := range []int{8, 9} {
		out, err = Begin(dir, job)
		require.NoError(t, err)
		for key, want := range map[string]int{"a": 7, "b": 8} {
			got, err := Remember(out.Journal, key, func() (int, error) { return fresh, nil })
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		require.NoError(t, out.Close())
	}
}

func TestMergedShardsEqualTheSingleRun(t *testing.T) {
	shard := func(i, n int, seed string) string { return build(t, "shop", seeded(seed, Shard{i, n})) }
	single, a, b, c := build(t, "shop", seeded("1", Shard{})), shard(0, 3, "1"), shard(1, 3, "1"), shard(2, 3, "1")
	for _, order := range [][]string{{a, b, c}, {c, a, b}} {
		merged := t.TempDir()
		_, err := Merge(order, merged)
		require.NoError(t, err)
		for _, name := range []string{ManifestFile, QuestionsFile, ReportFile, LocalFile} {
			assert.Equal(t, read(t, single, name), read(t, merged, name))
		}
	}
	stranger, half := shard(1, 3, "2"), shard(1, 2, "1")
	for want, dirs := range map[string][]string{
		"missing shard 1/3":                {a, c},
		"shard 2/3 is repeated":            {c, a, b, c},
		stranger + " is a foreign shard":   {stranger, a, c},
		`seed is "2", not "1"`:             {a, b, c, stranger},
		"one of 2 shards, not of 3":        {a, half, c},
		"are the same run, repeated: give": {single, single},
	} {
		merged := filepath.Join(t.TempDir(), "merged")
		_, err := Merge(dirs, merged)
		assert.ErrorContains(t, err, want)
		assert.NoDirExists(t, merged)
	}
}

func TestShardsOfResultsAreJoinedByID(t *testing.T) {
	var dirs []string
	for i, lines := range []string{"{\"id\":\"c\"}\n{\"id\":\"a\"}\n", "{\"id\":\"b\"}\n"} {
		out, err := Begin(t.TempDir(), Job{Command: "verify", Shard: Shard{i, 2}})
		require.NoError(t, err)
		write(t, filepath.Join(out.Dir, "lines.jsonl"), lines)
		write(t, filepath.Join(out.Dir, "own", fmt.Sprint(i)), lines)
		require.NoError(t, out.FinishResults())
		require.NoError(t, out.Close())
		dirs = append(dirs, out.Dir)
	}
	merged := t.TempDir()
	_, err := Merge(dirs, merged)
	require.NoError(t, err)
	assert.Equal(t, "{\"id\":\"a\"}\n{\"id\":\"b\"}\n{\"id\":\"c\"}\n", read(t, merged, "lines.jsonl"))
	assert.Equal(t, "{\"id\":\"b\"}\n", read(t, merged, "own", "1"))
}

func TestSeveralRepositoriesAreMergedAndRelocated(t *testing.T) {
	shop, farm, merged := build(t, "shop", seeded("1", Shard{})), build(t, "farm", seeded("2", Shard{})), t.TempDir()
	write(t, filepath.Join(farm, VariantsDir, "v1", "test_a.py"), "pass")
	_, err := Merge([]string{shop, farm}, merged)
	require.NoError(t, err)
	s, err := Open(merged)
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"farm": 6, "shop": 6}, s.Summary().Repos)
	assert.Len(t, strings.Fields(s.Manifest.Canary), 2)
	assert.Contains(t, s.Manifest.Files, "variants/v1/test_a.py")
	variant := questions.Record{VariantOf: "farm1", Tests: []string{"variants/v1/test_a.py::test_a[x/../y]"}}
	assert.Equal(t, []string{merged + "/variants/v1/test_a.py::test_a[x/../y]"}, s.Tests(variant))
	assert.Equal(t, "pass", read(t, s.TestFiles(variant, "/nowhere")[0].Path))

	_, err = s.Root("farm")
	require.ErrorContains(t, err, "--repo farm=DIR")
	here := t.TempDir()
	require.ErrorContains(t, s.Relocate([]string{here}, nil), "several repositories (farm, shop)")
	require.ErrorContains(t, s.Relocate([]string{"barn=" + here}, nil), `no repository "barn"`)
	require.NoError(t, s.Relocate([]string{"farm=" + here}, nil))
	s.Repo("farm").Env = []string{"A", "B"}
	config, err := s.Config("farm", collector.Config{Env: []string{"B=1"}})
	require.NoError(t, err)
	assert.Equal(t, collector.Config{Repo: here, Env: []string{"B=1", "A"}}, config)

	other := build(t, "shop", seeded("3", Shard{}))
	write(t, filepath.Join(other, ManifestFile), strings.Replace(read(t, other, ManifestFile), `"a.py": "1"`, `"a.py": "2"`, 1))
	_, err = Merge([]string{shop, other}, t.TempDir())
	require.ErrorContains(t, err, "a different repository named shop")
}

func TestDriftNamesFilesAndPackages(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"used.py", "other.py", "same.py", "notes.txt", ".hidden/a.py", "env/pyvenv.cfg", "env/a.py"} {
		write(t, filepath.Join(root, name), "x = 1\n")
	}
	files, err := HashSources(root)
	require.NoError(t, err)
	assert.Len(t, files, 3)
	then := Repo{Python: "3.12.1", Files: files, Used: []string{"used.py", "same.py"}, Packages: map[string]string{"numpy": "1"}}

	write(t, filepath.Join(root, "used.py"), "x = 2\n")
	write(t, filepath.Join(root, "same.py"), "x = 1\r\n")
	require.NoError(t, os.Remove(filepath.Join(root, "other.py")))
	files, err = HashSources(root)
	require.NoError(t, err)
	assert.Equal(t, Drift{Used: []string{"used.py"}, Other: []string{"other.py"}, Environment: []string{"numpy was 1 and is 2"}},
		then.Drift(Repo{Python: "3.12.1", Files: files, Packages: map[string]string{"numpy": "2"}}))
}

func TestShardFlag(t *testing.T) {
	var shard Shard
	for _, bad := range []string{"", "2", "2/2", "-1/2", "0/0", "a/b", "0/999999999"} {
		assert.Error(t, shard.Set(bad), bad)
	}
	require.NoError(t, shard.Set("1/3"))
	assert.Equal(t, []string{"b", "e"}, Take(shard, strings.Split("abcde", "")))
	from, to := shard.Range(10)
	assert.Equal(t, []int{3, 6}, []int{from, to})
}

// The stored folder must never be written again: it stands for those that users already have.
func TestVersion1AlwaysOpens(t *testing.T) {
	s, err := Open("testdata/version1")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"M5_Exceptions": 1, "M7_Invariants": 1, "S2_Loops": 1}, s.Summary().Categories)
	assert.Equal(t, questions.Spec{Ask: "loop_iteration_count", Func: "shop.checkout.parcels", Loop: 15}, s.Records[0].Spec)
	// Writing it again must lose and rename nothing.
	for name, value := range map[string]any{ManifestFile: s.Manifest, ReportFile: s.Report} {
		text, err := Marshal(value)
		require.NoError(t, err)
		assert.JSONEq(t, read(t, s.Dir, name), string(text))
	}
	for i, line := range strings.Split(strings.TrimSpace(read(t, s.Dir, QuestionsFile)), "\n") {
		text, err := Marshal(s.Records[i])
		require.NoError(t, err)
		assert.JSONEq(t, line, string(text))
	}
}

func TestSubsetsOfOneRunAreMerged(t *testing.T) {
	subset := func(shard Shard, keep ...int) string {
		dir, kept := build(t, "shop", seeded("1", shard)), ""
		for _, i := range keep {
			kept += strings.SplitAfter(read(t, dir, QuestionsFile), "\n")[i]
		}
		write(t, filepath.Join(dir, QuestionsFile), kept)
		return dir
	}
	whole, half := Shard{}, Shard{0, 2}
	for want, dirs := range map[int][]string{
		2: {subset(whole, 0), subset(whole, 1)},
		3: {subset(whole, 0, 1), subset(whole, 1, 2)},
		5: {subset(half, 0), subset(half, 1), subset(Shard{1, 2}, 0, 1, 2)},
		1: {subset(half), subset(Shard{1, 2}, 0)},
	} {
		merged := t.TempDir()
		_, err := Merge(dirs, merged)
		require.NoError(t, err)
		s, err := Open(merged)
		require.NoError(t, err)
		assert.Len(t, s.Records, want)
	}
	_, err := Merge([]string{subset(whole, 0, 1), subset(whole, 1, 0)}, t.TempDir())
	require.ErrorContains(t, err, "the same run, repeated")
	_, err = Merge([]string{subset(half, 0), subset(half, 1)}, t.TempDir())
	require.ErrorContains(t, err, "missing shard 1/2")
}
