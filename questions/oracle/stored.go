package oracle

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// AskTrace answers the jobs from a stored trace. It runs nothing, and so confirms nothing; of the options
// it reads Explain and Repo. A job needs no tests, and if it has some they must be all of the trace's.
func AskTrace(ctx context.Context, path string, jobs []questions.Job, options Options) ([]Result, error) {
	funcs, err := declared(ctx, path)
	if err != nil {
		return nil, err
	}
	queries, unresolved := make([]questions.Query, len(jobs)), make([]error, len(jobs))
	for i, job := range jobs {
		queries[i].Explain = options.Explain
		queries[i].Spec, unresolved[i] = job.Spec.Resolve(func(name string) (string, error) {
			found, err := source.Match(funcs, name)
			if err != nil {
				return "", questions.Refuse(questions.NotCaptured, "the trace knows only the files of which it holds a function: %v", err)
			}
			return found[0].Name, nil
		})
	}
	reader, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	sheet, err := questions.Answer(ctx, reader, queries)
	if err != nil {
		return nil, err
	}
	run, results := &collector.Result{Outcomes: sheet.Outcomes, Events: sheet.Events}, make([]Result, len(jobs))
	for i, answer := range sheet.Results {
		if answer.Err = cmp.Or(unresolved[i], answer.Err); answer.Err == nil {
			answer.Err = sameTests(jobs[i].Tests, answer.Tests)
		}
		results[i] = resultOf(answer, options.Repo, "", reader.Header().Python)
		results[i].Run = run
	}
	return results, nil
}

// declared returns the functions of a trace's files. Those that were named one by one all come before its first test.
func declared(ctx context.Context, path string) ([]*source.Func, error) {
	reader, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var files []*source.File
	byFolder := len(reader.Header().Under) > 0
	for record, err := range reader.Records() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		fn, ok := record.(*trace.Func)
		if !ok && !byFolder {
			break
		}
		if ok && !slices.Contains(files, fn.File) {
			files = append(files, fn.File)
		}
	}
	var funcs []*source.Func
	for _, file := range files {
		funcs = append(funcs, file.Defined()...)
	}
	return funcs, nil
}

// sameTests refuses unless the asked ids or paths, if there are any, select just the tests that ran, in order.
func sameTests(asked, ran []string) error {
	rest := ran
	for _, selector := range asked {
		selector = strings.TrimSuffix(strings.TrimPrefix(selector, "./"), "/")
		taken := slices.IndexFunc(rest, func(id string) bool { return !selects(selector, id) })
		if taken == 0 || len(rest) == 0 {
			rest = ran
			break
		}
		if taken < 0 {
			taken = len(rest)
		}
		rest = rest[taken:]
	}
	if len(asked) == 0 || len(rest) == 0 {
		return nil
	}
	return questions.Refuse(questions.NotCaptured, "the trace is of other tests (%d, from %s on), and one test can change "+
		"what the next does: leave out the tests to ask about all of those, or leave out --trace", len(ran), ran[0])
}

func selects(selector, id string) bool {
	rest, ok := strings.CutPrefix(id, selector)
	if ok && (rest == "" || strings.ContainsAny(rest[:1], "/:[")) || selector == "." {
		return true
	}
	// A test outside the repository goes by its file's base name.
	file := collector.FileOf(selector)
	outside := strings.HasPrefix(file, "/") || strings.HasPrefix(file, "../")
	return outside && selects(selector[strings.LastIndexByte(file, '/')+1:], id)
}
