package questions

import "fmt"

// The rules of the Dataflow rows.
const (
	ruleDefinition = "Only the function's own local variables count, each invocation by itself: no globals, and no " +
		"variables of an enclosing function. A definition is a binding of the name that really ran: an assignment, the " +
		"target of `for`, `with`, `except ... as` or `:=`, a `match` capture, an `import`, a `def` or a `class`. " +
		"A parameter is defined on the line of the word `def` (or `lambda`). `del x` ends a definition and is no use."
	ruleUse = "A use is a read of the name that really ran; it reads the latest definition in the same invocation. " +
		"`x += 1` uses and then defines `x`. `a[i] = v`, `a.b = v` and `a.append(v)` use `a` and do not define it. " +
		"An operand that `and`, `or`, `if ... else`, a chained comparison or an exception skips is not read. " +
		"A `for` statement reads its iterable once, before the first pass."
	ruleOtherFrames = "What a list, set or dict comprehension really reads of the function's variables is a use, and its own " +
		"targets are not the function's variables. The bodies of lambdas, generator expressions, nested functions and " +
		"classes neither use nor define anything here, even with `nonlocal`; but default values, decorators and a " +
		"generator expression's first iterable are read by the function itself. `super()` is no use of `self`."
	ruleNameLines = "A line number is that of the line in the file on which the name itself stands, also within a " +
		"statement over several lines."
)

func pairsText(q *question) (string, []string) {
	variables := "its local variables, parameters included"
	if len(q.spec.Variables) > 0 {
		variables = "its variable" + when(len(q.spec.Variables) > 1, "s") + " " + list(codes(q.spec.Variables), "and")
	}
	ask := q.consider() + "Which def-use pairs occur for " + variables
	last := q.ruleCombine("pairs")
	if q.spec.Ask == "def_use_counts" {
		ask += ", and how often"
		last = "`count` is the number of executions of the using statement (of a compound statement, its header) that read " +
			"that definition on that line. An execution counts once, however often it or a comprehension in it reads the name."
	}
	return ask + "? A pair is a variable, the line of a definition, and the line of a use that read that definition.", []string{
		ruleDefinition, ruleUse, ruleOtherFrames, ruleNameLines, last,
		"List each pair once, sorted by variable (by code point), then by `def_line`, then by `use_line`.",
	}
}

func sliceText(q *question) (string, []string) {
	ask := q.consider() + q.hitText(false) + fmt.Sprintf("On which lines are the definitions that the value of %s came from?",
		code(q.spec.Variable))
	return ask, append(q.rulesPoint(false),
		"Start with the definition that the variable has at that moment, and include its line. A definition comes from the "+
			"definitions of all the uses that its statement had read before it, in that execution. A `for` target comes from "+
			"what the iterable read, and a `match` capture from what the subject read. Follow these back as far as they go "+
			"in that invocation. A condition that only decided whether a statement ran adds nothing.",
		ruleDefinition, ruleUse, ruleOtherFrames, ruleNameLines, "List each line once, in ascending order.")
}
