import itertools

import pytest

from memstream import Memory
from tests.conftest import NO_GENERATION

_spaces = itertools.count()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One memory for tests that need only a space of their own."""
    with Memory.open(tmp_path_factory.mktemp("recall"), answering=NO_GENERATION) as memory:
        yield memory


@pytest.fixture
def filled(shared):
    """Stores the turns in a new space, and returns a function that asks it."""

    def fill(turns):
        space = f"space-{next(_spaces)}"
        shared.add(space, turns)
        shared.flush(space)

        def recall(question, **options):
            return shared.recall(space, question, **options)

        recall.space = space
        return recall

    return fill
