"""A small reader answers on a CPU. Each kind of question gets the prompts that such a model can manage."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from memstream.agents.answering import support, when
from memstream.agents.answering.clues import Clue
from memstream.agents.answering.draft import Draft
from memstream.agents.answering.questions import Question
from memstream.agents.answering.quotes import best_sentence
from memstream.monitoring.trace import Trace
from memstream.storage.lexical_terms import terms

if TYPE_CHECKING:
    from memstream.agents.models.t5.model import T5, Completion

Complete = Callable[[Sequence[str], int], list["Completion"]]
"""From prompts and a limit in tokens."""

_REFUSAL = "unanswerable"
_OPEN = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n{}\n\n{}'
_CLOSED = (
    "{}\n\nBased on the text above, answer the question. {}\n"
    "OPTIONS:\n- yes\n- it is not possible to tell\n- no"
)
_CLUE_CHARS = 1200
_PROMPT_CHARS = 1800  # no clue is added past this: the model was trained on 512 tokens

# Tuned for flan-t5-base on two of LoCoMo's conversations. Each refusal is the model's chance of refusing.
_READ_TOGETHER, _READ_FOR_A_LIST, _READ_FOR_A_DATE = 5, 8, 3
_REFUSAL_LIMIT = 0.9
_REFUSAL_LIMIT_UNRELATED = 0.5  # where the answer's turn shares no word with the question
_REFUSAL_LIMIT_DATE = 0.8
_LEAST_ITEM_CHANCE = 0.2
_MOST_ITEMS = 6


class Reader:
    def __init__(self, name: str, threads: int | None) -> None:
        self._name, self._threads = name, threads
        self._loading: Future[T5] | None = None
        self._lock = threading.Lock()

    def read(self, question: Question, clues: Sequence[Clue], trace: Trace) -> Draft | None:
        """None to abstain. `clues` are best first."""
        model = self._model(trace)
        if not (model.can_spell(question.text) and model.can_spell(clues[0].told)):
            return Draft(best_sentence(clues[0].told, question.terms), clues[:1])
        own = [clue for clue in clues if support.is_of_its_people(question, clue)]
        if not own or support.presumes_too_much(question, clues):
            return None

        def complete(prompts: Sequence[str], tokens: int) -> "list[Completion]":
            return model.complete(prompts, tokens, _REFUSAL, lambda: trace.remaining > 0)

        spoken = own[0].turn.kind == "turn"
        if question.kind == "when" and spoken:
            return _date(question, [clue for clue in own if clue.turn.kind == "turn"], complete)
        if question.kind == "list" and spoken:
            return _items(question, own[:_READ_FOR_A_LIST], complete)
        if question.kind == "closed":
            return _yes_or_no(question, _fitting(question, own), complete)
        # Other people's turns are read too: an answer that comes from one shows that the question is wrong.
        return _phrase(question, _fitting(question, clues), complete)

    def _model(self, trace: Trace) -> "T5":
        """Loads in a thread of its own, so that a first download outlasts no deadline."""
        with self._lock:
            if not self._loading or (self._loading.done() and self._loading.exception()):
                self._loading = Future()
                threading.Thread(target=self._load, args=(self._loading,), daemon=True).start()
            loading = self._loading
        return loading.result(min(trace.remaining, threading.TIMEOUT_MAX))

    def _load(self, loading: "Future[T5]") -> None:
        from memstream.agents.models.t5.model import T5

        try:
            loading.set_result(T5(self._name, self._threads))
        except Exception as error:
            loading.set_exception(error)


def _phrase(question: Question, shown: Sequence[Clue], complete: Complete) -> Draft | None:
    (done,) = complete([_OPEN.format(_record(question, shown), question.text)], 32)
    said = set(terms(done.text)) - question.terms or set(terms(done.text))
    source = max(
        shown, key=lambda clue: (len(said & set(terms(clue.told))), support.is_of_its_people(question, clue))
    )
    related = not question.terms.isdisjoint(support.words_of(source))
    if done.refusal > (_REFUSAL_LIMIT if related else _REFUSAL_LIMIT_UNRELATED):
        return None
    if done.text.lower() in ("", _REFUSAL) or not support.is_of_its_people(question, source):
        return None
    if source.turn.kind == "turn":
        return Draft(when.resolved(done.text, source), [source])
    # The best document is often the first hop, which leads to the one that holds the answer.
    return Draft(done.text, [clue for clue in shown if clue is source or clue is shown[0]])


def _yes_or_no(question: Question, shown: Sequence[Clue], complete: Complete) -> Draft | None:
    related = [clue for clue in shown if not question.terms.isdisjoint(support.words_of(clue))]
    if not related:
        return None
    (done,) = complete([_CLOSED.format(_record(question, shown), question.text)], 2)
    return Draft(done.text, related[:2]) if done.text in ("yes", "no") else None


def _date(question: Question, clues: Sequence[Clue], complete: Complete) -> Draft | None:
    """The model only says whether a turn tells of the event. Its date is worked out here."""
    for clue in clues[:_READ_FOR_A_DATE]:
        time = when.event_time(clue, question)
        record = f"{_record(question, [clue])}\nThis happened on {when.in_words(time)}."
        if complete([_OPEN.format(record, question.text)], 1)[0].refusal < _REFUSAL_LIMIT_DATE:
            return Draft(when.in_words(time, question), [clue])
    return None


def _items(question: Question, clues: Sequence[Clue], complete: Complete) -> Draft | None:
    """Each turn is read alone: from several, the model names only one thing."""
    replies = complete([_OPEN.format(_record(question, [clue]), question.text) for clue in clues], 24)
    chances = [math.exp(reply.logprob) * (1 - reply.refusal) for reply in replies]
    speakers = " ".join(f"{clue.turn.who} {clue.lead_in.partition(':')[0]}" for clue in clues)
    told, items = {*question.terms, *terms(speakers), *terms(_REFUSAL)}, list[int]()
    for place in sorted(range(len(clues)), key=lambda place: -chances[place]):
        words = set(terms(replies[place].text))
        likely = chances[place] >= _LEAST_ITEM_CHANCE if items else replies[place].refusal <= _REFUSAL_LIMIT
        if likely and not words <= told and len(items) < _MOST_ITEMS:
            items.append(place)
            told |= words
    items.sort(key=lambda place: clues[place].moment)
    return Draft(", ".join(replies[i].text for i in items), [clues[i] for i in items]) if items else None


def _fitting(question: Question, clues: Sequence[Clue]) -> Sequence[Clue]:
    count = 1
    while count < min(len(clues), _READ_TOGETHER) and len(_record(question, clues[:count])) < _PROMPT_CHARS:
        count += 1
    return clues[:count]


def _record(question: Question, clues: Sequence[Clue]) -> str:
    lines = []
    for clue in clues:
        sentence = clue.told.find(best_sentence(clue.told, question.terms))
        start = max(0, min(sentence - _CLUE_CHARS // 3, len(clue.told) - _CLUE_CHARS))
        lines += [clue.lead_in, f"{clue.turn.label}: {clue.told[start : start + _CLUE_CHARS]}"]
    return "\n".join(filter(None, lines))
