package harvest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// maxSpecs is how many of a row's proposals are tried.
const maxSpecs = 3

// drafting is the work of turning an option into a question.
type drafting struct {
	*harvester
	*lead
	ctx   context.Context
	ask   string
	seen  *vet.Observation
	paths [][]int // the lines that each invocation ran
	err   error   // of a run that a proposal needed
}

// draftOption runs the lead's tests alone, and returns the best question of the row that passes the screen.
func (h *harvester) draftOption(ctx context.Context, o *option) (outcome, error) {
	var result outcome
	refused := func(spec questions.Spec, err error) error {
		fault := vet.AsRefusal(err)
		if fault == nil {
			return err
		}
		result.Drops = append(result.Drops, h.dropQuestion(o.lead, spec, fault))
		result.BadLead = result.BadLead || fault.Reason == vet.Machine && (spec.Func == o.Name)
		return nil
	}
	bare := questions.Spec{Ask: o.row.ask, Func: o.Name}
	seen, err := h.observe(ctx, o.tests)
	if err == nil && !maps.Equal(seen.Activity(o.Name).Hits, o.activity.Hits) {
		err = questions.Refuse(vet.TestOrder, "the function runs other lines when the tests run without their neighbours")
	}
	if err != nil {
		result.BadLead = true
		err = refused(bare, err)
		return result, err
	}
	d := &drafting{harvester: h, lead: o.lead, ctx: ctx, ask: o.row.ask, seen: seen, paths: pathsOf(seen.Run, o.Name)}
	specs := o.row.propose(d)
	if d.err == nil && len(specs) == 0 {
		d.err = questions.Refuse(vet.Trivial, "nothing in the run suits this kind of question")
	}
	if d.err != nil {
		err = refused(bare, d.err)
		return result, err
	}
	for _, spec := range first(specs, maxSpecs) {
		if spec.Ask = o.row.ask; spec.Func == "" && len(spec.Funcs) == 0 {
			spec.Func = o.Name
		}
		candidate, err := h.vetter.Assess(ctx, seen, spec)
		if err == nil && len(h.Difficulty) > 0 && !slices.Contains(h.Difficulty, candidate.Record.Difficulty.Level) {
			err = questions.Refuse(OtherDifficulty, "it is %s", candidate.Record.Difficulty.Level)
		}
		if err != nil {
			if err = refused(spec, err); err != nil || result.BadLead {
				return result, err
			}
			continue
		}
		if result.Candidate == nil || candidate.Reach > result.Candidate.Reach {
			result.Candidate = candidate
		}
		if candidate.Reach >= 1 {
			break
		}
	}
	return result, nil
}

// maxHeld bounds the memory of the observations that are kept, in events.
const maxHeld = 1_000_000

// observe makes one run serve all the questions over the same tests.
func (h *harvester) observe(ctx context.Context, tests []string) (*vet.Observation, error) {
	key := strings.Join(tests, "\n")
	h.mu.Lock()
	seen := h.observed[key]
	h.mu.Unlock()
	if seen != nil {
		return seen, nil
	}
	seen, err := h.vetter.Observe(ctx, tests)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held += len(seen.Run.Records); h.held > maxHeld {
		h.observed, h.held = map[string]*vet.Observation{}, len(seen.Run.Records)
	}
	h.observed[key] = seen
	return seen, nil
}

func (h *harvester) dropQuestion(l *lead, spec questions.Spec, fault *questions.Refusal) suite.Drop {
	return h.drop("question", fmt.Sprintf("%s over %s", spec, strings.Join(l.tests, " ")), fault)
}

// invocations returns the events of each invocation of a function, in order of entry.
func invocations(run *vet.Run, name string) [][]*trace.Event {
	var all [][]*trace.Event
	numbers := map[int]int{}
	for event := range run.Events {
		if event.Func.Name != name {
			continue
		}
		if _, ok := numbers[event.Frame]; !ok {
			numbers[event.Frame], all = len(all), append(all, nil)
		}
		all[numbers[event.Frame]] = append(all[numbers[event.Frame]], event)
	}
	return all
}

func pathsOf(run *vet.Run, name string) [][]int {
	var paths [][]int
	for _, events := range invocations(run, name) {
		var path []int
		for _, event := range events {
			if event.Kind == trace.Line {
				path = append(path, event.Line)
			}
		}
		paths = append(paths, path)
	}
	return paths
}

// luck is the drafting's own chance.
func (d *drafting) luck(keys ...any) float64 { return d.chance(d.Name, d.tests, d.ask, keys) }

// maxInvocation is the latest invocation that a reader is asked to find.
const maxInvocation = 24

// selections returns the invocations that a question may select, from 1, the best first by a score;
// those that score 0 are left out. 0 stands for all of them, and is the only choice over several tests.
func (d *drafting) selections(score func(paths [][]int) float64) []int {
	choices := []int{0}
	for i := range min(len(d.paths), maxInvocation) {
		if len(d.tests) == 1 && len(d.paths) > 1 {
			choices = append(choices, i+1)
		}
	}
	scores := map[int]float64{}
	for _, k := range choices {
		scores[k] = score(selected(d.paths, k))
	}
	choices = slices.DeleteFunc(choices, func(k int) bool { return scores[k] <= 0 })
	return ranked(choices, func(k int) float64 { return scores[k] * (1 + d.luck(k)/3) })
}

// selected returns the k-th item, or all for 0.
func selected[T any](items []T, k int) []T {
	if k == 0 {
		return items
	}
	return items[k-1 : k]
}

func distinct[T comparable](items []T) int {
	seen := map[T]bool{}
	for _, item := range items {
		seen[item] = true
	}
	return len(seen)
}

// count returns how often a line shows in paths.
func count(paths [][]int, line int) (times int) {
	for _, at := range slices.Concat(paths...) {
		if at == line {
			times++
		}
	}
	return times
}

// proposals gathers specs with their scores.
type proposals struct {
	specs  []questions.Spec
	scores map[string]float64
}

func (p *proposals) add(d *drafting, spec questions.Spec, score float64) {
	if p.scores == nil {
		p.scores = map[string]float64{}
	}
	p.specs, p.scores[spec.String()] = append(p.specs, spec), score*(1+d.luck(spec)/2)
}

// best returns the specs by score, and of those about one variable or point only the best: the rest would fare alike.
func (p *proposals) best() []questions.Spec {
	seen := map[any]bool{}
	return slices.DeleteFunc(ranked(p.specs, func(spec questions.Spec) float64 { return p.scores[spec.String()] }), func(spec questions.Spec) bool {
		var key any = spec.Variable
		if spec.Variable == "" {
			key = [2]int{spec.Line, spec.Invocation}
		}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
