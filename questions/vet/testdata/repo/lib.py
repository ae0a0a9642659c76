import os
import random
from time import localtime as moment
from time import time as now

import settings

SEEN = []


def collatz(n):
    steps = []
    while n != 1:
        if n % 2:
            n = 3 * n + 1
        else:
            n //= 2
        steps.append(n)
    return steps


def straight(a):
    b = a + 1
    c = b * 2
    d = c - 3
    return d


def by_clock(lazy=False):
    if lazy:
        return 0
    return int(now() // 86400)


def by_constant():
    return settings.STARTED.year


def seldom():
    return random.random() < 1e-9


def by_folder():
    return len(os.getcwd())


def spin(times):
    total = 0
    for i in range(times):
        total += i
    return total


def by_hash():
    return spin(5 if next(iter({"left", "right"})) == "left" else 6)


def by_zone():
    return spin(5 + moment(0).tm_hour)


def by_order():
    SEEN.append(1)
    return spin(4 + len(SEEN))


def letters(path):
    total = 0
    for _ in str(path):
        total += 1
    return total
