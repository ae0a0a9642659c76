// Package randprog writes seeded random Python programs that cover the statement grammar, for tests
// that compare fluxtrace with an independent truth. Every program is deterministic and ends.
package randprog

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
)

//go:embed testdata/prelude.py
var prelude string

// TestFile is the file of Repo that holds the tests.
const TestFile = "test_programs.py"

// Repo returns the files of a repository with count programs, from seed first on: for each seed N
// the module prog_N, and the test test_N in TestFile, which passes.
func Repo(first, count, minor int) map[string]string {
	files := map[string]string{}
	var tests strings.Builder
	for seed := first; seed < first+count; seed++ {
		files[fmt.Sprintf("prog_%d.py", seed)] = Program(seed, minor)
		fmt.Fprintf(&tests, "import prog_%[1]d\ndef test_%[1]d():\n    prog_%[1]d.main()\n", seed)
	}
	files[TestFile] = tests.String()
	return files
}

// Program returns a module in the syntax of Python 3.minor. Its random functions are f0, f1 and so
// on; main() calls each of them and raises nothing. Minor 10 gives programs for every version.
func Program(seed, minor int) string {
	w := &writer{rand: rand.New(rand.NewPCG(uint64(seed), 0)), minor: minor}
	w.text.WriteString(prelude)
	if w.chance(40) { // small line numbers are cached objects, and larger ones are not
		w.text.WriteString(strings.Repeat("\n", 150+w.rand.IntN(50)))
	}
	for n := range 3 + w.rand.IntN(3) {
		w.topFunction(fmt.Sprint("f", n), pick(w, plain, plain, plain, generator, generator, coroutine, asyncGenerator))
	}
	w.main()
	return w.text.String()
}

type kind int

const (
	plain kind = iota
	generator
	coroutine
	asyncGenerator
)

// function is one that later functions may call, with two integers.
type function struct {
	name string
	kind kind
	cost int // roughly the most statements that a call runs
}

// maxCallCost bounds what one call site may add to a function's cost.
const maxCallCost = 250

// scope is what may be written at a place. It is passed by value.
type scope struct {
	kind      kind
	depth     int      // of compound statements
	repeats   int      // how often this place may run in one call
	names     []string // integers that may be read
	inLoop    bool
	inHandler bool
	guarded   bool // an exception may well be caught
	noJumps   bool
	noYield   bool
	pure      bool // no :=, yield or await
	nested    bool // in an inner function
}

type writer struct {
	rand      *rand.Rand
	minor     int
	text      strings.Builder
	indent    int
	functions []function
	cost      int
	serial    int
}

// variables are the integers that every random function has. It also has the list xs and the Box box.
var variables = []string{"a", "b", "c", "d"}

func pick[T any](w *writer, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

func (w *writer) chance(percent int) bool { return w.rand.IntN(100) < percent }

func (w *writer) variable() string { return pick(w, variables...) }

func (w *writer) fresh(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// line writes at the current indentation. The text may go on over further lines.
func (w *writer) line(format string, args ...any) {
	margin := strings.Repeat("    ", w.indent)
	w.text.WriteString(margin + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n"+margin) + "\n")
}

// suite writes a header and, indented, what body writes.
func (w *writer) suite(header string, body func()) {
	w.line("%s:", header)
	w.indent++
	body()
	w.indent--
}

func (w *writer) topFunction(name string, kind kind) {
	w.cost = 0
	s := scope{kind: kind, repeats: 1, names: variables}
	w.line("\n")
	if w.chance(20) {
		w.line("@wrapped")
	}
	recursive := kind == plain && w.chance(25)
	header := "def " + name + pick(w, "(a, b, depth=2)", "(a, /, b, *, depth=2)", "(\n    a,\n    b,\n    depth=2,\n)")
	if kind == coroutine || kind == asyncGenerator {
		header = "async " + header
	}
	w.suite(header, func() {
		if w.chance(20) {
			w.line(`"""A docstring."""`)
		}
		w.line("global counter")
		w.line("c, d = a + %d, %[1]d", w.rand.IntN(5))
		w.line("xs = [a, b, %d]; box = Box(b)", w.rand.IntN(9))
		w.statements(s, 1+w.rand.IntN(3))
		switch {
		case recursive:
			w.line("if depth: c += %s(b, a %% 7, depth=depth - 1)", name)
		case s.yields():
			w.line("yield %s", w.expression(s, 1))
		}
		w.statements(s, 1+w.rand.IntN(3))
		if kind == plain || kind == coroutine || w.chance(30) {
			w.line("%s", w.returning(s))
		}
	})
	if recursive {
		w.cost *= 3
	}
	w.functions = append(w.functions, function{name, kind, w.cost})
}

func (w *writer) main() {
	w.line("\n\nasync def gather(source):\n    return [item async for item in source]\n\n")
	w.suite("def main()", func() {
		w.line("results = []")
		for _, f := range w.functions {
			use := [...]string{plain: "%s", generator: "list(%s)", coroutine: "drive(%s)", asyncGenerator: "drive(gather(%s))"}
			w.suite(fmt.Sprintf("for n in (%d, %d)", w.rand.IntN(4), 3+w.rand.IntN(6)), func() {
				w.line("try:\n    results.append("+use[f.kind]+")", fmt.Sprintf("%s(n, %d)", f.name, w.rand.IntN(7)))
				w.line("except Exception as error:\n    results.append(type(error).__name__)")
			})
		}
		w.line("return results")
	})
}

// call returns a call of an earlier function of this kind, if one is cheap enough to run here.
func (w *writer) call(s scope, kind kind) (string, bool) {
	var candidates []function
	for _, f := range w.functions {
		if f.kind == kind && f.cost*s.repeats <= maxCallCost {
			candidates = append(candidates, f)
		}
	}
	if candidates == nil {
		return "", false
	}
	f := pick(w, candidates...)
	w.cost += f.cost * s.repeats
	return fmt.Sprintf(pick(w, "%s(%s, %s)", "%s(%s, b=%s)", "%s(\n    %s,\n    %s,\n)"), f.name, w.atom(s), w.atom(s)), true
}

func (s scope) yields() bool {
	return (s.kind == generator || s.kind == asyncGenerator) && !s.noYield && !s.pure
}

func (s scope) awaits() bool {
	return (s.kind == coroutine || s.kind == asyncGenerator) && !s.noYield && !s.pure
}

// with returns the scope in which one more integer may be read.
func (s scope) with(name string) scope {
	s.names = append([]string{name, name}, s.names...)
	return s
}
