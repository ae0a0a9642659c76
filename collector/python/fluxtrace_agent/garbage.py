"""Keeps the cycle collector out of pytest's start and end, where it costs a fifth of a short run."""

import gc

_OWN = gc.get_threshold()
_SELDOM = (200_003, *_OWN[1:])
_postponed = False


def postpone() -> None:
    global _postponed
    _postponed = True
    gc.set_threshold(*_SELDOM)


def misled() -> bool:
    """Say whether an import has set thresholds, which it may have worked out from ours."""
    return _postponed and gc.get_threshold() != _SELDOM


def catch_up() -> None:
    """Give the tests the interpreter's own thresholds, and none of the garbage that these would have cleared."""
    if _postponed:
        gc.set_threshold(*_OWN)
        if gc.isenabled():
            gc.collect()


def abandon() -> None:
    gc.freeze()
