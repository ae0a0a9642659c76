"""Imports the pinned pydevd without a trace of it in the program's imports."""

import codecs
import os
import sys
import threading
from importlib import import_module
from types import ModuleType
from typing import Any

# pydevd imports these for its remote console alone, and they are a quarter of its import time.
_UNUSED = ("xmlrpc", "xmlrpc.client", "xmlrpc.server", "http", "http.server")


class _Placeholder(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return self if name in ("client", "server") else object


def _file(module: str) -> str:
    return getattr(sys.modules[module], "__file__", None) or ""


def load_tune(pydevd_dir: str, settings: dict[str, str]) -> Any:
    """Return the tune module. pydevd sees the standard library even where the repository shadows it."""
    library = os.path.dirname(os.__file__)
    path, hook, environment = sys.path, sys.breakpointhook, dict(os.environ)
    hidden = {
        name: sys.modules.pop(name)
        for name in sys.stdlib_module_names & sys.modules.keys()
        if not (_file(name) or library).startswith((library, sys.base_prefix))
    }
    loaded = set(sys.modules)
    placeholders = {name: _Placeholder(name) for name in _UNUSED}
    hidden.update({name: sys.modules[name] for name in _UNUSED if name in sys.modules})
    sys.modules.update(placeholders)
    sys.path = [pydevd_dir, library, *(entry for entry in path if entry.endswith("lib-dynload"))]
    finders, sys.meta_path = sys.meta_path, [finder for finder in sys.meta_path if isinstance(finder, type)]
    os.environ.update(settings)
    numbers, vars(threading)["_counter"] = vars(threading)["_counter"], int  # It makes a Thread, which takes a number.
    lookup = codecs.lookup  # It loads the idna codec ahead of need, which is the test's to import.
    vars(codecs)["lookup"] = lambda name: lookup("ascii" if name == "idna" else name)
    try:
        return import_module(".tune", __package__)
    finally:
        vars(threading)["_counter"], vars(codecs)["lookup"] = numbers, lookup
        for name in placeholders:
            del sys.modules[name]
        for name in sys.modules.keys() - loaded:  # A test that imports one of these does so itself, as untraced.
            if name.partition(".")[0] in sys.stdlib_module_names and _file(name).endswith(".py"):
                del sys.modules[name]
        sys.modules.update(hidden)
        sys.path, sys.meta_path, sys.breakpointhook = path, finders, hook
        for name in settings.keys() - environment.keys():
            del os.environ[name]
