"""Print the path by which this interpreter can run pip: an installed one, or ensurepip's wheel."""

import json
import sysconfig
from importlib.util import find_spec
from pathlib import Path

places = []
if (spec := find_spec("pip")) and spec.origin:
    places.append(Path(spec.origin).parent)
for folder in (Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), sysconfig.get_config_var("WHEEL_PKG_DIR")):
    if folder:
        places += [wheel / "pip" for wheel in Path(folder).glob("pip-*.whl")]
print("\n" + json.dumps({"Pip": str(places[0]) if places else ""}))
