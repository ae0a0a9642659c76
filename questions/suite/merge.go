package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
)

// part is a finished folder that is being merged.
type part struct {
	dir string
	job Job
	// These two are of a benchmark, and zero for a folder of results.
	bench     *Suite
	questions string // a digest of its records, whatever their order
}

func openPart(dir string) (p part, err error) {
	p.dir = dir
	if p.job, err = FinishedJob(dir); err != nil || exists(filepath.Join(dir, ResultsFile)) {
		return p, err
	}
	if p.bench, err = Open(dir); err != nil {
		return p, err
	}
	p.questions = Digest(slices.SortedFunc(slices.Values(p.bench.Records), func(a, b questions.Record) int { return strings.Compare(a.ID, b.ID) }))
	return p, nil
}

// Merge joins finished folders in a new one, whose job it returns: whole benchmarks, all the shards
// of a job, or both. Their order does not matter, and the shards of one job give what the job would
// have given in a single run.
func Merge(dirs []string, to string) (Job, error) {
	var parts []part
	benchmarks := 0
	for _, dir := range dirs {
		p, err := openPart(dir)
		if err != nil {
			return Job{}, err
		}
		parts = append(parts, p)
		if p.bench != nil {
			benchmarks++
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int {
		return cmp.Or(strings.Compare(a.job.Canary(), b.job.Canary()), a.job.Shard.Index-b.job.Shard.Index,
			strings.Compare(a.questions, b.questions))
	})
	jobs, err := wholeJobs(parts)
	if err != nil {
		return Job{}, err
	}
	job, join := jobs[0], joinBenchmarks
	if subsets := subsetsOf(parts); len(subsets) > 0 {
		job = Job{Command: "merge", Settings: map[string]string{"parts": Digest(jobs, subsets)}}
	} else if len(jobs) > 1 {
		job = Job{Command: "merge", Settings: map[string]string{"parts": Digest(jobs)}}
	}
	if benchmarks < len(parts) {
		first, last := parts[0], parts[len(parts)-1]
		if len(jobs) > 1 {
			return Job{}, fmt.Errorf("%s and %s are not of one run (%s): only benchmarks can be joined across runs",
				first.dir, last.dir, first.job.difference(last.job))
		}
		join = joinResults
	}
	write, err := join(parts)
	if err != nil {
		return Job{}, err
	}
	out, err := Begin(to, job)
	if err != nil {
		return job, err
	}
	return job, errors.Join(write(out), out.Close())
}

// subsetsOf returns the questions of sorted parts that were cut from one folder, since their job does not tell them apart.
func subsetsOf(parts []part) (digests []string) {
	for i := 1; i < len(parts); i++ {
		if a, b := parts[i-1], parts[i]; a.job.Shard == b.job.Shard && a.job.difference(b.job) == "" {
			digests = append(digests, a.questions, b.questions)
		}
	}
	return digests
}

// wholeJobs returns the jobs of the parts, if each is there whole or as all of its shards, and no part repeats another.
func wholeJobs(parts []part) ([]Job, error) {
	var groups [][]part
	for _, p := range parts {
		at := slices.IndexFunc(groups, func(g []part) bool {
			return g[0].job.Shard.Count == p.job.Shard.Count && g[0].job.difference(p.job) == ""
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		for _, other := range groups[at] {
			repeated := other.job.Shard == p.job.Shard && other.questions == p.questions
			if repeated && p.job.Shard.Whole() {
				return nil, fmt.Errorf("%s and %s are the same run, repeated: give it once", other.dir, p.dir)
			} else if repeated {
				return nil, fmt.Errorf("shard %s is repeated, in %s and %s: give it once", p.job.Shard, other.dir, p.dir)
			}
		}
		groups[at] = append(groups[at], p)
	}
	var jobs []Job
	var short [][]part
	for _, group := range groups {
		if len(absentShards(group)) > 0 {
			short = append(short, group)
		}
		jobs = append(jobs, Job{Command: group[0].job.Command, Settings: group[0].job.Settings})
	}
	if len(short) == 0 {
		return jobs, nil
	}
	slices.SortStableFunc(groups, func(a, b []part) int { return len(b) - len(a) })
	slices.SortStableFunc(short, func(a, b []part) int { return len(b) - len(a) })
	main, stray := short[0], short[len(short)-1]
	if len(short) == 1 && !groups[0][0].job.Shard.Whole() {
		main = groups[0]
	}
	if main[0].dir == stray[0].dir {
		return nil, errors.New(missing(main))
	}
	why := cmp.Or(main[0].job.difference(stray[0].job), fmt.Sprintf("one of %d shards, not of %d", stray[0].job.Shard.Count, main[0].job.Shard.Count))
	return nil, fmt.Errorf("%s is a foreign shard, of another run than %s (%s); %s", stray[0].dir, main[0].dir, why, missing(short[0]))
}

func absentShards(group []part) []string {
	have := map[Shard]bool{}
	for _, p := range group {
		have[p.job.Shard] = true
	}
	var absent []string
	for shard := (Shard{Count: group[0].job.Shard.Count}); shard.Index < shard.Count; shard.Index++ {
		if !have[shard] {
			absent = append(absent, shard.String())
		}
	}
	return absent
}

func missing(group []part) string {
	return fmt.Sprintf("the run of %s is missing shard %s: make it with --shard, and give its folder too", group[0].dir, Few(absentShards(group)))
}

// joinBenchmarks checks that the parts fit together, and returns what writes them as one.
func joinBenchmarks(parts []part) (func(*Output) error, error) {
	all := &Suite{Places: map[string]Place{}}
	var canaries []string
	files, seen := copies{}, map[string]int{}
	for _, p := range parts {
		s := p.bench
		for _, repo := range s.Manifest.Repos {
			if err := all.addRepo(repo); err != nil {
				return nil, fmt.Errorf("%s: %w", p.dir, err)
			}
		}
		for _, record := range s.Records {
			if at, ok := seen[record.ID]; !ok {
				seen[record.ID] = len(all.Records)
				all.Records = append(all.Records, record)
			} else if first := all.Records[at]; Digest(first.Spec, first.Tests, first.Answer) != Digest(record.Spec, record.Tests, record.Answer) {
				return nil, fmt.Errorf("%s: another benchmark has a different question with the id %s: remove one of them", p.dir, record.ID)
			}
		}
		if err := files.add(p.dir, filepath.Join(p.dir, VariantsDir), notCache); err != nil {
			return nil, err
		}
		canaries = union(canaries, strings.Fields(s.Manifest.Canary))
		all.Report.Notes = append(all.Report.Notes, s.Report.Notes...)
		all.Report.Drops = append(all.Report.Drops, s.Report.Drops...)
		maps.Copy(all.Places, s.Places)
	}
	if len(all.Records) == 0 {
		return nil, fmt.Errorf("there is nothing to merge: %w", parts[0].bench.CheckNotEmpty())
	}
	all.Manifest.Canary = strings.Join(canaries, " ")
	return func(out *Output) error {
		if err := files.write(out.Dir); err != nil {
			return err
		}
		return out.Finish(all)
	}, nil
}

func (s *Suite) addRepo(repo Repo) error {
	known := s.Repo(repo.Name)
	if known == nil {
		s.Manifest.Repos = append(s.Manifest.Repos, repo)
		return nil
	}
	why := known.Drift(repo).String()
	if why == "" && Digest(known.Env, known.PytestArgs) != Digest(repo.Env, repo.PytestArgs) {
		why = "its --env names or pytest arguments differ"
	}
	if why != "" {
		return fmt.Errorf("another benchmark has a different repository named %s (%s): harvest one of them under another --name", repo.Name, why)
	}
	known.Used = union(known.Used, repo.Used)
	return nil
}

// joinResults joins the shards of a job whose folders are not benchmarks.
func joinResults(parts []part) (func(*Output) error, error) {
	type row struct {
		id   string
		text json.RawMessage
	}
	files, tables := copies{}, map[string][]row{}
	for _, p := range parts {
		var names []string
		err := files.add(p.dir, p.dir, func(path string, entry fs.DirEntry) bool {
			top := filepath.Dir(path) == filepath.Clean(p.dir)
			if top && filepath.Ext(path) == ".jsonl" {
				names = append(names, entry.Name())
				return false
			}
			return !top || entry.Name() != ResultsFile
		})
		for _, name := range names {
			tables[name] = append(tables[name], nil...) // a table without rows is still written
			err = errors.Join(err, ReadLines(filepath.Join(p.dir, name), func(_ int, text json.RawMessage) error {
				var key struct{ ID string }
				err := json.Unmarshal(text, &key)
				tables[name] = append(tables[name], row{key.ID, text})
				return err
			}))
		}
		if err != nil {
			return nil, err
		}
	}
	return func(out *Output) error {
		err := files.write(out.Dir)
		for name, rows := range tables {
			slices.SortStableFunc(rows, func(a, b row) int { return strings.Compare(a.id, b.id) })
			var lines []json.RawMessage
			for _, r := range rows {
				lines = append(lines, r.text)
			}
			err = errors.Join(err, WriteLines(filepath.Join(out.Dir, name), lines))
		}
		if err != nil {
			return err
		}
		return out.FinishResults()
	}, nil
}

// copies maps the name of a file in the merged folder to the file that it is a copy of.
type copies map[string]string

func (c copies) add(base, top string, keep func(string, fs.DirEntry) bool) error {
	return walk(base, top, keep, func(name string) error {
		path := filepath.Join(base, name)
		if first, ok := c[name]; ok {
			a, errA := os.ReadFile(first)
			b, errB := os.ReadFile(path)
			if err := errors.Join(errA, errB); err != nil || bytes.Equal(a, b) {
				return err
			}
			return fmt.Errorf("%s and %s differ, and would be one file in the merged folder", first, path)
		}
		c[name] = path
		return nil
	})
}

func (c copies) write(dir string) error {
	for name, from := range c {
		if err := WriteFile(filepath.Join(dir, name), func(w io.Writer) error {
			file, err := os.Open(from)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.Copy(w, file)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
