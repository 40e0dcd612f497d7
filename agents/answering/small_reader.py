"""A small reader answers on a CPU. Each kind of question gets the prompts that such a model can manage."""

import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn, best_sentence
from memstream.agents.answering.reader import (
    advice,
    amounts,
    elapsed,
    instances,
    order,
    phrases,
    sums,
    values,
    when,
    yes_or_no,
)
from memstream.agents.answering.reader.candidates import SEARCHED, Candidate
from memstream.agents.answering.reader.quantities import TIME_UNIT, quantities_in
from memstream.agents.answering.reader.support import coverage, words_in
from memstream.agents.answering.reader.task import Search, Task, words_of
from memstream.agents.recall.question import Question
from memstream.agents.text.english.verbs import is_past
from memstream.agents.text.english.words import word_set
from memstream.monitoring.trace import Trace
from memstream.storage.lexical_terms import terms, words

if TYPE_CHECKING:
    from memstream.agents.models.t5.model import T5
    from memstream.agents.models.t5.spotter import Spotter

_STATED = 0.4  # the confidence at which a number that a turn states is taken, and none is worked out
_OF_A_LENGTH = re.compile(rf"\b(?:many|long|much|time|take|(?:{TIME_UNIT})s)\b", re.IGNORECASE)
_HAVE_DONE = re.compile(r"\b(?:have|has) (?!to\b)\w+ \w+", re.IGNORECASE)
_SO_FAR = re.compile(r"\bhow long (?:have|has)\b", re.IGNORECASE)
_HAPPENED = re.compile(r"\b(?:did|was|were|had|(?:have|has) (?:i|we|the|\w+ \w+ed)\b)", re.IGNORECASE)

# A small reader takes one relative or pet for another. So where a question asks after one of these, and no
# source has the word, the reader is first asked whether any source mentions one: a corgi is a dog.
_COMPANIONS = word_set("""mother mum mom father dad sister brother son daughter wife husband grandmother
    grandma grandfather grandpa aunt uncle dog puppy cat kitten""")
_MENTIONS = "{}\n\nDoes the text mention a {}?"
_MENTIONS_READ = 5
_OWNED = re.compile(r"(?:['’]s|\bmy|\bour) (\w+)", re.IGNORECASE)


class SmallReader:
    def __init__(self, name: str, threads: int | None) -> None:
        self._name, self._threads = name, threads
        self._loading: Future[tuple[T5, Spotter]] | None = None
        self._lock = threading.Lock()

    def task(
        self, question: Question, sources: Sequence[SourceTurn], now: datetime, search: Search, trace: Trace
    ) -> Task:
        """Waits for the model. `sources` are best first."""
        model, spotter = self._models(trace)
        return Task(
            question=question,
            sources=sources,
            now=now,
            search=cache(search),
            model=model,
            spotter=spotter,
            trace=trace,
        )

    def _models(self, trace: Trace) -> "tuple[T5, Spotter]":
        """Loads in a thread of its own, so that a first download outlasts no deadline."""
        with self._lock:
            if not self._loading or (self._loading.done() and self._loading.exception()):
                self._loading = Future()
                threading.Thread(target=self._load, args=(self._loading,), daemon=True).start()
            loading = self._loading
        return loading.result(min(trace.remaining, threading.TIMEOUT_MAX))

    def _load(self, loading: "Future[tuple[T5, Spotter]]") -> None:
        from memstream.agents.models.t5.model import T5
        from memstream.agents.models.t5.spotter import BASE_MODEL, Spotter

        try:
            model = T5(self._name, self._threads)
            base = model if Spotter.can_read(model) else T5(BASE_MODEL, self._threads)
            loading.set_result((model, Spotter(base)))
        except Exception as error:
            loading.set_exception(error)


def read(task: Task) -> DraftAnswer | None:
    """None if it finds no answer."""
    question, best = task.question, task.sources[0]
    if not (task.model.can_spell(question.text) and task.model.can_spell(best.told)):
        return DraftAnswer(best_sentence(best.told, question.terms), [best])
    if not task.own or _asks_after_a_stranger(task):
        return None
    if task.own[0].turn.kind == "document":
        return yes_or_no.answer(task) if question.kind == "closed" else phrases.one(task)
    if advice.asks_for_it(task) and _is_one_persons(task):
        return advice.answer(task)
    return _worked_out(task) if _needs_a_rule(task) else _picked_out(task)


def _needs_a_rule(task: Task) -> bool:
    """What an assistant said is only ever quoted: nothing in it happened to the user."""
    if any(role == "assistant" for _, role in task.question.people):
        return False
    return any(rule.asks_for_it(task) for rule in (order, elapsed, sums)) or bool(
        instances.things_counted(task)
    )


def _worked_out(task: Task) -> DraftAnswer | None:
    if order.asks_for_it(task):
        return order.answer(task)
    if elapsed.names_two_events(task) and (between := elapsed.answer(task)):
        return between
    if _names_the_unknown(task):
        return None
    if sums.asks_for_it(task) and ((total := sums.answer(task)) or sums.lacks_a_part(task)):
        return total
    stated = _stated(task)
    is_sure = stated is not None and (stated.confidence or 0) >= _STATED
    by_the_calendar = elapsed.asks_for_it(task)
    # "For four years" is a better answer to "how long have" than one counted from that rough start.
    if is_sure and (not by_the_calendar or _SO_FAR.search(task.question.text)):
        return stated
    counted = instances.count(task) if instances.can_count(task) and not by_the_calendar else None
    worked_out = elapsed.answer(task)
    if is_sure and worked_out and worked_out.rule == "span":
        return stated  # two turns that mention a thing need not tell of its start and its end
    drafts = filter(None, (stated, counted, worked_out))
    return max(drafts, key=lambda draft: draft.confidence or 0.0, default=None)


def _stated(task: Task) -> DraftAnswer | None:
    """A number that one turn gives outright."""
    if _is_one_persons(task):
        draft = values.answer(task, candidates(task))
    elif elapsed.asks_for_it(task) or any(_may_state_it(task, source) for source in task.own):
        draft = phrases.one(task)
    else:
        return None
    return draft if draft and (quantities_in(draft.text) or elapsed.asks_for_it(task)) else None


def candidates(task: Task) -> list[Candidate]:
    """For a number, only the turns that hold one of the right sort are read."""
    return values.weighed(task, partial(_may_state_it, task) if _needs_a_rule(task) else lambda _: True)


def _may_state_it(task: Task, source: SourceTurn) -> bool:
    text = task.question.text
    if elapsed.asks_for_it(task):
        topic = words_in(_OF_A_LENGTH.sub("", text))
        if topic and not coverage(topic, f"{source.lead_in} {source.told}"):
            return False
    elif instances.things_counted(task) and (_HAPPENED.search(text) or any(map(is_past, words(text)))):
        return instances.states_their_number(task, source)
    return bool(amounts.fitting(text, source))


def _names_the_unknown(task: Task) -> bool:
    """To count Italian restaurants where no source says "Italian" would count some others."""
    named = words_in(" ".join(task.question.frame.names))
    return bool(named) and not coverage(named, " ".join(f"{s.turn.label} {s.told}" for s in task.sources))


def _picked_out(task: Task) -> DraftAnswer | None:
    question = task.question
    if _lacks_its_companion(task):
        return None
    if question.kind == "closed":
        return yes_or_no.answer(task)
    # "Which day is practice?" and "What are our terms?" look like a date and a list, and ask for one value.
    one_value = values.time_asked(question) != "past" and not _HAVE_DONE.search(question.text)
    if _is_one_persons(task) and (question.kind == "open" or one_value):
        return values.answer(task, candidates(task))
    if question.kind == "when":
        return when.answer(task)
    return phrases.several(task, task.told) if question.kind == "list" else phrases.one(task)


def _is_one_persons(task: Task) -> bool:
    """Whether the sources are one person's chats with an assistant, and no talk among several people."""
    speakers = {s.turn.speaker for s in task.sources if s.turn.role == "user" and s.turn.kind == "turn"}
    return len(speakers) < 2 and not any(source.among_people for source in task.sources)


def _asks_after_a_stranger(task: Task) -> bool:
    """The only turn to name it may have been struck out, because a later one replaced its value."""
    question = task.question
    return presumes_too_much(question, task.sources) and presumes_too_much(
        question, task.find(question.text, SEARCHED)[:_MENTIONS_READ]
    )


def presumes_too_much(question: Question, sources: Sequence[SourceTurn]) -> bool:
    """It asks about someone whom no source mentions."""
    held = set().union(*map(words_of, sources))
    named = set(terms(" ".join(question.frame.names)))
    return bool(named) and not question.people and named.isdisjoint(held)


def _lacks_its_companion(task: Task) -> bool:
    held = set().union(*map(words_of, task.sources))
    owned = {word.lower() for word in _OWNED.findall(task.question.text)} & _COMPANIONS
    records = [task.record([source]) for source in task.sources[:_MENTIONS_READ]]
    return any(
        all(task.choose(_MENTIONS.format(record, word), ("yes", "no"))["yes"] < 0.5 for record in records)
        for word in sorted(owned)
        if held.isdisjoint(terms(word))
    )
