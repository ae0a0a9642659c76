import functools

counter = 0


class Boom(Exception):
    pass


class Box:
    def __init__(self, value):
        self.value = value

    def __repr__(self):
        return f"Box({self.value})"

    @property
    def half(self):
        return self.value // 2


class Guard:
    def __init__(self, suppress):
        self.suppress = suppress

    def __repr__(self):
        return f"Guard({self.suppress})"

    def __enter__(self):
        return 1

    def __exit__(self, kind, error, traceback):
        return self.suppress and isinstance(error, Exception)

    async def __aenter__(self):
        return await Pause()

    async def __aexit__(self, kind, error, traceback):
        await Pause()
        return self.suppress and isinstance(error, Exception)


class Pause:
    def __await__(self):
        yield 0
        return 2


def drive(awaitable):
    while True:
        try:
            awaitable.send(None)
        except StopIteration as stop:
            return stop.value or 0


def risky(value):
    if value % 4 == 0:
        raise Boom(value)
    return value


def wrapped(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper
