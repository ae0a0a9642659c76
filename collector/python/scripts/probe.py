"""Print what this interpreter is. It must run on any Python, so that an old one can be named."""

import json
import platform
import sys
import sysconfig

facts = {
    "Executable": sys.executable,
    "Implementation": platform.python_implementation(),
    "Version": platform.python_version(),
    "Major": sys.version_info[0],
    "Minor": sys.version_info[1],
    "Prefixes": [sys.prefix, getattr(sys, "base_prefix", sys.prefix)],
    "ABI": sysconfig.get_config_var("SOABI"),
    "FreeThreaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
}
print("\n" + json.dumps(facts))
