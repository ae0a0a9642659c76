import pytest
from work import add, checksum, collatz, evens, fib, parse_all, squares, tally


def test_tiny() -> None:
    assert add(2, 3) == 5


def test_dense() -> None:
    assert checksum(280_000) > 0


def test_containers() -> None:
    words = [f"{stem}{end}" for stem in ("trace", "frame", "value", "yield", "raise") for end in "abcdefghijkl"]
    assert tally(words, 1200)["a"] > 0


def test_calls() -> None:
    assert fib(25) == 75025


def test_exceptions() -> None:
    assert parse_all(50_000) == 50_000


def test_generators() -> None:
    assert sum(evens(squares(70_000))) % 4 == 0


def test_out_of_scope() -> None:
    ordered = sorted(str(number * 7919 % 100_003) for number in range(200_000))
    assert add(fib(27), len(ordered)) == 396_418
    assert pow(3, 2**9000, 2**9689 - 1) > 0


@pytest.mark.parametrize("start", range(20, 60))
def test_collatz(start: int) -> None:
    assert collatz(start) > 0
