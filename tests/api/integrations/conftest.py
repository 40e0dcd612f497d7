import pytest

from memstream import Memory
from tests.conftest import NO_GENERATION
from tests.support.endpoint import Endpoint


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    """One for a module's tests, which each use a space of their own."""
    with Memory.open(tmp_path_factory.mktemp("data"), answering=NO_GENERATION) as memory:
        memory.wait(memory.add("warm", ["This loads the embedder."]), space="warm")
        yield memory


@pytest.fixture
def space(request):
    return request.node.name


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def tell(memory, space):
    """Puts what the user said in an earlier conversation into the space."""
    return lambda *texts: memory.wait(memory.add(space, list(texts)), space=space)


@pytest.fixture
def stored(memory, space):
    def turns(space=space):
        memory.flush(space)
        return [(turn.role, turn.text) for turn in memory.memories(space, "turn").items]

    return turns
