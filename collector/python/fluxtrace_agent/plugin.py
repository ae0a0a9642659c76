"""The pytest plugin: lists the tests for Go, forks on request, and reports boundaries and outcomes.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import _thread
import json
import os
import resource
import socket
import sys
from collections.abc import Generator
from typing import Any

import pytest

from . import children, garbage, values
from .link import Link
from .loading import load_tune

_SETTINGS = json.loads(os.environ.pop("FLUXTRACE_AGENT"))
_CONTROL = 3  # A socket to Go, for the list of tests and for jobs.
_HANDSHAKE = 4  # One for the debugger's settings, which all jobs share.
# They shuffle, repeat, kill or move tests. Their options and markers stay known.
_DISTURBING = "randomly random_order reverse pytest_reverse rerunfailures flaky pytest-retry timeout pytest_forked"
_MARKERS = "flaky timeout random_order forked"


def _leave_no_trace() -> None:
    home = os.path.dirname(os.path.dirname(__file__))
    sys.path.remove(home)
    rest = os.environ.pop("PYTHONPATH").removesuffix(home).removesuffix(os.pathsep)
    if rest:
        os.environ["PYTHONPATH"] = rest
    os.set_inheritable(_CONTROL, False)
    os.set_inheritable(_HANDSHAKE, False)


_leave_no_trace()
if _SETTINGS["postpone_gc"]:
    garbage.postpone()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    if not pluginmanager.has_plugin("cacheprovider"):
        parser.addini("cache_dir", "Go sets it either way.")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would take the debugger's hook.
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None]:
    plugins = config.pluginmanager
    # No xdist workers, no coverage, and no reports written into the repository.
    vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[], looponfail=False, cov_source=[])
    vars(config.option).update(xmlpath=None, htmlpath=None, report_log=None, log_file=os.devnull)
    for name in _DISTURBING.split():
        if plugins.has_plugin(name):
            plugins.unregister(name=name)
    for name in _MARKERS.split():
        config.addinivalue_line("markers", name)
    plugins.register(Run(), "fluxtrace")
    yield


class Run:
    def __init__(self) -> None:
        self._errors: list[dict[str, str]] = []
        self._early_children: list[list[str]] = []
        self._numbers: dict[int, int] = {}
        self._link: Link | None = None
        self._debugger: Any = None
        self._forked = False
        children.watch(self._on_child)

    def _on_child(self, arguments: list[str]) -> None:
        if self._link is None:
            self._early_children.append(arguments)
        else:
            self._link.note("K", *arguments)

    def _note(self, kind: str, *fields: str) -> None:
        assert self._link is not None
        self._link.note(kind, *fields)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append({"id": report.nodeid, "text": str(report.longrepr)})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None]:
        early = self._early_children[:] if children.any_left() else []
        control = socket.SocketType(fileno=_CONTROL)
        state = {"forkable": not early and not _thread._count(), "misled": garbage.misled()}
        control.sendall(json.dumps({**self._listing(session), **state}).encode())
        link = Link(_HANDSHAKE)
        if _SETTINGS["pydevd"]:
            self._debugger = load_tune(_SETTINGS["pydevd"], _SETTINGS["environment"]).configure(link, _SETTINGS["step"])
        os.close(_HANDSHAKE)
        garbage.catch_up()
        job, descriptors = self._next_job(control)
        control.detach()

        if job["tests"] is not None:
            session.items[:] = [session.items[number] for number in job["tests"]]
            if len(session.items) > 1:  # pytest groups tests by their fixtures' parameters.
                session.config.hook.pytest_collection_modifyitems(
                    session=session, config=session.config, items=session.items
                )
            session.testsfailed = 0  # Files that this job does not name may have failed to import.
        if job["memory"]:
            resource.setrlimit(resource.RLIMIT_AS, (job["memory"], job["memory"]))
        values.LIMIT = job["max_value"]
        link.begin(*descriptors)
        self._link = link
        if job["late"]:
            self._collect_late(session, job["late"])
        for arguments in early:
            link.note("K", *arguments)
        os.register_at_fork(after_in_child=self._debugger.detach)
        self._debugger.attach()
        yield
        link.note("Z")
        link.flush()
        self._debugger.detach()
        if self._forked:
            os._exit(0)
        garbage.abandon()

    def _listing(self, session: pytest.Session) -> dict[str, object]:
        self._numbers = {id(item): number for number, item in enumerate(session.items)}
        return {"tests": [_describe(item) for item in session.items], "errors": self._errors}

    def _collect_late(self, session: pytest.Session, tests: list[str]) -> None:
        self._errors, session.config.args = [], tests
        try:
            session.config.hook.pytest_collection(session=session)
        except BaseException as error:
            self._errors.append({"id": "", "text": str(error)})
        if self._errors:
            session.items.clear()
        session.testsfailed = 0
        self._note("N", json.dumps(self._listing(session)))

    def _next_job(self, control: socket.SocketType) -> tuple[dict[str, Any], list[int]]:
        """Return a job to run in this process. Those that ask for it return in a fork, one at a time."""
        while True:
            header, descriptors, _, _ = socket.recv_fds(control, 10, 2)  # type: ignore[arg-type]
            if not header:
                raise pytest.exit.Exception("no more jobs", 0)
            job = json.loads(control.recv(int(header), socket.MSG_WAITALL))
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            self._debugger.expect(job["candidates"])
            if not job["fork"]:
                return job, descriptors
            random = sys.modules.get("random")
            state = random and random.getstate()
            if not (child := os.fork()):
                os.setpgid(0, 0)  # So that Go can end it and what it starts, and keep this process.
                control.sendall(b"%d\n" % os.getpid())
                if random:
                    random.setstate(state)  # A fork reseeds it, but an import may have seeded it on purpose.
                self._forked = True
                return job, descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            control.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None]:
        assert self._link is not None
        self._note("T", str(self._numbers[id(item)]))
        self._link.flush()  # Go's clock for the test starts now.
        yield
        self._debugger.check()
        self._note("E")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        self._note("P", "setup")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Generator[None]:
        self._note("P", "call")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self) -> Generator[None]:
        self._note("P", "teardown")
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        error = (crash.message if crash else str(report.longrepr)) if report.failed else ""
        self._note("O", report.when or "", report.outcome, "x" if hasattr(report, "wasxfail") else "", error[:2000])


def _describe(item: pytest.Item) -> dict[str, object]:
    return {
        "path": str(getattr(item, "path", None) or item.fspath),
        "name": item.nodeid.partition("::")[2],
        "hypothesis": getattr(getattr(item, "obj", None), "is_hypothesis_test", False) is True,
    }
