"""The code that the built-in workloads of `fluxtrace bench` trace."""

from collections.abc import Iterator


def add(a: int, b: int) -> int:
    total = a + b
    return total


def checksum(n: int) -> int:
    low, high = 1, 0
    for i in range(n):
        low = (low + i) % 65521
        if low % 3:
            high = (high + low) % 65521
    return high << 16 | low


def tally(words: list[str], rounds: int) -> dict[str, int]:
    counts: dict[str, int] = {}
    for turn in range(rounds):
        for word in words:
            key = word[turn % len(word)]
            if key in "aeiou":
                counts[key] = counts.get(key, 0) + 1
    return counts


def fib(n: int) -> int:
    if n < 2:
        return n
    return fib(n - 1) + fib(n - 2)


def parse(text: str) -> int:
    if not text.isdigit():
        raise ValueError(text)
    return int(text)


def parse_all(n: int) -> int:
    bad = 0
    for i in range(n):
        try:
            parse(f"x{i}")
        except ValueError:
            bad += 1
    return bad


def squares(n: int) -> Iterator[int]:
    for i in range(n):
        yield i * i


def evens(numbers: Iterator[int]) -> Iterator[int]:
    for number in numbers:
        if number % 2 == 0:
            yield number


def collatz(n: int) -> int:
    steps = 0
    while n > 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps
