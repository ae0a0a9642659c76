package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
)

// ResultsFile marks a finished folder that is not a benchmark: verdicts, a model's answers, traces.
const ResultsFile = "run.json"

const jobKey = "job"

// ErrFinished is returned by Begin when the folder already holds the result of the very same job.
var ErrFinished = errors.New("already done")

// head is what the manifest of a benchmark and the ResultsFile of other folders have in common.
type head struct {
	Version int `json:"version"`
	Job     Job `json:"job"`
}

// Output is a folder that a job is filling.
type Output struct {
	Dir     string // absolute
	Journal *Journal
	job     Job
	made    bool
}

// Begin claims a folder for a job. The folder must be new, empty, or an unfinished run of the same
// job. End with Finish or FinishResults, and always call Close.
func Begin(dir string, job Job) (*Output, error) {
	if done, err := FinishedJob(dir); err == nil {
		if why := mismatch(job, done); why != "" {
			return nil, fmt.Errorf("%s already holds another run (%s): choose another folder, or remove that one", dir, why)
		}
		return nil, fmt.Errorf("%s: %w", dir, ErrFinished)
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	out := &Output{Dir: abs, job: job, made: errors.Is(err, fs.ErrNotExist)}
	if err != nil && !out.made {
		return nil, fmt.Errorf("%s cannot be the output folder: %w", dir, err)
	}
	if len(entries) > 0 && !exists(filepath.Join(dir, journalFile)) {
		return nil, fmt.Errorf("%s is not empty (it has %s): choose a new folder", dir, entries[0].Name())
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if out.Journal, err = openJournal(filepath.Join(abs, journalFile)); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	var begun Job
	if !out.Journal.Get(jobKey, &begun) {
		return out, out.Journal.Put(jobKey, job)
	}
	if why := mismatch(job, begun); why != "" {
		return nil, errors.Join(
			fmt.Errorf("%s holds another, unfinished run (%s): repeat that command to resume it, or remove the folder", dir, why),
			out.Journal.file.Close())
	}
	return out, nil
}

// CheckApart refuses an output folder that is one of the job's inputs, which no error may advise to remove.
func CheckApart(output string, inputs ...string) error {
	to, _ := os.Stat(output)
	for _, input := range inputs {
		if from, _ := os.Stat(input); os.SameFile(from, to) {
			return fmt.Errorf("%s is what this command reads, so it cannot be the output too: name a new folder with -o", output)
		}
	}
	return nil
}

// Reopen is Begin for a job that may go on after it has finished: its folder of results becomes unfinished again.
func Reopen(dir string, job Job) (*Output, error) {
	out, err := Begin(dir, job)
	if !errors.Is(err, ErrFinished) || !exists(filepath.Join(dir, ResultsFile)) {
		return out, err
	}
	if err := WriteLines(filepath.Join(dir, journalFile), []struct {
		Key   string `json:"key"`
		Value Job    `json:"value"`
	}{{jobKey, job}}); err != nil {
		return nil, err
	}
	if err := os.Remove(filepath.Join(dir, ResultsFile)); err != nil {
		return nil, err
	}
	return Begin(dir, job)
}

func mismatch(want, got Job) string {
	why := want.difference(got)
	if why == "" && want.Shard != got.Shard {
		why = fmt.Sprintf("shard is %q, not %q", got.Shard, want.Shard)
	}
	return why
}

// FinishedJob returns the job that made a finished folder of either kind.
func FinishedJob(dir string) (Job, error) {
	var h head
	if err := ReadJSON(filepath.Join(dir, ResultsFile), &h); !errors.Is(err, fs.ErrNotExist) {
		return h.Job, err
	}
	var s Suite
	err := s.readManifest(dir)
	return s.Manifest.Job, err
}

// Finish makes the folder a benchmark of the suite's repositories, records, report and places, with
// the files that were written under VariantsDir. It orders the records by repository and id, and
// completes the manifest; an empty canary becomes the job's.
func (o *Output) Finish(s *Suite) error {
	s.Dir, s.Report = o.Dir, s.Report.tidied()
	s.Manifest.Version, s.Manifest.Tool, s.Manifest.Job = Version, collector.Version(), o.job
	s.Manifest.Canary = cmp.Or(s.Manifest.Canary, o.job.Canary())
	slices.SortFunc(s.Manifest.Repos, func(a, b Repo) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Records, func(a, b questions.Record) int {
		return cmp.Or(strings.Compare(a.Repo, b.Repo), strings.Compare(a.ID, b.ID))
	})
	var err error
	if s.Manifest.Files, err = hashVariants(o.Dir); err != nil {
		return err
	}
	ignore := func(w io.Writer) error { _, err := io.WriteString(w, LocalFile+"\n"); return err }
	if err := errors.Join(
		WriteLines(filepath.Join(o.Dir, QuestionsFile), s.Records),
		WriteJSON(filepath.Join(o.Dir, ReportFile), s.Report),
		WriteJSON(filepath.Join(o.Dir, LocalFile), s.Places),
		WriteFile(filepath.Join(o.Dir, ".gitignore"), ignore),
	); err != nil {
		return err
	}
	return o.seal(ManifestFile, s.Manifest)
}

// FinishResults marks the folder as finished, with whatever the job wrote there. Merge joins such
// shards: each *.jsonl at the top by the "id" of its lines, and other files by copying.
func (o *Output) FinishResults() error { return o.seal(ResultsFile, head{Version, o.job}) }

// seal writes the file that marks the folder as finished, which must be the last.
func (o *Output) seal(name string, value any) error {
	if err := WriteJSON(filepath.Join(o.Dir, name), value); err != nil {
		return err
	}
	return os.Remove(filepath.Join(o.Dir, journalFile))
}

// Close releases the folder. An unfinished one stays to be resumed, unless it holds no progress.
func (o *Output) Close() error {
	entries, _ := os.ReadDir(o.Dir)
	if len(o.Journal.steps) <= 1 && len(entries) == 1 && entries[0].Name() == journalFile {
		return o.Discard()
	}
	return o.Journal.file.Close()
}

// Discard gives the job up, with its progress, so that the folder is free for another.
func (o *Output) Discard() error {
	err := errors.Join(os.Remove(filepath.Join(o.Dir, journalFile)), o.Journal.file.Close())
	if o.made {
		_ = os.Remove(o.Dir) // stays if anything else is in it
	}
	return err
}

// IsOutput reports whether a folder is one that fluxtrace made or is making.
func IsOutput(dir string) bool {
	return exists(filepath.Join(dir, journalFile)) ||
		exists(filepath.Join(dir, ManifestFile)) && exists(filepath.Join(dir, QuestionsFile))
}
