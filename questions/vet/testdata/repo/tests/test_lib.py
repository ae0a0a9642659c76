import pathlib
import random
import time

import lib
import pytest


def test_plain():
    assert lib.collatz(7)[-1] == 1


def test_tells_the_count():
    assert len(lib.collatz(7)) == 16


def test_tells_the_value():
    assert lib.collatz(6) == [3, 10, 5, 16, 8, 4, 2, 1]


def test_long_answer():
    lib.collatz(27)


def test_straight():
    lib.straight(20)


def test_clock():
    lib.by_clock()


def test_clock_not_read():
    lib.by_clock(lazy=True)


def test_constant():
    lib.by_constant()


def test_unseeded():
    lib.seldom()


def test_seeded():
    random.seed(3)
    lib.seldom()


def test_folder():
    lib.by_folder()


def test_fails():
    assert lib.spin(3) == 0


@pytest.mark.skip
def test_skipped():
    pass


def test_writes():
    with pathlib.Path("log.txt").open("a") as log:
        log.write("ran")


def test_hash():
    lib.by_hash()


def test_zone():
    lib.by_zone()


def test_order():
    lib.by_order()


def test_order_too():
    lib.by_order()


def test_path(tmp_path):
    lib.letters(tmp_path)


@pytest.fixture
def prepared():
    lib.straight(1)


def test_fixture_and_import(prepared):
    import eager  # noqa: F401

    lib.straight(3)


def test_sleeps():
    time.sleep(0.001)
