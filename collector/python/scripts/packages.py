"""Print the installed distributions with their versions."""

import json
from importlib.metadata import distributions

versions: dict[str, str] = {}
for distribution in distributions():
    metadata = distribution.metadata
    if metadata and "Name" in metadata:
        # The first on sys.path is the one that is imported.
        versions.setdefault(metadata["Name"].lower(), distribution.version)
print("\n" + json.dumps(versions))
