package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/questions/eval/evaltest"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// script is a Model whose replies each use 1,000 tokens in and 100 out.
type script struct {
	reply func(Request) (Message, error)
	paid  atomic.Int64
}

func (s *script) Reply(_ context.Context, request Request) (Message, error) {
	reply, err := s.reply(request)
	if err == nil {
		s.paid.Add(1)
		reply.Role, reply.Usage = Assistant, Usage{Requests: 1, Input: 1000, Output: 100}
	}
	return reply, err
}

var readCart = Message{Calls: []Call{{ID: "1", Name: "read_file", Arguments: `{"path": "src/shop/cart.py"}`}}}

func readThenAnswer(request Request) (Message, error) {
	if len(request.Messages) == 1 {
		return readCart, nil
	}
	return Message{Text: evaltest.Gold}, nil
}

func options(client Model) Options {
	return Options{
		Settings: Settings{Protocol: Protocol{Sampling: Sampling{Model: "m"}, MaxTurns: 3, Repairs: 2}, Samples: 1},
		Client:   client, Jobs: 3, Progress: func(int, int, string) {},
	}
}

func scores(t *testing.T, bench *suite.Suite, dir string) score.RunScore {
	runs, err := score.ReadRuns([]string{dir}, bench.Records, score.Strict)
	require.NoError(t, err)
	report, err := score.NewReport(bench.Records, runs, score.Strict)
	require.NoError(t, err)
	require.Zero(t, report.Runs[0].Problems)
	return report.Runs[0]
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir)] = string(data)
		return err
	}))
	return files
}

func TestResumingPaysForNothingTwice(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 6)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	model := &script{}
	model.reply = func(request Request) (Message, error) {
		if model.paid.Load() == 2 { // in the middle of the second conversation
			interrupt()
		}
		return readThenAnswer(request)
	}
	dir, o := t.TempDir(), options(model)
	o.Jobs, o.Limit = 1, 4
	account, err := Run(ctx, bench, dir, o)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []int64{1, 3}, []int64{int64(account.Answered), account.Requests})
	assert.Equal(t, 5, scores(t, bench, dir).NotAsked)

	for _, step := range []struct{ limit, samples, answers int }{{4, 1, 4}, {4, 1, 4}, {0, 1, 6}, {0, 2, 12}} {
		o.Limit, o.Samples = step.limit, step.samples
		account, err = Run(t.Context(), bench, dir, o)
		require.NoError(t, err)
		assert.Equal(t, step.answers, scores(t, bench, dir).Correct)
		assert.EqualValues(t, 2*step.answers, model.paid.Load())
		assert.Equal(t, model.paid.Load(), account.Requests)
	}
	o.Temperature = new(0.0)
	_, err = Run(t.Context(), bench, dir, o)
	assert.ErrorContains(t, err, `temperature is "", not "0"`)
}

func TestMergedShardsEqualTheSingleRun(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 2)
	run := func(shard suite.Shard) string {
		dir, o := t.TempDir(), options(&script{reply: readThenAnswer})
		o.Shard, o.Samples = shard, 2
		_, err := Run(t.Context(), bench, dir, o)
		require.NoError(t, err)
		return dir
	}
	merged := t.TempDir()
	shards := []string{run(suite.Shard{Index: 2, Count: 3}), run(suite.Shard{Count: 3}), run(suite.Shard{Index: 1, Count: 3})}
	_, err := suite.Merge(shards, merged)
	require.NoError(t, err)
	assert.Equal(t, contents(t, run(suite.Shard{})), contents(t, merged))
}

func TestTurnsAndRepairsAreLimited(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 1)
	for name, c := range map[string]struct {
		reply  Message
		closed []bool
		status score.Status
	}{
		"a model that only reads": {readCart, []bool{false, false, true, true, true}, score.Unreadable},
		"the wrong shape":         {Message{Text: `{"loop_iteration_count": "many"}`}, []bool{false, true, true}, score.Wrong},
		"the wrong value":         {Message{Text: `{"loop_iteration_count": 1}`}, []bool{false}, score.Wrong},
	} {
		var closed []bool
		dir := t.TempDir()
		_, err := Run(t.Context(), bench, dir, options(&script{reply: func(request Request) (Message, error) {
			assert.NotContains(t, fmt.Sprint(request.Messages), evaltest.Secret)
			closed = append(closed, request.MustAnswer)
			return c.reply, nil
		}}))
		require.NoError(t, err)
		assert.Equal(t, c.closed, closed, name)
		assert.Equal(t, c.status, scores(t, bench, dir).Verdicts[0].Status, name)
	}
}

func TestFailuresAreNotWrongAndAreAskedAgain(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 20)
	model := &script{reply: func(Request) (Message, error) { return Message{}, errors.New("down for the key sk-0123456789") }}
	dir, o := t.TempDir(), options(model)
	o.Jobs, o.Secrets = 1, []string{"sk-0123456789"}
	_, err := Run(t.Context(), bench, dir, o)
	require.ErrorContains(t, err, "8 failures in a row; the same command resumes. The last: down for the key [secret]")
	run := scores(t, bench, dir)
	assert.Equal(t, []int{0, 8, 12}, []int{run.Total, run.Failed, run.NotAsked})
	assert.NotContains(t, fmt.Sprint(contents(t, dir)), "sk-0123456789")

	// A folder that holds nothing of value takes another model.
	o.Model, model.reply = "other", func(request Request) (Message, error) {
		if len(request.Messages) > 1 && strings.Contains(request.Messages[0].Text, "q7\n") {
			return Message{}, errors.New("down")
		}
		return readThenAnswer(request)
	}
	_, err = Run(t.Context(), bench, dir, o)
	require.ErrorContains(t, err, "1 of 20 failed")
	assert.Equal(t, 19, scores(t, bench, dir).Total)

	model.reply = readThenAnswer
	_, err = Run(t.Context(), bench, dir, o)
	require.NoError(t, err)
	run = scores(t, bench, dir)
	assert.Equal(t, []int{20, 0, 40}, []int{run.Correct, run.Failed, int(model.paid.Load())})
}

func TestSpendingCapHoldsAcrossWorkersAndSittings(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 20)
	model := &script{reply: func(Request) (Message, error) { return Message{Text: evaltest.Gold}, nil }}
	dir, o := t.TempDir(), options(model)
	o.Price, o.Jobs = &Price{Input: 500, Output: 5000}, 8 // a dollar a request
	for _, limit := range []float64{2.5, 2.5, 7} {
		o.MaxCost = limit
		account, err := Run(t.Context(), bench, dir, o)
		require.ErrorIs(t, err, errBudget)
		assert.EqualValues(t, int(limit), model.paid.Load())
		assert.InDelta(t, int(limit), *account.Cost, 1e-9)
	}
	blind := newBudget(o.Price, 1)
	blind.settle(0, Usage{Requests: 1})
	_, err := blind.reserve(Request{})
	assert.ErrorContains(t, err, "no token counts")
}

func TestPrices(t *testing.T) {
	price, err := ParsePrice("$2, 10,0.5")
	require.NoError(t, err)
	assert.InDelta(t, 2+2*0.5+4*2.5+10, price.Cost(Usage{Input: 7e6, Cached: 2e6, CacheWrite: 4e6, Output: 1e6, Reasoning: 5e5}), 1e-9)
	for _, text := range []string{"2", "2,-1", "nan,1", "1,2,3,4,5", ""} {
		_, err := ParsePrice(text)
		assert.Error(t, err, text)
	}
}

func TestRunningAgainLosesNeitherThePriceNorTheAnswers(t *testing.T) {
	bench, _ := evaltest.Benchmark(t, 2)
	dir, o := t.TempDir(), options(&script{reply: readThenAnswer})
	priced := o
	priced.Price = &Price{Input: 1000}
	_, err := Run(t.Context(), bench, dir, priced)
	require.NoError(t, err)
	account, err := Run(t.Context(), bench, dir, o)
	require.NoError(t, err)
	assert.Equal(t, new(4.0), account.Cost)

	require.NoError(t, os.RemoveAll(filepath.Join(dir, transcriptsDir)))
	before := contents(t, dir)
	_, err = Run(t.Context(), bench, dir, o)
	require.ErrorContains(t, err, "holds answers but no transcripts")
	assert.Equal(t, before, contents(t, dir))
}
