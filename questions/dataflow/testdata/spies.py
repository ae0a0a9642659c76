"""Objects whose every hook notes whether a guard called it."""

import abc
import functools
import re
import sys
import types
from collections import defaultdict
from collections.abc import Sized

cases, intrusions = [], []
case = cases.append
HOOKS = ("bool len iter reversed contains getitem eq ne lt gt hash add radd neg index int str repr format call "
         "instancecheck subclasscheck missing getattr").split()


def hook(name):
    def spy(*args):
        frame = sys._getframe()
        while frame:
            if frame.f_code.co_filename.endswith("guard.py"):
                intrusions.append(name)
            frame = frame.f_back
        if name == "getitem" and args[1] == 1:
            raise IndexError  # or iterating would never end
        return 0

    return spy


class Hooked(abc.ABC):
    __subclasshook__ = classmethod(lambda cls, other: bool(hook("subclasshook")()))


def objects():
    yield from (0, 1, "a", [1], {"a": 1}, hook("function"), defaultdict(hook("default")))
    for name in HOOKS:
        hooks = {f"__{name}__": hook(name), "__hash__": hook("hash") if name == "hash" else object.__hash__}
        for base in (object, str, list, dict):
            yield type("Spy", (base,), hooks)()
        yield type("Meta", (type,), hooks)("Spy", (), {})
        yield type("Meta", (type,), hooks)("Spy", (), {})()
    yield {type("Key", (str,), {"__eq__": hook("key"), "__hash__": str.__hash__})("a"): 1}
    descriptor = type("Descriptor", (), {"__get__": hook("get")})()
    for member in (descriptor, property(hook("property")), classmethod(descriptor), functools.cached_property(hook("cached"))):
        holder = type("Holder", (), {"a": member})
        yield from (holder, holder())
    yield type("Posing", (), {"__class__": property(hook("class"))})()
    yield type("Watching", (), {"__getattribute__": hook("getattribute")})()
    module = types.ModuleType("lazy")
    module.__getattr__ = hook("module")
    yield module


def test_no_intrusion():
    for x in objects():
        for function in cases:
            try:
                function(x, 1)
            except Exception:
                pass
    assert not intrusions
