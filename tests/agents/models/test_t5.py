import numpy as np
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from memstream.agents.models.t5 import spotter
from memstream.agents.models.t5.model import T5
from memstream.core.settings.answering import AnsweringSettings
from memstream.evaluation.training import spotter as training
from memstream.evaluation.training.spotter_examples import examples_in

PROMPTS = [
    "Ana: I keep bees on the roof of the old library.\n\nWhere does Ana keep bees?",
    # Longer than the widest bucket of relative positions.
    "Ben: The ferry leaves at nine. " + "Cy: It rained all week. " * 30 + "\n\nWhen does the ferry leave?",
]


@pytest.fixture(scope="module")
def model():
    return T5(AnsweringSettings().reader, None)


def test_the_int8_graphs_write_what_the_original_model_writes_alone_or_in_a_batch(model):
    name = AnsweringSettings().reader
    tokenizer, original = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
    expected = []
    for prompt in PROMPTS:
        with torch.inference_mode():
            written = original.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=16)
            loss = original(**tokenizer(prompt, return_tensors="pt"), labels=written[:, 1:]).loss
        logprob = -loss.item() * (written.shape[1] - 1)
        expected.append(
            (tokenizer.decode(written[0], skip_special_tokens=True), pytest.approx(logprob, abs=0.3))
        )

    together = model.complete(PROMPTS, 16, "unanswerable", lambda: True)
    alone = [model.complete([prompt], 16, "unanswerable", lambda: True)[0] for prompt in PROMPTS]
    for found in (together, alone):
        assert [(one.text, one.logprob) for one in found] == expected
    replies = [text for text, _ in expected]
    own, other = model.likelihoods(PROMPTS[0], replies, lambda: True)
    assert own == expected[0][1] and other < own - 5


def test_the_spotter_marks_the_value_and_is_not_swayed_by_its_neighbours_in_a_pass(model):
    messages = ["they have me on 37.5mg of the stuff now, can i drink on it", "what rhymes with orange", ""]
    spot = spotter.Spotter(model).spot
    dose, other, empty = spot("What is my dose?", "", messages, lambda: True)
    assert spotter.Spotter.can_read(model)
    assert (dose.value, empty.value) == ("37.5mg", "")
    assert dose.odds > 0 > other.odds
    assert spot("What is my dose?", "", messages[:1], lambda: True)[0].odds == pytest.approx(
        dose.odds, abs=0.5
    )


def test_a_value_is_spotted_though_the_reader_dropped_a_few_of_its_words(model):
    message = "I speak some French and a little Dutch."
    (spot,) = spotter.Spotter(model).spot("Which languages do I speak?", "", [message], lambda: True)
    assert spot.of("french and Dutch") == spot.of("French and a little Dutch") is not None
    assert [spot.of(words) for words in ("French and German", "Dutch and French", "?")] == [None] * 3


def test_a_spotter_that_is_trained_anew_finds_what_it_was_shown(model, tmp_path, monkeypatch):
    (tmp_path / "questions.tsv").write_text("home\tcity\tWhere do I live?")
    life = [
        "{{I live in [[Porto]]|home|city}}",
        "{{moved to [[Ghent]]|home|city|chg}}",
        *["any soup ideas"] * 18,
    ]
    (tmp_path / "one.lives").write_text("\n".join(["# someone", *life]))
    examples = list(training.encoded(model, examples_in(tmp_path, 0)))
    arrays = training.train(examples * 20, 0)
    monkeypatch.setattr(
        spotter, "_weights", lambda: {name: one.astype(np.float32) for name, one in arrays.items()}
    )
    home, soup = spotter.Spotter(model).spot(
        "Where do I live?", "", ["I live in Porto", "any soup ideas"], lambda: True
    )
    assert home.value == "Porto" and home.odds > soup.odds
