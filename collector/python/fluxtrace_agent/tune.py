"""The one module that tunes and repairs pydevd, debugpy's engine, at its pinned version.

Go sets the breakpoints, and pydevd's own hooks notice them. What is changed here is how pydevd
waits, which code it skips, and what it does at a stop. docs/architecture.md lists each change.
"""

import atexit
import builtins
import gc
import json
import os
import sys
import threading
import time
from _thread import RLock, _count, get_ident
from collections.abc import Callable
from contextlib import nullcontext
from dis import opmap
from functools import partial
from operator import attrgetter, is_
from re import compile as regex
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

import pydevd
import pydevd_file_utils
import pydevd_tracing
from _pydevd_bundle import pydevd_api, pydevd_breakpoints, pydevd_comm, pydevd_constants, pydevd_defaults, pydevd_frame_utils, pydevd_trace_dispatch
from _pydevd_bundle.pydevd_process_net_command_json import PyDevJsonCommandProcessor

from .fingerprint import fingerprint
from .link import Link
from .snapshot import COMPREHENSIONS, Activation, Capture, Snapshots

__builtins__ = dict(vars(builtins))  # see link.py

_RUN, _SUSPEND = 1, 2
_STEP_OUT, _BREAK = 109, 111
_NOTHING = "".format  # Takes any arguments and does nothing, faster than a def.


def _opcodes(names: str) -> frozenset[int]:
    return frozenset(opmap[name] for name in names.split() if name in opmap)


_RETURNS = _opcodes("RETURN_VALUE RETURN_CONST")
_YIELDS = _opcodes("YIELD_VALUE RESUME")
_DELEGATES = _opcodes("YIELD_FROM")
_ENDS_ITERATION = _opcodes("FOR_ITER END_FOR SEND END_SEND YIELD_FROM")


def _private(module: Any) -> Any:
    return SimpleNamespace(**vars(module))


class _Paths(dict[str, tuple[str, str, str]]):
    def __missing__(self, path: str) -> tuple[str, str, str]:
        names = self[path] = path, path, path.rpartition("/")[2]
        return names


def _isolate() -> None:
    """Keep pydevd from the modules that tests mock, and from the file system: Go resolves paths."""
    own = {module.__name__: _private(module) for module in (json, os, threading, time)}
    own["os"].path = _private(os.path)
    own.update(NORM_PATHS_AND_BASE_CONTAINER=_Paths(), linecache=SimpleNamespace(getline=_NOTHING, checkcache=_NOTHING))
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


def _is_internal(frame: FrameType, error: BaseException, capture: Capture) -> bool:
    """Say whether this is the StopIteration by which the interpreter ends a for loop or an await."""
    return issubclass(type(error), StopIteration) and capture.bytecode[max(frame.f_lasti, 0)] in _ENDS_ITERATION


def _at_yield(capture: Capture, offset: int) -> bool:
    """Python 3.10 rests on the instruction before a yield from, and 3.13 on the one after a yield."""
    return capture.bytecode[offset] in _YIELDS or not _DELEGATES.isdisjoint(capture.bytecode[offset + 2 : offset + 3])


class Debugger:
    """pydevd without its threads and polls: the thread that needs an answer from Go reads it."""

    def __init__(self, link: Link, candidates: str, traced: bool) -> None:
        _isolate()
        pydevd_defaults.PydevdCustomization.DEFAULT_PROTOCOL = pydevd_constants.HTTP_JSON_PROTOCOL
        self.db = db = pydevd.PyDB()
        atexit.unregister(pydevd.stoptrace)
        self.link = db.writer = link
        self.snapshots = Snapshots(link, traced)
        self.failure: type[BaseException] | None = None  # Set without a call, for which there may be no room.
        self._json = _private(json)
        self._is_candidate = regex(candidates).search
        self._codes: list[CodeType] = []  # Kept, so that their ids stay theirs.
        self._requests = PyDevJsonCommandProcessor(pydevd_comm.pydevd_base_schema.from_json)
        self._requests.api.remove_all_breakpoints = _NOTHING  # Go adds a file's lines a function at a time.
        self._talk = RLock()
        self._configured = False
        db.timeout_tracker.call_on_timeout = lambda *args: nullcontext()  # Its watch on an evaluate is a thread.
        db.on_configuration_done = partial(setattr, self, "_configured", True)
        db.on_breakpoints_changed = db.consolidate_breakpoints = db.process_internal_commands = _NOTHING
        db.notify_thread_created = db.notify_thread_not_alive = db.notify_skipped_step_in_because_of_filters = _NOTHING
        self._configure()

    def attach(self) -> None:
        db = self.db
        db.patch_threads()
        db.enable_tracing(db.trace_dispatch, apply_to_all_threads=True)
        self.subscribe()
        db.set_tracing_for_untraced_contexts()
        db.set_trace_for_frame_and_parents = _NOTHING

    def subscribe(self) -> None:
        """Finish setting up, now that pydevd has its hooks in."""

    def bind(self, code: CodeType, capture: Capture) -> None:
        """Tie the breakpoints that Go has just set to this code object."""

    def check(self) -> None:
        """Report it if the debugger has missed events since the last check."""
        if self.failure is not None:
            self.link.note("G", "recursion-limit" if self.failure is RecursionError else "interrupted-hook", self.failure.__name__)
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
            sys.setrecursionlimit(limit + 100)
            gc.disable()
            try:
                return talk()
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


class MonitoringDebugger(Debugger):
    """Flow mode from Python 3.12, on pydevd's monitoring back end, where code out of scope is free."""

    def __init__(self, link: Link, candidates: str) -> None:
        super().__init__(link, candidates, traced=False)
        self._engine = engine = sys.modules[pydevd.pydevd_sys_monitoring.update_monitor_events.__module__]
        self._monitor = engine.monitor
        self._infos: dict[int, Any] = {}
        self._studied: CodeType | None = None
        db = self.db
        db.has_plugin_line_breaks = True  # Listen for calls before there is a breakpoint.
        db.get_file_type = lambda frame, *_: None if self.capture_of(frame.f_code) else db.PYDEV_FILE
        db.handle_breakpoint_condition = self._on_breakpoint
        db.set_suspend = db.apply_files_filter = _NOTHING
        db.do_wait_suspend = self._on_step_out
        engine.should_stop_on_exception = self._on_exception
        engine.get_abs_path_real_path_and_base_from_frame = lambda frame: ("", "", "")
        engine.IS_PY313_OR_GREATER = False  # Keep listening to jumps, or a one-line loop is one event.
        # Its cache goes by equality, which confuses two files' code, and hashes the code at each event.
        known = self._infos.get
        cache = {"get": staticmethod(lambda code: known(id(code)) or self._info_of(code)), "__setitem__": _NOTHING}
        engine._code_to_func_code_info_cache = type("ByIdentity", (), cache)()
        # Its note to skip the line event after a jump drops real ones, in recursion.
        blank = {"blank": (None, None), "f_disable_next_line_if_match": property(attrgetter("blank"), is_, bool)}
        engine._thread_local_info = type("Local", (type(engine._thread_local_info),), blank)()
        self._skipped = self._study(_isolate.__code__)

    def _study(self, code: CodeType) -> Any:
        """Have pydevd look up code's breakpoints, and mend the line ranges by which it tests a jump."""
        self._studied = code
        info = self._engine._get_func_code_info(code, SimpleNamespace(f_code=code))
        self._studied = None
        ranges = [(start, end - 1, -2 - start if line is None else line) for start, end, line in code.co_lines()]
        inclusive = SimpleNamespace(co_lines=ranges.__iter__)
        if hasattr(info, "code_obj"):
            info.code_obj = inclusive
        else:  # Compiled, its fields are in reach only as its pickled state.
            info.__setstate__(tuple(inclusive if field is code else field for field in info.__reduce__()[2]))
        return info

    def _info_of(self, code: CodeType) -> Any:
        with self._talk:
            if code is self._studied:
                return None
            self.capture_of(code)
            return self._infos.setdefault(id(code), self._skipped)

    def subscribe(self) -> None:
        """Subscribe pydevd's callbacks for calls and returns to resumes and yields too."""
        monitor, events = self._monitor, self._monitor.events
        for have, want in (events.PY_START, events.PY_RESUME), (events.PY_RETURN, events.PY_YIELD):
            callback = monitor.register_callback(monitor.DEBUGGER_ID, have, None)
            monitor.register_callback(monitor.DEBUGGER_ID, have, callback)
            monitor.register_callback(monitor.DEBUGGER_ID, want, callback)
        self._events = monitor.get_events(monitor.DEBUGGER_ID)
        quiet = self._engine.monitor = _private(monitor)  # bind() does once what it would do at each call.
        quiet.get_local_events, quiet.set_local_events = is_, _NOTHING

    def bind(self, code: CodeType, capture: Capture) -> None:
        self.snapshots.captures[id(code)] = capture
        self._infos[id(code)] = self._study(code)
        monitor, events = self._monitor, self._monitor.events
        lines = events.LINE | events.JUMP if capture.lines else 0
        monitor.set_local_events(monitor.DEBUGGER_ID, code, events.PY_RETURN | events.PY_YIELD | lines)

    def check(self) -> None:
        super().check()
        monitor = self._monitor
        if monitor.get_tool(monitor.DEBUGGER_ID) != "pydevd" or monitor.get_events(monitor.DEBUGGER_ID) != self._events:
            self.link.note("G", "hook-replaced", "")

    def _enter(self, info: Any, frame: FrameType) -> Activation:
        """Report an entry, and arm a step-out, which is how pydevd comes to see the exit."""
        activation = self.snapshots.enter(frame)
        activation.outer, info.pydev_step_stop, info.pydev_step_cmd = info.pydev_step_stop, frame, _STEP_OUT
        return activation

    def _on_breakpoint(self, info: Any, point: Any, frame: FrameType) -> None:
        try:
            activation = self.snapshots.running.get(frame)
            if activation is None:
                activation = self._enter(info, frame)
                if point.condition != "line":  # A line's frame has run since before the debugger came.
                    return
            self.snapshots.take(frame, activation)
        except BaseException as error:
            self.failure = error.__class__
            if self.failure is not RecursionError:
                raise

    def _on_step_out(self, thread: Any, caller: FrameType, event: str, value: Any) -> None:
        try:
            info = thread.additional_info
            frame = info.pydev_step_stop
            activation = self.snapshots.running[frame]
            info.pydev_step_stop, activation.outer = activation.outer, None
            kind = event if event == "W" else "R" if activation.capture.bytecode[frame.f_lasti] in _RETURNS else "Y"
            self.snapshots.leave(frame, kind, value)
        except BaseException as error:
            self.failure = error.__class__
            if self.failure is not RecursionError:
                raise

    def _on_exception(
        self, db: Any, info: Any, frame: FrameType, thread: Any, arg: Any, _: Any, is_unwind: bool = False
    ) -> tuple[bool, FrameType, None]:
        try:
            activation = self.snapshots.running.get(frame)
            if is_unwind:
                if activation is not None:
                    info.pydev_step_stop = frame
                    self._on_step_out(thread, frame, "W", arg[1])
            elif activation is not None or self.snapshots.has_started(frame):
                activation = activation or self._enter(info, frame)  # throw() resumes with no event of its own.
                if not _is_internal(frame, arg[1], activation.capture):
                    self.snapshots.raised(frame, arg[1], arg[2])
        except BaseException as error:
            self.failure = error.__class__
            if self.failure is not RecursionError:
                raise
        return False, frame, None


class _Only:
    """A key that equals one code object, and not its twin in another file. A slot compares without a frame."""

    __slots__ = ("__eq__", "__hash__")

    def __init__(self, code: CodeType) -> None:
        self.__eq__, self.__hash__ = partial(is_, code), code.__hash__  # type: ignore[method-assign, assignment]


class TracingDebugger(Debugger):
    """Flow mode before Python 3.12, on pydevd's trace function."""

    def __init__(self, link: Link, candidates: str) -> None:
        pydevd_tracing._internal_set_trace = self._on_set_trace
        super().__init__(link, candidates, traced=True)
        self._thrown: dict[FrameType, int] = {}
        self._held: dict[FrameType, list[object]] = {}
        self._has_finalizer = self._replaced = False
        self._stopped = 0  # The thread that is stopped, in step mode.
        self._set_threads = pydevd_tracing.set_trace_to_threads
        pydevd_tracing.set_trace_to_threads = self._reach_threads
        db = self.db
        db.get_file_type = self._on_call
        db.handle_breakpoint_condition = self._on_breakpoint
        db.do_wait_suspend = self._on_suspend
        db.disable_tracing = self._check_thread  # Called as a thread ends.
        # It tells a generator's return from a yield by the line, and drops the yield.
        db.collect_return_info = lambda code: [SimpleNamespace(return_line=line) for line in _lines_of(code)]
        db.plugin = SimpleNamespace(get_breakpoint=self._on_other, can_skip=is_, has_line_breaks=bool)
        db.plugin.after_breakpoints_consolidated = db.plugin.cmd_step_into = _NOTHING
        db.has_plugin_line_breaks = True
        sys.modules[pydevd_trace_dispatch.should_stop_on_exception.__module__].should_stop_on_exception = self._on_exception  # type: ignore[attr-defined]
        # It swallows what its hooks raise, and they raise only when the stack is full.
        dispatch = sys.modules[pydevd_trace_dispatch.fix_top_level_trace_and_get_trace_func.__module__]
        vars(dispatch)["pydev_log_exception"] = partial(setattr, self, "failure", RecursionError)

    def _on_set_trace(self, function: Any) -> None:
        if function is not self.db.trace_dispatch and function is not sys.gettrace():
            self._replaced = True
            self.link.note("G", "hook-replaced", "")
        pydevd_tracing.TracingFunctionHolder._original_tracing(function)

    def _reach_threads(self, function: Any, thread_idents: object = None, create_dummy_thread: bool = True) -> int:
        """Use pydevd's native library only for threads that are already running."""
        if thread_idents is None and _count():
            if sys.version_info >= (3, 12):  # The library does not know these versions.
                sys._settraceallthreads(function)
            elif self._set_threads(function, create_dummy_thread=False) != 0:
                self.link.note("G", "thread-unreached", "")
        return -1

    def _check_thread(self) -> None:
        if sys.gettrace() is None and not self._replaced:  # The interpreter drops a trace function that it has no room to call.
            self.failure = RecursionError

    def check(self) -> None:
        self._check_thread()
        super().check()
        self._replaced = False
        self.db.enable_tracing()

    def bind(self, code: CodeType, capture: Capture) -> None:
        self._has_finalizer |= code.co_name == "__del__"

    def _on_call(self, frame: FrameType, paths: object = None) -> int | None:
        """Fire the function breakpoint, which stock pydevd drops for generators and coroutines."""
        code, snapshots = frame.f_code, self.snapshots
        known = id(code) in snapshots.captures
        capture = snapshots.captures[id(code)] if known else self.capture_of(code)
        if capture is None:
            if not known:
                pydevd_trace_dispatch.global_cache_skips[_Only(code)] = 1
            return int(self.db.PYDEV_FILE)
        if paths and frame not in snapshots.running and frame.f_lasti >= capture.start and self._stopped != get_ident():
            self._observe(frame, capture, snapshots.enter)
        return None

    def _resumed(self, frame: FrameType) -> Activation | None:
        """Python 3.11 resumes a frame with no event when a throw() into its yield from is caught there."""
        if self.snapshots.has_started(frame) and id(frame) in self.snapshots.suspended:
            self._observe(frame, self.snapshots.suspended[id(frame)].capture, self.snapshots.enter)
        return self.snapshots.running.get(frame)

    def _on_breakpoint(self, info: Any, point: Any, frame: FrameType) -> None:
        activation = self.snapshots.running.get(frame) or self._resumed(frame)
        if activation is not None and point.condition == "line":
            if self._thrown and self._thrown.get(frame, -1) >= frame.f_lasti:
                del self._thrown[frame]  # It is back before its yield, and can reach it again.
            if activation.capture.lines:
                self._observe(frame, activation.capture, self.snapshots.take, activation)

    def _on_other(self, db: Any, frame: FrameType, event: str, info: Any) -> None:
        if event == "return" or (event == "line" and frame not in self.snapshots.running):
            info.pydev_state = _SUSPEND  # So that it calls _on_suspend, which gets the value.
        elif self._thrown and event == "line" and self._thrown.get(frame, -1) >= frame.f_lasti:
            del self._thrown[frame]
        if frame.f_code.co_freevars or frame.f_code.co_cellvars:
            self._refresh(frame)

    def _on_exception(self, db: Any, info: Any, frame: FrameType, thread: Any, arg: Any, _: Any) -> tuple[bool, FrameType, None]:
        activation = self.snapshots.running.get(frame) or self._resumed(frame)
        if activation is not None and not _is_internal(frame, arg[1], activation.capture):
            if _at_yield(activation.capture, frame.f_lasti):
                self._thrown[frame] = frame.f_lasti
            self._observe(frame, activation.capture, self.snapshots.raised, arg[1], arg[2])
        return False, frame, None

    def _on_suspend(self, thread: Any, frame: FrameType, event: str, value: Any) -> None:
        thread.additional_info.pydev_state = _RUN
        if event == "line":
            self._on_breakpoint(None, _STEPPED, frame)
        elif event == "return" and (activation := self.snapshots.running.get(frame) or self._resumed(frame)):
            capture, at = activation.capture, frame.f_lasti
            thrown = self._thrown.pop(frame, None) == at
            if at >= 0 and capture.bytecode[at] in _RETURNS:
                kind = "R"
            elif _at_yield(capture, at):
                kind = "W" if thrown else "Y"
            else:
                kind = "W"
            self._observe(frame, capture, self.snapshots.leave, kind, value)
            self._held.pop(frame, None)

    def _observe(self, frame: FrameType, capture: Capture, snapshot: Callable[..., object], *args: Any) -> None:
        try:
            if capture.pins_locals and (self._has_finalizer or self.snapshots.suspended):
                self._release(frame)
            if self.stop is None:
                snapshot(frame, *args)
            else:
                self.stop(frame, partial(snapshot, frame, *args))
        except BaseException as error:
            self.failure = error.__class__
            if self.failure is not RecursionError:
                raise
        if capture.has_cells and capture.pins_locals:
            frame.f_locals  # noqa: B018  The interpreter writes it back, over what another thread stored meanwhile.

    stop: Callable[[FrameType, Callable[[], object]], None] | None = None

    def _refresh(self, frame: FrameType) -> None:
        activation = self.snapshots.running.get(frame)
        if activation is not None and activation.capture.pins_locals:
            frame.f_locals  # noqa: B018  As in _observe.

    def _release(self, frame: FrameType) -> None:
        """Let the objects that only the last f_locals kept alive die where their finalizers are traced."""
        last, self._held[frame] = self._held.get(frame), list(frame.f_locals.values())
        if last:
            info = self.db.threading_current_thread().additional_info
            depth, info.is_tracing = info.is_tracing, 0
            try:
                sys.call_tracing(last.clear, ())
            finally:
                info.is_tracing = depth


_STEPPED = SimpleNamespace(condition="line")


def _lines_of(code: CodeType) -> set[int]:
    return {0, code.co_firstlineno, *(line or 0 for _, _, line in code.co_lines())}


def _top_frame_only(frame: FrameType) -> Any:
    """Go asks for no more, and a stop would otherwise cost in proportion to the stack's depth."""
    frames = pydevd_frame_utils.FramesList()
    frames.append(frame)
    return frames


class SteppingDebugger(TracingDebugger):
    """Step mode, on pydevd's trace function in every Python version: each event is a stop that Go serves."""

    def __init__(self, link: Link, candidates: str) -> None:
        super().__init__(link, candidates)
        self._snapshot: Callable[[], object] = _NOTHING
        self.db._do_wait_suspend = self._wait
        self.db.in_project_scope = _NOTHING  # It reads the file system.
        pydevd_frame_utils.create_frames_list_from_frame = _top_frame_only
        self.stop = lambda frame, snapshot: self._converse(partial(self._stop, frame, snapshot))
        pydevd_comm.snapshot = self._take  # An evaluate request without a frame sees this module's names.

    def _stop(self, frame: FrameType, snapshot: Callable[[], object]) -> None:
        db, thread = self.db, self.db.threading_current_thread()
        self._stopped, self._snapshot = get_ident(), snapshot
        try:
            db.set_suspend(thread, _BREAK if frame not in self.snapshots.running else _STEP_OUT)
            type(db).do_wait_suspend(db, thread, frame, "line", None)
        finally:
            self._stopped, self._snapshot = 0, _NOTHING

    def _wait(self, thread: Any, *args: object) -> bool:
        """Serve Go until it steps. Stock pydevd would then tie the step to one frame, and lose coroutines."""
        while thread.additional_info.pydev_state == _SUSPEND:
            self._serve()
        return False

    def _take(self) -> None:
        self._snapshot()
        self.link.flush()


def debugger(link: Link, candidates: str, step: bool) -> Debugger:
    if pydevd_constants.PYDEVD_USE_SYS_MONITORING:
        return MonitoringDebugger(link, candidates)
    return SteppingDebugger(link, candidates) if step else TracingDebugger(link, candidates)
