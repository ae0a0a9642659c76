"""A pytest plugin that reports, once the tests are collected, its plugins and where some modules come from."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

_HOME = Path(__file__).parent


def _origin(name: str) -> str:
    file: str | None = getattr(sys.modules.get(name), "__file__", None)
    if file:
        return os.path.abspath(file)
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return ""
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return next((os.path.abspath(place) for place in places if place), "")


def pytest_collection_finish(session: pytest.Session) -> None:
    manager = session.config.pluginmanager
    plugins = [
        {"Dist": dist.project_name, "Name": manager.get_name(plugin) or ""}
        for plugin, dist in manager.list_plugin_distinfo()
    ]
    names = set(json.loads((_HOME / "names.json").read_bytes())) - sys.stdlib_module_names
    report = {"Plugins": plugins, "Origins": {name: _origin(name) for name in names}}
    (_HOME / "report.json").write_text(json.dumps(report), encoding="ascii")
