import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from memstream.agents.models.reranker import Reranker
from memstream.core.errors import ConfigurationError
from memstream.core.settings.recall import RecallSettings
from memstream.monitoring.trace import Trace

PASSAGES = ["Ana: I keep bees on the roof.", "Ben: The train leaves at nine.", "Honey is sweet. " * 30]
PAIRS = [("Which insects does Ana keep?", passage) for passage in PASSAGES]


def test_int8_logits_agree_with_the_original_model_on_this_cpu():
    name = RecallSettings().reranker
    inputs = AutoTokenizer.from_pretrained(name)(PAIRS, padding=True, return_tensors="pt")
    with torch.inference_mode():
        expected = AutoModelForSequenceClassification.from_pretrained(name)(**inputs).logits.ravel().tolist()
    assert Reranker(name, None, 1).score(PAIRS, Trace()) == pytest.approx(expected, abs=0.5)


def test_a_model_that_is_no_cross_encoder_is_refused():
    with pytest.raises(ConfigurationError, match="not a BERT cross-encoder"):
        Reranker("sentence-transformers/all-MiniLM-L6-v2", None, 1).score(PAIRS, Trace())
