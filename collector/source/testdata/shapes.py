"""Control flow of many shapes. Each function that takes n is run with several values of it."""

import contextlib
import types


def fail(n, when=1):
    if n == when:
        raise ValueError(n)
    return n


class Manager:
    def __init__(self, suppress=False):
        self.suppress = suppress

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return self.suppress

    async def __aenter__(self):
        await pause()

    async def __aexit__(self, *error):
        await pause()
        return self.suppress


@types.coroutine
def pause():
    yield


def one_line_loops(n):
    while n < 3: n += 1
    for i in range(n): pass
    for i in range(n): continue
    return [i for i in range(n) if i], {i: j for i in range(n) for j in range(i)}


def spread(n):
    return max(
        fail(n)
        or fail(n, 0),
        [
            i
            for i in range(n)
            if i
        ] and 2 or 3,
    ) if n < 3 else (
        0
    )


def lambdas(n):
    pair = (lambda: n + 1, lambda: n * 2, lambda: lambda: n, [lambda: 7 for _ in "a"][0])
    return [f() for f in pair][2](), sum(i for i in range(n)), sum(-i for i in range(n)), any(i for i in range(n))


def bare_raise(n):
    try:
        fail(n)
    except ValueError:
        n += 1
        raise


def unmatched(n):
    try:
        fail(n)
    except KeyError:
        pass
    except (IndexError,
            OSError) as error:
        return error


def through_with(n):
    with Manager(n > 1), Manager():
        fail(n)
        fail(n, 2)
    return n


def through_finally(n):
    for i in range(3):
        try:
            fail(n)
            if n == 2:
                continue
            if n == 3:
                break
        finally:
            n += 0


def caught_within_finally(n):
    try:
        fail(n)
    finally:
        try:
            raise KeyError(n)
        except KeyError:
            pass


def suppressed_within_finally(n):
    try:
        fail(n)
    finally:
        with contextlib.suppress(KeyError):
            raise KeyError(n)


def with_within_handler(n):
    try:
        fail(n)
    except ValueError as error:
        with Manager():
            raise KeyError(n) from error


def matching(n):
    match [n, {"k": n}]:
        case [0, _] | [1, _] if n:
            return 1
        case [2, {"k": k, **rest}]:
            return k, rest
        case _:
            pass


def inner(n):
    try:
        yield 1
        yield fail(n)
    except KeyError:
        return 5
    finally:
        n += 1


def outer(n):
    while (yield n): pass
    with Manager():
        got = yield from inner(n)
    for i in inner(0):
        yield got


def generators(n):
    for steps in range(5):
        for end in (list, lambda g: g.close(), lambda g: g.throw(KeyError()), lambda g: g.send(1)):
            generator = outer(n)
            with contextlib.suppress(Exception):
                for _ in range(steps):
                    next(generator)
                end(generator)


async def ticks(n):
    for i in range(3):
        await pause()
        yield fail(n + i, 3)


async def consume(n):
    async with Manager(n == 2):
        async for i in ticks(n):
            if i == 1:
                continue
            await pause()
        else:
            n += 1
    return [i async for i in ticks(0)]


def coroutines(n):
    for steps in (1, 2, 4, 7, 99):
        coroutine = consume(n)
        with contextlib.suppress(Exception):
            for _ in range(steps):
                coroutine.send(None)
            coroutine.throw(KeyError())
        with contextlib.suppress(Exception):
            coroutine.close()


def run_all():
    for function in (one_line_loops, spread, lambdas, bare_raise, unmatched, through_with, through_finally,
                     caught_within_finally, suppressed_within_finally, with_within_handler, matching,
                     generators, coroutines):
        for n in range(4):
            try:
                function(n)
            except (ValueError, KeyError):
                pass
