"""Foresees which way a statement's tests will go, without running any of the program's own code.

Go writes the statement as nested tuples: a method of _Trial and its operands. Probes see this module
as __flux__. docs/dataflow.md says what a guard may assume.
"""

import builtins
from _thread import _count as other_threads
from collections.abc import Callable
from sys import _getframe
from typing import Any

from .inert import UNKNOWN, Inert, is_definition

globals()["__builtins__"] = dict(vars(builtins))  # see link.py

Form = tuple[Any, ...]

CAN_YES, CAN_NO = 1, 2  # Two more bits say the same of a pass that is sure to be made.
MAX_PASSES = 200


def decide(program: Form, kinds: tuple[str, ...], names: tuple[Callable[[], Any], ...]) -> int:
    """Return four bits for each decision of the program."""
    trial = _Trial(kinds, names)
    trial.run(program)
    return trial.verdicts


def outside(function: str, loops: tuple[tuple[int, int], ...]) -> bool:
    """Return whether the innermost frame of a function is outside these ranges of offsets."""
    frame: Any = _getframe(2)
    while frame and (frame.f_code.co_name != function or frame.f_globals is not _getframe(1).f_globals):
        frame = frame.f_back
    return not (frame and any(start <= frame.f_lasti < end for start, end in loops))


class _Trial:
    def __init__(self, kinds: tuple[str, ...], names: tuple[Callable[[], Any], ...]) -> None:
        self.kinds, self.names = kinds, names
        self.inert = Inert(stale=bool(other_threads()))
        self.bound: dict[int, Any] = {}  # what the statement itself has assigned
        self.certain = True  # the statement is sure to come this way
        self.passes = 0
        self.verdicts = 0

    def run(self, form: Form) -> Any:
        return getattr(self, form[0])(*form[1:])

    def record(self, decision: int, outcome: bool | None) -> None:
        bits = CAN_YES | CAN_NO if outcome is None else CAN_YES if outcome else CAN_NO
        if self.certain and outcome is not None:
            bits |= bits << 2
        self.verdicts |= bits << 4 * decision

    def perhaps(self, action: Callable[..., Any], *operands: Any) -> Any:
        """Go on along a way that the statement may not take."""
        certain, self.certain = self.certain, False
        action(*operands)
        self.certain = certain
        return UNKNOWN

    def constant(self, value: Any) -> Any:
        return value

    def several(self, *forms: Form) -> Any:
        return (*map(self.run, forms),)

    def unknown(self, *forms: Form) -> Any:
        self.several(*forms)
        return UNKNOWN

    do = unknown

    def opaque(self, *forms: Form) -> Any:
        self.several(*forms)
        return self.inert.give_up()

    def apply(self, operation: str, *forms: Form) -> Any:
        return self.inert.attempt(operation, *self.several(*forms))

    def name(self, index: int) -> Any:
        try:
            value = self.bound[index] if index in self.bound or index < 0 else self.names[index]()
        except (NameError, KeyError):
            return UNKNOWN
        kind = "steady" if index < 0 else self.kinds[index]
        if self.inert.stale and kind != "steady" and not (kind == "fixed" and is_definition(value)):
            return UNKNOWN
        return value

    def assign(self, form: Form, *targets: Form) -> Any:
        value = self.run(form)
        for target in targets:
            self.store(target, value)
        return value

    def store(self, target: Form, value: Any) -> None:
        kind, *parts = target
        self.inert.fresh = None
        if kind == "variable":
            if parts[0] >= 0:
                self.inert.release(self.name(parts[0]))
            self.bound[parts[0]] = value if self.certain or parts[0] < 0 else UNKNOWN
        elif kind == "several":
            items = self.inert.attempt("members", value)
            fits = items is not UNKNOWN and len(items) == len(parts) and all(p[0] != "starred" for p in parts)
            for at, part in enumerate(parts):
                self.store(part, items[at] if fits else UNKNOWN)
        elif kind == "starred":
            self.store(parts[0], UNKNOWN)
        else:
            self.opaque(*parts)

    def truth(self, value: Any) -> bool | None:
        outcome = self.inert.attempt("truth", value)
        return None if outcome is UNKNOWN else bool(outcome)

    def test(self, decision: int, form: Form) -> Any:
        value = self.run(form)
        outcome = self.truth(value)
        self.record(decision, outcome)
        return UNKNOWN if outcome is None else value

    def both(self, *forms: Form, stop: bool = False) -> Any:
        for at, form in enumerate(forms[:-1], 1):
            value = self.run(form)
            outcome = self.truth(value)
            if outcome is None:
                return self.perhaps(self.either if stop else self.both, *forms[at:])
            if outcome is stop:
                return value
        return self.run(forms[-1])

    def either(self, *forms: Form) -> Any:
        return self.both(*forms, stop=True)

    def choose(self, test: Form, body: Form, orelse: Form) -> Any:
        outcome = self.truth(self.run(test))
        if outcome is None:
            return self.perhaps(self.do, body, orelse)
        return self.run(body if outcome else orelse)

    def compare(self, first: Form, *links: Form) -> Any:
        left = self.run(first)
        for at, (operator, form, decision) in enumerate(links, 1):
            right = self.run(form)
            outcome = self.truth(self.inert.attempt("operate", operator, left, right))
            self.record(decision, outcome)
            if outcome is None:
                return self.perhaps(self.compare, ("constant", right), *links[at:])
            if not outcome:
                return False
            left = right
        return True

    def loop(self, clauses: Form, assigned: Form, add: Callable[[], None]) -> None:
        if not clauses:
            return add()
        decision, iterable, target, *filters = clauses[0]
        source = self.run(iterable)
        settled = self.inert.is_private(source)
        items = self.inert.attempt("members", source)
        self.record(decision, None if items is UNKNOWN else len(items) > 0)
        for at, item in enumerate(() if items is UNKNOWN else items):
            self.passes += 1
            if self.passes > MAX_PASSES or at and self.inert.stale and not settled:
                items = UNKNOWN
                break
            self.store(target, item)
            self.sift(filters, clauses[1:], assigned, add)
        if items is UNKNOWN:  # One pass on which nothing is known stands for all the rest.
            self.bound.update(dict.fromkeys(assigned, self.inert.give_up()))
            self.store(target, UNKNOWN)
            self.perhaps(self.sift, filters, clauses[1:], assigned, add)

    def sift(self, filters: list[Form], *rest: Any) -> None:
        if not filters:
            return self.loop(*rest)
        outcome = self.truth(self.run(filters[0]))
        if outcome is None:
            self.perhaps(self.sift, filters[1:], *rest)
        elif outcome:
            self.sift(filters[1:], *rest)

    def comprehension(self, kind: str, assigned: Form, element: Form, clauses: Form) -> Any:
        elements: list[Any] = []
        self.loop(clauses, assigned, lambda: elements.append(self.run(element) if self.certain else self.do(element)))
        if self.inert.stale or any(item is UNKNOWN for item in elements):
            return UNKNOWN if kind == "ListComp" else self.inert.give_up()
        build = {"ListComp": "listed", "SetComp": "distinct", "DictComp": "mapping"}[kind]
        return self.inert.attempt(build, *(part for item in elements for part in item))

    def match(self, subject: Form, *cases: Form) -> None:
        value = self.run(subject)
        for decision, pattern, guard in cases:
            captures: dict[int, Any] = {}
            outcome = self.fits(pattern, value, captures)
            self.record(decision, outcome)
            if outcome is None:
                self.inert.give_up()
                self.bound.update(dict.fromkeys(range(len(self.names)), UNKNOWN))
            elif outcome:
                for index, item in captures.items():
                    self.store(("variable", index), item)
                self.truth(self.run(guard))

    def fits(self, pattern: Form, value: Any, captures: dict[int, Any]) -> bool | None:
        kind, name, *parts = pattern
        items: Any = (value,) * len(parts)
        if name is not None:
            captures[name] = value if kind == "MatchAs" else UNKNOWN
        if kind == "MatchValue":
            return self.truth(self.inert.attempt("operate", "Eq", value, self.run(parts[0])))
        if kind == "MatchSingleton":
            return self.truth(self.inert.attempt("operate", "Is", value, parts[0]))
        if kind == "MatchSequence":
            items = self.inert.attempt("match_sequence", value, [part[0] == "MatchStar" for part in parts])
        elif kind == "MatchMapping":
            items, parts = self.inert.attempt("match_mapping", value, self.run(parts[0])), parts[1:]
        elif kind == "MatchClass":
            cls, names, *parts = parts
            items = self.inert.attempt("match_class", value, self.run(cls), names, len(parts))
        if items is None or items is UNKNOWN:
            return None if items is UNKNOWN else False
        stop = kind == "MatchOr"
        for part, item in zip(parts, items, strict=True):
            outcome = self.fits(part, item, captures)
            if outcome is None or outcome is stop:
                return outcome
        return not stop
