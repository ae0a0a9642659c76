"""The one place that tunes and repairs pydevd, debugpy's engine, at its pinned version.

Go sets the breakpoints, and pydevd's own hooks notice them. What is changed here is how pydevd
waits, which code it skips, and what it does at a stop. docs/architecture.md lists each change.
"""

import pydevd

from ..link import Link
from .debugger import Debugger
from .monitoring import MonitoringDebugger
from .stepping import SteppingDebugger
from .tracing import TracingDebugger


def configure(link: Link, step: bool) -> Debugger:
    """Return a debugger that has had Go's settings and has no hook in yet, so that forks can share the work."""
    if pydevd.PYDEVD_USE_SYS_MONITORING:
        return MonitoringDebugger(link)
    return SteppingDebugger(link) if step else TracingDebugger(link)
