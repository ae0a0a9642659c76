"""Run a published parser unchanged, with the paths under /testbed leading to a scratch copy.

Usage: run_parser.py COPY PARSER [ARGUMENT...]
"""

import importlib
import os
import runpy
import sys
from collections.abc import Callable
from typing import Any

TESTBED = "/testbed"
TAKE_A_PATH = {
    "builtins": ["open"],
    "io": ["open"],
    "_io": ["open_code"],
    "os": ["open", "stat", "lstat", "listdir", "scandir", "mkdir", "chdir", "unlink", "remove"],
    "posix": ["stat", "listdir"],
}


class Redirected:
    """A function whose first argument is moved. Unlike a def, it does not bind as a method."""

    def __init__(self, function: Callable[..., Any], copy: str) -> None:
        self.function, self.copy = function, copy

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        path = os.fspath(args[0]) if args and isinstance(args[0], os.PathLike | str) else None
        if isinstance(path, str) and (path + "/").startswith(TESTBED + "/"):
            args = (self.copy + path.removeprefix(TESTBED), *args[1:])
        return self.function(*args, **kwargs)


def main() -> None:
    copy, sys.argv = sys.argv[1], sys.argv[2:]
    for module_name, names in TAKE_A_PATH.items():
        module = importlib.import_module(module_name)
        for name in names:
            setattr(module, name, Redirected(getattr(module, name), copy))
    if sys.version_info < (3, 11):
        sys.modules.pop("pathlib", None)  # it has kept the functions that it first saw
    sys.path[0] = os.path.dirname(sys.argv[0])
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
