package oracle

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// confirmer returns a function that says why the first run's answer to a batch's i-th job cannot be
// trusted, or nil. The further runs that this takes are made at most once, and only if they are needed.
func (a *asker) confirmer(ctx context.Context, b *batch, runs []*run) func(i int) error {
	first := runs[0]
	again := sync.OnceValue(func() *run {
		request := a.request(b, a.scope(b), first.seed)
		request.Fork = false
		return a.run(ctx, a.enter, request, a.queries(b))
	})
	undisturbed := sync.OnceValue(func() error { return a.checkUndisturbed(ctx, b, first) })
	return func(i int) error {
		for _, repeat := range runs[1:] {
			if repeat.err != nil {
				return fmt.Errorf("the run that was to confirm the answer failed: %w", repeat.err)
			}
			change := difference(first, repeat, i)
			switch {
			case change == "":
			case repeat.seed != first.seed && again().err == nil && difference(first, again(), i) == "":
				return questions.Refuse(questions.HashSeed, "under hash seed %s, and not %s, %s: it rests on the order "+
					"of a set or on hash(), unless it is luck; --env PYTHONHASHSEED=%[2]s makes the seed part of the question",
					repeat.seed, first.seed, change)
			default:
				return questions.Refuse(questions.Unrepeatable, "in a second run %s: it rests on unseeded randomness, the "+
					"clock, addresses, threads, or a file or port that runs share; --no-confirm answers for one run", change)
			}
		}
		if a.Unconfirmed || !b.plans[i].TakesValues || !first.sheet.RanCode {
			return nil
		}
		return undisturbed()
	}
}

// difference says how a second run's result differs from the first run's answer, or returns "".
func difference(first, second *run, i int) string {
	want, got := first.sheet.Results[i], second.sheet.Results[i]
	switch {
	case got.Err != nil:
		return fmt.Sprintf("there is %v", got.Err)
	case !slices.Equal(want.Tests, got.Tests):
		return "the tests are not the same, or not in the same order"
	case bytes.Equal(want.Answer, got.Answer):
		return ""
	}
	a, b := []rune(string(want.Answer)), []rune(string(got.Answer))
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	return fmt.Sprintf("the answer is %s in place of %s", excerpt(b, at), excerpt(a, at))
}

func excerpt(text []rune, at int) string {
	const reach = 40
	if at+reach < len(text) {
		text = append(text[:at+reach:at+reach], '…')
	}
	if at > reach {
		return "…" + string(text[at-reach:])
	}
	return string(text)
}

// checkUndisturbed holds a run that took values against one that takes none.
func (a *asker) checkUndisturbed(ctx context.Context, b *batch, first *run) error {
	var scope trace.Scope
	var queries []questions.Query
	for _, target := range a.scope(b).Targets {
		scope.Targets = append(scope.Targets, trace.Target{Func: target.Func, Capture: trace.Capture{Lines: true}})
		queries = append(queries, questions.Query{Spec: questions.Spec{Ask: "call_count", Func: target.Func.Name}})
	}
	plain := a.run(ctx, a.enter, a.request(b, scope, first.seed), queries)
	if plain.err != nil {
		return fmt.Errorf("the run that was to confirm the answer failed: %w", plain.err)
	}
	disturbed := func(what string) error {
		return questions.Refuse(questions.Disturbed, "%s when no values are taken: a repr or an expression of the spec "+
			"changes the program's state, or the run is random; ask for a plainer value", what)
	}
	if err := plain.summary.Incomplete(); err != nil {
		return disturbed(err.Error())
	}
	for name, path := range first.sheet.Paths {
		if plain.sheet.Paths[name] != path {
			return disturbed(name + " takes another path")
		}
	}
	if !first.endsAs(plain) {
		return disturbed("the tests end otherwise")
	}
	return nil
}
