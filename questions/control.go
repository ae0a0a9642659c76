package questions

import (
	"cmp"
	"slices"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

func init() {
	const total = "shop.cart.Cart.total"
	register(Row{
		Name: "executed_path", Topic: ControlFlow, Summary: "the lines that run, in order",
		Needs: []string{"func|funcs"}, Takes: []string{"invocation", "unit"},
		Example:  Spec{Ask: "executed_path", Func: total, Invocation: 1, Unit: UnitStatement},
		Template: []byte(`{"executed_path":[{"file":"str","func":"str","line":"int"}]}`),
		check:    checkUnit, capture: captureRuns, tally: executedPath,
		text: func(q *question) (string, []string) {
			if q.spec.Func == "" {
				return "Consider all the invocations of " + q.selection() + ". Which of their lines run, and in what order?",
					append(q.rulesUnit(), "Give one list in order of time: a statement that calls comes ahead of the callee's lines.",
						ruleFuncNames)
			}
			return q.consider() + "Which of its lines run, and in what order?",
				append(q.rulesUnit(), q.rulePooled(), ruleFuncNames)
		},
	}, Row{
		Name: "covered_lines", Topic: ControlFlow, Summary: "the lines that run at all",
		Needs: []string{"func"}, Takes: []string{"invocation", "unit", "nested", "combine"},
		Example:  Spec{Ask: "covered_lines", Func: total, Combine: Intersection},
		Template: []byte(`{"covered_lines":["int"]}`), Sets: []string{"covered_lines"},
		capture: captureLines, tally: coveredLines,
		check: func(q *question) error {
			if q.spec.Nested && q.spec.Invocation != 0 {
				return badSpec(`"nested" cannot go with "invocation": a closure's lines belong to no one invocation`)
			}
			return checkUnit(q)
		},
		text: func(q *question) (string, []string) {
			return q.consider() + "Which of its lines run at least once?",
				append(q.rulesUnit(), q.ruleCombine("lines"), "List each line number once, in ascending order.")
		},
	}, Row{
		Name: "line_counts", Topic: ControlFlow, Summary: "how often each line runs",
		Needs: []string{"func"}, Takes: []string{"invocation", "unit"},
		Example:  Spec{Ask: "line_counts", Func: total, Unit: UnitStatement},
		Template: []byte(`{"line_execution_counts":[{"line":"int","count":"int"}]}`), Sets: []string{"line_execution_counts"},
		check: checkUnit, capture: captureRuns, tally: lineCounts,
		text: func(q *question) (string, []string) {
			return q.consider() + "How many times does each of its lines run in all?",
				append(q.rulesUnit(), "List only the lines that run, in ascending order.")
		},
	}, Row{
		Name: "branch_outcomes", Topic: ControlFlow, Summary: "how often each if is true and false",
		Needs: []string{"func"}, Takes: []string{"invocation"},
		Example:  Spec{Ask: "branch_outcomes", Func: total},
		Template: []byte(`{"branch_outcomes":[{"line":"int","true":"int","false":"int"}]}`), Sets: []string{"branch_outcomes"},
		tally: branchOutcomes,
		capture: func(s *site) {
			captureLines(s)
			s.guardConditions(func(stmt *source.Stmt) bool { return !stmt.IsLoop() })
		},
		text: func(q *question) (string, []string) {
			return q.consider() + "For each `if` and `elif` statement of the function that is reached, how many times in " +
					"all is its condition true, and how many times false?", []string{
					"A condition counts as a whole, and one that raises is neither true nor false. `while`, `match`, conditional " +
						"expressions, the `if` of a comprehension and the statements of nested functions are left out.",
					"`line` is the line of the `if` or `elif` keyword. Sort by it, and leave out a statement that is never reached.",
				}
		},
	})
}

// captureRuns is the capture of a row that counts each run of a line.
func captureRuns(s *site) {
	captureLines(s)
	s.guardConditions(func(stmt *source.Stmt) bool { return stmt.IsLoop() || s.q.spec.Unit == UnitStatement })
}

func checkUnit(q *question) error {
	for _, s := range q.sites {
		if q.spec.Unit == UnitStatement && !s.nested && s.fn.Node().Is("Lambda", "GeneratorExp") {
			return badSpec(`%s has no statements: ask with "unit": "line"`, s.fn.Name)
		}
	}
	return nil
}

// rulesUnit says what it is for a line to run.
func (q *question) rulesUnit() []string {
	own := "Only the function's own lines count, not those of what it calls or of the functions, lambdas and classes nested " +
		"in it, although the statement that defines one does. Being called is no run of its own `def` line."
	if q.spec.Nested {
		own = "The lines of the functions, lambdas and classes nested in it count as its own whenever they run, even " +
			"after it has returned. Those of other functions do not count, and being called is no run of a `def` line."
	}
	loops := ruleHeader + " An `elif`, `except` or `case` header runs each time it is tried."
	if q.spec.Unit != UnitStatement {
		return []string{
			"A line runs when the interpreter reports a line event for it, as to `sys.settrace`. So a statement " +
				"over several lines can go back and forth between them, `try:` runs, and a `with` line runs again on the way " +
				"out. Consecutive events of one line in one invocation count once, unless a loop statement's header on that " +
				"line runs again.", loops, own,
		}
	}
	shared := q.anyStmt(func(s *site, stmt *source.Stmt) bool { return len(s.fn.StmtsAt(stmt.First)) > 1 })
	decorated := q.anyStmt(func(_ *site, stmt *source.Stmt) bool { return stmt.First != stmt.Line })
	return []string{
		"Count statements: each execution of a simple statement, or of a compound statement's header, is one run of its " +
			"first line, however many lines it spans, and also if it raises. A comprehension adds no runs." +
			when(decorated, " The first line of a decorated definition is its first decorator's.") +
			when(shared, " Statements that share a line each count, but for the body of a one-line loop, which adds no runs."),
		"`try:`, `else:`, `finally:`, the docstring, `global`, `nonlocal`, an annotation without a value and leaving a " +
			"`with` block do not count.", loops, own,
	}
}

// runs calls see with each line that runs up to an event, in the spec's unit.
func (q *question) runs(m *moment, see func(line int, move source.Move)) {
	for _, move := range m.moves {
		if q.spec.Unit != UnitStatement {
			if move.Kind == source.MoveLine {
				see(move.Line, move)
			}
		} else if move.Kind == source.MoveBegin && m.in.site.counts[move.Stmt.Index] {
			see(move.Stmt.First, move)
		}
	}
}

// surely calls see as runs does, and refuses at a run that is in doubt.
func (q *question) surely(m *moment, see func(line int, move source.Move)) {
	q.runs(m, func(line int, move source.Move) {
		if move.Doubt {
			q.fail(unsettled(m.in.site, line, "which statements ran, or how often"))
		}
		q.note(m.mark(line), "runs")
		see(line, move)
	})
}

func executedPath(q *question) tally {
	type step struct {
		*funcRef
		Line int `json:"line"`
	}
	path := []step{}
	pooled := pool[step]{emit: func(s step) { path = append(path, s) }}
	watch := func(in *invocation) watcher {
		if in.site.own {
			part := pooled.open()
			return watcher{func(m *moment) {
				q.surely(m, func(line int, _ source.Move) { part.add(step{&in.site.ref, line}) })
			}, part.close}
		}
		known := 0 // the path's length at this frame's last event that had moves
		return watcher{event: func(m *moment) {
			q.seeThread(m)
			q.surely(m, func(line int, move source.Move) {
				if !move.Now && len(path) > known {
					q.fail(unsettled(in.site, line, "which statement made a call"))
				}
				path, known = append(path, step{&in.site.ref, line}), len(path)+1
			})
			if len(m.moves) > 0 {
				known = len(path)
			}
		}}
	}
	return tally{watch, func() (any, error) { return object{"executed_path": path}, q.inOrder(q.reached...) }}
}

func coveredLines(q *question) tally {
	sure, possible := combined[int]{}, combined[int]{}
	var doubter *site
	w := watcher{event: func(m *moment) {
		add := func(line int, doubt bool) {
			if possible.add(m.Test, line); doubt {
				doubter = m.in.site
			} else if sure.add(m.Test, line) {
				q.note(m.mark(line), "runs")
			}
		}
		q.runs(m, func(line int, move source.Move) { add(line, move.Doubt) })
		for _, move := range m.moves {
			if q.spec.Nested && (move.Kind == source.MoveFinish || move.Kind == source.MoveAbort) && move.Stmt.Node.Is("ClassDef") {
				q.classLines(move.Stmt.Node, move.Doubt || move.Kind == source.MoveAbort, add)
			}
		}
	}}
	return tally{w.forAll, func() (any, error) {
		for _, line := range possible.items(q, cmp.Compare) {
			if !sure.has(q, line) {
				return nil, Refuse(Unsettled, "the interpreter's events do not show whether line %d of %s ran: it shares "+
					"its line, or is in a class body with branches or wrapped statements", line, doubter.fn.File.Path)
			}
		}
		return object{"covered_lines": sure.items(q, cmp.Compare)}, nil
	}}
}

// classLines gives the lines of a class body, which is not traced. If its class statement has finished,
// each statement at its top has run; the rest is in doubt.
func (q *question) classLines(class *source.Node, doubt bool, add func(line int, doubt bool)) {
	byLine := q.spec.Unit != UnitStatement
	for i, n := range class.List("body") {
		docstring := i == 0 && n.Is("Expr") && n.Child("value").Attr("kind") == "str"
		declares := n.Is("Global", "Nonlocal")
		annotates := n.Is("AnnAssign") && n.Child("value") == nil
		if declares || !byLine && (docstring || annotates) {
			continue
		}
		first, last := n.Line, n.EndLine
		if decorators := n.List("decorator_list"); len(decorators) > 0 {
			first = decorators[0].Line
		}
		add(first, doubt || byLine && annotates)
		if byLine {
			add(n.Line, doubt)
			for _, decorator := range n.List("decorator_list") {
				add(decorator.Line, doubt)
			}
		}
		switch {
		case n.IsFunc() || n.Is("ClassDef"):
			last = n.Line
			for _, part := range slices.Concat(n.Outer(), n.Annotations()) {
				last = max(last, part.EndLine)
			}
			if n.Is("ClassDef") {
				q.classLines(n, doubt, add)
			}
		case n.Child("body") != nil || n.Is("Match"):
			add(last, true)
		case docstring:
			last = first
		}
		for line := first + 1; byLine && line <= last; line++ {
			add(line, true)
		}
	}
}

func lineCounts(q *question) tally {
	counts := map[int]int{}
	w := watcher{event: func(m *moment) { q.surely(m, func(line int, _ source.Move) { counts[line]++ }) }}
	return tally{w.forAll, func() (any, error) {
		type entry struct {
			Line  int `json:"line"`
			Count int `json:"count"`
		}
		entries := []entry{}
		for _, line := range sortedKeys(counts, cmp.Compare) {
			entries = append(entries, entry{line, counts[line]})
		}
		return object{"line_execution_counts": entries}, nil
	}}
}

func branchOutcomes(q *question) tally {
	type outcome struct {
		Line  int `json:"line"`
		True  int `json:"true"`
		False int `json:"false"`
	}
	outcomes := map[int]*outcome{}
	watch := func(in *invocation) watcher {
		return watcher{event: func(m *moment) {
			for _, move := range m.moves {
				if move.Kind == source.MoveLine || move.Stmt.Node.Type != "If" {
					continue
				}
				line := move.Stmt.First
				if outcomes[line] == nil {
					outcomes[line] = &outcome{Line: line}
				}
				switch {
				case move.Doubt:
					q.fail(unsettled(in.site, line, "whether its condition was true"))
				case move.Kind == source.MoveEnter:
					outcomes[line].True++
					q.note(m.mark(line), "true")
				case move.Kind == source.MoveSkip:
					outcomes[line].False++
					q.note(m.mark(line), "false")
				}
			}
		}}
	}
	return tally{watch, func() (any, error) {
		entries := []*outcome{}
		for _, line := range sortedKeys(outcomes, cmp.Compare) {
			entries = append(entries, outcomes[line])
		}
		return object{"branch_outcomes": entries}, nil
	}}
}
