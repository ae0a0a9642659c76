def total(prices):
    amount = 0
    for price in prices:
        if price < 0:
            continue
        amount += double(price)
    return amount


def double(n):
    return 2 * n


def grid(size):
    cells = []
    for row in range(size):
        for column in range(row + 1):
            cells.append(column)
    while True:
        cells.pop()
        if len(cells) < 2:
            break
    del row
    for cell in (7, 8): size += cell
    return cells


def parse(text):
    try:
        return number(text)
    except ValueError:
        return None


def number(text):
    raise ValueError(text)  # </script><img src=x onerror="window.broken=1"> {{style}}


def first():
    try:
        yield 1
    finally:
        pass
