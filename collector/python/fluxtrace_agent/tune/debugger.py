"""What all modes share: the conversation with Go, and the breakpoints that it sets."""

import atexit
import builtins
import gc
import json
import os
import sys
import threading
import time
from _thread import RLock
from collections.abc import Callable
from contextlib import nullcontext
from dis import opmap
from functools import partial
from re import compile as regex
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

import pydevd
import pydevd_file_utils
from _pydevd_bundle import (
    pydevd_api,
    pydevd_breakpoints,
    pydevd_comm,
    pydevd_constants,
    pydevd_defaults,
)
from _pydevd_bundle.pydevd_process_net_command_json import PyDevJsonCommandProcessor

from ..fingerprint import fingerprint
from ..link import Link
from ..snapshot import COMPREHENSIONS, Capture, Snapshots

globals()["__builtins__"] = dict(vars(builtins))  # see link.py

RUN, SUSPEND = 1, 2
STEP_OUT = 109
NOTHING = "".format  # Takes any arguments and does nothing, faster than a def.


def opcodes(names: str) -> frozenset[int]:
    return frozenset(opmap[name] for name in names.split() if name in opmap)


RETURNS = opcodes("RETURN_VALUE RETURN_CONST")
_ENDS_ITERATION = opcodes("FOR_ITER END_FOR SEND END_SEND YIELD_FROM")


def private(module: Any) -> Any:
    return SimpleNamespace(**vars(module))


class _Paths(dict[str, tuple[str, str, str]]):
    def __missing__(self, path: str) -> tuple[str, str, str]:
        names = self[path] = path, path, path.rpartition("/")[2]
        return names


def _isolate() -> None:
    """Keep pydevd from the modules that tests mock, and from the file system: Go resolves paths."""
    own = {module.__name__: private(module) for module in (json, os, threading, time)}
    own["os"].path = private(os.path)
    own.update(NORM_PATHS_AND_BASE_CONTAINER=_Paths(), linecache=SimpleNamespace(getline=NOTHING, checkcache=NOTHING))
    for name, module in list(sys.modules.items()):
        if name.startswith(("pydevd", "_pydev")):
            vars(module).update({key: copy for key, copy in own.items() if key in vars(module)})
    files = pydevd_file_utils
    files.absolute_path = files.canonical_normalized_path = files.map_file_to_server = str
    files.map_file_to_client = lambda path: (path, False)
    files.exists = own["os"].path.exists = bool
    pydevd_api._get_code_lines = lambda path: ()  # It compiles the file for each breakpoint, to slide it.
    # Each has one, and the property is a call at every hit.
    pydevd_breakpoints.LineBreakpoint.has_condition = pydevd_breakpoints.FunctionBreakpoint.has_condition = True
    pydevd_comm.filter_all_warnings = nullcontext  # It would reset the program's record of warnings shown.


def is_internal(frame: FrameType, error: BaseException, capture: Capture) -> bool:
    """Say whether this is the StopIteration by which the interpreter ends a for loop or an await."""
    return issubclass(type(error), StopIteration) and capture.bytecode[max(frame.f_lasti, 0)] in _ENDS_ITERATION


class Debugger:
    """pydevd without its threads and polls: the thread that needs an answer from Go reads it."""

    def __init__(self, link: Link, traced: bool) -> None:
        _isolate()
        pydevd_defaults.PydevdCustomization.DEFAULT_PROTOCOL = pydevd_constants.HTTP_JSON_PROTOCOL
        self.db = db = pydevd.PyDB()
        atexit.unregister(pydevd.stoptrace)
        self.link = db.writer = link
        self.snapshots = Snapshots(link, traced)
        self.failure: type[BaseException] | None = None  # Set without a call, for which there may be no room.
        self._json = private(json)
        self._is_candidate: Callable[[str], object] = NOTHING  # Each run has its own.
        self._codes: list[CodeType] = []  # Kept, so that their ids stay theirs.
        self._requests = PyDevJsonCommandProcessor(pydevd_comm.pydevd_base_schema.from_json)
        self._requests.api.remove_all_breakpoints = NOTHING  # Go adds a file's lines a function at a time.
        self._talk = RLock()
        self.current_thread: Callable[[], Any] = threading.current_thread  # Taken now, before a test mocks it.
        self._configured = False
        db.timeout_tracker.call_on_timeout = lambda *args: nullcontext()  # Its watch on an evaluate is a thread.
        db.on_configuration_done = partial(setattr, self, "_configured", True)
        db.on_breakpoints_changed = db.consolidate_breakpoints = db.process_internal_commands = NOTHING
        db.notify_thread_created = db.notify_thread_not_alive = db.notify_skipped_step_in_because_of_filters = NOTHING
        self._configure()

    def expect(self, candidates: str) -> None:
        """Take the pattern of the next run's functions. Forks that have the same one share its compiling."""
        self._is_candidate = regex(candidates).search

    def attach(self) -> None:
        db = self.db
        db.patch_threads()
        db.enable_tracing(db.trace_dispatch, apply_to_all_threads=True)
        self.subscribe()
        db.set_tracing_for_untraced_contexts()
        db.set_trace_for_frame_and_parents = NOTHING

    def subscribe(self) -> None:
        """Finish setting up, now that pydevd has its hooks in."""

    def bind(self, code: CodeType, capture: Capture) -> None:
        """Tie the breakpoints that Go has just set to this code object."""

    def check(self) -> None:
        """Report it if the debugger has missed events since the last check."""
        if self.failure is not None:
            self.link.note(
                "G", "recursion-limit" if self.failure is RecursionError else "interrupted-hook", self.failure.__name__
            )
            self.failure = None

    def detach(self) -> None:
        self.db.pydb_disposed = True
        self.link.mute()

    def _serve(self) -> None:
        self._requests.process_net_command_json(self.db, self.link.receive())
        for queue in list(self.db._cmd_queue.values()):
            while queue.qsize():
                queue.get().do_it(self.db)

    def _configure(self) -> None:
        self._configured = False
        while not self._configured:
            self._serve()

    def _converse(self, talk: Callable[[], Any]) -> Any:
        """Talk to Go with room on the stack, and with no collection, whose finalizers would run unseen."""
        with self._talk:
            limit, collecting = sys.getrecursionlimit(), gc.isenabled()
            sys.setrecursionlimit(limit)  # It raises now if the stack is too deep to put the limit back.
            sys.setrecursionlimit(limit + 100)
            gc.disable()
            try:
                # pydevd's compiled code stores a caller's handled exception in the innermost generator: this one.
                return next(talk() for _ in "1")
            finally:
                sys.setrecursionlimit(limit)
                if collecting:
                    gc.enable()

    def capture_of(self, code: CodeType) -> Capture | None:
        """Ask Go for a function's breakpoints as it first runs. This replaces pydevd's skip lists."""
        captures = self.snapshots.captures
        if id(code) not in captures:
            self._codes.append(code)
            is_function = code.co_flags & 1 and code.co_name not in COMPREHENSIONS
            if is_function and self._is_candidate(f"{code.co_filename}:{code.co_firstlineno}:{code.co_name}"):
                self._converse(lambda: id(code) in captures or captures.setdefault(id(code), self._ask(code)))
        return captures.setdefault(id(code), None)

    def _ask(self, code: CodeType) -> Capture | None:
        db, path = self.db, code.co_filename
        facts = {"path": path, "name": code.co_name, "line": code.co_firstlineno, "fingerprint": fingerprint(code)}
        facts["rewritten"] = "@pytest_ar" in code.co_names
        facts["search"] = [entry for entry in sys.path if type(entry) is str and path.startswith(entry)]
        self.link.event(b"function", self._json.dumps(facts).encode())
        self._configure()
        db.api_received_breakpoints.clear()
        lines = db.file_to_id_to_line_breakpoint.pop(path, {}).values()
        db.breakpoints.setdefault(path, {}).update({point.line: point for point in lines})
        if code.co_name not in db.function_breakpoint_name_to_breakpoint:
            return None
        capture = Capture(code, self._json.loads(db.function_breakpoint_name_to_breakpoint[code.co_name].condition))
        self.bind(code, capture)
        db.function_breakpoint_name_to_breakpoint = {}  # Or it would match every function of this name.
        return capture
