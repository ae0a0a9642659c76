"""Evaluates Go's expressions in a live frame."""

import builtins
from collections.abc import Mapping
from re import findall
from types import CodeType, FunctionType
from typing import Any

from . import guard
from .values import describe

globals()["__builtins__"] = dict(vars(builtins))  # see link.py


class Probe:
    def __init__(self, number: int, expression: str, truth: bool, code: CodeType, owner: str) -> None:
        self._head = f"\1p{number}\4"
        self._expression = expression.strip()
        self._truth = truth
        self._locals = dict.fromkeys(code.co_varnames + code.co_cellvars + code.co_freevars)
        self._owner = owner or "_"
        self._code: CodeType | None = None

    def _compile(self) -> CodeType:
        """Make the expression a function of the frame's locals.

        Under eval, a generator expression would not see them, and a global would stand in for an
        unbound one. The class around the function mangles private names as the frame's own does.
        """
        compile(self._expression, "<probe>", "eval", dont_inherit=True)  # One expression, and nothing else.
        words = findall(r"\w+", self._expression)
        words += [f"_{self._owner.lstrip('_')}{word}" for word in words if word.startswith("__")]
        lines = [f"class {self._owner}:", " def probe(__flux__, __names__):"]
        lines += [f"  if {name!r} in __names__: {name} = __names__[{name!r}]" for name in self._locals if name in words]
        lines += ["  return (", self._expression, ")"]
        space: dict[str, Any] = {"__name__": ""}
        exec(compile("\n".join(lines), "<probe>", "exec", dont_inherit=True), space)
        code: CodeType = space[self._owner].probe.__code__
        return code

    def read(self, names: Mapping[str, Any], module: dict[str, Any]) -> str:
        try:
            self._code = self._code or self._compile()
            value = FunctionType(self._code, module)(guard, names)
            if self._truth:
                return self._head + ("T" if value else "F")
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            status = "U" if isinstance(error, (NameError, AttributeError)) else "E"
            return f"{self._head}{status}\4{describe(error, show=str)}"
        return f"{self._head}V\4{describe(value, True, self._expression)}"
