package randprog

import (
	"fmt"
	"strings"
)

func (w *writer) atom(s scope) string {
	if w.chance(25) {
		return fmt.Sprint(w.rand.IntN(7))
	}
	return pick(w, s.names...)
}

// fill completes a template: E is an expression, C a condition and V a variable. A tilde is a space
// or a line break, and must stand inside brackets.
func (w *writer) fill(s scope, depth int, template string) string {
	var text strings.Builder
	gap := pick(w, " ", " ", " ", "\n    ")
	for at, r := range template {
		word := at+1 < len(template) && 'a' <= template[at+1] && template[at+1] <= 'z'
		switch {
		case r == 'E' && !word:
			text.WriteString(w.expression(s, depth))
		case r == 'C' && !word:
			text.WriteString(w.condition(s, depth))
		case r == 'V' && !word:
			text.WriteString(w.variable())
		case r == '~':
			text.WriteString(gap)
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

// expression returns an integer expression that needs no further brackets.
func (w *writer) expression(s scope, depth int) string {
	if depth <= 0 {
		return w.atom(s)
	}
	depth--
	switch n := w.rand.IntN(24); {
	case n < 4:
		return w.atom(s)
	case n < 9:
		return w.fill(s, depth, pick(w, "(E~+ E)", "(E~- E)", "(E * E~% 11)", "max(E,~E)", "len(xs)", "xs[E % len(xs)]",
			"box.value", "box.half", `len(f"{V}:{V!r}")`, "{0: E,~1: E}[V % 2]", "counter"))
	case n < 13:
		return w.fill(s, depth, pick(w, "(E~and E)", "(E~or E)", "(E and E~or E)", "(E~if C~else E)", "int(C)"))
	case n < 14 && !s.pure:
		return w.fill(s, depth, "(V := E)")
	case n < 16 && (s.guarded || w.chance(10)):
		return w.fill(s, depth, pick(w, "risky(E)", "(E~// (V % 3))", "xs[V % 5]"))
	case n == 16:
		return w.comprehension(s, depth)
	case n == 17:
		inner := s.with("p")
		inner.pure = true
		return fmt.Sprintf("(lambda p: %s)(%s)", w.fill(inner, depth, pick(w, "E", "(E~+ p)")), w.expression(s, depth))
	case n >= 18 && n < 22:
		return w.callExpression(s)
	case n >= 22 && s.yields():
		return w.fill(s, depth, "((yield E) or 0)")
	case n >= 22 && s.awaits():
		return "(await Pause())"
	}
	return w.atom(s)
}

func (w *writer) condition(s scope, depth int) string {
	return w.fill(s, depth, pick(w, "E < E", "E >= E", "E % 2", "E % 3 == 0", "E != E", "not E", "E in xs",
		"E < E <= E", "(E > 1~and E < 6)", "(E % 2~or E > 3)"))
}

func (w *writer) comprehension(s scope, depth int) string {
	target := pick(w, "k", "k", "k", "a") // sometimes it hides a variable of the function
	inner := s.with(target)
	inner.pure = true
	inner.repeats *= 3
	w.cost += inner.repeats
	clauses := "for " + target + " in " + pick(w, "xs[:3]", "range(V % 4)", "(V, V)") +
		pick(w, "", "", "~if C", "~for j in range(2)")
	if !s.pure && target == "k" && w.chance(15) {
		return w.fill(inner, depth, "sum([(V := k + E)~"+clauses+"])")
	}
	return w.fill(inner, depth, fmt.Sprintf(
		pick(w, "sum([E~%s])", "len({E~%s})", "len({E: E~%s})", "sum(E~%s)", "int(any(C~%s))", "next((E~%s), 0)"), clauses))
}

func (w *writer) callExpression(s scope) string {
	kind := pick(w, plain, plain, generator, coroutine)
	call, ok := w.call(s, kind)
	switch {
	case !ok:
		return w.atom(s)
	case kind == generator:
		return fmt.Sprintf(pick(w, "sum(%s)", "next(%s, 0)"), call)
	case kind == coroutine && s.awaits():
		return "(await " + call + ")"
	case kind == coroutine:
		return "drive(" + call + ")"
	}
	return call
}
