"""Reports the processes that tests start, since their code is not traced."""

import _posixsubprocess
import os
import subprocess
from collections.abc import Callable
from functools import wraps
from os import fsdecode
from typing import Any


def watch(report: Callable[[list[str]], None]) -> None:
    """Call report with the arguments of each process started from now on; with none for a fork."""

    def wrap(module: Any, name: str, arguments: Callable[[Any], Any]) -> None:
        start = getattr(module, name, None)
        if start is None:
            return

        @wraps(start)
        def reporting(*args: Any, **kwargs: Any) -> Any:
            result = start(*args, **kwargs)
            report([fsdecode(word) for word in arguments([*args, *kwargs.values()])])
            return result

        setattr(module, name, reporting)

    wrap(_posixsubprocess, "fork_exec", lambda args: args[0])
    wrap(subprocess, "_fork_exec", lambda args: args[0])
    wrap(os, "posix_spawn", lambda args: [args[0], *args[1][1:]])
    wrap(os, "posix_spawnp", lambda args: [args[0], *args[1][1:]])
    wrap(os, "system", lambda args: ["sh", "-c", args[0]])
    os.register_at_fork(after_in_parent=lambda: report([]))


def any_left() -> bool:
    """Say whether this process may still have a child."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:  # macOS before Python 3.13
        pass
    return True
