"""A small reader answers on a CPU."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from memstream.agents.answering import when
from memstream.agents.answering.clues import Clue
from memstream.agents.answering.draft import Draft
from memstream.agents.answering.questions import Question
from memstream.monitoring.trace import Trace
from memstream.storage.lexical_terms import terms

if TYPE_CHECKING:
    from memstream.agents.models.t5.model import T5

_REFUSAL = "unanswerable"
_PROMPT = f'Read this and answer the question. If the question is unanswerable, say "{_REFUSAL}".'


class Reader:
    def __init__(self, name: str, threads: int | None) -> None:
        self._name, self._threads = name, threads
        self._loading: Future[T5] | None = None
        self._lock = threading.Lock()

    def read(self, question: Question, clues: Sequence[Clue], trace: Trace) -> Draft | None:
        if question.kind == "when" and clues[0].turn.kind == "turn":
            return Draft(when.in_words(when.event_time(clues[0], question), question), clues[:1])
        model, shown = self._model(trace), clues[:4]
        text = "\n".join(f"{clue.turn.label}: {clue.told[:1500]}" for clue in shown)
        (done,) = model.complete(
            [f"{_PROMPT}\n\n{text}\n\n{question.text}"], 32, _REFUSAL, lambda: trace.remaining > 0
        )
        if done.refusal > 0.9:
            return None
        said = set(terms(done.text))
        return Draft(done.text, [max(shown, key=lambda clue: len(said & set(terms(clue.told))))])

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
