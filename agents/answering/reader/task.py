"""One question as the small reader works on it: its sources, the model, and a way to search again."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from memstream.agents.answering.evidence import SourceTurn, best_sentence
from memstream.agents.recall.question import Question, spoken_of
from memstream.agents.text.sentences import is_question, sentences
from memstream.monitoring.trace import Trace
from memstream.storage.lexical_terms import terms

if TYPE_CHECKING:
    from memstream.agents.models.t5.model import T5, Decoded
    from memstream.agents.models.t5.spotter import Spot, Spotter

Search = Callable[[str, int, datetime | None], Sequence[SourceTurn]]
"""From some words, a number of turns and an earliest time, to users' turns within the caller's filters."""

REFUSAL = "unanswerable"

_OPEN = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n{}\n\n{}'
_SOURCE_CHARS, _SPOTTED_CHARS = 1200, 330
_PROMPT_CHARS = 1800  # no source is added past this: the model was trained on 512 tokens
_READ_TOGETHER = 5
_SHORT_CHARS = 240  # a longer turn of a user's is read without the requests that are beside the point
_PHRASE_TOKENS = 20
_MOST_QUOTED = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    question: Question
    sources: Sequence[SourceTurn]  # best first
    now: datetime
    search: Search
    model: "T5"
    spotter: "Spotter"
    trace: Trace

    @property
    def own(self) -> list[SourceTurn]:
        """The sources that may tell of the people whom the question is about."""
        return [source for source in self.sources if is_of_its_people(self.question, source)]

    @property
    def told(self) -> list[SourceTurn]:
        """Of those, the ones that can show what happened: for a question about a user, not an assistant's."""
        of_a_user = self.question.personal and all(role == "user" for _, role in self.question.people)
        return [source for source in self.own if source.turn.role == "user" or not of_a_user]

    @property
    def quoted(self) -> list[SourceTurn]:
        """The users' turns that assistants pointed to, likeliest first."""
        quoted = (s for s in self.own if s.quoted and s.turn.role == "user" and s.turn.kind == "turn")
        return sorted(quoted, key=lambda source: -source.quoted)

    def with_quoted(self, sources: Sequence[SourceTurn]) -> list[SourceTurn]:
        """These, and then the best turns that only assistants found."""
        have = {source.turn.id for source in sources}
        return [*sources, *[source for source in self.quoted if source.turn.id not in have][:_MOST_QUOTED]]

    def find(self, words: str, count: int, since: datetime | None = None) -> list[SourceTurn]:
        """Searches again, for one part of the question or for more turns than recall gave."""
        named = " ".join(name for name in self.question.frame.people if name not in words)
        found = self.search(f"{named} {words}".strip(), count, since)
        return [s for s in found if s.turn.kind == "turn" and is_of_its_people(self.question, s)]

    def ask(
        self,
        question: str,
        records: Sequence[str],
        tokens: int = _PHRASE_TOKENS,
        least_logprob: float = -math.inf,
    ) -> list["Decoded"]:
        """What each record says to the question, read alone."""
        prompts = [_OPEN.format(record, question) for record in records]
        return self.model.complete(prompts, tokens, REFUSAL, self._in_time, least_logprob) if prompts else []

    def spot(self, question: str, sources: Sequence[SourceTurn], before: str = "") -> list["Spot"]:
        """Each turn's likeliest value. `before` is a value that was told earlier."""
        return self.spotter.spot(
            question, before, [self.excerpt(source) for source in sources], self._in_time
        )

    def likelihoods(self, prompt: str, replies: Sequence[str]) -> list[float]:
        return self.model.likelihoods(prompt, replies, self._in_time)

    def choose(self, prompt: str, options: Sequence[str]) -> dict[str, float]:
        """The model's chance for each option."""
        listed = "".join(f"\n- {option}" for option in options)
        chances = [math.exp(value) for value in self.likelihoods(f"{prompt}\nOPTIONS:{listed}", options)]
        return {option: chance / sum(chances) for option, chance in zip(options, chances, strict=True)}

    def record(self, sources: Sequence[SourceTurn]) -> str:
        """The sources as the model reads them."""
        lines = []
        for source in sources:
            lines += [source.lead_in, f"{source.turn.label}: {self._window(source.told)}"]
        return "\n".join(filter(None, lines))

    def short_record(self, source: SourceTurn) -> str:
        text = self._window(self._to_the_point(source))
        return "\n".join(filter(None, (source.lead_in, f"{source.turn.label}: {text}")))

    def excerpt(self, source: SourceTurn) -> str:
        """As much of a turn as the spotter was trained on."""
        return self._window(self._to_the_point(source), _SPOTTED_CHARS)

    def fitting(self, sources: Sequence[SourceTurn]) -> Sequence[SourceTurn]:
        """As many as one prompt holds."""
        count = 1
        while count < min(len(sources), _READ_TOGETHER) and len(self.record(sources[:count])) < _PROMPT_CHARS:
            count += 1
        return sources[:count]

    def _to_the_point(self, source: SourceTurn) -> str:
        """People tell a fact as an aside, and then ask for something else. Leaving that out saves time."""
        text, asked = source.told, self.question.terms
        if len(text) <= _SHORT_CHARS or source.turn.role != "user":
            return text
        parts = (part for part in sentences(text) if not is_question(part) or asked & set(terms(part)))
        return "".join(parts).strip() or text

    def _window(self, text: str, size: int = _SOURCE_CHARS) -> str:
        sentence = text.find(best_sentence(text, self.question.terms))
        start = max(0, min(sentence - size // 3, len(text) - size))
        return text[start : start + size]

    def _in_time(self) -> bool:
        return self.trace.remaining > 0


def words_of(source: SourceTurn) -> set[str]:
    return set(terms(f"{source.lead_in} {source.turn.label} {source.told}"))


def is_of_its_people(question: Question, source: SourceTurn) -> bool:
    """What one person says of themselves is no answer about another."""
    turn = source.turn
    if not question.people or question.personal or turn.kind == "document" or turn.role != "user":
        return True
    names = [form for name, _ in question.people if name for form in (name, *name.split()[:1])]
    return (turn.speaker, turn.role) in question.people or bool(spoken_of(names).search(source.told))
