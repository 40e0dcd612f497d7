"""The turns and questions that the speed suite works on."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memstream.core.errors import InvalidInput
from memstream.core.inputs import NewTurn
from memstream.evaluation.speed.chatter import chatter
from memstream.readers.benchmarks import read_benchmark

_SESSION_TURNS = 20
_START = datetime(2015, 1, 1, tzinfo=UTC)
_MADE_UP = 5
_LONG_TURNS, _LONG_ROUNDS = 600, 3


@dataclass(frozen=True, slots=True)
class Conversation:
    turns: list[NewTurn]
    questions: list[str]

    @property
    def texts(self) -> list[str]:
        """As the embedder sees them."""
        return [f"{turn.speaker}: {turn.text}" for turn in self.turns]


def conversations(locomo: Path | None, turns: int, questions: int) -> list[Conversation]:
    """A LoCoMo file's conversations, whole, or made-up ones of `turns` turns."""
    if locomo is None:
        return [_made_up(seed, turns, questions) for seed in range(_MADE_UP)]
    samples = [sample for sample in read_benchmark(locomo, "locomo") if sample.questions]
    if not samples:
        raise InvalidInput(f"{locomo}: no conversation has a question")
    return [Conversation(s.turns, [q.text for q in s.questions][:questions]) for s in samples]


def long_chats(longmemeval: Path) -> list[list[NewTurn]]:
    """The start of a LongMemEval file's turns, most of which are an assistant's long replies, in rounds."""
    turns = (turn for sample in read_benchmark(longmemeval, "longmemeval") for turn in sample.turns)
    first = [turn.model_copy(update={"id": None}) for turn in itertools.islice(turns, _LONG_TURNS)]
    size = -(-len(first) // _LONG_ROUNDS)
    return [first[start : start + size] for start in range(0, len(first), size)]


def spliced(sources: Sequence[Conversation], count: int, seed: int = 0) -> Iterator[NewTurn]:
    """New turns in the sources' words: each starts as one of their turns and ends as another.

    Repeating the sources instead would let a large space share its vectors and facts.
    """
    rng = random.Random(seed)
    parts = [re.split(r"(?<=[.!?])\s+", turn.text) for source in sources for turn in source.turns]
    speakers = itertools.cycle(dict.fromkeys(str(turn.speaker) for turn in sources[0].turns))
    for number in range(count):
        first, second = rng.choice(parts), rng.choice(parts)
        text = " ".join(first[: (len(first) + 1) // 2] + second[(len(second) + 1) // 2 :])
        yield _turn(number, next(speakers), text)


def _made_up(seed: int, turns: int, questions: int) -> Conversation:
    said = list(itertools.islice(chatter(seed), turns))
    asked = random.Random(seed).choices(said, k=questions)
    return Conversation(
        [_turn(number, speaker, text) for number, (speaker, text) in enumerate(said)],
        [f"When did {speaker} say {' '.join(text.split()[1:7])}?" for speaker, text in asked],
    )


def _turn(number: int, speaker: str, text: str) -> NewTurn:
    session, minute = divmod(number, _SESSION_TURNS)
    said_at = _START + timedelta(days=session, minutes=minute)
    return NewTurn(id=f"t{number}", conversation=f"c{session}", speaker=speaker, text=text, said_at=said_at)
