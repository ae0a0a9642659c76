package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Protocol is how questions are put. A run can be resumed, and shards joined, only under the same one.
type Protocol struct {
	Sampling
	Provider string `json:"provider,omitempty"`
	Inline   int    `json:"inline_bytes,omitempty"` // source goes in the prompt, in place of tools
	MaxTurns int    `json:"max_turns,omitempty"`    // requests for one answer, repairs aside
	Repairs  int    `json:"repairs,omitempty"`      // further requests for an answer of the wrong shape

	Agent      string `json:"agent,omitempty"` // a shell command, in place of a model
	Executes   bool   `json:"executes_code"`
	Unconfined bool   `json:"unconfined,omitempty"`
}

// Settings are what a run's folder records. All but the Protocol may change when it is resumed.
type Settings struct {
	Protocol
	Limit   int    `json:"limit,omitempty"` // 0 for all questions
	Samples int    `json:"samples"`
	Price   *Price `json:"price,omitempty"`
}

// Options are those of one sitting of a run.
type Options struct {
	Settings
	Client  Model  // nil for an agent
	Server  string // where Client is, for the record
	Sandbox SandboxOptions
	Shard   suite.Shard
	Jobs    int
	MaxCost float64 // dollars for the whole run; 0 for no cap
	// Secrets are kept out of the folder and of errors.
	Secrets  []string
	Progress func(done, total int, detail string)
}

// giveUpAfter is how many questions in a row must fail before the rest are left for later.
const giveUpAfter = 8

// requestError is a failure to ask one question, which the run outlives.
type requestError struct{ error }

func (e requestError) Unwrap() error { return e.error }

type runner struct {
	Options
	folder     *folder
	workspaces map[string]*workspace.Workspace
	budget     *budget
	sandbox    *sandbox

	mu                          sync.Mutex
	done, total, failed, streak int
	firstFailure                string
	halt                        error // why nothing more is asked; requests under way are paid for, and finish
}

type task struct {
	record questions.Record
	*transcript
}

// Run asks what the folder dir does not hold yet, and fails unless every question then has its answer.
// Whatever happens, all that was paid for is kept. The account is nil if the run could not begin.
func Run(ctx context.Context, bench *suite.Suite, dir string, options Options) (_ *Account, err error) {
	if err := bench.CheckNotEmpty(); err != nil {
		return nil, err
	}
	r := &runner{Options: options}
	records := choose(bench.Records, r.Limit, r.Shard)
	if r.workspaces, err = workspace.Open(ctx, bench, records, dir); err != nil {
		return nil, err
	}
	if r.Agent != "" {
		if r.sandbox, err = newSandbox(ctx, bench, dir, r.Protocol, r.Sandbox); err != nil {
			return nil, err
		}
		defer r.sandbox.close()
		r.Secrets = append(r.Secrets, r.sandbox.secrets...)
	}
	secrets := newRedactor(r.Secrets)
	job := func(protocol Protocol) suite.Job { return protocol.job(bench, r.Shard, secrets) }
	if r.folder, err = openFolder(dir, r.Protocol, job, secrets); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.folder.Close()) }()
	tasks, err := r.resume(records)
	if err != nil {
		return nil, err
	}
	stop := r.askAll(ctx, tasks)
	if err := r.folder.writeAnswers(func(*transcript) {}); err != nil {
		return nil, errors.Join(stop, err)
	}
	if stop == nil {
		stop = r.folder.FinishResults()
	}
	if stop == nil && r.failed > 0 {
		stop = fmt.Errorf("%d of %d failed, and are not counted as wrong; the same command asks them again. The first: %s",
			r.failed, r.total, r.firstFailure)
	}
	account, err := ReadAccount(dir)
	return &account, errors.Join(stop, err)
}

// choose orders questions by a hash of their ids: a limit then takes a fair sample, a higher limit adds to
// it, and no question changes its shard.
func choose(records []questions.Record, limit int, shard suite.Shard) []questions.Record {
	rank := map[string]string{}
	for _, record := range records {
		rank[record.ID] = suite.Digest(record.ID)
	}
	records = slices.SortedFunc(slices.Values(records), func(a, b questions.Record) int { return cmp.Compare(rank[a.ID], rank[b.ID]) })
	if limit > 0 {
		records = records[:min(limit, len(records))]
	}
	return suite.Take(shard, records)
}

func (p Protocol) job(bench *suite.Suite, shard suite.Shard, secrets redactor) suite.Job {
	var fields map[string]any
	encoded, _ := json.Marshal(p) // plain data, which goes both ways without error
	_ = json.Unmarshal(encoded, &fields)
	settings := map[string]string{"benchmark": bench.Digest()}
	for name, value := range fields {
		settings[name] = secrets.Replace(fmt.Sprint(value))
	}
	return suite.Job{Command: Command, Settings: settings, Shard: shard}
}

// resume lists what is left to ask, those that failed before last.
func (r *runner) resume(records []questions.Record) (tasks []task, err error) {
	type key struct {
		id     string
		sample int
	}
	settingsPath := filepath.Join(r.folder.Dir, score.SettingsFile)
	if before := new(Settings); r.Price == nil && suite.ReadJSON(settingsPath, before) == nil {
		r.Price = before.Price
	}
	if r.MaxCost > 0 {
		r.budget = newBudget(r.Price, r.MaxCost)
	}
	earlier := map[key]*transcript{}
	err = r.folder.writeAnswers(func(t *transcript) {
		for _, message := range t.Messages {
			r.budget.charge(message.Usage)
		}
		if earlier[key{t.ID, t.Sample}] = t; t.Done {
			t.Messages = nil
		}
	})
	var again []task
	for sample := range r.Samples {
		for _, record := range records {
			fresh := &transcript{Answer: score.Answer{ID: record.ID, Sample: sample, Executes: r.Executes}}
			switch t := cmp.Or(earlier[key{record.ID, sample}], fresh); {
			case t.Done:
				r.done++
			case t.Failed != "":
				again = append(again, task{record, t})
			default:
				tasks = append(tasks, task{record, t})
			}
			r.total++
		}
	}
	return append(tasks, again...), errors.Join(err, suite.WriteFile(settingsPath, func(w io.Writer) error {
		return r.folder.encode(w, r.Settings, "  ")
	}))
}

// askAll says why it did not get through, if it did not.
func (r *runner) askAll(ctx context.Context, tasks []task) error {
	var group errgroup.Group
	group.SetLimit(r.Jobs)
	r.Progress(r.done, r.total, "")
	for _, task := range tasks {
		if r.stopped(ctx) != nil {
			break
		}
		group.Go(func() error {
			r.tally(task.transcript, r.ask(ctx, task))
			task.Messages = nil
			return nil
		})
	}
	if err := group.Wait(); err != nil || r.done == r.total && r.halt == nil {
		return err
	}
	return r.stopped(ctx)
}

func (r *runner) ask(ctx context.Context, task task) (err error) {
	if err := r.stopped(ctx); err != nil {
		return err
	}
	task.Failed, task.Server = "", r.Server
	if files := r.workspaces[task.ID]; r.sandbox != nil {
		err = r.sandbox.ask(ctx, files, task.record, task.transcript)
	} else {
		err = conversation{r, task.transcript, task.record, files}.hold(ctx)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(requestError)):
		task.Failed = r.folder.secrets.Replace(err.Error())
	case err != nil:
		return err
	}
	return cmp.Or(r.folder.conclude(task.transcript), err)
}

// tally counts an outcome, and halts the run if there is no point in going on.
func (r *runner) tally(t *transcript, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.streak = 0
	case !errors.As(err, new(requestError)):
		r.halt = cmp.Or(r.halt, err)
		return
	case errors.Is(err, ErrUnusable), errors.Is(err, errNoAgent):
		r.halt = cmp.Or(r.halt, errors.New(t.Failed))
	case !errors.Is(err, ErrOverflow):
		if r.streak++; r.streak >= giveUpAfter && r.done+1 < r.total {
			r.halt = cmp.Or(r.halt, fmt.Errorf("stopped after %d failures in a row; the same command resumes. The last: %s", r.streak, t.Failed))
		}
	}
	detail := ""
	if err != nil {
		r.failed++
		r.firstFailure = cmp.Or(r.firstFailure, t.ID+": "+t.Failed)
	}
	if r.done++; r.failed > 0 {
		detail = fmt.Sprintf("%d failed", r.failed)
	}
	r.Progress(r.done, r.total, detail)
}

func (r *runner) stopped(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(ctx.Err(), r.halt)
}
