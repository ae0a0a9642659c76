"""The conftest.py above copies of tests that share a pytest process. It is never part of a benchmark.

If the unedited copy is among them, it runs first. The others may then change, start or reach nothing
outside the temporary folder that it did not, and nothing in the repository. They may take only a few times as long.
"""

import contextlib
import importlib
import json
import os
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

HERE = Path(__file__).parent
SETTINGS = json.loads((HERE / "settings.json").read_text())
ORIGINAL = HERE / SETTINGS["original"]
TEMP = os.path.realpath(os.environ["PYTEST_DEBUG_TEMPROOT"])
REPOSITORY = os.path.realpath(os.curdir) + os.sep
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events, with the positions of the arguments that say what they act on.
ON_FILES = dict.fromkeys(
    "open os.remove os.rmdir os.mkdir os.chmod os.chown os.truncate os.utime shutil.rmtree sqlite3.connect".split(), [0]
) | dict.fromkeys(("os.rename", "os.link", "os.symlink"), [0, 1])
OUTWARD = (
    dict.fromkeys("os.system socket.getaddrinfo socket.gethostbyname socket.gethostbyaddr ctypes.dlopen".split(), [0])
    | dict.fromkeys("subprocess.Popen os.exec os.posix_spawn os.kill os.killpg".split(), [0, 1])
    | dict.fromkeys("socket.connect socket.bind socket.sendto socket.sendmsg".split(), [1])
)
WATCHED = ON_FILES | OUTWARD
# Forks learn through this file what the unedited copy did.
LOG = os.open(HERE / "original.log", os.O_RDWR | os.O_CREAT | os.O_APPEND)

running: list[Path] = []
breaches: list[str] = []
tried: set[str] = set()


class Stopped(BaseException):
    """Passes the `except Exception` of the code under test."""


def logged() -> list[Any]:
    return [json.loads(line) for line in os.pread(LOG, os.fstat(LOG).st_size, 0).splitlines()]


def log(entry: object) -> None:
    os.write(LOG, json.dumps(entry).encode() + b"\n")


def stop(why: str) -> None:
    breaches.append(why)
    raise Stopped(why)


def is_edited(frame: FrameType | None) -> bool:
    files = list(running)
    while frame:
        files.append(Path(frame.f_code.co_filename))
        frame = frame.f_back
    return any(HERE in file.parent.parents and ORIGINAL not in file.parents for file in files)


def is_scratch(path: str) -> bool:
    return path == os.devnull or path.startswith((TEMP + os.sep, f"{sys.pycache_prefix}{os.sep}"))


def audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in WATCHED or event == "open" and not args[2] & WRITING:
        return
    targets, caller = [args[at] for at in WATCHED[event]], sys._getframe(1)
    if event in ON_FILES:
        # rmtree has had its own event, and goes on by names relative to open folders.
        if caller.f_code.co_name.startswith("_rmtree") or isinstance(targets[0], int) or targets[0] == ":memory:":
            return
        targets = [path for path in (os.path.realpath(os.fsdecode(each)) for each in targets) if not is_scratch(path)]
        if not targets or targets == [TEMP] and event == "open":
            return
    action = f"{event} {targets}"
    if not is_edited(caller):
        log(action)
    # The original puts back what it changes in the repository. A try may fail before it does.
    elif action not in logged() or event in ON_FILES and any(path.startswith(REPOSITORY) for path in targets):
        stop(f"fenced: {action}")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None]:
    running[:] = [item.path]
    breaches.clear()
    start, loaded = time.process_time(), set(sys.modules)
    if ORIGINAL.exists() and is_edited(None):
        longest = max([0.0, *(entry for entry in logged() if isinstance(entry, float))])
        signal.signal(signal.SIGPROF, lambda *_: stop("overtime: it takes much longer than the original"))
        signal.setitimer(signal.ITIMER_PROF, SETTINGS["seconds"] + SETTINGS["slowdown"] * longest, 1)
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    if not is_edited(None):
        log(time.process_time() - start)
        log([name for name in list(sys.modules) if name not in loaded])


def load_ahead() -> None:
    """Import what the unedited copy imported as it ran, before a try is forked.

    A harvest's processes collect many files, and so have such modules already. Each try would else be
    charged with time and events that its original was not. A confirmation loads nothing ahead.
    """
    if running:  # This is a test's own fork.
        return
    for name in [name for entry in logged() if isinstance(entry, list) for name in entry if name not in tried]:
        tried.add(name)
        with contextlib.suppress(Exception):  # A try that needs it meets the error itself.
            importlib.import_module(name)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any]:
    report = (yield).get_result()
    if breaches:  # also if the test caught it
        report.outcome, report.longrepr = "failed", breaches[0]


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any]:
    breaches.clear()
    outcome = yield
    if breaches:
        outcome.force_result(pytest.CollectReport(collector.nodeid, "failed", breaches[0], []))


def pytest_plugin_registered(manager: pytest.PytestPluginManager) -> None:
    if ORIGINAL.exists():  # Rewriting what assertions are left takes longer than running most tries.
        rewriter: object = manager.rewrite_hook
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not rewriter]


def pytest_collection_finish(session: pytest.Session) -> None:
    ids = [f"{item.path}::{item.nodeid.partition('::')[2]}" for item in session.items]
    (HERE / "collected.json").write_text(json.dumps(ids))


def add_option_once(*args: Any, add: Any = pytest.OptionGroup.addoption, **kwargs: Any) -> None:
    with contextlib.suppress(ValueError):  # Each copy of a conftest.py declares its options.
        add(*args, **kwargs)


pytest.OptionGroup.addoption = add_option_once  # type: ignore[method-assign]
sys.dont_write_bytecode = True
if ORIGINAL.exists():
    tempfile.tempdir = TEMP
    resource.setrlimit(resource.RLIMIT_AS, (SETTINGS["memory"], SETTINGS["memory"]))
    sys.addaudithook(audit)
    os.register_at_fork(before=load_ahead)
