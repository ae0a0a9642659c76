package oracle

import (
	"cmp"
	"context"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

const openingRecords = 20_000

// AskTrace answers the jobs from a stored trace. It runs nothing, and so confirms nothing; of the options
// it reads Explain and Repo. A job needs no tests, and if it has some they must be all of the trace's.
func AskTrace(ctx context.Context, path string, jobs []questions.Job, options Options) ([]Result, error) {
	// A name may be short for any function of the trace, and most are declared early. So the answers come
	// from what its opening says that the names mean, and are made again only if the rest says otherwise.
	opening, err := readStored(ctx, path, nil, openingRecords)
	if err != nil {
		return nil, err
	}
	guessed, _ := opening.resolve(jobs, options.Explain)
	whole, err := readStored(ctx, path, guessed, math.MaxInt)
	if err != nil {
		return nil, err
	}
	queries, unresolved := whole.resolve(jobs, options.Explain)
	if !reflect.DeepEqual(queries, guessed) {
		if whole, err = readStored(ctx, path, queries, math.MaxInt); err != nil {
			return nil, err
		}
	}
	sheet := whole.sheet
	run, results := &collector.Result{Outcomes: sheet.Outcomes, Events: sheet.Events}, make([]Result, len(jobs))
	for i, answer := range sheet.Results {
		if answer.Err = cmp.Or(unresolved[i], answer.Err); answer.Err == nil {
			answer.Err = sameTests(jobs[i].Tests, answer.Tests)
		}
		results[i] = resultOf(answer, options.Repo, "", whole.Header().Python)
		results[i].Run = run
	}
	return results, nil
}

// stored is one pass over a trace's file, or over its first records.
type stored struct {
	*trace.Reader
	limit int
	files []*source.File
	sheet *questions.Sheet
}

func readStored(ctx context.Context, path string, queries []questions.Query, limit int) (*stored, error) {
	reader, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	s := &stored{Reader: reader, limit: limit}
	s.sheet, err = questions.Answer(ctx, s, queries)
	return s, err
}

func (s *stored) Records() iter.Seq2[trace.Record, error] {
	return func(yield func(trace.Record, error) bool) {
		for record, err := range s.Reader.Records() {
			if fn, ok := record.(*trace.Func); ok && !slices.Contains(s.files, fn.File) {
				s.files = append(s.files, fn.File)
			}
			if s.limit--; !yield(record, err) || s.limit == 0 {
				return
			}
		}
	}
}

// resolve gives the jobs' functions their full names, from the files that the pass has met.
func (s *stored) resolve(jobs []questions.Job, explain int) (queries []questions.Query, unresolved []error) {
	var funcs []*source.Func
	for _, file := range s.files {
		funcs = append(funcs, file.Defined()...)
	}
	for _, job := range jobs {
		spec, err := job.Spec.Resolve(func(name string) (string, error) {
			found, err := source.Match(funcs, name)
			if err != nil {
				return "", questions.Refuse(questions.NotCaptured, "the trace knows only the files of which it holds a function: %v", err)
			}
			return found[0].Name, nil
		})
		queries, unresolved = append(queries, questions.Query{Spec: spec, Explain: explain}), append(unresolved, err)
	}
	return queries, unresolved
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
