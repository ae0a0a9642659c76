"""Describes values: their type, repr and, on request, number and length."""

import builtins
from _thread import _count as other_threads
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from marshal import dumps
from operator import is_
from typing import Any

from .link import escape

globals()["__builtins__"] = dict(vars(builtins))  # see link.py

LIMIT = 0  # Characters kept of a repr. Go sets it.
_HUGE = 1 << 22  # A repr this long is not taken again while the name holds the same object.
_SIZED = (str, bytes, bytearray, list, tuple, dict, set, frozenset, deque, range)
_SCALARS = frozenset((int, str, float, bool, bytes, type(None)))
_SETTLED = 8  # Sightings of a nested collection's repr, in any frames, after which it is likely to be only read.
_REMEMBERED = 256  # such reprs
_UNSEEN = object()
_name_of = type.__dict__["__name__"].__get__  # A metaclass may override the attribute.
_PLAIN_STRS: list[object] = [BaseException.__str__, KeyError.__str__, AttributeError.__str__, NameError.__str__]
# The built-in exceptions whose text comes from their arguments alone, by the id of their class.
_PLAIN_EXCEPTIONS = {
    id(kind): kind.__name__ for kind in vars(builtins).values() if type(kind) is type and kind.__str__ in _PLAIN_STRS
}
_checked: set[tuple[str, int]] = set()
_sightings: dict[str, tuple[int, tuple[bytes, ...]]] = {}


def type_name(value: object) -> str:
    return escape(_name_of(type(value)))


def describe(value: Any, measure: bool = False, place: str = "", show: Callable[[Any], str] = repr) -> str:
    """Return value's part of a record. A repr is checked for steadiness once for each place and type."""
    kind = type(value)
    if kind is int and -0x3FFFFFFF < value < 0x3FFFFFFF:
        return f"int\4\4=\4\4{value}"
    if kind is str and len(value) * 10 < LIMIT:
        return f"str\4\4\4{len(value)}\4{value!r}"
    if kind is float and value - value == 0:
        return f"float\4\4=\4\4{value!r}"
    if value is None:
        return "NoneType\4\4\4\4None"
    if kind is bool:
        return f"bool\4\4\4\4{value}"
    text, flaw = _show(value, place, show)
    return _encode(value, measure, text, flaw)


def describe_exception(error: BaseException, message: bool) -> str:
    """Return an exception's type and, on request, the items of its str and its repr."""
    name = _PLAIN_EXCEPTIONS.get(id(type(error)))
    if not message:
        return name or type_name(error)
    if name and len(args := error.args) == 1 and type(text := args[0]) is str and text.isprintable():
        if len(shown := repr(error)) <= LIMIT:  # None of the program's code has run, so nothing needs checking.
            return f"{name}\1m{name}\4\4\4\4{error}\1r{name}\4\4\4\4{shown}"
    return f"{type_name(error)}\1m{describe(error, show=str)}\1r{describe(error)}"


def _show(value: Any, place: str, show: Callable[[Any], str] = repr) -> tuple[str, str]:
    kind = type(value)
    try:
        if kind is str or kind is bytes:
            return show(value[: LIMIT + 1]), ""
        if (kind is list or kind is tuple or kind is set or kind is dict) and len(value) * 3 > LIMIT:
            return show(kind(islice(value.items() if kind is dict else value, 256)))[:-1], "cut"
        text = show(value)
        if type(text) is not str:
            text = str.__str__(text)
        if (place, id(kind)) not in _checked and 2 < len(text) <= LIMIT and "0x" not in text:
            _checked.add((place, id(kind)))
            again = show(value)
            if again != text and (not other_threads() or show(value) != again):
                return text, "unstable"
        return text, ""
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return f"<{show.__name__} raised {type_name(error)}>", "failed"


def _encode(value: Any, measure: bool, text: str, flaw: str) -> str:
    if len(text) > LIMIT:
        text, flaw = text[:LIMIT], "cut"
    name, measures = _name_of(type(value)), _measure(value) if measure else "\4"
    if not (text.isprintable() and name.isprintable()):
        name, text = escape(name), escape(text)
    return f"{name}\4{flaw}\4{measures}\4{text}"


def _measure(value: Any) -> str:
    kind = type(value)
    try:
        if issubclass(kind, _SIZED):
            return f"\4{len(value)}" if type(kind.__len__) is type(list.__len__) else "\4"
        if kind.__module__ == "numpy" and kind.__name__.startswith(("int", "uint", "long", "ulong", "float")):
            value = value.item()
            kind = type(value)
        if issubclass(kind, int) and kind is not bool:
            return f"{int.__repr__(value)}\4"
        if issubclass(kind, float) and float.__sub__(value, value) == 0:
            return f"{float.__repr__(value)}\4"
    except (ValueError, OverflowError):  # More digits than Python prints, or a range longer than it counts.
        pass
    return "\4"


class Seen:
    """A frame's locals as last reported.

    An immutable scalar is kept as itself, so that identity shows it unchanged. Any other object is
    kept as a _Shown, since a reference would keep it alive.
    """

    __slots__ = ("has_objects", "last")

    def __init__(self) -> None:
        self.has_objects = False
        self.last: dict[str, Any] = {}

    def changes(self, names: Mapping[str, Any], measure: bool) -> str:
        """Return the items for the names that have changed."""
        items, seen = "", self.last
        for name, value in names.items():
            last = seen.get(name, _UNSEEN)
            if last is value:
                continue
            kind = type(value)
            if kind is int and -0x3FFFFFFF < value < 0x3FFFFFFF:  # As in describe, without the call.
                seen[name] = value
                items += f"\1={name}\4int\4\4=\4\4{value}"
            elif kind is str or value is None or kind is float or kind is bool or kind is int or kind is bytes:
                seen[name] = value
                items += f"\1={name}\4{describe(value, measure)}"
            elif type(last) is not _Shown or last.kind is not kind:
                self.has_objects = True
                last = seen[name] = _Shown(kind)
                items += last.update(name, value, measure)
            elif (parts := last.parts) is None or len(value) != len(parts) or not all(map(is_, value, parts)):
                items += last.update(name, value, measure)
            elif kind is dict and not all(map(is_, value.values(), last.values)):
                items += last.update(name, value, measure)
        if len(seen) != len(names):
            for name in [name for name in seen if name not in names]:
                del seen[name]
                items += f"\1-{name}"
        return items


def _is_plain(value: Any) -> bool:
    """Say whether marshal's bytes decide a value's repr. It writes all buffers alike, and may sort a set."""
    kind = type(value)
    if kind is list or kind is tuple or kind is dict:
        return all(map(_is_plain, value.items() if kind is dict else value))
    return kind is int or kind is str or kind is float or kind is bool or value is None


def _pack(value: Any, checked: bool) -> bytes:
    try:
        return dumps(value) if checked or _is_plain(value) else b""
    except (ValueError, RecursionError):
        return b""


def _settled(text: str, value: Any, alone: bool) -> tuple[bytes, ...]:
    """Return marshals that only values with this repr have. They differ with the reference counts of the parts."""
    if len(_sightings) > _REMEMBERED:
        _sightings.clear()
    count, packs = _sightings.get(text, (1, ()))
    if _SETTLED <= count < 2 * _SETTLED and alone and "..." not in text and (pack := _pack(value, False)):
        packs += (pack,)
    _sightings[text] = count + 1, packs
    return packs


class _Shown:
    """An object's repr, with what is quicker to compare: a flat collection's parts, or a nested one's marshal."""

    __slots__ = ("huge", "kind", "packed", "parts", "shown", "size", "values")

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.shown = "", "new"
        self.huge = self.size = 0
        self.packed: tuple[bytes, ...] = ()
        self.parts: tuple[object, ...] | None = None
        self.values: tuple[object, ...] = ()

    def update(self, name: str, value: Any, measure: bool) -> str:
        if self.huge and self.huge == id(value):
            return ""
        if self.packed and len(value) == self.size and _pack(value, checked=True) in self.packed:
            return ""
        kind, parts, self.packed = self.kind, None, ()
        if collection := (kind is list or kind is dict or kind is tuple or kind is set) and len(value) * 3 <= LIMIT:
            # Taken before the repr, so that another thread's change between the two is seen next time.
            parts, self.values = tuple(value), tuple(value.values()) if kind is dict else ()
            try:
                parts = parts if _SCALARS.issuperset(map(type, parts + self.values)) else None
            except TypeError:  # a class whose metaclass makes it unhashable
                parts = None
            if parts is None:
                self.values = ()
        nested = collection and parts is None
        alone = nested and not other_threads()  # Asked before the repr, since a thread may change it and then end.
        self.parts, last, self.shown = parts, self.shown, _show(value, name)
        text, flaw = self.shown
        if nested and not flaw and len(text) <= LIMIT:
            self.size, self.packed = len(value), _settled(text, value, alone)
        if self.shown == last and not (flaw and measure):
            return ""
        self.huge = id(value) if len(text) >= _HUGE and not issubclass(kind, _SIZED) else 0
        return f"\1={name}\4{_encode(value, measure, text, flaw)}"
