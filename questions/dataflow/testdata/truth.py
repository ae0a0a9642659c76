"""An independent truth for dataflow: run pytest, and watch every opcode of the repository's functions.

Usage, from the repository's root: truth.py OUT.json ARGUMENTS OF PYTEST

Modules are compiled with markers, attribute loads that show among the opcodes where a statement starts,
and with the targets of comprehensions renamed so that they are not taken for the function's variables.
"""

import ast
import builtins
import dis
import json
import os
import sys
import threading
from collections import Counter
from importlib.machinery import SourceFileLoader

import pytest

ROOT = os.getcwd() + os.sep
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
name_lines = {}  # by file, name and line of a binding that is no ast.Name: the line on which the name stands
reports = {}
tables = {}


class Markers:
    __getattr__ = staticmethod(len)


builtins.MARK = Markers()


def mark(word):
    return ast.Attribute(ast.Name("MARK", ast.Load()), "~" + word, ast.Load())


def between(before, node, after):
    parts = ast.Tuple([mark(before), node, mark(after)], ast.Load())
    return ast.copy_location(ast.Subscript(parts, ast.Constant(1), ast.Load()), node)


def own_names(generator):
    """Return the Name nodes of a generator expression that stand for its own targets."""
    names = {part for part in ast.walk(generator) if isinstance(part, ast.Name)} - {*ast.walk(generator.generators[0].iter)}
    targets = {part.id for clause in generator.generators for part in ast.walk(clause.target) if part in names}
    return {name for name in names if name.id in targets}


class Marker(ast.NodeTransformer):
    def __init__(self, path):
        self.path, self.depth = path, 0

    def visit(self, node):
        function = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        inside, outer = self.depth, self.depth
        self.depth = 0 if isinstance(node, ast.ClassDef) else outer + function
        node = super().visit(node)
        self.depth = outer
        docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if inside and isinstance(node, ast.stmt) and not docstring:
            return [ast.copy_location(ast.Expr(mark("next")), node), node]
        return node

    def stands(self, name, line, holder):
        for covered in range(holder.lineno, holder.end_lineno + 1):
            name_lines[self.path, name, covered] = line

    def visit_ImportFrom(self, node):
        for alias in node.names:
            self.stands(alias.asname or alias.name, alias.end_lineno, node)
        return node

    def visit_While(self, node):
        self.generic_visit(node)
        node.test = between("next", node.test, "idle")
        return node

    def visit_For(self, node):
        self.generic_visit(node)
        if self.depth:
            key = f"{node.lineno}"
            node.iter = between("idle", node.iter, "save" + key)
            bind = ast.copy_location(ast.Assign([node.target], ast.Name("~item", ast.Load())), node)
            node.body[:0] = [ast.copy_location(ast.Expr(mark("from" + key)), node), bind]
            node.target = ast.Name("~item", ast.Store())
        return node

    visit_AsyncFor = visit_For

    def visit_Match(self, node):
        self.generic_visit(node)
        key = f"{node.lineno}"
        node.subject = between("idle", between("idle", node.subject, "save" + key), "from" + key)
        for case in node.cases:
            case.guard = case.guard and between("next", case.guard, "from" + key)
            for part in ast.walk(case.pattern):
                if getattr(part, "name", None):
                    self.stands(part.name, part.end_lineno, case.pattern)
        return node

    def visit_ExceptHandler(self, node):
        self.generic_visit(node)
        if node.name:
            name_lines[self.path, node.name, node.lineno] = node.type.end_lineno
        node.type = node.type and between("next", node.type, "idle")
        return node

    def visit_ListComp(self, node):
        self.generic_visit(node)
        first, node.generators[0].iter = node.generators[0].iter, ast.Constant(None)
        stored = (part for clause in node.generators for part in ast.walk(clause.target))
        targets = {part.id for part in stored if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
        kept = {name for part in ast.walk(node) if isinstance(part, ast.GeneratorExp) for name in own_names(part)}
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id in targets and part not in kept:
                part.id = "~" + part.id
        node.generators[0].iter = first
        return node

    visit_SetComp = visit_DictComp = visit_ListComp


def get_code(self, name, plain=SourceFileLoader.get_code):
    path = self.path
    if not path.startswith(ROOT):
        return plain(self, name)
    tree = ast.parse(self.get_data(path))
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.decorator_list:
            name_lines[path, "def", node.decorator_list[0].lineno] = node.lineno
    return compile(ast.fix_missing_locations(Marker(path).visit(tree)), path, "exec", dont_inherit=True)


def table(code):
    """Return what each offset does: a list of (action, name, line)."""
    if id(code) not in tables:
        lines = {offset: line for start, end, line in code.co_lines() for offset in range(start, end, 2)}
        actions, prefixes, previous = {}, [], None
        for op in dis.get_instructions(code):
            if op.opname == "EXTENDED_ARG":
                prefixes.append(op.offset)
                continue
            done = []
            if op.opname == "LOAD_ATTR" and op.argval.startswith("~"):
                done = [(op.argval[1:5], op.argval[5:], 0)]
            elif ("_FAST" in op.opname or "_DEREF" in op.opname) and previous != "__class__":
                verbs = [word for word in op.opname.split("_") if word in ("LOAD", "STORE", "DELETE")]
                names = op.argval if isinstance(op.argval, tuple) else [op.argval]
                for verb, name in zip(verbs, names):
                    closure = "_FAST" in op.opname and name in code.co_cellvars + code.co_freevars
                    if not closure and name[0] not in "~.":
                        line = lines[op.offset]
                        done.append((verb, name, name_lines.get((code.co_filename, name, line), line) if verb == "STORE" else line))
            actions[prefixes[0] if prefixes and sys.version_info < (3, 12) else op.offset] = done
            prefixes, previous = [], op.argval if op.opname == "LOAD_DEREF" else None
        tables[id(code)] = code, actions
    return tables[id(code)][1]


class Invocation:
    def __init__(self, code):
        self.free = code.co_freevars
        key = (code.co_filename[len(ROOT):], code.co_name, code.co_firstlineno)
        first = key not in reports
        self.report = reports.setdefault(key, {"counts": Counter(), "slices": {}})
        line = name_lines.get((code.co_filename, "def", code.co_firstlineno), code.co_firstlineno)
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & 4) + bool(code.co_flags & 8)
        self.defs = {name: (line, frozenset([line])) for name in code.co_varnames[:count] if name[0] != "."}
        if first:
            self.report["slices"] = self.defs
        self.read, self.pairs, self.saved = frozenset(), set(), {}

    def __call__(self, frame, event, arg):
        for action, name, line in table(frame.f_code).get(frame.f_lasti, ()) if event == "opcode" else ():
            if action in ("next", "from"):
                self.read, self.pairs = self.saved.get(name, frozenset()), set()
            elif action == "save":
                self.saved[name] = self.read
            elif action == "idle" or name in self.free:
                pass
            elif action == "STORE":
                self.defs[name] = (line, self.read | {line})
            elif action == "DELETE":
                self.defs.pop(name, None)
            elif name in self.defs:
                pair = (name, self.defs[name][0], line)
                self.read |= self.defs[name][1]
                self.report["counts"][pair] += pair not in self.pairs
                self.pairs.add(pair)
        return self


def on_call(frame, event, arg):
    code = frame.f_code
    hidden = code.co_name.startswith(("<generic", "__annotate__"))
    if not code.co_filename.startswith(ROOT) or not code.co_flags & 1 or hidden:
        return None
    frame.f_trace = frame.f_back.f_trace if code.co_name in COMPREHENSIONS else frame.f_trace or Invocation(code)
    frame.f_trace_opcodes = True
    return frame.f_trace


class Plugin:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self):
        sys._getframe().f_trace_opcodes = True  # Python 3.12 gives none unless some frame asked before settrace.
        threading.settrace(on_call)
        sys.settrace(on_call)
        yield
        sys.settrace(None)


if __name__ == "__main__":
    sys.path[0] = ROOT[:-1]
    SourceFileLoader.get_code = get_code
    pytest.main(["--assert=plain", "-p", "no:cacheprovider", "-q", *sys.argv[2:]], plugins=[Plugin()])
    with open(sys.argv[1], "w") as out:
        json.dump([
            {"file": file, "name": name, "line": line,
             "counts": [{"variable": v, "def_line": d, "use_line": u, "count": n} for (v, d, u), n in report["counts"].items()],
             "slices": {variable: sorted(lines) for variable, (_, lines) in report["slices"].items()}}
            for (file, name, line), report in reports.items()
        ], out)  # fmt: skip
