import contextlib
import threading


def price(n):
    if n < 0:
        raise ValueError(f"bad {n}")
    return n * 2


def total(ns):
    result = 0
    for n in ns:
        try:
            result += price(n)
        except KeyError:
            pass
        except ValueError as error:
            result -= 1
    return result


def evens(limit):
    n = 0
    while n < limit:
        sent = yield n
        n += 2


def guarded(n):
    with contextlib.suppress(ValueError):
        price(n)
    try:
        return price(n)
    finally:
        n = 0


class Loud:
    def __repr__(self):
        return "\x1b[2J\x9b\u202ea\nb'"


def echo(value):
    return value


def elsewhere():
    worker = threading.Thread(target=price, args=(1,))
    worker.start()
    worker.join()
