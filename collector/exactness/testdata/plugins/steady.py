"""A pytest plugin that makes two runs alike: unseeded generators are seeded, and cycles die between tests."""

import gc
import random
from itertools import count

import pytest

seeds = count()
seed = random.Random.seed
random.Random.seed = lambda self, a=None, version=2: seed(self, next(seeds) if a is None else a, version)
random.seed(0)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop():
    gc.collect()
    gc.freeze()
    gc.disable()  # When it runs depends on what the tracer allocates.
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown():
    yield
    gc.collect(0)
