"""Turns the labelled lives into questions, each with a message that answers it or only seems to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from memstream.agents.models.t5.spotter import lead
from memstream.evaluation.training.lives import Label, Life, Message, Piece, labels_of, read_lives, text_of
from memstream.storage.lexical_terms import terms

_MOST_EXAMPLES = 36_000
_LONGEST_MESSAGE = 330  # characters
_SHORT_LIFE = 19  # messages. Shorter lives come from templates, so only a third of their examples are kept.
_ANY_FORMS = (
    "what's {my} {topic}",
    "What is {my} {topic}?",
    "What's {my} {topic} now?",
    "remind me of {my} {topic}",
)
_USED_FORMS = ("which {topic} do I use?", "What {topic} are we on?") * 2
_OWNED_FORMS = ("what {topic} do i have",) * 3
_FORMS = dict.fromkeys(("tool", "service"), _USED_FORMS) | dict.fromkeys(
    ("vehicle", "device", "possession"), _OWNED_FORMS
)


@dataclass(frozen=True, slots=True)
class Example:
    opening: str
    message: Message
    topic: str  # that is asked about

    def targets(self, places: Sequence[tuple[int, int]]) -> list[list[bool]]:
        """For each token, the spotter's OUTPUTS."""
        piece_at = [piece for piece in self.message for _ in piece.text]
        return [self._of(piece_at[min(max(end - 1, start), len(piece_at) - 1)]) for start, end in places]

    def _of(self, piece: Piece) -> list[bool]:
        flags = piece.label.flags if piece.label else frozenset()
        asked = bool(piece.label and piece.label.kind == self.topic)
        value, not_now = asked and piece.is_value, piece.voice != "own" or bool(flags & {"past", "temp"})
        return [
            value and "not" not in flags,
            value and "not" in flags,
            asked,
            piece.is_value,
            not_now,
            "chg" in flags,
        ]


def examples_in(folder: Path, seed: int) -> list[Example]:
    shuffler, questions = Random(seed), defaultdict(list)
    for line in (folder / "questions.tsv").read_text("utf-8-sig").splitlines():
        _, topic, question = line.split("\t")
        questions[topic.lower()].append(question)
    groups: dict[tuple[str, str], list[Example]] = defaultdict(list)
    for life in read_lives(folder):
        for one in _examples_of(life, questions, shuffler):
            if len(life.messages) >= _SHORT_LIFE or shuffler.random() < 1 / 3:
                groups[life.title, one.topic].append(one)
    shuffled = shuffler.sample(list(groups.values()), len(groups))
    return [one for group in shuffled for one in group][:_MOST_EXAMPLES]


def _examples_of(life: Life, questions: Mapping[str, Sequence[str]], shuffler: Random) -> Iterator[Example]:
    messages = [message for message in life.messages if len(text_of(message)) < _LONGEST_MESSAGE]
    threads: dict[str, list[tuple[int, Label, str]]] = defaultdict(list)
    for at, message in enumerate(messages):
        for label in labels_of(message):
            if label.attribute not in ("instruction", "event") and not label.flags & {
                "past",
                "temp",
                "event",
            }:
                value = text_of([piece for piece in message if piece.label is label and piece.is_value])
                threads[label.kind].append((at, label, value))
    for topic, thread in threads.items():
        if len(thread) == 1 and shuffler.random() < 0.35:  # values that change are the harder ones
            continue
        others = [one for one in messages if all(label.kind != topic for label in labels_of(one))]
        values, used = " ".join(value for _, _, value in thread), list[Message]()
        for number, (at, label, value) in enumerate(thread):
            follows = number > 0 and thread[number - 1][0] < at
            earlier = [thread[number - 1][2]] if follows else [value] * (shuffler.random() < 0.25)
            for before in ("", *earlier):
                question = _question(label, questions, shuffler)
                asked = [set(terms(f"{question} {topic}")), set(terms(values))]
                misleading = sorted(
                    others,
                    key=lambda one: 2 * (one in used) - _likeness(one, label, asked) - 2 * shuffler.random(),
                )[: 1 if shuffler.random() < 0.4 else 2]
                used += misleading
                answering = [messages[at]] if number or not before else []
                yield from (Example(lead(question, before), one, topic) for one in (*answering, *misleading))


def _question(label: Label, questions: Mapping[str, Sequence[str]], shuffler: Random) -> str:
    if label.kind in questions and shuffler.random() < 0.65:
        return shuffler.choice(questions[label.kind])
    my = "our" if label.attribute in ("tool", "work") and shuffler.random() < 0.5 else "my"
    return shuffler.choice((*_ANY_FORMS, *_FORMS.get(label.attribute, ()))).format(my=my, topic=label.kind)


def _likeness(message: Message, label: Label, asked: Sequence[set[str]]) -> float:
    """How easily a message about something else could be taken for an answer."""
    held, labels = set(terms(text_of(message))), labels_of(message)
    return (
        sum(len(held & some) for some in asked)
        + 1.2 * any(other.attribute == label.attribute for other in labels)
        + 0.5 * any(piece.voice != "own" for piece in message)
        + 0.5 * any(other.flags & {"past", "temp", "other", "chg"} for other in labels)
    )
