"""Python's operations, each done only where it provably runs none of the program's own code."""

import builtins
import operator
import re
from _abc import _get_dump, get_cache_token  # type: ignore[import-not-found]
from abc import ABCMeta
from collections import OrderedDict, defaultdict, deque, namedtuple
from dis import get_instructions
from itertools import islice
from types import (
    BuiltinMethodType,
    ClassMethodDescriptorType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
    SimpleNamespace,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

globals()["__builtins__"] = dict(vars(builtins))  # see link.py


def _ids(*objects: object) -> frozenset[int]:
    """Classes are compared by identity, as hashing one can run its metaclass's code."""
    return frozenset(map(id, objects))


_NOT_A_SLOT: Any = None


class _Unknown:
    """Each slot that Inert asks about is its own, so no operation takes it."""

    __bool__ = __eq__ = __len__ = __iter__ = _NOT_A_SLOT

    def __getattribute__(self, name: str) -> Any:  # It works, since a test may meet it in gc.get_objects().
        return object.__getattribute__(self, name)


class _Iterator(list[Any]):
    """What enumerate, zip or reversed will give."""

    __getattribute__ = __bool__ = __eq__ = __len__ = __getitem__ = __contains__ = _NOT_A_SLOT


class _Refused(Exception):
    pass


UNKNOWN: Any = _Unknown()
_MISSING = object()
_MAX_ITEMS = 5000
_SEQUENCE_FLAG, _MAPPING_FLAG = 1 << 5, 1 << 6  # of a type, for patterns

_VIEWS = [type(view(vars(re))) for view in (dict.keys, dict.values, dict.items)]
_SCALARS = _ids(type(None), bool, int, float, complex, str, bytes, range, type(...), re.Pattern, re.Match, re.RegexFlag)
_FROZEN = _SCALARS | _ids(tuple, frozenset, object, type)
_CONTAINERS = _ids(tuple, frozenset, list, set, dict, deque, bytearray, *_VIEWS)
_OBJECTS = _ids(OrderedDict, defaultdict, BaseException, ModuleType, SimpleNamespace, FunctionType)
_BUILT_IN = _FROZEN | _CONTAINERS | _OBJECTS
# Whether two equal values of these types are one object depends on how they were made.
_COPIED = _ids(int, float, complex, str, bytes, range, tuple, frozenset, re.Pattern)
_DESCRIPTORS = _ids(FunctionType, MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType,
                    ClassMethodDescriptorType, staticmethod, type(vars(namedtuple("Pair", "a"))["a"]))  # fmt: skip
_ON_PLAIN = _ids(abs, all, any, chr, divmod, float, frozenset, int, max, min, ord, range, repr, set, sorted, str, sum)
_SEARCHES = _ids(re.match, re.search, re.fullmatch, re.findall, re.split)
_READERS = {"get", "keys", "values", "items", "count", "index", "isdisjoint", "issubset", "issuperset", "intersection",
            "difference", "union"}  # fmt: skip
_SELF_MATCHING = _ids(bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)
_OPERATORS: dict[str, Any] = {
    "Add": operator.add, "Sub": operator.sub, "Mult": operator.mul, "Div": operator.truediv, "Mod": operator.mod,
    "FloorDiv": operator.floordiv, "RShift": operator.rshift, "BitOr": operator.or_, "BitXor": operator.xor,
    "BitAnd": operator.and_, "USub": operator.neg, "UAdd": operator.pos, "Lt": operator.lt, "LtE": operator.le,
    "Gt": operator.gt, "GtE": operator.ge, "Eq": operator.eq, "NotEq": operator.ne, "Pow": operator.pow,
    "LShift": operator.lshift,
}  # fmt: skip
_mro = vars(type)["__mro__"].__get__
_namespace = vars(type)["__dict__"].__get__


def _require(condition: object) -> None:
    if not condition:
        raise _Refused


def _lookup(cls: type, name: str) -> Any:
    for base in _mro(cls):
        found = _namespace(base).get(name, _MISSING)
        if found is not _MISSING:
            return found
    return _MISSING


def _slot_owner(value: Any, name: str) -> Any:
    """Return the built-in type whose code a special method of value is, or None if it has no such method."""
    slot = _lookup(type(value), name)
    if slot is _MISSING:
        return None
    _require(type(slot) is WrapperDescriptorType or type(slot) is MethodDescriptorType)
    _require(id(slot.__objclass__) in _BUILT_IN)
    return slot.__objclass__


def is_definition(value: Any) -> bool:
    """Return whether value is a class, a function or a module, or a tuple of them."""
    if type(value) is tuple:
        return all(map(is_definition, value))
    return issubclass(type(value), (type, FunctionType, BuiltinMethodType, ModuleType))


class Inert:
    """Once stale, code that was not tried here may have run, and only what cannot change is trusted."""

    def __init__(self, stale: bool) -> None:
        self.stale = stale
        self.fresh: Any = None  # the list last made here, which no other code can reach
        self.budget = _MAX_ITEMS

    def give_up(self) -> Any:
        self.stale = True
        return UNKNOWN

    def attempt(self, operation: str, *operands: Any) -> Any:
        self.budget = _MAX_ITEMS
        try:
            return getattr(self, operation)(*operands)
        except Exception:
            return self.give_up()

    def is_private(self, value: Any) -> bool:
        return value is self.fresh or id(type(value)) in _FROZEN

    def current(self, value: Any, owner: Any) -> None:
        _require(not self.stale or value is self.fresh or id(owner) in _FROZEN)

    def release(self, value: Any) -> None:
        """Take note of a reference that is dropped, which may run a finalizer."""
        if value is not UNKNOWN:
            self.attempt("plain", value)

    def plain(self, *values: Any, compared: bool = False) -> None:
        """Require built-in data throughout. If only compared, objects that equal just themselves do too."""
        self.budget -= len(values)
        _require(self.budget >= 0)
        for value in () if _SCALARS.issuperset(map(id, map(type, values))) else values:
            kind = type(value)
            if id(kind) in _CONTAINERS:
                self.current(value, kind)
                self.plain(*islice(value.items() if kind is dict else value, _MAX_ITEMS + 1), compared=compared)
            elif kind is slice:
                self.plain(value.start, value.stop, value.step)
            elif id(kind) not in _SCALARS:
                _require(compared and _slot_owner(value, "__eq__") is _slot_owner(value, "__ne__") is object)
                _require(_slot_owner(value, "__hash__") is object)

    def keyed(self, table: Any, owner: Any, key: Any) -> None:
        self.current(table, owner)
        self.plain(key, *islice(owner.__iter__(table), _MAX_ITEMS + 1), compared=True)

    def truth(self, value: Any) -> bool:
        if value is not None and type(value) is not bool:
            owner = _slot_owner(value, "__bool__") or _slot_owner(value, "__len__")
            self.current(value, owner or object)
        return bool(value)

    def members(self, value: Any) -> list[Any]:
        """Return what iterating would give."""
        owner = _slot_owner(value, "__iter__")
        _require(owner is not None and owner is not OrderedDict and owner.__len__(value) <= _MAX_ITEMS * 20)
        self.current(value, owner)
        return [*owner.__iter__(value)]

    def listed(self, *items: Any) -> Any:
        self.fresh = [*items]
        return self.fresh

    def distinct(self, *items: Any) -> Any:
        self.plain(*items, compared=True)
        return {*items}

    def mapping(self, *items: Any) -> Any:
        self.plain(*items[::2], compared=True)
        return dict(zip(items[::2], items[1::2], strict=True))

    def span(self, *bounds: Any) -> slice:
        return slice(*bounds)

    def formatted(self, conversion: int, value: Any, spec: Any = "") -> str:
        self.plain(value, spec)
        return format(value if conversion < 0 else {"r": repr, "s": str, "a": ascii}[chr(conversion)](value), spec)

    def joined(self, *parts: Any) -> Any:
        return UNKNOWN if any(part is UNKNOWN for part in parts) else "".join(parts)

    def augment(self, name: str, left: Any, right: Any) -> Any:
        _require(id(type(left)) in _FROZEN)
        return self.operate(name, left, right)

    def operate(self, name: str, *operands: Any) -> Any:
        left, right = operands[0], operands[-1]
        if name == "Not":
            return not self.truth(left)
        if name in ("Is", "IsNot"):
            if left is UNKNOWN or right is UNKNOWN or type(left) is type(right) and id(type(left)) in _COPIED:
                return UNKNOWN
            return (left is right) == (name == "Is")
        if name in ("In", "NotIn"):
            owner = _slot_owner(right, "__contains__")
            self.keyed(right, owner, left) if id(owner) not in _SCALARS else self.plain(left)
            return (left in right) == (name == "In")
        self.plain(*operands, compared=name in ("Eq", "NotEq"))
        if name in ("Mult", "Pow", "LShift"):  # The statement may never ask for so large a result.
            numbers = all(type(operand) is int or type(operand) is float for operand in operands)
            _require(name == "Mult" and numbers or all(abs(n) <= 1000 for n in operands if type(n) is int))
        return _OPERATORS[name](*operands)

    def item(self, value: Any, key: Any) -> Any:
        owner = _slot_owner(value, "__getitem__")
        if owner is dict:
            self.keyed(value, dict, key)
            _require(dict.__contains__(value, key))
        else:
            _require(owner is not None)
            self.current(value, owner)
            self.plain(key)
        return self.listed(*value[key]) if owner is list and type(key) is slice else value[key]

    def attribute(self, value: Any, name: str, default: Any = _MISSING) -> Any:
        kind, is_class = type(value), issubclass(type(value), type)
        _require(type(name) is str and _slot_owner(value, "__getattribute__"))
        inherited = _lookup(kind, name)
        if type(inherited) is property and not is_class:
            return self.getter(inherited.fget, value)
        for found in (inherited, _lookup(value, name) if is_class else _MISSING):
            if type(found) is GetSetDescriptorType:
                _require(id(found.__objclass__) in _BUILT_IN and name in ("__class__", "__name__", "__dict__", "args"))
            elif type(found) is classmethod:
                _require(type(found.__func__) is FunctionType)
            elif id(type(found)) not in _DESCRIPTORS and _lookup(type(found), "__get__") is not _MISSING:
                # What a caching descriptor has put among the object's own attributes hides it.
                _require(_lookup(type(found), "__set__") is _lookup(type(found), "__delete__") is _MISSING)
                _require(not is_class and name in self.attribute(value, "__dict__"))
        try:
            result = type.__getattribute__(value, name) if is_class else object.__getattribute__(value, name)
        except AttributeError:
            _require(default is not _MISSING and _lookup(kind, "__getattr__") is _MISSING and not self.stale)
            _require(not issubclass(kind, ModuleType))
            return default
        constant = id(kind) in _FROZEN and not is_class or name == "__class__"
        constant = constant or kind is ModuleType and is_definition(result)
        return result if constant or not self.stale else UNKNOWN

    def getter(self, function: Any, value: Any) -> Any:
        """Read what a property would return, if it only looks up attributes and items."""
        _require(not self.stale and type(function) is FunctionType and function.__code__.co_argcount == 1)
        code, stack = function.__code__, []
        _require(not code.co_flags & 0x2A0)  # A generator or a coroutine.
        self.budget -= 50
        _require(self.budget >= 0)
        for op, argument in _steps(code):
            if op.startswith("LOAD_FAST") and argument == code.co_varnames[0]:
                stack.append(value)
            elif op in ("LOAD_CONST", "LOAD_SMALL_INT"):
                stack.append(argument)
            elif op == "LOAD_DEREF":
                stack.append(function.__closure__[code.co_freevars.index(argument)].cell_contents)
            elif op == "LOAD_ATTR":
                stack.append(self.attribute(stack.pop(), argument))
            elif op == "BINARY_SUBSCR":
                stack[-2:] = [self.item(*stack[-2:])]
            else:
                _require(op in ("RETURN_VALUE", "RETURN_CONST"))
                return stack.pop() if op == "RETURN_VALUE" else argument
        raise _Refused

    def instance(self, value: Any, classes: Any) -> bool:
        _require(value is not UNKNOWN and type(value) is not _Iterator)
        if self.subclass(type(value), classes):
            return True
        _require(self.attribute(value, "__class__") is type(value))
        return False

    def subclass(self, kind: Any, classes: Any) -> bool:
        if type(classes) is UnionType:
            classes = classes.__args__
        if type(classes) is tuple:
            return any(self.subclass(kind, one) for one in classes)
        _require(issubclass(type(kind), type) and issubclass(type(classes), type))
        checks = [_lookup(type(classes), name) for name in ("__instancecheck__", "__subclasscheck__")]
        if checks[0] is vars(type)["__instancecheck__"] and checks[1] is vars(type)["__subclasscheck__"]:
            return any(base is classes for base in _mro(kind))
        # An abstract class can ask the program's hooks, unless it has the answer in its caches.
        _require(checks[0] is vars(ABCMeta)["__instancecheck__"] and checks[1] is vars(ABCMeta)["__subclasscheck__"])
        _, accepted, rejected, version = _get_dump(classes)
        if any(known() is kind for known in accepted):
            return True
        _require(not self.stale and version == get_cache_token() and any(known() is kind for known in rejected))
        return False

    def call(self, function: Any, *args: Any) -> Any:
        if function is isinstance:
            return self.instance(*args)
        if function is issubclass:
            return self.subclass(*args)
        if function is bool:
            return self.truth(*args)
        if function is getattr:
            return self.attribute(*args)
        if function is hasattr:
            absent = object()
            value, name = args
            found = self.attribute(value, name, absent)
            return found if found is UNKNOWN else found is not absent
        if function is type or function is callable:
            (value,) = args
            return UNKNOWN if value is UNKNOWN or type(value) is _Iterator else function(value)
        if function is len:
            self.current(args[0], _slot_owner(args[0], "__len__"))
            return len(*args)
        if function is list or function is tuple:
            return self.listed(*self.members(*args)) if function is list else (*self.members(*args),)
        if id(function) in _ids(enumerate, zip, reversed):
            count = len(args) if function is zip else 1
            _require(function is not reversed or id(type(args[0])) in _ids(list, tuple, str, range))
            self.plain(*args[count:])
            return _Iterator(function(*map(self.members, args[:count]), *args[count:]))
        if id(function) in _ON_PLAIN or id(function) in _SEARCHES and not self.stale:
            self.plain(*args)
            _require(function is not str or len(args) < 2)  # A codec may be the program's.
            _require(function is range or not any(type(arg) is range and len(arg) > _MAX_ITEMS for arg in args))
            return function(*args)
        _require(type(function) is BuiltinMethodType)
        owner, name = function.__self__, function.__name__
        kind = type(owner)
        if kind is dict and name in _READERS:
            self.keyed(owner, dict, args[0]) if args else self.current(owner, dict)
        else:
            text = id(kind) in _SCALARS and name not in ("encode", "decode", "scanner") and owner is not None
            _require(text and not (kind is re.Pattern and self.stale) or id(kind) in _CONTAINERS and name in _READERS)
            self.plain(owner, *args)
        result = function(*args)
        return self.listed(*result) if kind is str and type(result) is list else result

    # Each of these returns what a pattern's parts are tried on, or None if it fails before that.

    def match_sequence(self, value: Any, stars: list[bool]) -> Any:
        if type(value) is not list and type(value) is not tuple:
            return self.lacks(value, _SEQUENCE_FLAG)
        items = self.members(value)
        if any(stars) and len(items) >= len(stars) - 1:
            at = stars.index(True)
            items[at : len(items) - (len(stars) - at - 1)] = [UNKNOWN]
        return items if len(items) == len(stars) else None

    def match_mapping(self, value: Any, keys: Any) -> Any:
        if type(value) is not dict:
            return self.lacks(value, _MAPPING_FLAG)
        self.keyed(value, dict, keys)
        return [value[key] for key in keys] if all(key in value for key in keys) else None

    def lacks(self, value: Any, flag: int) -> None:
        flags = vars(type)["__flags__"].__get__(type(value))
        _require(value is not UNKNOWN and not flags & flag and type(value) is not _Iterator)

    def match_class(self, value: Any, cls: Any, names: Any, count: int) -> Any:
        if not self.instance(value, cls):
            return None
        positional = count - len(names)
        if positional and id(cls) in _SELF_MATCHING:
            _require(count == 1)
            return [value]
        if positional:
            names = self.attribute(cls, "__match_args__")[:positional] + names
        _require(len(names) == count)
        return [self.attribute(value, name) for name in names]


_IDLE = ("RESUME", "NOP", "COPY_FREE_VARS", "SETUP_FINALLY", "POP_BLOCK")
_read: dict[int, tuple[Any, list[tuple[str, Any]]]] = {}


def _steps(code: Any) -> list[tuple[str, Any]]:
    """Return the start of a getter's instructions, in the same words on every version."""
    if id(code) not in _read:
        steps = [
            ("BINARY_SUBSCR" if op.argrepr == "[]" and op.opname == "BINARY_OP" else op.opname, op.argval)
            for op in islice(get_instructions(code), 16)
            if op.opname not in _IDLE
        ]
        _read[id(code)] = code, steps
    return _read[id(code)][1]
