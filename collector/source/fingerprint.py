"""Tell whether two code objects were compiled from the same source."""

from marshal import dumps
from types import CodeType
from typing import Any
from zlib import crc32

# This version of marshal has no back-references, so equal values give equal bytes.
_PLAIN_MARSHAL = 2


def _stable(constant: object) -> Any:
    if isinstance(constant, tuple):
        return tuple(map(_stable, constant))
    if isinstance(constant, frozenset):
        return sorted(dumps(_stable(item), _PLAIN_MARSHAL) for item in constant)
    if isinstance(constant, slice):
        return [constant.start, constant.stop, constant.step]
    return [] if isinstance(constant, CodeType) else constant


def fingerprint(code: CodeType) -> int:
    """Return a checksum that no hash seed, file path or nested code object changes."""
    parts = (
        code.co_code,
        code.co_names,
        code.co_varnames,
        code.co_cellvars,
        code.co_freevars,
        code.co_firstlineno,
        code.co_linetable,
        _stable(code.co_consts),
    )
    return crc32(dumps(parts, _PLAIN_MARSHAL))
