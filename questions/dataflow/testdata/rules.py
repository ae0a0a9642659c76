"""Functions whose dataflow rules_test.go states, by lines counted from each def."""

import functools


def same(value):
    return value


def drain(items):
    items.clear()
    return 0


def short_circuit(a, b, c):
    first = a or b
    return first and c


def conditional(a, b, c):
    return (b if a else c), 1 < a < b


def by_lines(a, b, c):
    return (same(a)
            or same(b)
            or c)


def by_branch(a, b):
    if same(a) and b:
        return a


def comprehensions(x, k, empty):
    kept = [x * k for x in range(3) if x > 1]
    none = [kept for _ in empty]
    return sum(k for _ in none), lambda d=x: k


def walrus(xs):
    last = 0
    found = [y for x in xs if (y := x - 1) > 0]
    if not found and (last := 1):
        pass
    return last, y


def binding(
    pair,
):
    import os.path
    from math import (
        pi,
    )
    with open(os.devnull) as stream:
        pass
    def inner(): return pair
    match pair:
        case [head, 0] if head > 5:
            pass
        case _:
            pass
    return pi, stream, inner, head


def midway(a, b, c):
    try:
        a = a + 1 // b + c
    except ZeroDivisionError as error:
        b = error
    del c
    try:
        return c
    except NameError:
        return a, b


@functools.lru_cache(None)
def looping(n):
    total = 0
    for i in range(n):
        total += i + i
    while n: n -= 1
    if total > 9: total = 0
    return total


def rebinding():
    count = 0
    def bump():
        nonlocal count
        count += 1
    bump()
    return count


def opaque(a, b):
    return same(a) or b


def seen_before(a, b):
    return b, same(a) or b


def mutated(items, a, b):
    return drain(items) + (a if items else b)


def sliced(price, tax, unused):
    base = price * 2
    noise = unused
    if noise:
        for step in (base, 1):
            total = step + tax
    extra = 5; total = total + (extra if tax else noise)
    return total


def idle_loop(n):
    while (n := n + 1) < 4: hint: int


def test_all():
    idle_loop(0)
    short_circuit(0, 0, 3), conditional(1, 2, 3), by_lines(0, 1, 2), by_branch(1, 1), comprehensions(1, 2, [])
    walrus([1, 2]), binding([1, 0]), midway(1, 0, 2), looping(3), rebinding()
    opaque(1, 2), seen_before(1, 2), mutated([1], 1, 2), sliced(1, 2, 3)


def test_other_way():
    short_circuit(1, 0, 3)
