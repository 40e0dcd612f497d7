import pytest

from tests.promises import surface


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_nothing_that_was_released_is_gone_or_changed(current):
    assert sorted(surface.released() - current) == []


def test_everything_public_is_recorded(current):
    assert sorted(current - surface.released()) == [], "run: python -m tests.promises.surface"
