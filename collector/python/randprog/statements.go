package randprog

import "fmt"

const maxDepth = 3

func (w *writer) statements(s scope, count int) {
	for range count {
		if w.rand.IntN(maxDepth+2) <= s.depth+1 {
			w.line("%s", w.simple(s))
			continue
		}
		inner := s
		inner.depth++
		w.cost += s.repeats
		pick(w, w.branch, w.branch, w.forLoop, w.forLoop, w.whileLoop, w.try, w.try, w.with, w.match,
			w.definition, w.deletion, w.generatorUse, w.asyncUse)(inner)
	}
}

// block writes a clause, now and then on one line.
func (w *writer) block(s scope, header string) {
	if w.chance(15) {
		w.line("%s: %s", header, w.simple(s))
		return
	}
	w.suite(header, func() { w.body(s) })
}

func (w *writer) body(s scope) {
	w.statements(s, 1+w.rand.IntN(2))
	switch n := w.rand.IntN(12); {
	case n < 3:
		w.line(pick(w, "if %s: %s", "if %s:\n    %s"), w.condition(s, 0), w.jump(s))
	case n == 3:
		w.line("%s", w.jump(s))
	}
}

func (w *writer) simple(s scope) string {
	w.cost += s.repeats
	switch {
	case s.yields() && w.chance(25):
		return w.fill(s, 1, "yield E")
	case s.awaits() && w.chance(20):
		return w.fill(s, 0, "V = await Pause()")
	case s.guarded && w.chance(25):
		return w.fill(s, 1, pick(w, "V = risky(E)", "assert C, 'no'", "V = E // (V % 2)"))
	}
	return w.fill(s, pick(w, 1, 1, 2), pick(w,
		"V = E", "V = E", "V = E % 13", "V += E % 5", "V -= 1", "V ^= E", "V = V = E", "V, V = E, E", "V, *rest = xs",
		"V = E; V += 1", "V = E + \\\n    E", "xs.append(E)", "xs[0] = E", "xs[-1] += 1", "xs = [\n    E,\n    E,\n]",
		"box.value = E", "box.value += 1", "note: int = E", "hint: int", "E", "pass", "import math", "from math import gcd as g",
		"tally = counter"))
}

func (w *writer) jump(s scope) string {
	switch {
	case s.noJumps:
		return "pass"
	case s.inHandler && w.chance(40):
		return w.fill(s, 0, pick(w, "raise", "raise", "raise KeyError(E) from None"))
	case s.guarded && w.chance(50):
		return w.fill(s, 0, pick(w, "raise Boom(E)", "raise KeyError", "raise ValueError(\n    E\n)"))
	case s.inLoop && w.chance(85):
		return pick(w, "break", "continue")
	case w.chance(40):
		return w.returning(s)
	}
	return "pass"
}

func (w *writer) returning(s scope) string {
	if s.kind == asyncGenerator {
		return "return"
	}
	return w.fill(s, 2, "return E")
}

func (w *writer) branch(s scope) {
	w.block(s, w.fill(s, 1, "if C"))
	for w.chance(30) {
		w.block(s, w.fill(s, 0, "elif C"))
	}
	if w.chance(50) {
		w.block(s, "else")
	}
}

func (s scope) loopBody() scope {
	s.inLoop = true
	s.repeats *= 3
	return s
}

func (w *writer) loop(s, body scope, header string) {
	w.block(body, header)
	if w.chance(25) {
		w.block(s, "else")
	}
}

func (w *writer) forLoop(s scope) {
	target := pick(w, w.fresh("i"), w.variable())
	header := pick(w, "for %s in range(E %% 4)", "for %s in xs[:3]", "for %s in (E,~E)", "for _, %s in enumerate(xs[:2])")
	w.loop(s, s.loopBody().with(target), w.fill(s, 1, fmt.Sprintf(header, target)))
}

// whileLoop counts in a variable of its own, ahead of anything that could skip the count.
func (w *writer) whileLoop(s scope) {
	n := w.fresh("n")
	w.line("%s = 0", n)
	switch w.rand.IntN(4) {
	case 0:
		w.line("while %s < %d: %[1]s += 1", n, w.rand.IntN(4))
	case 1:
		w.loop(s, s.loopBody().with(n), w.fill(s, 0, fmt.Sprintf("while (%s := %[1]s + 1) < 4 and C", n)))
	case 2:
		w.suite("while True", func() {
			w.line("%s += 1\nif %[1]s > 2:\n    break", n)
			w.body(s.loopBody())
		})
	default:
		w.suite(w.fill(s, 0, fmt.Sprintf(pick(w, "while %s < 3", "while (%s < 3~and C)"), n)), func() {
			w.line("%s += 1", n)
			w.body(s.loopBody().with(n))
		})
		if w.chance(30) {
			w.block(s, "else")
		}
	}
}

func (w *writer) try(s scope) {
	body, handler, final := s, s, s
	handler.inHandler = true
	// A generator that is being closed must not yield, nor jump to where it would.
	final.noYield, final.noJumps = true, s.noJumps || s.kind != plain || w.chance(70)
	handled := w.chance(85)
	body.guarded = s.guarded || handled
	w.block(body, "try")
	switch {
	case !handled:
	case w.minor >= 11 && w.chance(10):
		handler.noJumps = true
		w.block(handler, "except* Boom")
		w.block(handler, "except* Exception as group")
	default:
		if w.chance(60) {
			w.block(handler, pick(w, "except Boom", "except Boom as error", "except (KeyError, ZeroDivisionError) as error"))
		}
		if s.kind == plain && w.chance(20) {
			w.block(handler, "except")
		} else {
			w.block(handler, pick(w, "except Exception", "except Exception as error", "except (Boom,\n        LookupError)"))
		}
		if w.chance(30) {
			w.block(s, "else")
		}
	}
	if !handled || w.chance(30) {
		w.block(final, "finally")
	}
}

func (w *writer) with(s scope) {
	header := w.fill(s, 0, pick(w, "with Guard(True)", "with Guard(True) as V", "with Guard(C)",
		"with Guard(True), Guard(False) as V", "with (\n    Guard(False) as V,\n    Guard(True),\n)"))
	if s.kind == coroutine && s.awaits() && w.chance(60) {
		header = "async " + header
	}
	s.guarded = true
	w.block(s, header)
}

func (w *writer) match(s scope) {
	w.suite(w.fill(s, 1, pick(w, "match E % 4", "match [E % 2,~E]", "match xs", "match box", "match {'key': E}")), func() {
		for range 1 + w.rand.IntN(3) {
			w.block(s, w.fill(s, 0, pick(w, "case 0", "case 1 | 2", "case [0, V]", "case [V, *rest] if C", "case int(V) if C",
				"case Box(value=V) if C", "case {'key': V}", "case (1 | 3) as V", "case [\n    _,\n    V,\n]")))
		}
		if w.chance(50) {
			w.block(s, w.fill(s, 0, pick(w, "case _", "case other")))
		}
	})
}

func (w *writer) definition(s scope) {
	name := w.fresh("inner")
	switch n := w.rand.IntN(6); {
	case s.nested:
		w.line("%s", w.simple(s))
	case n == 0:
		w.line("%s", w.fill(s, 0, "class Local:\n    size = E\n    def get(self):\n        return self.size + E\nV = Local().get()"))
	case n == 1:
		w.line("%s", w.fill(s, 0, fmt.Sprintf("%s = lambda p, q=E: p + q + E\nV = %[1]s(E)", name)))
	case n == 2 && w.minor >= 12:
		w.line("%s", w.fill(s, 0, fmt.Sprintf("type Alias = int\ndef %s[T](p: T): return p + E\nV = %[1]s(E)", name)))
	case n == 2:
		w.line("counter = (counter + 1) %% 5")
	default:
		if w.chance(30) {
			w.line("@wrapped")
		}
		inner := scope{depth: s.depth + 1, repeats: s.repeats, names: variables, nested: true}.with("p")
		w.suite(fmt.Sprintf("def %s(p, a=%s, b=2)", name, w.atom(s)), func() {
			w.line("nonlocal c, d, xs")
			w.statements(inner, 1+w.rand.IntN(2))
			w.line("%s", w.returning(inner))
		})
		w.line("%s = %s(%s)", w.variable(), name, w.atom(s))
	}
}

func (w *writer) deletion(s scope) {
	w.line("%s", w.fill(s, 1, fmt.Sprintf(pick(w,
		"spare = E\n%s += spare\ndel spare",
		"del %s\n%[1]s = 1",
		"if C: del %s\ntry:\n    V = %[1]s\nexcept NameError:\n    %[1]s = 2",
		"xs.append(%s)\ndel xs[0]"), w.variable())))
}

// generatorUse exhausts, closes, throws into or abandons a generator.
func (w *writer) generatorUse(s scope) {
	call, ok := w.call(s, generator)
	switch n := w.rand.IntN(6); {
	case !ok:
		w.forLoop(s)
	case n < 2 && s.kind == generator && s.yields():
		w.line("%s = (yield from %s) or 0", w.variable(), call)
	case n < 3:
		w.loop(s, s.loopBody(), fmt.Sprintf("for _, %s in zip(range(3), %s)", w.variable(), call))
	default:
		w.line("source = %s", call)
		if w.chance(85) {
			w.line("%s = next(source, 0)", w.variable())
		}
		w.line("%s", w.fill(s, 0, pick(w, "source.close()", "del source", "pass",
			"try:\n    V = source.throw(Boom(E))\nexcept (Boom, StopIteration):\n    pass",
			"try:\n    V = source.send(E)\nexcept (TypeError, StopIteration):\n    pass")))
	}
}

func (w *writer) asyncUse(s scope) {
	if call, ok := w.call(s, asyncGenerator); ok {
		switch {
		case !s.awaits():
			w.line("source = %s\n%s = len(drive(gather(source)))", call, w.variable())
		case w.chance(60):
			body := s.loopBody()
			body.repeats *= 3
			w.loop(s, body, fmt.Sprintf("async for %s in %s", w.variable(), call))
		default:
			w.line("source = %s\nasync for %s in source: break\nawait source.aclose()", call, w.variable())
		}
	} else if call, ok := w.call(s, coroutine); ok {
		w.line("task = %s\ntry:\n    task.send(None)\n    task.%s\nexcept (Boom, StopIteration):\n    pass",
			call, pick(w, "close()", "throw(Boom(0))"))
	} else {
		w.try(s)
	}
}
