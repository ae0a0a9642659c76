"""Log what sys.settrace sees of varied code: each distinct run of three events in a frame.

Usage: steps.py OUT.json [ARGUMENTS OF PYTEST]. Without pytest's arguments it runs shapes.py and some
of the standard library.
"""

import asyncio
import difflib
import dis
import json
import os
import re
import sys
import textwrap
import threading
import tokenize

import shapes

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
from fingerprint import fingerprint

CALL, RESUME, LINE, YIELD, RETURN, RAISE, UNWIND = range(7)
ITERATING = {"FOR_ITER", "END_FOR", "SEND", "END_SEND", "YIELD_FROM"}
NOT_FUNCTIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<generic ", "__annotate__")
CO_OPTIMIZED = 1

logs = {}


def opname(code, offset):
    while code.co_code[offset] == dis.EXTENDED_ARG:
        offset += 2
    return dis.opname[code.co_code[offset]]


class FrameLog:
    def __init__(self, code):
        self.code = code
        self.runs, self.rethrown = logs.setdefault(id(code), (code, set(), set()))[1:]
        self.steps = (None, None)
        self.handled = self.raised_at = None

    def add(self, kind, frame):
        step = (kind, frame.f_lineno or 0, frame.f_lasti)
        self.runs.add((*self.steps, step))
        self.steps = (self.steps[1], step)

    def left_with(self, frame):
        """A with statement that lets an exception through puts f_lasti back where that was raised."""
        last = opname(self.code, max(self.steps[1][2], 0))
        return frame.f_lasti == self.raised_at and last in ("PUSH_EXC_INFO", "WITH_EXCEPT_START")

    def __call__(self, frame, event, arg):
        op = opname(self.code, max(frame.f_lasti, 0))
        last = self.steps[1]
        if event == "line":
            self.handled = id(sys.exc_info()[1])
            self.add(LINE, frame)
        elif event == "exception":
            if not (op in ITERATING and issubclass(arg[0], StopIteration)):
                self.add(RAISE, frame)
                self.raised_at = frame.f_lasti
            if unwound and unwound[-1][0] is frame:
                _, log, line = unwound.pop()
                log.rethrown.add((line, log.handled == id(arg[1])))
        elif op in ("RETURN_VALUE", "RETURN_CONST") and last[0] != RAISE:
            self.add(RETURN, frame)
        elif last[0] != RAISE and paused(frame, op) and not self.left_with(frame):
            self.add(YIELD, frame)
        else:
            self.add(UNWIND, frame)
            if last[0] == LINE and self.code.co_filename.endswith("shapes.py"):
                unwound[:] = [(frame.f_back, self, last[1])]
        return self


unwound = []


def paused(frame, op):
    if sys.version_info >= (3, 11):
        return op in ("YIELD_VALUE", "RESUME")
    return op == "YIELD_VALUE" or op == "LOAD_CONST" and opname(frame.f_code, frame.f_lasti + 2) == "YIELD_FROM"


def started(frame):
    code = frame.f_code
    if sys.version_info < (3, 11):
        return frame.f_lasti >= 0
    return frame.f_lasti > next(op.offset for op in dis.get_instructions(code) if op.opname == "RESUME")


def on_call(frame, event, arg):
    code = frame.f_code
    if isinstance(frame.f_trace, FrameLog):
        frame.f_trace.add(RESUME, frame)
        return frame.f_trace
    if not code.co_flags & CO_OPTIMIZED or code.co_name.startswith(NOT_FUNCTIONS) or not code.co_filename.endswith(".py"):
        return None
    log = FrameLog(code)
    log.add(RESUME if code.co_flags & 0x2A0 and started(frame) else CALL, frame)
    return log


def workload():
    shapes.run_all()
    with open(__file__, "rb") as file:
        words = [token.string for token in tokenize.tokenize(file.readline)][:150]
    list(difflib.ndiff(words[:40], words[20:60]))
    textwrap.fill(" ".join(words))
    re.compile(r"(?P<a>x+?|[^y-z]{2,})(?=\1)\b")

    async def wait():
        try:
            await asyncio.wait_for(asyncio.sleep(5), 0.001)
        except asyncio.TimeoutError:
            await asyncio.gather(asyncio.sleep(0), asyncio.sleep(0))

    asyncio.run(wait())


if __name__ == "__main__":
    if sys.argv[2:]:
        import pytest
    threading.settrace(on_call)
    sys.settrace(on_call)
    if sys.argv[2:]:
        sys.path.insert(0, "")
        pytest.main(["--assert=plain", "-p", "no:cacheprovider", "-q", *sys.argv[2:]])
    else:
        workload()
    sys.settrace(None)
    report = [
        {"file": code.co_filename, "name": code.co_name, "line": code.co_firstlineno,
         "qualname": getattr(code, "co_qualname", "") if sys.version_info >= (3, 12) else "",
         "fingerprint": fingerprint(code), "runs": list(runs),
         "rethrown": [{"line": line, "handled": same} for line, same in rethrown]}
        for code, runs, rethrown in list(logs.values())
    ]  # fmt: skip
    with open(sys.argv[1], "w") as out:
        json.dump(report, out)
