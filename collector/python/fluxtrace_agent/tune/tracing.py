"""Flow mode before Python 3.12, and the ground for step mode."""

import builtins
import sys
from _thread import _count, get_ident
from collections.abc import Callable
from functools import partial
from operator import is_
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

import pydevd_tracing
from _pydevd_bundle import pydevd_frame, pydevd_trace_dispatch
from _pydevd_bundle import pydevd_trace_dispatch_regular as dispatch

from ..link import Link
from ..snapshot import Activation, Capture
from .debugger import NOTHING, RETURNS, RUN, SUSPEND, Debugger, is_internal, opcodes

globals()["__builtins__"] = dict(vars(builtins))  # see link.py

_YIELDS = opcodes("YIELD_VALUE RESUME")
_DELEGATES = opcodes("YIELD_FROM")
_STEPPED = SimpleNamespace(condition="line")


def _lines_of(code: CodeType) -> set[int]:
    return {0, code.co_firstlineno, *(line or 0 for _, _, line in code.co_lines())}


def _at_yield(capture: Capture, offset: int) -> bool:
    """Python 3.10 rests on the instruction before a yield from, and 3.13 on the one after a yield."""
    return capture.bytecode[offset] in _YIELDS or not _DELEGATES.isdisjoint(capture.bytecode[offset + 2 : offset + 3])


class _Only:
    """A key that equals one code object, and not its twin in another file. A slot compares without a frame."""

    __slots__ = ("__eq__", "__hash__")

    def __init__(self, code: CodeType) -> None:
        self.__eq__, self.__hash__ = partial(is_, code), code.__hash__  # type: ignore[method-assign]


class TracingDebugger(Debugger):
    """Runs on pydevd's trace function."""

    def __init__(self, link: Link) -> None:
        pydevd_tracing._internal_set_trace = self._on_set_trace
        super().__init__(link, traced=True)
        self._thrown: dict[FrameType, int] = {}
        self._held: dict[FrameType, list[object]] = {}
        self._has_finalizer = self._replaced = False
        self.stop: Callable[[FrameType, Callable[[], object]], None] | None = None  # Step mode's.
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
        db.plugin.after_breakpoints_consolidated = db.plugin.cmd_step_into = NOTHING
        db.has_plugin_line_breaks = True
        compiled: Any = sys.modules[pydevd_trace_dispatch.should_stop_on_exception.__module__]
        compiled.should_stop_on_exception = pydevd_frame.should_stop_on_exception = self._on_exception
        # Its compiled code leaves the exception that a caller is handling in a generator, which then
        # keeps it alive. So its Python twin takes each call, and each frame that starts under a handler.
        in_python, exc_info = pydevd_frame.PyDBFrame, sys.exc_info
        dispatch.PyDBFrame = lambda args: (compiled.PyDBFrame if exc_info()[1] is None else in_python)(args)
        dispatch.is_thread_alive = bool
        db.trace_dispatch = partial(dispatch.trace_dispatch, db)
        db.fix_top_level_trace_and_get_trace_func = dispatch.fix_top_level_trace_and_get_trace_func
        # It swallows what its hooks raise, and they raise only when the stack is full.
        dispatch.pydev_log_exception = partial(setattr, self, "failure", RecursionError)

    def _on_set_trace(self, function: Any) -> None:
        if function is not self.db.trace_dispatch and function is not sys.gettrace():
            self._replaced = True
            self.link.note("G", "hook-replaced", "")
        pydevd_tracing.TracingFunctionHolder._original_tracing(function)

    def _reach_threads(self, function: Any, thread_idents: object = None, create_dummy_thread: bool = True) -> int:
        """Use pydevd's native library only for threads that are already running."""
        if thread_idents is None and _count():
            if sys.version_info >= (3, 12):  # The library does not know these versions.
                vars(sys)["_settraceallthreads"](function)
            elif self._set_threads(function, create_dummy_thread=False) != 0:
                self.link.note("G", "thread-unreached", "")
        return -1

    def _check_thread(self) -> None:
        """The interpreter drops a trace function that it has no room to call."""
        if sys.gettrace() is None and not self._replaced:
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
                dispatch.global_cache_skips[_Only(code)] = 1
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
            info.pydev_state = SUSPEND  # So that it calls _on_suspend, which gets the value.
        elif self._thrown and event == "line" and self._thrown.get(frame, -1) >= frame.f_lasti:
            del self._thrown[frame]
        if frame.f_code.co_freevars or frame.f_code.co_cellvars:
            self._refresh(frame)

    def _on_exception(
        self, db: Any, info: Any, frame: FrameType, thread: Any, arg: Any, _: Any
    ) -> tuple[bool, FrameType, None]:
        activation = self.snapshots.running.get(frame) or self._resumed(frame)
        if activation is not None and not is_internal(frame, arg[1], activation.capture):
            if _at_yield(activation.capture, frame.f_lasti):
                self._thrown[frame] = frame.f_lasti
            self._observe(frame, activation.capture, self.snapshots.raised, arg[1], arg[2])
        return False, frame, None

    def _on_suspend(self, thread: Any, frame: FrameType, event: str, value: Any) -> None:
        thread.additional_info.pydev_state = RUN
        if event == "line":
            self._on_breakpoint(None, _STEPPED, frame)
        elif event == "return" and (activation := self.snapshots.running.get(frame) or self._resumed(frame)):
            capture, at = activation.capture, frame.f_lasti
            thrown = self._thrown.pop(frame, None) == at
            if at >= 0 and capture.bytecode[at] in RETURNS:
                kind = "R"
            elif _at_yield(capture, at):
                kind = "W" if thrown else "Y"
            else:
                kind = "W"
            self._observe(frame, capture, self.snapshots.leave, kind, value)
            self._held.pop(frame, None)

    def _observe(self, frame: FrameType, capture: Capture, snapshot: Callable[..., object], *args: Any) -> None:
        try:
            if capture.pins_locals and (self._has_finalizer or self.snapshots.suspended or frame in self._held):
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

    def _refresh(self, frame: FrameType) -> None:
        activation = self.snapshots.running.get(frame)
        if activation is not None and activation.capture.pins_locals:
            frame.f_locals  # noqa: B018  As in _observe.

    def _release(self, frame: FrameType) -> None:
        """Let the objects that only the last f_locals kept alive die where their finalizers are traced."""
        last, self._held[frame] = self._held.get(frame), list(frame.f_locals.values())
        if last:
            info = self.current_thread().additional_info
            depth, info.is_tracing = info.is_tracing, 0
            try:
                sys.call_tracing(last.clear, ())
            finally:
                info.is_tracing = depth
