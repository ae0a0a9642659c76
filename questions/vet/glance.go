package vet

import (
	"context"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Glimpse is a draft answer from a run that traced only the functions asked about.
type Glimpse struct {
	questions.Result
	Path string // a digest of the paths that they took
	// Score is the difficulty's score as far as such a run shows it. It ranks the glimpses of one spec.
	Score  float64
	Forked bool // the run did not need a process of its own
}

// Glance costs a fraction of Observe and Assess, and so can choose among many tests those that are
// worth them. It refuses tests that fail, and answers that are too long. It does not look for
// files that they change.
func (v *Vetter) Glance(ctx context.Context, tests []string, plan *questions.Plan) (*Glimpse, error) {
	run, err := v.Fork(ctx, tests, questions.WithLines(plan.Scope))
	if err != nil {
		return nil, err
	}
	result, paths, err := answerFrom(ctx, run, plan.Spec)
	if err != nil {
		return nil, err
	}
	a, f := parseAnswer(result.Answer), result.Features
	features := map[string]int{
		"events_before": f.EventsBefore, "function_lines": f.EventsBefore, "lines_covered": f.DistinctLines,
		"call_depth": f.Depth, "dependency_chain": f.Chain, "answer_size": len(a.leaves),
	}
	return &Glimpse{result, suite.Digest(paths), difficulty(features, true).Score, run.Forked}, a.tooLong(len(result.Answer))
}
