"""A pytest plugin that records what sys.settrace reports. It shares no code with fluxtrace.

$TRUTH_UNDER lists the files and folders to trace, and $TRUTH_OUT gets a line of JSON for each test.
"""

import ctypes
import dis
import gc
import inspect
import os
import sys
import threading
from itertools import count
from json import dumps

import pytest

ROOT = os.getcwd() + os.sep
UNDER = tuple(os.path.join(ROOT, path, "") for path in os.environ["TRUTH_UNDER"].split(os.pathsep) if path)
OUT = open(os.environ["TRUTH_OUT"], "w")
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
LONGEST = 20_000

events = []
reports = []
files = {}
numbers = count(1)
this_thread = threading.local()
write_back = ctypes.pythonapi.PyFrame_LocalsToFast if (3, 11) <= sys.version_info < (3, 13) else None


def show(value, how=repr):
    try:
        return how(value)[:LONGEST]
    except Exception:
        return "<failed>"


def operation(frame, ahead=0):
    code = frame.f_code.co_code[max(frame.f_lasti, 0) + ahead :]
    return dis.opname[code[0]] if code else ""


def has_started(frame):
    if "RESUME" not in dis.opmap:
        return frame.f_lasti >= 0
    return frame.f_lasti > 2 * frame.f_code.co_code[::2].index(dis.opmap["RESUME"])


def on_call(frame, event, arg):
    code = frame.f_code
    if code.co_filename not in files:
        path = code.co_filename
        files[code.co_filename] = path[len(ROOT) :] if path.endswith(".py") and (path + os.sep).startswith(UNDER) else None
    is_function = code.co_flags & inspect.CO_OPTIMIZED and code.co_name not in COMPREHENSIONS
    if not files[code.co_filename] or not is_function or code.co_name.startswith("<generic parameters"):
        return None
    activation = frame.f_trace if isinstance(frame.f_trace, Activation) else Activation()
    activation.enter(frame)
    return activation


class Activation:
    """A frame's own trace function, which the frame keeps through its yields."""

    def __init__(self):
        self.number = next(numbers)
        self.locals = {}
        self.last = None
        self.thrown_at = None
        self.held = []

    def enter(self, frame):
        if self.last and self.last["Kind"] == "unwind":  # It had caught what was thrown in, and yielded None.
            self.last.update(Kind="yield", Result="None")
        self.thrown_at = None
        caller, self.parent, direct = frame.f_back, 0, True
        # throw() puts a delegating generator on the stack without resuming it.
        while caller and not (isinstance(caller.f_trace, Activation) and caller.f_trace.is_running()):
            direct &= caller.f_code.co_name in COMPREHENSIONS or caller.f_globals is globals()
            caller = caller.f_back
        if caller:
            self.parent = caller.f_trace.number
        self.record(frame, "resume" if has_started(frame) else "call", Direct=bool(caller) and direct)

    def is_running(self):
        return self.last["Kind"] not in ("yield", "unwind")

    def __call__(self, frame, event, arg):
        if self.last["Kind"] == "unstarted":
            pass
        elif event == "line":
            self.record(frame, "line")
        elif event == "exception":
            self.on_exception(frame, *arg)
        else:
            self.on_return(frame, arg)
        return self

    def on_exception(self, frame, kind, error, traceback):
        if traceback is None or traceback.tb_frame is not frame:
            return  # The StopIteration that ends a loop or an await is never raised in this frame.
        if self.last["Kind"] == "call" and frame.f_code.co_flags & RESUMABLE and not has_started(frame):
            self.last["Kind"] = "unstarted"
            return
        if self.last["Kind"] == "resume":
            self.thrown_at = frame.f_lasti
        self.record(frame, "exception", Exception=kind.__name__, Result=show(error, str))

    def on_return(self, frame, value):
        """sys.settrace has one event for returning, yielding and unwinding."""
        if operation(frame) in ("RETURN_VALUE", "RETURN_CONST"):
            self.record(frame, "return", Result=show(value))
        elif self.is_at_yield(frame) and (value is not None or frame.f_lasti != self.thrown_at):
            if type(value).__name__ == "async_generator_wrapped_value":
                (value,) = gc.get_referents(value)
            self.record(frame, "yield", Result=show(value))
        else:
            self.record(frame, "unwind")
        self.held = []

    def is_at_yield(self, frame):
        return operation(frame) in ("YIELD_VALUE", "RESUME") or operation(frame, 2) == "YIELD_FROM"

    def record(self, frame, kind, **fields):
        if sys.version_info < (3, 11):
            # f_locals, which 3.10 fills for every event, would let objects die unseen inside the tracer.
            dying, self.held = self.held, list(frame.f_locals.values())
            sys.call_tracing(dying.clear, ())
        if not hasattr(this_thread, "number"):
            this_thread.number = next(numbers)
        code, before = frame.f_code, self.locals
        self.locals = self.read_locals(frame)
        self.last = {
            "Kind": kind,
            "Thread": this_thread.number,
            "Frame": self.number,
            "Parent": self.parent,
            "Func": f"{files[code.co_filename]}:{code.co_firstlineno}:{code.co_name}",
            "Line": code.co_firstlineno if kind == "call" else frame.f_lineno,
            "Changed": {name: text for name, text in self.locals.items() if before.get(name) != text},
            "Deleted": [name for name in before if name not in self.locals],
            **fields,
        }
        events.append(self.last)

    def read_locals(self, frame):
        names = frame.f_locals
        texts = {name: show(value) for name, value in list(names.items()) if name.isidentifier()}
        if write_back and "locals" not in frame.f_code.co_names:
            write_back(ctypes.py_object(frame), 0)  # Now the copy may be emptied, and keeps nothing alive.
            names.clear()
        return texts


def pytest_runtest_logreport(report):
    reports.append(report)


def outcome():
    for report in reports:
        if report.failed:
            return "failed" if report.when == "call" else "error"
    for report in reports:
        if hasattr(report, "wasxfail"):
            return "xfailed" if report.skipped else "xpassed"
        if report.skipped:
            return "skipped"
    return "passed"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    events.clear()
    reports.clear()
    if UNDER:
        threading.settrace(on_call)
        sys.settrace(on_call)
    yield
    sys.settrace(None)
    started = [event for event in events if event["Kind"] != "unstarted"]
    print(dumps({"ID": item.nodeid, "Outcome": outcome(), "Events": started}), file=OUT, flush=True)
