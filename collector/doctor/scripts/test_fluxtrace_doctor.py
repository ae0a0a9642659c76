def share(numbers: list[int]) -> list[int]:
    shares = []
    for number in numbers:
        try:
            shares.append(12 // number)
        except ZeroDivisionError:
            continue
    return shares


def test_share() -> None:
    assert share([2, 0]) == [6]
