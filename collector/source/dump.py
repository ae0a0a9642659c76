"""Report the interpreter's own syntax trees and instruction tables: one JSON line for each request.

This runs as one script, after the text of fingerprint.py. docs/syntax-facts.md describes the rows.
"""

import ast
import dis
import json
import sys
import warnings
from binascii import a2b_base64
from collections import Counter
from collections.abc import Iterator
from importlib.util import decode_source
from types import CodeType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fingerprint import fingerprint  # noqa: TC004

Row = list[Any]

WORDS = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
ANONYMOUS = {ast.Lambda: "<lambda>", ast.GeneratorExp: "<genexpr>"}
JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
VARIABLES = frozenset(dis.haslocal + dis.hasfree)
RESUMABLE = 0x20 | 0x80 | 0x200  # CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR
HOLE = ast.AST()


def flatten(root: ast.AST) -> tuple[list[Row], list[Any]]:
    """Return a tree's rows and its nodes, parents first."""
    rows: list[Row] = []
    nodes: list[Any] = []
    stack: list[tuple[Any, int, str]] = [(root, 0, "")]
    while stack:
        node, parent, field = stack.pop()
        index, fields = len(rows), node.__dict__
        span = (0, 0, 0, 0)
        if "lineno" in fields:
            span = (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)
        row = ["" if node is HOLE else type(node).__name__, index - parent, field, *span]
        rows.append(row)
        nodes.append(node)
        if isinstance(node, (ast.Constant, ast.MatchSingleton)):
            row += ("kind", type(node.value).__name__, "value", repr(node.value))
            continue
        children = []
        for name in node._fields:
            value = fields.get(name)
            if value is None:
                continue
            for item in value if type(value) is list else (value,):
                if isinstance(item, WORDS):
                    row += (name, type(item).__name__)
                elif isinstance(item, (str, int)):
                    row += (name, str(item))
                else:
                    children.append((item or HOLE, index, name))
        stack += reversed(children)
    return rows, nodes


def instructions(code: CodeType) -> list[Row]:
    """Return a code object's instruction table."""
    units = len(code.co_code) // 2
    handlers = [-1] * units
    if sys.version_info >= (3, 11):
        places = list(code.co_positions())
        for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
            handlers[entry.start // 2 : entry.end // 2] = [entry.target] * ((entry.end - entry.start) // 2)
    else:
        places = [(line, 0, 0, 0) for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    places += [(0, 0, 0, 0)] * (units - len(places))
    rows = []
    for op in dis.get_instructions(code):
        line, end_line, col, end_col = places[op.offset // 2]
        name = op.argval if op.opcode in VARIABLES else ""
        rows.append([
            op.opname,
            name if isinstance(name, str) else ",".join(name),
            op.offset,
            op.arg or 0,
            op.argval if op.opcode in JUMPS else -1,
            handlers[op.offset // 2],
            line or 0,
            col or 0,
            end_line or 0,
            end_col or 0,
        ])  # fmt: skip
    return rows


def identity(node: Any) -> tuple[str, int]:
    """Return the co_name and co_firstlineno of a function node's code."""
    if type(node) in ANONYMOUS:
        return ANONYMOUS[type(node)], node.lineno
    return node.name, (node.decorator_list or [node])[0].lineno


def loaded(code: CodeType) -> list[CodeType]:
    """Return the code objects that code loads, in the order of its instructions."""
    if not any(isinstance(constant, CodeType) for constant in code.co_consts):
        return []
    return [op.argval for op in dis.get_instructions(code) if isinstance(op.argval, CodeType)]


def twins(code: CodeType, marked: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """Pair the code objects of two compilations that differ only in line numbers."""
    yield code, marked
    if code is marked:
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from twins(constant, constant)
    else:
        for inner, twin in zip(loaded(code), loaded(marked), strict=True):
            yield from twins(inner, twin)


def dump_module(data: bytes) -> dict[str, Any]:
    """Return a module's text, its tree, and the code of each function by its node's index."""
    module = marked = compile(data, "<source>", "exec", dont_inherit=True, optimize=0)
    text = decode_source(data)
    tree = ast.parse(text)
    rows, nodes = flatten(tree)
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, *ANONYMOUS)
    functions: dict[int, Any] = {index: node for index, node in enumerate(nodes) if isinstance(node, kinds)}

    # Name and line do not tell two lambdas on one line apart: compile them again on lines of their own.
    shared = Counter(map(identity, functions.values()))
    crowded = [node for node in functions.values() if shared[identity(node)] > 1]
    for line, node in enumerate(crowded, text.count("\n") + 2):
        node.lineno, node.end_lineno = line, line + 1
    if crowded:
        marked = compile(tree, "<source>", "exec", dont_inherit=True, optimize=0)

    indexes = {identity(node): index for index, node in functions.items()}
    codes = {}
    for code, twin in twins(module, marked):
        index = indexes.get((twin.co_name, twin.co_firstlineno))
        if index is not None and index not in codes:
            codes[index] = {
                "fingerprint": fingerprint(code),
                "resumable": bool(code.co_flags & RESUMABLE),
                "free": code.co_freevars,
                "instructions": instructions(code),
            }
    return {"text": text, "nodes": rows, "codes": codes}


def answer(mode: str, data: bytes) -> dict[str, Any]:
    """Serve one request."""
    try:
        if mode == "module":
            return dump_module(data)
        return {"nodes": flatten(ast.parse(data.decode(), mode=mode))[0]}
    except SyntaxError as error:
        return {"error": error.msg, "line": error.lineno}
    except (ValueError, RecursionError, MemoryError) as error:
        return {"error": str(error) or type(error).__name__}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(5000)
    for request in sys.stdin:
        mode, _, payload = request.partition(" ")
        print(json.dumps(answer(mode, a2b_base64(payload)), separators=(",", ":")), flush=True)
