"""The truth for the walker: run copies of programs that log each of their own statements.

Usage: statements.py FILE... Prints, for each file, its invocations in order of entry, each as the
function's line followed by its moves. No trace hook and no line table has a part in this.
"""

import ast
import json
import sys
from pathlib import Path
from typing import Any

FRAMES: list[list[str]] = []


class Log:
    """The moves of one invocation."""

    def __init__(self, line: int) -> None:
        self.moves = [str(line)]
        FRAMES.append(self.moves)

    def __call__(self, move: str) -> None:
        self.moves.append(move)

    def caught(self, move: str) -> None:
        self(f"{move} {type(sys.exc_info()[1]).__name__}")


class Passes:
    """An iterator that logs a run of its loop's header before each item but the first."""

    def __init__(self, log: Log, move: str, source: Any) -> None:
        self.log, self.move, self.source, self.started = log, move, source, False

    def header(self) -> None:
        if self.started:
            self.log(self.move)
        self.started = True

    def __iter__(self) -> "Passes":
        self.source = iter(self.source)
        return self

    def __next__(self) -> Any:
        self.header()
        return next(self.source)

    def __aiter__(self) -> "Passes":
        self.source = aiter(self.source)
        return self

    def __anext__(self) -> Any:
        self.header()
        return anext(self.source)


class Context:
    """A context manager that logs what another one suppresses."""

    def __init__(self, log: Log, move: str, inner: Any) -> None:
        self.log, self.move, self.inner = log, move, inner

    def judge(self, kind: type | None, suppress: Any) -> Any:
        if kind and suppress:
            self.log(f"{self.move} {kind.__name__}")
        return suppress

    def __enter__(self) -> Any:
        return self.inner.__enter__()

    def __exit__(self, *error: Any) -> Any:
        return self.judge(error[0], self.inner.__exit__(*error))

    async def __aenter__(self) -> Any:
        return await self.inner.__aenter__()

    async def __aexit__(self, *error: Any) -> Any:
        return self.judge(error[0], await self.inner.__aexit__(*error))


def move(kind: str, node: Any) -> str:
    return repr(f"{node.lineno}:{node.col_offset} {kind}")


def expression(template: str, inner: ast.expr) -> ast.expr:
    return ast.parse(template.replace("INNER", f"({ast.unparse(inner)})"), mode="eval").body


def log(kind: str, node: Any, method: str = "") -> list[ast.stmt]:
    return ast.parse(f"_log{method}({move(kind, node)})").body


def block(body: list[ast.stmt]) -> list[ast.stmt]:
    return [new for node in body for new in statement(node)]


def statement(node: Any) -> list[ast.stmt]:
    kind = type(node).__name__
    if kind in ("Global", "Nonlocal") or (kind == "AnnAssign" and node.value is None):
        return [node]
    if kind in ("Return", "Break", "Continue", "Raise"):
        return [*log("begin", node), node]
    if kind in ("FunctionDef", "AsyncFunctionDef", "ClassDef") or not hasattr(node, "body") and kind != "Match":
        define(node)
        return [*log("begin", node), node, *log("finish", node)]
    for name in ("body", "orelse", "finalbody"):
        if hasattr(node, name):
            setattr(node, name, block(getattr(node, name)))
    if kind in ("If", "While", "For", "AsyncFor"):
        node.body[:0] = log("enter", node)
    if kind in ("If", "While"):
        node.test = expression(f"_log({move('begin', node)}) or INNER", node.test)
        return [node]
    if kind in ("For", "AsyncFor"):
        node.iter = expression(f"_Passes(_log, {move('begin', node)}, INNER)", node.iter)
    for item in getattr(node, "items", []):
        item.context_expr = expression(f"_Context(_log, {move('suppress', node)}, INNER)", item.context_expr)
    for handler in getattr(node, "handlers", []):
        entered = log("enter", handler, ".caught" if kind == "Try" else "")
        handler.body = entered + block(handler.body)
        handler.type = expression(f"_log({move('begin', handler)}) or INNER", handler.type or ast.Name("BaseException"))
    if kind == "Match":
        node.cases = [new for case in node.cases for new in tried(case)]
    return [*log("begin", node), node]


def tried(case: ast.match_case) -> list[ast.match_case]:
    """Put ahead of a case one that logs and never matches."""
    case.body = log("enter", case.pattern) + block(case.body)
    guard = ast.parse(f"_log({move('begin', case.pattern)})", mode="eval").body
    return [ast.match_case(ast.MatchAs(), guard, [ast.Pass()]), case]


def define(node: ast.AST) -> None:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        body = node.body[ast.get_docstring(node) is not None :]
        node.body = ast.parse(f"_log = _Log({node.lineno})").body + block(body)
    elif isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            define(child)


def run(path: Path) -> list[list[str]]:
    tree = ast.parse(path.read_text())
    define(tree)
    module: dict[str, Any] = {"__name__": path.stem, "_Log": Log, "_Passes": Passes, "_Context": Context}
    exec(ast.unparse(ast.fix_missing_locations(tree)), module)
    FRAMES.clear()
    module["main"]()
    return [list(moves) for moves in FRAMES]


if __name__ == "__main__":
    print(json.dumps({Path(name).name: run(Path(name)) for name in sys.argv[1:]}))
