import pytest

from tests.support.kv import engine_for, random_model


@pytest.fixture
def model():
    return random_model()


@pytest.fixture
def start(model, tmp_path):
    """Starts engines on one folder, as a restart would."""
    engines = []

    def started(on=model, **budgets):
        engines.append(engine_for(on, tmp_path, **budgets))
        return engines[-1]

    yield started
    for engine in engines:
        engine.close()
