"""The conftest.py above copies of tests that share a pytest process. It is never part of a benchmark.

In a search, the process collects copies only for what they import. Each fork then collects one copy
in a question's folder, and the first is the unedited one. Outside the temporary folder the others may
change, start or reach only what it did, and nothing that was there before it. They may take only a few times as long.
"""

import contextlib
import importlib
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

HERE = Path(__file__).parent
SETTINGS = json.loads((HERE / "settings.json").read_text())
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
HARMLESS = ("append", "os.mkdir", "ctypes.dlopen")  # in any order, and however often

collections: list[list[str]] = []


class Stopped(BaseException):
    """Passes the `except Exception` of the code under test."""


def is_scratch(path: str) -> bool:
    return path == os.devnull or path.startswith((TEMP + os.sep, f"{sys.pycache_prefix}{os.sep}"))


def load(modules: list[str]) -> None:
    for name in modules:
        with contextlib.suppress(Exception):  # A try that needs it meets the error itself.
            importlib.import_module(name)


class Fence:
    """Stands around the one copy that a fork collects and runs."""

    def __init__(self, session: pytest.Session) -> None:
        question, package = Path(session.config.args[0]).relative_to(HERE).parts[:2]
        self.session, self.package = session, package
        self.edited = package != SETTINGS["unedited"]
        # Forks learn through this file what the unedited copy did.
        self.log = os.open(HERE / question / SETTINGS["log"], os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self.seen = [json.loads(line) for line in os.pread(self.log, os.fstat(self.log).st_size, 0).splitlines()]
        self.breaches: list[str] = []
        self.existed: dict[str, bool] = {}
        self.loaded: set[str] = set()  # once it has collected
        self.start_clock()
        sys.addaudithook(self.audit)

    def note(self, **entry: object) -> None:
        if not self.edited:
            os.write(self.log, json.dumps(entry).encode() + b"\n")

    def noted(self, key: str) -> list[Any]:
        return [entry[key] for entry in self.seen if key in entry]

    def stop(self, why: str) -> None:
        self.breaches.append(why)
        raise Stopped(why)

    def start_clock(self) -> None:
        if self.edited:
            signal.signal(signal.SIGPROF, lambda *_: self.stop("overtime: it takes much longer than the original"))
            allowed = SETTINGS["seconds"] + SETTINGS["slowdown"] * max(self.noted("seconds"), default=0)
            signal.setitimer(signal.ITIMER_PROF, allowed, 1)

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in WATCHED or event == "open" and not args[2] & WRITING:
            return
        if not self.loaded:
            self.note(opens=True)
        targets, caller = [args[at] for at in WATCHED[event]], sys._getframe(1).f_code.co_name
        paths = []
        if event in ON_FILES:
            # rmtree has had its own event, and goes on by names relative to open folders.
            if caller.startswith("_rmtree") or isinstance(targets[0], int) or targets[0] == ":memory:":
                return
            targets = [os.path.realpath(os.fsdecode(each)) for each in targets]
            targets = paths = [path for path in targets if not is_scratch(path)]
            if not targets or targets == [TEMP] and event == "open":
                return
        if event == "open" and args[2] & os.O_APPEND and not args[2] & os.O_TRUNC:
            event = "append"
        action, harmless = f"{event} {targets}", event in HARMLESS
        if not self.edited:
            for path in paths:
                self.existed.setdefault(path, os.path.lexists(path))
            # The original may put back what it changes. A try may fail before it does.
            kept = any(path.startswith(REPOSITORY) or self.existed[path] and not harmless for path in paths)
            self.note(allowed=None if kept else action, acts=bool(self.loaded) and not harmless)
        elif action not in self.noted("allowed"):
            self.stop(f"fenced: {action}")

    def pytest_plugin_registered(self, plugin: object, manager: pytest.PytestPluginManager) -> None:
        if getattr(plugin, "__name__", "").startswith(self.package + "."):  # a conftest that came after the start
            manager.subset_hook_caller("pytest_sessionstart", manager.get_plugins() - {plugin})(session=self.session)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any]:
        outcome = yield
        if self.breaches:
            outcome.force_result(pytest.CollectReport(collector.nodeid, "failed", self.breaches[0], []))

    def pytest_collection_finish(self) -> None:
        # A harvest's processes collect many files, and so have these modules already. A try would else be
        # charged with events that its original was not.
        if self.edited:
            load([name for names in self.noted("imported") for name in names])
        else:  # In a fork, to touch each name is to copy its page.
            self.loaded = set(sys.modules)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None]:
        self.breaches.clear()
        self.start_clock()
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)
        if self.edited:
            return
        imported = [name for name in list(sys.modules) if name not in self.loaded and not name.startswith(self.package)]
        self.loaded.update(imported)
        self.note(seconds=time.process_time(), imported=imported)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any]:
        report = (yield).get_result()
        if self.breaches:  # also if the test caught it
            report.outcome, report.longrepr = "failed", self.breaches[0]


@pytest.hookimpl(hookwrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None]:
    config, is_try = session.config, bool(collections)
    collections.append(config.args)
    if is_try:
        config.option.tbstyle = "line"  # Showing the source of a failure takes longer than most tries.
        config.pluginmanager._using_pyargs = True  # A conftest that comes so late may then name pytest_plugins.
        config.pluginmanager.register(Fence(session))
    yield
    if not is_try:
        load(SETTINGS["ahead"] or [])


def pytest_plugin_registered(manager: pytest.PytestPluginManager) -> None:
    if SETTINGS["search"]:  # Rewriting what assertions are left takes longer than running most tries.
        rewriter: object = manager.rewrite_hook
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not rewriter]


def add_option_once(*args: Any, add: Any = pytest.OptionGroup.addoption, **kwargs: Any) -> None:
    with contextlib.suppress(ValueError):  # Each copy of a conftest.py declares its options.
        add(*args, **kwargs)


pytest.OptionGroup.addoption = add_option_once  # type: ignore[method-assign]
sys.dont_write_bytecode = True
if SETTINGS["search"]:
    tempfile.tempdir = TEMP
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # Or its idle threads spin on the other searches' cores.
