"""The tracers that `fluxtrace bench` times fluxtrace against, as one pytest plugin. PYTEST_DONT_REWRITE"""

import gc
import json
import os
import socket
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from importlib import import_module
from types import CodeType, FrameType, FunctionType
from typing import Any

import pytest

with open(os.environ["FLUXTRACE_RIVAL"], encoding="utf-8") as _file:
    SETTINGS = json.load(_file)
PLACES = {(func["path"], func["line"], func["code"]) for func in SETTINGS["funcs"]}
Tracing = Callable[[], AbstractContextManager[Any]]


def in_scope(code: CodeType) -> bool:
    return (code.co_filename, code.co_firstlineno, code.co_name) in PLACES


def text_of(value: object, limit: int = 500) -> str:
    try:
        text = repr(value)
    except Exception as error:
        text = f"<{type(error).__name__}>"
    return text if len(text) <= limit else text[:limit] + "..."


def hooked(tracer: Any) -> Tracing:
    @contextmanager
    def tracing() -> Generator[None]:
        sys.settrace(tracer)
        try:
            yield
        finally:
            sys.settrace(None)

    return tracing


def running_name(func: dict[str, Any]) -> str:
    """A function's name as its frames give it: its module may have changed its own `__name__` on import."""
    module = getattr(sys.modules.get(func["module"]), "__name__", func["module"])
    inner = func["code"] if sys.version_info < (3, 11) else func["name"].removeprefix(f"{func['module']}.")
    return f"{module}.{inner}"


def injected() -> Tracing:
    """Work as SWE-Flux's tracer does: see each event of every frame, filter by name, and log a line at a time."""
    part, lock = SETTINGS["file_part"], threading.Lock()
    log = open(SETTINGS["log"], "w", encoding="utf-8", errors="replace")
    names = {running_name(func) for func in SETTINGS["funcs"] if SETTINGS["by_name"]}
    before: dict[int, dict[str, str]] = {}

    def tracer(frame: FrameType, event: str, arg: Any) -> Any:
        code = frame.f_code
        path = code.co_filename.replace("\\", "/")
        name = f"{frame.f_globals.get('__name__')}.{getattr(code, 'co_qualname', code.co_name)}"
        named = not names or name in names or any(name.startswith(f"{outer}.") for outer in names)
        if not (named and part in path and in_scope(code)):
            return tracer
        variables = frame.f_locals
        now = {key: text_of(variables[key]) for key in sorted(variables)}
        old, before[id(frame)] = before.get(id(frame), {}), now
        shown = now if event == "return" else {key: text for key, text in now.items() if old.get(key) != text}
        extra = (
            f" retval={text_of(arg)}"
            if event == "return"
            else f" exc={text_of(arg[1])}"
            if event == "exception"
            else ""
        )
        with lock:
            stamp = datetime.now().strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
            log.write(f"{stamp} {path}:{frame.f_lineno} {name} event={event}{extra} locals={shown}\n")
            log.flush()
        if event in ("return", "exception"):
            del before[id(frame)]
        return tracer

    return hooked(tracer)


def tuned() -> Tracing:
    """The best injected tracer: blind to code out of scope, with buffered output and no repr of a known scalar."""
    log = open(SETTINGS["log"], "w", encoding="utf-8", errors="replace", buffering=1 << 20)
    CLOSERS.append(log.close)
    write, get_frame = log.write, sys._getframe
    states: dict[int, dict[str, Any]] = {}
    scalars = {int, str, float, bool, bytes, type(None)}

    def record(frame: FrameType, event: str, line: int | None, extra: str = "") -> None:
        seen = states.get(id(frame))
        if seen is None or event == "call":
            seen = states[id(frame)] = {}
        for name, value in frame.f_locals.items():
            last = seen.get(name, seen)
            if last is value:
                continue
            if type(value) in scalars:
                seen[name] = value
                extra += f" {name}={value!r}"
            elif last != (box := (text_of(value, 16384),)):
                seen[name] = box
                extra += f" {name}={box[0]}"
        write(f"- - {frame.f_code.co_filename}:{line} f event={event} {extra}\n")

    if sys.version_info < (3, 12):

        def local(frame: FrameType, event: str, arg: Any) -> Any:
            record(frame, event, frame.f_lineno, "" if event == "line" else text_of(arg))
            return local

        return hooked(lambda frame, event, arg: local(frame, event, arg) if in_scope(frame.f_code) else None)

    monitoring, events, tool = sys.monitoring, sys.monitoring.events, 4
    known: dict[int, CodeType] = {}

    def on_start(code: CodeType, offset: int) -> Any:
        if id(code) not in known:
            if not in_scope(code):
                return monitoring.DISABLE
            known[id(code)] = code
            monitoring.set_local_events(
                tool, code, events.LINE | events.JUMP | events.PY_RETURN | events.PY_YIELD | events.PY_RESUME
            )
        return record(get_frame(1), "call", code.co_firstlineno)

    def on_jump(code: CodeType, source: int, target: int) -> Any:
        if (id(code), source) not in loops:
            lines = {line for start, end, line in code.co_lines() if start <= source < end or start <= target < end}
            if target > source or len(lines) > 1 or None in lines:
                return monitoring.DISABLE
            loops[id(code), source] = lines.pop()
        return record(get_frame(1), "line", loops[id(code), source])

    def on_value(code: CodeType, offset: int, value: object) -> None:
        if id(code) in known:
            record(get_frame(1), "value", offset, text_of(value))

    loops: dict[tuple[int, int], int | None] = {}
    monitoring.use_tool_id(tool, "rival")
    monitoring.register_callback(tool, events.PY_START, on_start)
    monitoring.register_callback(tool, events.PY_RESUME, lambda code, offset: record(get_frame(1), "resume", offset))
    monitoring.register_callback(tool, events.LINE, lambda code, line: record(get_frame(1), "line", line))
    monitoring.register_callback(tool, events.JUMP, on_jump)
    for event in (events.PY_RETURN, events.PY_YIELD, events.RAISE, events.PY_UNWIND):
        monitoring.register_callback(tool, event, on_value)
    monitoring.set_events(tool, events.PY_START | events.RAISE | events.PY_UNWIND)
    return nullcontext


def pysnooper() -> Tracing:
    log = open(SETTINGS["log"], "w", encoding="utf-8", errors="replace")
    CLOSERS.append(log.close)
    tracer = import_module("pysnooper").snoop(log, max_variable_length=500, color=False)
    codes = [thing.__code__ for thing in gc.get_objects() if type(thing) is FunctionType]
    codes += [inner for code in codes for inner in code.co_consts if type(inner) is CodeType]
    tracer.target_codes.update(filter(in_scope, codes))
    sys.modules["pysnooper.tracer"].thread_global.depth = -1
    return hooked(tracer.trace)


def hunter() -> Tracing:
    library = import_module("hunter")
    log = open(SETTINGS["log"], "w", encoding="utf-8", errors="replace")
    CLOSERS.append(log.close)
    scope = library.Q(function_in={name for _, _, name in PLACES}, filename_in={path for path, _, _ in PLACES})
    actions = [library.CallPrinter(stream=log, repr_limit=500), library.VarsSnooper(stream=log, repr_limit=500)]
    return lambda: library.trace(scope, actions=actions)


def viztracer() -> Tracing:
    paths = sorted({path for path, _, _ in PLACES})
    tracer = import_module("viztracer").VizTracer(
        include_files=paths, log_func_args=True, log_func_retval=True, ignore_c_function=True, verbose=0
    )
    report = SETTINGS["log"] + ".json"  # It goes by the suffix.
    CLOSERS.extend([lambda: tracer.save(report), lambda: os.rename(report, SETTINGS["log"])])

    @contextmanager
    def tracing() -> Generator[None]:
        tracer.start()
        yield
        tracer.stop()

    return tracing


def stock() -> Tracing:
    """debugpy as it comes, on a TCP connection that Go hands over."""
    sys.path.append(SETTINGS["pydevd"])
    pydevd: Any = import_module("pydevd")
    pydevd.start_client = lambda host, port: socket.socket(fileno=3)
    pydevd.settrace("localhost", suspend=False, protocol="dap")
    return nullcontext


CLOSERS: list[Callable[[], object]] = []
RIVALS = {rival.__name__: rival for rival in (injected, tuned, pysnooper, hunter, viztracer, stock)}
_tracing: list[Tracing] = []


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_setup() -> Generator[None]:
    if not _tracing:
        _tracing.append(RIVALS[SETTINGS["side"]]())
    with _tracing[0]():
        yield


pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup


def pytest_unconfigure() -> None:
    for close in CLOSERS:
        close()
