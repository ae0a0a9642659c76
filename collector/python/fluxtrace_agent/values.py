"""Describes values: their type, repr and, on request, number and length."""

import builtins
from _thread import _count as other_threads
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from .link import escape

__builtins__ = dict(vars(builtins))  # see link.py

LIMIT = 0  # Characters kept of a repr. Go sets it.
_HUGE = 1 << 20  # A repr this long is not taken again while the name holds the same object.
_SIZED = (str, bytes, bytearray, list, tuple, dict, set, frozenset, deque, range)
_UNSEEN = object()
_checked: set[tuple[str, int]] = set()


def type_name(value: object) -> str:
    return escape(type.__dict__["__name__"].__get__(type(value)))  # A metaclass may override the attribute.


def describe(value: Any, measure: bool = False, place: str = "", show: Callable[[Any], str] = repr) -> str:
    """Return value's part of a record. A repr is checked for steadiness once for each place and type."""
    return _encode(value, measure, *_show(value, place, show))


def _show(value: Any, place: str, show: Callable[[Any], str] = repr) -> tuple[str, str]:
    kind = type(value)
    try:
        if value is None or kind is bool or kind is int or kind is float:
            return show(value), ""
        if kind is str or kind is bytes:
            return show(value[: LIMIT + 1]), ""
        if (kind is list or kind is tuple or kind is set or kind is dict) and len(value) > LIMIT // 3:
            return show(kind(islice(value.items() if kind is dict else value, 256)))[:-1], "cut"
        text = str.__str__(show(value))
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
    measures = _measure(value) if measure else "\4"
    return f"{type_name(value)}\4{flaw}\4{measures}\4{escape(text)}"


def _measure(value: Any) -> str:
    kind = type(value)
    try:
        if issubclass(kind, _SIZED) and type(kind.__len__) is type(list.__len__):
            return f"\4{len(value)}"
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


def changes(names: Mapping[str, Any], seen: dict[str, Any], measure: bool) -> str:
    """Return the items for the names that differ from seen, and update it.

    seen holds an immutable scalar as itself, so that identity shows it unchanged. Of any other
    object it holds only the text, since a reference would keep the object alive.
    """
    items = ""
    for name, value in names.items():
        last = seen.get(name, _UNSEEN)
        if last is value:
            continue
        kind = type(value)
        if kind is int and -0x3FFFFFFF < value < 0x3FFFFFFF:
            seen[name] = value
            items += f"\1={name}\4int\4\4=\4\4{value}"
        elif kind is str and len(value) < LIMIT // 10:
            seen[name] = value
            items += f"\1={name}\4str\4\4\4{len(value)}\4{value!r}"
        elif kind is float and value - value == 0:
            seen[name] = value
            items += f"\1={name}\4float\4\4=\4\4{value!r}"
        elif value is None or kind is bool or kind is int or kind is str or kind is bytes or kind is float:
            seen[name] = value
            items += f"\1={name}\4{describe(value, measure)}"
        else:
            if type(last) is list and last[0] == id(value):
                continue
            text, flaw = _show(value, name)
            now = (text, flaw, id(kind))
            if type(last) is not tuple or now != last:
                seen[name] = now if len(text) < _HUGE or issubclass(kind, _SIZED) else [id(value)]
                items += f"\1={name}\4{_encode(value, measure, text, flaw)}"
    if len(seen) != len(names):
        for name in [name for name in seen if name not in names]:
            del seen[name]
            items += f"\1-{name}"
    return items
