"""Keeps the cycle collector out of pytest's start and end, where it costs a fifth of a short run."""

import gc

_OWN = gc.get_threshold()
_SELDOM = (200_000, *_OWN[1:])


def postpone() -> None:
    gc.set_threshold(*_SELDOM)


def catch_up() -> None:
    """Give the tests the thresholds that they would have had, and none of the imports' garbage."""
    if gc.get_threshold() == _SELDOM:
        gc.set_threshold(*_OWN)
    if gc.isenabled():
        gc.collect()


def abandon() -> None:
    gc.freeze()
