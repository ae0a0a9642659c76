"""The snapshot that the debugger takes at each event: one record, with what Go asked to capture."""

import builtins
from _thread import _local
from collections.abc import Callable, Mapping
from dis import opmap
from gc import get_referents
from itertools import count
from sys import exc_info, getrefcount, version_info
from types import CodeType, FrameType, TracebackType
from typing import Any

from .link import Link
from .probes import Probe
from .values import Seen, describe, describe_exception, type_name

globals()["__builtins__"] = dict(vars(builtins))  # see link.py

COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
_RESUMABLE, _ASYNC_GENERATOR = 0x2A0, 0x200


def _is_transparent(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return frame.f_code.co_name in COMPREHENSIONS or module.startswith(("fluxtrace_agent.", "_pydevd_bundle."))


class Capture:
    """A function breakpoint's condition, compiled for one code object."""

    def __init__(self, code: CodeType, asked: dict[str, Any]) -> None:
        self.func: int = asked["func"]
        self.lines: bool = asked["lines"]
        self.locals: bool = asked["locals"]
        self.results: bool = asked["results"]
        self.measure: bool = asked["measure"]
        self.handles: bool = asked["handles"]
        self.probes: list[tuple[Probe, dict[str, Any]]] = [
            (Probe(number, probe["expr"], probe["truth"], code, asked["class"]), probe)
            for number, probe in enumerate(asked["probes"] or ())
        ]
        self.due: dict[tuple[str, int, int], list[Probe]] = {}
        self.places: dict[int, tuple[str, int]] = {}  # By offset, since finding f_lineno is slow.
        self.bytecode = code.co_code
        self.resumable = bool(code.co_flags & _RESUMABLE)
        self.wraps_yields = bool(code.co_flags & _ASYNC_GENERATOR)
        self.start = self.bytecode[::2].index(opmap["RESUME"]) * 2 if "RESUME" in opmap else -1
        self.calls_locals = not {"locals", "vars", "exec", "eval"}.isdisjoint(code.co_names)
        # Whether a trace function's events fill the frame's f_locals dict. Python 3.10 always does.
        self.pins_locals = version_info < ((3, 13) if self.locals or self.probes else (3, 11))
        self.has_cells = bool(code.co_cellvars or code.co_freevars)


class Activation:
    """What is remembered of a frame. It never refers to the frame, which would keep its locals alive."""

    __slots__ = ("capture", "line", "outer", "seen", "shared", "tag")

    def __init__(self, capture: Capture, frame: FrameType) -> None:
        self.capture = capture
        self.tag = str(id(frame))
        self.seen = Seen()
        self.line = 0
        self.shared: dict[str, Any] | None = None
        self.outer: FrameType | None = None  # For the debugger's use, while the frame runs.


class Snapshots:
    def __init__(self, link: Link, traced: bool) -> None:
        """traced says that the debugger uses a trace function, not monitoring events."""
        self.captures: dict[int, Capture | None] = {}  # By the code's id: equal code can be in two files.
        self.running: dict[FrameType, Activation] = {}
        self.suspended: dict[int, Activation] = {}
        self.adopt: Callable[[FrameType], object] = self.enter
        self._link = link
        self._traced = traced
        self._threads = _local()
        self._threads.number = " 0 "  # pytest's own
        self._thread_numbers = count(1)
        # Before 3.13 f_locals is a dict that the frame keeps, and a trace function's is written back.
        self._kept = version_info < (3, 13) and not traced
        self._written_back = version_info < (3, 13) and traced

    def has_started(self, frame: FrameType) -> bool:
        capture = self.captures[id(frame.f_code)]
        return capture is not None and frame.f_lasti > capture.start

    def enter(self, frame: FrameType) -> Activation:
        capture: Capture = self.captures[id(frame.f_code)]  # type: ignore[assignment]
        resumed = frame.f_lasti > capture.start
        activation = self.suspended.pop(id(frame), None) if capture.resumable else None
        if not resumed or activation is None:
            activation = Activation(capture, frame)
        try:
            thread = self._threads.number
        except AttributeError:
            thread = self._threads.number = f" {next(self._thread_numbers)} "
            self._adopt_callers(frame)
        caller = frame.f_back
        if self._traced:  # Only then are there frames of comprehensions, or of the debugger's release of objects.
            while caller and caller not in self.running and _is_transparent(caller):
                caller = caller.f_back
        direct = " 1" if caller in self.running else " 0"
        self.running[frame] = activation
        self.take(frame, activation, "U" if resumed else "C", f"{thread}{capture.func}{direct}")
        return activation

    def _adopt_callers(self, frame: FrameType) -> None:
        """Report the frames in scope that have run on this thread since before the first test."""
        callers = []
        while frame.f_back is not None:
            frame = frame.f_back
            if self.captures.get(id(frame.f_code)) is not None:
                callers.append(frame)
        for caller in reversed(callers):
            self.adopt(caller)

    def raised(self, frame: FrameType, error: BaseException, traceback: TracebackType | None) -> None:
        activation = self.running[frame]
        earlier = traceback and traceback.tb_next
        item = self._exception(error, earlier, activation.capture.results)
        self.take(frame, activation, "X", f"{item}\1t{id(traceback)}\4{int(earlier is None)}")

    def leave(self, frame: FrameType, kind: str, value: Any) -> None:
        """Report a return (R), a yield (Y) or an unwinding (W), whose value is its exception, if known."""
        activation = self.running.pop(frame)
        capture, item = activation.capture, ""
        if kind == "Y":
            self.suspended[id(frame)] = activation
            if capture.wraps_yields and type_name(value) == "async_generator_wrapped_value":
                (value,) = get_referents(value)
        if kind != "W":
            if capture.results:
                item = f"\1v{describe(value, capture.measure)}"
        elif value is not None:
            # Without a handler nothing has run since the exception's own event, which has the message.
            item = self._exception(value, value.__traceback__, capture.results and capture.handles)
        elif exc_info()[1] is not None:
            item = "\1h"
        self.take(frame, activation, kind, item)

    def _exception(self, error: BaseException, traceback: TracebackType | None, message: bool) -> str:
        # An address can be reused. The traceback entry of an earlier report shows that it was not.
        while traceback is not None and self.captures.get(id(traceback.tb_frame.f_code)) is None:
            traceback = traceback.tb_next
        return f"\1x{id(error)}\4{id(traceback) if traceback else 0}\4{describe_exception(error, message)}"

    def take(self, frame: FrameType, activation: Activation, kind: str = "L", items: str = "") -> None:
        """Report an event: a line, unless kind says otherwise."""
        capture = activation.capture
        if capture.handles and kind == "L" and (handled := exc_info()[1]) is not None:
            # A trace function cannot see an exception leave, so this is the last sight of its message.
            items = self._exception(handled, handled.__traceback__, capture.results and self._traced)
            del handled
        try:
            place, line = capture.places[frame.f_lasti]
        except KeyError:
            line = frame.f_lineno or 0
            place = f" {frame.f_lasti} {line}"
            capture.places[frame.f_lasti] = place, line
        probes = self._due(kind, line, activation) if capture.probes else ()
        if capture.locals or probes:
            names = self._shared_locals(frame, activation) if capture.calls_locals else frame.f_locals
            if capture.locals:
                items += activation.seen.changes(names, capture.measure)
            for probe in probes:
                items += probe.read(names, frame.f_globals)
            if self._kept and (probes or activation.seen.has_objects):
                names.clear()  # type: ignore[attr-defined]  # Or it keeps objects alive past their del.
        record = f"{kind}{activation.tag}{place}{items}\2"
        try:
            self._link.append(record.encode())  # The usual case, without a further call.
        except ValueError:
            self._link.record(record)

    def _due(self, kind: str, line: int, activation: Activation) -> list[Probe]:
        capture, last = activation.capture, activation.line
        if kind == "L":
            activation.line = line
        key = kind, line, last
        if key not in capture.due:
            capture.due[key] = [
                probe
                for probe, when in capture.probes
                if kind in when["kinds"]
                or (kind == "L" and line in (when["before"] or ()))
                or (kind in "LYRW" and last in (when["after"] or ()))
            ]
        return capture.due[key]

    def _shared_locals(self, frame: FrameType, activation: Activation) -> Mapping[str, Any]:
        """Return the locals of a frame that may hold on to locals(), which reading f_locals rewrites."""
        if not self._kept:
            names = frame.f_locals
            if self._written_back and getrefcount(names) > 3:
                self._link.note("G", "locals-held", frame.f_code.co_name)
            return names
        before = dict(activation.shared or ())
        shared = frame.f_locals
        names = dict(shared)
        if activation.shared is None or activation.shared is shared:  # In a comprehension it is a copy.
            activation.shared = shared
        activation.shared.clear()
        activation.shared.update(before)
        return names
