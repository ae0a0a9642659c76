package questions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// text returns the question as a reader gets it: the run, what is asked, the rules and the answer's form.
func (q *question) text() string {
	ask, rules := q.row.text(q)
	how := "with pytest on CPython " + q.version() + " from the repository's root" +
		when(len(q.header.Args) > 0, ", with the arguments "+code(strings.Join(q.header.Args, " ")))
	var b strings.Builder
	if len(q.tests) == 1 {
		fmt.Fprintf(&b, "The test %s is run %s, alone in a fresh process.\n", code(q.tests[0]), how)
	} else {
		fmt.Fprintf(&b, "These tests are run %s, in this order, in one fresh process:\n", how)
		for _, id := range q.tests {
			fmt.Fprintf(&b, "- %s\n", code(id))
		}
	}
	fmt.Fprintf(&b, "\n%s\n\nRules:\n", ask)
	for _, rule := range slices.Concat(rules, q.commonRules()) {
		if rule != "" {
			fmt.Fprintf(&b, "- %s\n", rule)
		}
	}
	fmt.Fprintf(&b, "\nAnswer with one JSON object of this form: %s", q.row.Template)
	return b.String()
}

func (q *question) commonRules() []string {
	resumable := slices.ContainsFunc(q.sites, func(s *site) bool { return s.fn.Resumable }) || len(q.spec.Under) > 0
	decorated := slices.ContainsFunc(q.sites, func(s *site) bool { return s.fn.FirstLine < s.fn.DefLine }) || len(q.spec.Under) > 0
	own := q.firstSite()
	namesakes := q.siteWith(func(s *site) bool { return s != own }) != nil
	return []string{
		"An invocation is one call of a function, by any caller. A recursive call is an invocation of its own." +
			when(decorated, " Under a decorator, the function is the one written below it: a call that the decorator "+
				"answers without running that body, as a cache does, is no invocation.") +
			when(q.spec.Invocation != 0, " Invocations are numbered from 1 in the order they start"+
				when(len(q.tests) > 1, ", through all the tests")+".") +
			when(resumable, " A generator or coroutine is one invocation however often it resumes. It starts when its body "+
				"first runs, and is no invocation if that never happens."),
		when(q.pinned, "The environment has "+code("PYTHONHASHSEED="+q.header.HashSeed)+"."),
		when(namesakes, "Several definitions share the name "+code(q.spec.Func)+", and all of them count as that function."),
		"A test counts from its set-up to its teardown, fixtures included, on every thread. What runs while modules are " +
			"imported for collection does not count.",
	}
}

// subject names func with its place.
func (q *question) subject() string { return q.named(q.spec.Func) }

func (q *question) named(name string) string {
	fn := firstOf(q.sites, func(s *site) bool { return s.fn.Name == name }).fn
	return fmt.Sprintf("%s (%s, line %d)", code(name), fn.File.Path, fn.DefLine)
}

// consider opens a question with the invocations of func that it is about.
func (q *question) consider() string {
	if q.spec.Invocation != 0 {
		return fmt.Sprintf("Consider only invocation %d of %s. ", q.spec.Invocation, q.subject())
	}
	return fmt.Sprintf("Consider all the invocations of %s. ", q.subject())
}

// selection names the functions of funcs or under.
func (q *question) selection() string {
	if len(q.spec.Under) > 0 {
		return "the functions and methods defined in " + list(codes(q.spec.Under), "or") + " (at any depth, nested ones too)"
	}
	return list(each(q.spec.Funcs, q.named), "and")
}

// lineText names a line of func with its source.
func (q *question) lineText(line int) string {
	file := q.firstSite().fn.File
	return fmt.Sprintf("line %d (%s)", line, code(strings.TrimSpace(file.Line(line))))
}

// version returns the interpreter's version, such as 3.12.
func (q *question) version() string {
	parts := strings.Split(q.header.Python, ".")
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// anyStmt reports whether a statement of a selected function fits.
func (q *question) anyStmt(fits func(*site, *source.Stmt) bool) bool {
	return slices.ContainsFunc(q.sites, func(s *site) bool {
		return s.selected() && slices.ContainsFunc(s.fn.Stmts(), func(stmt *source.Stmt) bool { return fits(s, stmt) })
	})
}

// Rules that several topics share.
const (
	ruleValue = "A value is given as its whole `repr()` at that moment, in a JSON string. That goes for a number too, " +
		"and a Python string keeps the quotes that `repr()` gives it."
	ruleFuncNames = "`file` is the path from the repository's root. `func` is the module's import name, a dot and the " +
		"qualified name in the source, such as `pkg.mod.Class.method` or `pkg.mod.outer.<locals>.inner`, whatever a " +
		"decorator renames it to."
)

// rulePooled is for rows whose answer depends on the order of the invocations.
func (q *question) rulePooled() string {
	return when(q.spec.Invocation == 0, "Take the invocations one after another, in the order they start: all that one "+
		"does comes before all that the next does, even if the next starts before it has ended.")
}

// ruleCombine is for rows that take combine; what names the items of the set.
func (q *question) ruleCombine(what string) string {
	if q.spec.Combine == Intersection {
		return "Keep only the " + what + " that occur in every test that runs the function. A test that never runs it is ignored."
	}
	return when(len(q.tests) > 1, "Give the "+what+" that occur in at least one of the tests.")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// code quotes text as Markdown code, whatever backticks it holds.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	pad := when(len(fence) > 1, " ")
	return fence + pad + text + pad + fence
}

func codes(texts []string) []string { return each(texts, code) }

// each spells every item.
func each[T any](items []T, spell func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return texts
}

// list joins items as "a, b and c".
func list(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

func lineList(lines []int) string {
	return "line" + when(len(lines) > 1, "s") + " " + list(each(lines, strconv.Itoa), "and")
}

func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}

func plural(count int, noun string) string {
	return strconv.Itoa(count) + " " + noun + when(count != 1, "s")
}
