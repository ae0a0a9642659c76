import subprocess

import app
import pytest


@pytest.fixture
def around():
    app.price(4)
    yield
    app.price(5)


def test_total():
    assert app.total([3, -1]) == 5


def test_evens(around):
    assert list(app.evens(1)) == [0]


def test_guarded():
    app.guarded(-2)


def test_loud():
    app.echo(app.Loud())
    app.echo("é" * 600)


def test_elsewhere():
    subprocess.run(["true"], check=True)
    app.elsewhere()


def test_dropped():
    next(app.evens(9))
