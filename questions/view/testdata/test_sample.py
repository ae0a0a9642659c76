import pytest
import sample


def test_total():
    assert sample.total([3, -1, 4]) == 14


def test_grid():
    assert sample.grid(2) == [0]
    assert next(sample.first()) == 1


@pytest.mark.parametrize("text", ["😀</script><img src=x onerror=window.broken=1>"], ids=["<img src=x>"])
def test_parse(text):
    assert sample.parse(text) == "<img src=x>"
