package questions

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/dataflow"
)

func init() {
	register(Row{
		Name: "def_use_pairs", Topic: Dataflow,
		Summary: "which definition of a variable each of its uses read",
		Needs:   []string{"func"}, Takes: []string{"variables", "invocation", "combine"},
		Example:  Spec{Ask: "def_use_pairs", Func: "shop.cart.Cart.total"},
		Template: json.RawMessage(`{"observed_def_use_pairs":[{"variable":"str","def_line":"int","use_line":"int"}]}`),
		Sets:     []string{"observed_def_use_pairs"},
		check:    checkLocals, capture: captureDataflow, text: pairsText, tally: tallyPairs,
	}, Row{
		Name: "def_use_counts", Topic: Dataflow,
		Summary: "how often each use of a variable read each of its definitions",
		Needs:   []string{"func"}, Takes: []string{"variables", "invocation"},
		Example:  Spec{Ask: "def_use_counts", Func: "shop.cart.Cart.total"},
		Template: json.RawMessage(`{"observed_def_use_pairs":[{"variable":"str","def_line":"int","use_line":"int","count":"int"}]}`),
		Sets:     []string{"observed_def_use_pairs"},
		check:    checkLocals, capture: captureDataflow, text: pairsText, tally: tallyPairCounts,
	}, Row{
		Name: "data_slice", Topic: Dataflow,
		Summary: "the definitions that a variable's value came from",
		Needs:   []string{"func", "at", "variable"}, Takes: pointFields,
		Example:  Spec{Ask: "data_slice", Func: "shop.cart.Cart.total", At: AtExit, Variable: "self"},
		Template: json.RawMessage(`{"slice_lines":["int"]}`),
		Sets:     []string{"slice_lines"},
		check:    checkLocals, capture: captureDataflow, text: sliceText, tally: tallySlice,
	})
}

// checkLocals checks that the spec's variables are the function's own.
func checkLocals(q *question) error {
	var locals, free []string
	for _, s := range q.sites {
		if s.fn.Node().Is("GeneratorExp") && q.spec.Ask != "def_use_pairs" {
			return badSpec("%s is a generator expression, which has no statements: ask for its def_use_pairs", q.spec.Func)
		}
		locals, free = append(locals, s.fn.Locals()...), append(free, s.fn.Free()...)
	}
	slices.Sort(locals)
	for _, name := range q.spec.expressions() {
		if slices.Contains(locals, name) || slices.Contains(free, name) && q.spec.Variable == "" {
			continue
		}
		if len(locals) == 0 {
			return badSpec("`%s` is not a local variable: %s has none", name, q.spec.Func)
		}
		return badSpec("`%s` is not a local variable of %s, which has %s", name, q.spec.Func, list(slices.Compact(locals), "and"))
	}
	return nil
}

func captureDataflow(s *site) {
	s.need.Lines = true
	s.flow = dataflow.New(s.fn, s.q.spec.Variables)
	for _, guard := range s.flow.Guards {
		s.guard(trace.Probe{Expr: guard.Expr, Before: guard.Lines})
	}
}

// flowFrame follows the dataflow of one invocation.
type flowFrame struct {
	*dataflow.Frame
	now  *moment
	last mark // of its latest event
	read func(guard int) string
}

func followDataflow(in *invocation, listener dataflow.Listener) *flowFrame {
	f := &flowFrame{Frame: in.site.flow.Start(listener)}
	f.read = func(guard int) string {
		reading, _ := f.now.read(guard)
		return reading.Value.Number
	}
	return f
}

func (f *flowFrame) event(m *moment) {
	f.now, f.last = m, m.mark(m.Line)
	f.Event(m.Event, m.moves, f.read)
}

func (f *flowFrame) mark(line int) mark {
	at := f.last
	at.line = line
	return at
}

// watchUses calls see with the uses of the spec's variables.
func watchUses(q *question, see func(mark, dataflow.Use)) func(*invocation) watcher {
	return func(in *invocation) watcher {
		var f *flowFrame
		f = followDataflow(in, dataflow.Listener{Use: func(use dataflow.Use) {
			if len(q.spec.Variables) == 0 || slices.Contains(q.spec.Variables, use.Variable) {
				if use.Sure {
					q.features.Chain = max(q.features.Chain, use.Chain)
				}
				see(f.mark(use.UseLine), use)
			}
		}})
		return watcher{f.event, f.End}
	}
}

// unsettledFlow refuses because neither the events nor a guard show what a line did.
func unsettledFlow(q *question, line int, what, remedy string) error {
	s := q.siteWith(func(s *site) bool { return s.fn.FirstLine <= line && line <= s.fn.EndLine })
	if slices.ContainsFunc(s.supply, func(from supply) bool { return from.probe < 0 }) {
		remedy = askAfresh
	}
	return Refuse(Unsettled, "%s of %s: neither the events nor a guard that runs none of the program's code can show %s: %s",
		q.lineText(line), s.fn.File.Path, what, remedy)
}

func unsettledPair(q *question, pair dataflow.Pair, how string) error {
	return unsettledFlow(q, pair.UseLine, fmt.Sprintf("%s it read `%s` as line %d defined it", how, pair.Variable, pair.DefLine),
		`list the other variables in "variables"`)
}

func tallyPairs(q *question) tally {
	sure, possible := combined[dataflow.Pair]{}, combined[dataflow.Pair]{}
	return tally{watchUses(q, func(at mark, use dataflow.Use) {
		possible.add(at.test, use.Pair)
		if use.Sure && sure.add(at.test, use.Pair) {
			q.note(at, "reads `%s` from line %d", use.Variable, use.DefLine)
		}
	}), func() (any, error) {
		pairs := possible.items(q, dataflow.Pair.Compare)
		for _, pair := range pairs {
			if !sure.has(q, pair) {
				return nil, unsettledPair(q, pair, "whether")
			}
		}
		return object{"observed_def_use_pairs": pairs}, nil
	}}
}

func tallyPairCounts(q *question) tally {
	counts := map[dataflow.Pair]int{}
	return tally{watchUses(q, func(at mark, use dataflow.Use) {
		if !use.Sure && q.err == nil {
			q.fail(unsettledPair(q, use.Pair, "how often"))
		}
		counts[use.Pair]++
		q.note(at, "reads `%s` from line %d", use.Variable, use.DefLine)
	}), func() (any, error) {
		type counted struct {
			dataflow.Pair
			Count int `json:"count"`
		}
		pairs := []counted{}
		for _, pair := range sortedKeys(counts, dataflow.Pair.Compare) {
			pairs = append(pairs, counted{pair, counts[pair]})
		}
		return object{"observed_def_use_pairs": pairs}, nil
	}}
}

func tallySlice(q *question) tally {
	hits := newPicker[dataflow.Slice](q, max(q.spec.Hit, 1))
	return tally{func(in *invocation) watcher { return watchSlice(in, hits) }, func() (any, error) {
		hit, err := hits.pick(q.missingHit)
		switch slice := hit.value; {
		case err != nil:
			return nil, err
		case slice.Unclear != 0:
			return nil, unsettledFlow(q, slice.Unclear, "what it read and defined", "ask about another variable or point")
		case len(slice.Lines) == 0:
			return nil, Refuse(Unbound, "`%s` has no definition at %s: ask about a later point", q.spec.Variable, hit.at)
		}
		q.features.Chain = hit.value.Chain
		for _, line := range hit.value.Lines {
			hit.at.line = line
			q.note(hit.at, "a definition that `%s` came from", q.spec.Variable)
		}
		return object{"slice_lines": hit.value.Lines}, nil
	}}
}

func watchSlice(in *invocation, hits *picker[dataflow.Slice]) watcher {
	s, spec, part := in.site, in.site.q.spec, hits.open()
	var f *flowFrame
	observe := func(line int, doubt error) {
		if !hits.full(0) {
			part.add(candidate[dataflow.Slice]{f.mark(line), doubt, f.Slice(spec.Variable)})
		}
	}
	// The frame knows the state between statements, also where they share a line. Other points are events.
	between := s.stmt != nil && (spec.At == AtAfter || spec.Line == s.stmt.First)
	f = followDataflow(in, dataflow.Listener{Point: func(p dataflow.Point) {
		if !between || p.Stmt != s.stmt || p.After != (spec.At == AtAfter) {
			return
		}
		if p.Sure {
			observe(spec.Line, nil)
		} else {
			observe(spec.Line, unsettled(s, spec.Line, "how often the point was passed"))
		}
	}})
	events := point{site: s}
	return watcher{func(m *moment) {
		if f.event(m); between {
			return
		}
		events.hits(m, func(_ int, doubt error) {
			writes := func(name source.Name) bool {
				return name.ID == spec.Variable && !name.Node.Parent.Is("Assign", "AugAssign")
			}
			if s.stmt != nil && (slices.ContainsFunc(s.stmt.Writes, writes) || len(s.fn.StmtsAt(s.stmt.First)) > 1) {
				doubt = unsettledFlow(s.q, spec.Line, "whether its statement had defined `"+spec.Variable+"` by then",
					"ask before the statement's first line")
			}
			observe(m.pointLine(), doubt)
		})
	}, func() {
		f.End()
		if err := in.missesExit(); err != nil {
			observe(0, err)
		}
		part.close()
	}}
}
