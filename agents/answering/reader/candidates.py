"""Reads each turn alone for one value, and compares the values that they give."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from memstream.agents.answering.evidence import SourceTurn
from memstream.agents.answering.reader import confidence, named_time, signals
from memstream.agents.answering.reader.quantities import quantities_in
from memstream.agents.answering.reader.signals import LEAST_LOGPROB
from memstream.agents.answering.reader.support import coverage, supported, words_in
from memstream.agents.answering.reader.task import Task

if TYPE_CHECKING:
    from memstream.agents.models.t5.model import Decoded
    from memstream.agents.models.t5.spotter import Spot

SEARCHED = 12

_MOST_SPOTTED, _MOST_FOLLOWING, _SPOTTED_CHARS = 12, 8, 1800
_READ_BY_RANK, _READ_BY_SPOT, _READ_FOLLOWING, _READ_CHARS = 3, 2, 2, 1800
_MOST_CANDIDATES = 9
_ASSISTANTS_AMONG = 3
_WORTH_REREADING = -3.5  # the log-odds that the model would answer
_WORTH_WEIGHING = -6.0  # the spotter's log-odds
_HIDDEN = "something"
_INSTEAD = "{} It is no longer {}. Guess what it is now."
_ANY_QUESTION = "What is it?"


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    text: str
    source: SourceTurn
    signals: dict[str, float]

    @property
    def moment(self) -> tuple[object, ...]:
        """Within one turn, what was left behind came first."""
        return *self.source.moment, not self.signals["left_behind"]


def read(
    task: Task, question: str, may_answer: Callable[[SourceTurn], bool], follow: bool
) -> list[Candidate]:
    """`question` is put to the model, and may be plainer than the one that was asked.

    With `follow`, it also looks for what replaced the clearest answer. A new value is often told in passing,
    in none of the question's words.
    """
    of_the_assistant = any(role == "assistant" for _, role in task.question.people)
    searched = [] if of_the_assistant else task.find(question, SEARCHED)
    recalled = _recalled(task, of_the_assistant)
    pool = list(filter(may_answer, [*recalled, *searched]))
    timely = [] if follow else [source for source in pool if named_time.fit(task, source) > 0]
    pool = _within(timely or pool, task.excerpt, _MOST_SPOTTED, _SPOTTED_CHARS)
    pool = list(filter(may_answer, task.with_quoted(pool)))
    reading = _Reading(task, named_time.without_it(question, task.now) if timely else question)
    reading.spot(pool)
    first = [*pool[:_READ_BY_RANK], *reading.likeliest(pool[_READ_BY_RANK:])[:_READ_BY_SPOT]]
    reading.read(
        list(filter(may_answer, task.with_quoted(_within(first, task.short_record, len(first), _READ_CHARS))))
    )
    if not (found := reading.candidates()):
        return []
    ranks = {source.turn.id: rank for rank, source in enumerate(pool, 1)}
    clearest = max(found, key=lambda one: _clarity(one) - math.log(ranks[one.source.turn.id]))
    later: list[SourceTurn] = []
    if follow:
        later = task.find(f"{question} {clearest.text}", SEARCHED, clearest.source.turn.said_at)
        both = [*reading.likeliest(pool)[: _MOST_FOLLOWING // 2], *later]
        since = [one for one in both if one.moment > clearest.source.moment and may_answer(one)]
        since = _within(since, task.excerpt, _MOST_FOLLOWING, _SPOTTED_CHARS // 2)
        reading.spot(since, clearest.text)
        reading.read(reading.likeliest(since)[:_READ_FOLLOWING])
        found = reading.candidates()
    places = {"rank": pool, "searched_rank": searched, "later_rank": later}
    return [
        replace(
            one,
            signals=one.signals
            | compared
            | {name: _nearness(one, turns) for name, turns in places.items()}
            | {"behind_the_best": _behind(one, searched)},
        )
        for one, compared in zip(found, _compared(task, question, found, clearest, follow), strict=True)
    ]


def _behind(one: Candidate, turns: Sequence[SourceTurn]) -> float:
    """How far its turn's score in a search is below the best."""
    scores = {source.turn.id: source.evidence.score for source in turns}
    return (
        max(scores.get(one.source.turn.id, min(scores.values())) - max(scores.values()), -8.0)
        if scores
        else 0.0
    )


def _recalled(task: Task, of_the_assistant: bool) -> list[SourceTurn]:
    """An assistant's turn is read only if it ranks high or is asked for: most repeat the user's words."""
    among = len(task.own) if of_the_assistant else 1 if task.question.people else _ASSISTANTS_AMONG
    return [source for rank, source in enumerate(task.own) if source.turn.role == "user" or rank < among]


def _within(
    sources: Sequence[SourceTurn], shown: Callable[[SourceTurn], str], most: int, room: int
) -> list[SourceTurn]:
    """The first few turns, each once, until what is shown of them fills `room` characters."""
    kept: dict[str, SourceTurn] = {}
    for source in sources:
        if len(kept) < most and room > 0 and source.turn.id not in kept:
            kept[source.turn.id] = source
            room -= len(shown(source))
    return list(kept.values())


class _Reading:
    """What the spotter and the model have made of each turn so far. The spotter is the cheaper by far."""

    def __init__(self, task: Task, question: str) -> None:
        self._task, self._question = task, question
        self._sources: dict[str, SourceTurn] = {}
        self._alone: dict[str, Spot] = {}
        self._following: dict[str, Spot] = {}
        self._replies: dict[str, list[Decoded]] = {}

    def spot(self, sources: Sequence[SourceTurn], before: str = "") -> None:
        sources = [self._sources.setdefault(source.turn.id, source) for source in sources]
        for source, spot in zip(sources, self._task.spot(self._question, sources, before), strict=True):
            (self._following if before else self._alone)[source.turn.id] = spot

    def likeliest(self, sources: Sequence[SourceTurn]) -> list[SourceTurn]:
        return sorted(sources, key=lambda source: -self._spot_of(source).odds)

    def read(self, sources: Sequence[SourceTurn]) -> None:
        unread = [self._sources[one.turn.id] for one in sources if one.turn.id not in self._replies]
        self._ask([(source, self._task.short_record(source)) for source in unread])
        # A turn that tells of a change holds two values. The second shows once the first is hidden.
        hidden = []
        for source in unread:
            (reply,) = self._replies[source.turn.id]
            text = self._value_in(reply, source)
            worth = confidence.log_odds(1 - reply.refusal) > _WORTH_REREADING
            if text and worth and signals.names_two(text, source):
                hidden.append((source, self._task.short_record(source).replace(text, _HIDDEN)))
        self._ask(hidden)

    def candidates(self) -> list[Candidate]:
        """What the model wrote, and then the likeliest values that only the spotter found."""
        found = [
            self._candidate(text, self._sources[turn_id], reply, again > 0)
            for turn_id, replies in self._replies.items()
            for again, reply in enumerate(replies)
            if (text := self._value_in(reply, self._sources[turn_id])) and not (again and _HIDDEN in text)
        ]
        for source in self.likeliest(list(self._sources.values())):
            spot, replies = self._spot_of(source), self._replies.get(source.turn.id)
            known = any(one.source is source and signals.is_same_value(one.text, spot.value) for one in found)
            wanted = len(found) < _MOST_CANDIDATES and spot.odds > _WORTH_WEIGHING and not known
            if wanted and (text := supported(spot.value, [source])):
                found.append(self._candidate(text, source, replies[0] if replies else None, False))
        return found

    def _ask(self, records: Sequence[tuple[SourceTurn, str]]) -> None:
        replies = self._task.ask(
            self._question, [record for _, record in records], least_logprob=LEAST_LOGPROB
        )
        for (source, _), reply in zip(records, replies, strict=True):
            self._replies.setdefault(source.turn.id, []).append(reply)

    def _spot_of(self, source: SourceTurn) -> "Spot":
        return self._following.get(source.turn.id) or self._alone[source.turn.id]

    def _value_in(self, reply: "Decoded", source: SourceTurn) -> str | None:
        return supported(reply.text, [source], self._question) if reply.logprob >= LEAST_LOGPROB else None

    def _candidate(self, text: str, source: SourceTurn, reply: "Decoded | None", again: bool) -> Candidate:
        measured = signals.measure(self._task, self._question, source, text) | signals.of_the_reader(
            text, reply
        )
        spots = self._alone.get(source.turn.id), self._following.get(source.turn.id)
        return Candidate(
            text=text,
            source=source,
            signals=measured | signals.of_the_spotter(text, *spots) | {"reread": float(again)},
        )


def _clarity(one: Candidate) -> float:
    own = one.signals
    return (
        own["spotted"]
        + own["answerable"]
        + own["likelihood"]
        - 3 * own["only_echo"]
        - 2 * (not own["written"])
    )


def _nearness(one: Candidate, turns: Sequence[SourceTurn]) -> float:
    """1 for the first of the turns, a half for the second, and 0 for a turn that is not among them."""
    return next(
        (1 / rank for rank, source in enumerate(turns, 1) if source.turn.id == one.source.turn.id), 0.0
    )


def _compared(
    task: Task, question: str, found: Sequence[Candidate], clearest: Candidate, follow: bool
) -> list[dict[str, float]]:
    """With no turn to read, the model still knows that a Pixel is a phone, and can replace an iPhone."""
    texts = [one.text for one in found]
    anyway = instead = [0.0] * len(found)
    if follow and not all(agree(one, clearest) for one in found):
        anyway = task.likelihoods(_ANY_QUESTION, texts)
        instead = task.likelihoods(_INSTEAD.format(question, clearest.text), texts)
    best = max(one.signals["answerable"] for one in found)
    trust = confidence.chance({"bias": 0.0, "answerable": 1.0}, clearest.signals)
    successors = {
        later
        for fact in clearest.source.facts
        for later in (fact.superseded_by, fact.ended_by, fact.doubted_by)
    }
    compared = []
    for at, one in enumerate(found):
        other = trust * (not agree(one, clearest))
        attributes = _attributes(one)
        alternative = other * max(-8.0, min(8.0, instead[at] - anyway[at]))
        compared.append(
            {
                "less_answerable": best - one.signals["answerable"],
                "beside_a_clear_one": other,
                "alternative": alternative,
                "later_alternative": max(alternative, 0.0) * (one.moment > clearest.moment),
                "same_attribute": other * bool(attributes & _attributes(clearest)),
                "other_attribute": other * bool(attributes and attributes.isdisjoint(_attributes(clearest))),
                "plain_rival": other * one.signals["unchanged"],
                "replaces_it": other * any(fact.id in successors for fact in one.source.facts),
                "same_shape": other * (_shape(one.text) == _shape(clearest.text)),
            }
        )
    return compared


def agree(one: Candidate, other: Candidate) -> bool:
    return signals.is_same_value(one.text, other.text)


def _attributes(one: Candidate) -> set[str]:
    """What its turn's facts say that it is a value of, such as a home or a job."""
    own = words_in(one.text)
    return {fact.attribute for fact in one.source.facts if fact.attribute and coverage(own, fact.text) > 0.5}


def _shape(text: str) -> str:
    return (
        "number" if re.search(r"\d", text) or quantities_in(text) else "words" if text.islower() else "name"
    )
