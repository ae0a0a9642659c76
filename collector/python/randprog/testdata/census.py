"""Run each program in the working directory, and print the kinds of statement that never ran."""

import ast
import sys
from pathlib import Path

ran = set()
for path in Path().glob("prog_*.py"):
    text = path.read_text()
    lines = set()

    def record(frame, event, arg, lines=lines):
        lines.add(frame.f_lineno)
        return record

    module = {}
    exec(compile(text, path.name, "exec"), module)
    sys.settrace(record)
    module["main"]()
    sys.settrace(None)
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.stmt) and lines.intersection(range(node.lineno, node.end_lineno + 1)):
            ran.add(type(node))
print(*sorted(kind.__name__ for kind in set(ast.stmt.__subclasses__()) - ran - {ast.Global, ast.Nonlocal}))
