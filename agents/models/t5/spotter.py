"""The spotter marks the words of a message that give what a question asks for. See CARD.md."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from memstream.agents.models.t5.model import T5, Floats

BASE_MODEL = "google/flan-t5-base"  # whose encoder it reads
SPOTTER_FILE = Path(__file__).with_name("spotter.npz")
HEADS = 4
OUTPUTS = ("value", "ended", "statement", "any_value", "not_now", "change")
"""For each token, the log-odds that it is in: the value asked for, such a value that is said to have ended,
a statement of either, a value of anything, words that are borrowed or of another time, a change."""

_EDGE = 2.5  # a neighbouring token whose log-odds are within this of the best is part of the value
_NEVER = -20.0
_BETWEEN = r"\W+(?:\w+\W+){0,2}?"
_WORD_START = re.compile(r"[^\s(\"“‘]*$")
_WORD_END = re.compile(r"\w*(?:[.,:'’/-]\w+)*%?")


@dataclass(frozen=True, slots=True)
class Spot:
    """What the spotter makes of one message."""

    message: str
    value: str  # its likeliest words
    places: Sequence[tuple[int, int]]  # of each token
    outputs: Floats  # a row for each token, and a column for each of OUTPUTS

    @property
    def odds(self) -> float:
        """The log-odds that `value` is what was asked for."""
        return float(self.outputs[:, 0].max(initial=_NEVER))

    def of(self, words: str) -> dict[str, float] | None:
        """Each output at the likeliest token of these words. None if the message lacks them."""
        spans = [found.span() for found in re.finditer(re.escape(words), self.message)] or self._apart(words)
        rows = [
            row
            for row, (first, last) in enumerate(self.places)
            if any(first < b and a < last for a, b in spans)
        ]
        if not rows:
            return None
        best = max(rows, key=lambda row: self.outputs[row, :2].max())
        return dict(zip(OUTPUTS, self.outputs[best].tolist(), strict=True))

    def _apart(self, words: str) -> list[tuple[int, int]]:
        """Where the words stand in this order with a few others between, which a reader tends to drop."""
        pattern = _BETWEEN.join(re.findall(r"\w+", words))
        found = re.finditer(rf"\b{pattern}\b", self.message, re.IGNORECASE) if pattern else ()
        return [one.span() for one in found]


def lead(question: str, before: str = "") -> str:
    """What stands before the message. `before` is a value that was told earlier."""
    return f"Question: {question}{f' It used to be {before}.' if before else ''} Context:"


class Spotter:
    """Safe to share between threads."""

    def __init__(self, model: T5) -> None:
        self._model = model

    @staticmethod
    def can_read(model: T5) -> bool:
        """Whether it is the base model, under any name or in any folder."""
        own = _weights()["fingerprint"]
        return model.fingerprint.shape == own.shape and np.allclose(model.fingerprint, own, atol=0.002)

    def spot(
        self, question: str, before: str, messages: Sequence[str], in_time: Callable[[], bool]
    ) -> list[Spot]:
        """Raises TimeoutError once out of time."""
        asked = self._model.tokens(lead(question, before))
        encoded = [self._model.tokens_with_places(message) for message in messages]
        states = self._model.states([[*asked, *ids] for ids, _ in encoded], in_time)
        return [
            _spot(message, places, _outputs(own, len(asked)))
            for message, (_, places), own in zip(messages, encoded, states, strict=True)
        ]


def _spot(message: str, places: Sequence[tuple[int, int]], outputs: Floats) -> Spot:
    if not places:
        return Spot(message, "", [], outputs)
    odds = outputs[:, 0]
    first = last = int(odds.argmax())
    least = min(odds.max(), _EDGE) - _EDGE
    while first and odds[first - 1] > least:
        first -= 1
    while last + 1 < len(odds) and odds[last + 1] > least:
        last += 1
    start, end = places[first][0], places[last][1]
    start += len(message[start:end]) - len(message[start:end].lstrip())
    opened, closed = _WORD_START.search(message, max(start - 40, 0), start), _WORD_END.match(message, end)
    assert opened and closed  # both match the empty string
    return Spot(message, message[opened.start() : closed.end()], places, outputs)


def _outputs(states: Floats, asked: int) -> Floats:
    """The network of evaluation/training/spotter.py. The first `asked` states are the question's."""
    x, question = _linear("token", states), _linear("question", states[:asked].mean(0))
    query, keys, values = np.split(
        _linear("attend", _normed("first_norm", x)).reshape(len(x), 3 * HEADS, -1), 3, 1
    )
    scores = np.einsum("ihd,jhd->hij", query, keys) / np.sqrt(query.shape[-1])
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = np.einsum("hij,jhd->ihd", shares / shares.sum(-1, keepdims=True), values)
    x = (x + _linear("mix", mixed.reshape(len(x), -1)))[asked:-1]
    x = x + _linear("narrow", np.maximum(_linear("widen", _normed("second_norm", x)), 0))
    joined = np.hstack([np.maximum(x, 0), x * question, np.broadcast_to(np.maximum(question, 0), x.shape)])
    return _linear("out", np.maximum(_linear("hidden", joined), 0))


def _linear(name: str, inputs: Floats) -> Floats:
    # Unlike a matrix product, vecdot wakes no pool of threads.
    outputs: Floats = np.vecdot(_weights()[f"{name}.weight"], inputs[..., None, :].astype(np.float32))
    return outputs + _weights()[f"{name}.bias"]


def _normed(name: str, x: Floats) -> Floats:
    scaled: Floats = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return scaled * _weights()[f"{name}.weight"] + _weights()[f"{name}.bias"]


@cache
def _weights() -> dict[str, Floats]:
    with np.load(SPOTTER_FILE) as file:
        return {name: array.astype(np.float32) for name, array in file.items()}
