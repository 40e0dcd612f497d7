import numpy as np
import pytest

from memstream.agents.models.embedder import load_embedder
from memstream.core.errors import ConfigurationError
from memstream.core.settings import Settings
from tests.support.endpoint import Endpoint, Reply, error

TEXTS = ["I keep bees on the roof.", "The train to Porto leaves at nine, unless there is a strike.", "我的猫"]


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(Settings())


def test_int8_vectors_agree_with_the_original_model_on_this_cpu(embedder):
    original = load_embedder(Settings(embedder={"model": "sentence-transformers/all-MiniLM-L6-v2"}))
    assert np.vecdot(embedder.embed(TEXTS), original.embed(TEXTS)).min() > 0.97


def test_a_vector_does_not_depend_on_its_batch(embedder):
    assert np.array_equal(embedder.embed(TEXTS)[0], embedder.embed(TEXTS[:1])[0])


@pytest.mark.parametrize("text", ["It rained all day. " * 300, "字" * 2000, "x" * 5000, "short"], ids=len)
def test_passages_cover_the_text_exactly(embedder, text):
    passages = embedder.passages(text)
    assert "".join(text[start:end] for start, end in passages) == text
    assert max(end - start for start, end in passages) <= 5000


def test_an_endpoints_vectors_are_put_in_order_and_made_unit_length():
    data = [{"index": 1, "embedding": [0, 2.0]}, {"index": 0, "embedding": [3.0, 4.0]}]
    with Endpoint([Reply(body={"data": data}), error(401)]) as endpoint:
        embedder = load_embedder(Settings(embedder={"model": "remote", "base_url": endpoint.url}))
        assert embedder.embed(["a", "b"]) == pytest.approx(np.array([[0.6, 0.8], [0, 1]]))
        with pytest.raises(ConfigurationError, match=r"401.*embedder\.api_key"):
            embedder.embed(["a"])
