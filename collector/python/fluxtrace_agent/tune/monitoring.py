"""Flow mode from Python 3.12."""

import builtins
import sys
from operator import attrgetter, is_
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

import pydevd

from ..link import Link
from ..snapshot import Activation, Capture
from .debugger import NOTHING, RETURNS, STEP_OUT, Debugger, is_internal, private

globals()["__builtins__"] = dict(vars(builtins))  # see link.py


class MonitoringDebugger(Debugger):
    """Runs on pydevd's monitoring back end, where code out of scope is free."""

    def __init__(self, link: Link) -> None:
        super().__init__(link, traced=False)
        engine: Any = sys.modules[pydevd.pydevd_sys_monitoring.update_monitor_events.__module__]
        self._engine = engine
        self._monitor = engine.monitor
        self._infos: dict[int, Any] = {}
        self._studied: CodeType | None = None
        db = self.db
        self.snapshots.adopt = lambda frame: self._enter(self.current_thread().additional_info, frame)
        db.has_plugin_line_breaks = True  # Listen for calls before there is a breakpoint.
        db.get_file_type = lambda frame, *_: None if self.capture_of(frame.f_code) else db.PYDEV_FILE
        db.handle_breakpoint_condition = self._on_breakpoint
        db.set_suspend = db.apply_files_filter = NOTHING
        db.do_wait_suspend = self._on_step_out
        engine.should_stop_on_exception = self._on_exception
        engine.get_abs_path_real_path_and_base_from_frame = lambda frame: ("", "", "")
        engine.IS_PY313_OR_GREATER = False  # Keep listening to jumps, or a one-line loop is one event.
        # Its cache goes by equality, which confuses two files' code, and hashes the code at each event.
        known = self._infos.get
        cache = {"get": staticmethod(lambda code: known(id(code)) or self._info_of(code)), "__setitem__": NOTHING}
        engine._code_to_func_code_info_cache = type("ByIdentity", (), cache)()
        # Its note to skip the line event after a jump drops real ones, in recursion.
        never_set = property(attrgetter("blank"), is_, bool)  # type: ignore[arg-type]
        blank = {"blank": (None, None), "f_disable_next_line_if_match": never_set}
        engine._thread_local_info = type("Local", (type(engine._thread_local_info),), blank)()
        self._skipped = self._study(private.__code__)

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
        quiet = self._engine.monitor = private(monitor)  # bind() does once what it would do at each call.
        quiet.get_local_events, quiet.set_local_events = is_, NOTHING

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
        activation.outer, info.pydev_step_stop, info.pydev_step_cmd = info.pydev_step_stop, frame, STEP_OUT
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
            kind = event if event == "W" else "R" if activation.capture.bytecode[frame.f_lasti] in RETURNS else "Y"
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
                if not is_internal(frame, arg[1], activation.capture):
                    self.snapshots.raised(frame, arg[1], arg[2])
        except BaseException as error:
            self.failure = error.__class__
            if self.failure is not RecursionError:
                raise
        return False, frame, None
