"""Finds the evidence for a question."""

from collections.abc import Mapping

from pydantic import JsonValue

from memstream.agents.models.embedder import Embedder
from memstream.agents.models.language import Models
from memstream.agents.models.reranker import Reranker
from memstream.agents.recall import several_spaces, thorough, validity
from memstream.agents.recall.context import recollection
from memstream.agents.recall.hits import Found
from memstream.agents.recall.question import Question, SpaceSummary, parse, shortened
from memstream.agents.recall.question_by_model import parse_with_model
from memstream.agents.recall.search import Searcher
from memstream.agents.recall.sufficiency import refine
from memstream.core.errors import ConfigurationError, ModelError, Unavailable
from memstream.core.inputs import Inquiry
from memstream.core.results import Recollection
from memstream.core.settings import Settings
from memstream.monitoring.trace import Trace
from memstream.storage.index import VectorIndex
from memstream.storage.lexical_terms import words
from memstream.storage.space import Space


class Recaller:
    def __init__(self, settings: Settings, embedder: Embedder, index: VectorIndex, models: Models) -> None:
        self._settings = on = settings.recall
        self._searcher = Searcher(settings, embedder, index)
        self._reranker = Reranker(on.reranker, on.reranker_onnx_file, settings.threads)
        self._router = models.get("router")

    def recall(self, space: Space, inquiry: Inquiry, trace: Trace) -> Recollection:
        found = self._best(space, inquiry, trace)
        with trace.phase("pack"):
            return recollection(found, inquiry.max_tokens, inquiry.signals, self._settings)

    def recall_across(self, spaces: Mapping[str, Space], inquiry: Inquiry, trace: Trace) -> Recollection:
        """The best hits of several spaces, which are given by name."""
        found = {name: self._best(space, inquiry, trace) for name, space in spaces.items()}
        with trace.phase("pack"):
            return several_spaces.joined(found, inquiry, self._settings)

    def matching(self, space: Space, where: Mapping[str, JsonValue]) -> list[str]:
        """The ids of the turns that `where` keeps."""
        return self._searcher.matching(space, where)

    def drop(self, key: str) -> None:
        """Forgets a space's cached view."""
        self._searcher.views.drop(key)

    def _best(self, space: Space, inquiry: Inquiry, trace: Trace) -> Found:
        if inquiry.conditions == "model" and self._router is None:
            raise ConfigurationError('conditions="model" needs a generative model: set models.router.model')
        question = shortened(inquiry.question)
        if not words(question):
            return Found(notes=["the question has no words to search for"])
        with trace.phase("catch_up"):
            summary = self._searcher.summary(space, inquiry)
        if summary is None:
            return Found(notes=["nothing is remembered in this space"])

        found = self._find(space, inquiry, question, summary, trace)
        if question != inquiry.question:
            found.notes.append(
                f"the question is long: only its first and last {len(question) // 2} characters were used"
            )
        if inquiry.min_relevance:
            found.hits = [hit for hit in found.hits if hit.relevance >= inquiry.min_relevance]
        if not found.hits and not found.notes:
            floor = f" with min_relevance={inquiry.min_relevance:g}" if inquiry.min_relevance else ""
            found.notes.append(f"nothing matches the question{floor}")
        del found.hits[inquiry.k :]
        if found.pending_turns:
            found.notes.append(
                f"the facts of {found.pending_turns} recent turns are pending: `flush` forms them now"
            )
        return found

    def _find(
        self, space: Space, inquiry: Inquiry, question: str, summary: SpaceSummary, trace: Trace
    ) -> Found:
        on = self._settings

        def by_rules(text: str) -> Question:
            return parse(shortened(text), summary if on.conditions else None)

        query, failure = by_rules(question), None
        if inquiry.conditions == "model" and on.conditions and self._router:
            try:
                with trace.phase("conditions"):
                    query = parse_with_model(self._router, query, summary, trace.remaining / 2)
            except ModelError as error:
                failure = f"rules read the question, because the model failed: {error.reason}"
        found = self._search(space, inquiry, query, summary, trace)
        if failure:
            found.partial = True
            found.notes.append(failure)
        if not query.words:
            found.notes.append("the question has only stop words, so it was matched by meaning alone")
        if (
            inquiry.effort == "thorough"
            and on.refine
            and self._router
            and found.hits
            and not query.small_talk
        ):

            def again(text: str) -> Found:
                return self._search(space, inquiry, by_rules(text), summary, trace)

            refine(found, question, self._router, again, k=inquiry.k, settings=on, trace=trace)
        return found

    def _search(
        self, space: Space, inquiry: Inquiry, query: Question, summary: SpaceSummary, trace: Trace
    ) -> Found:
        on, is_thorough = self._settings, inquiry.effort == "thorough"
        depth = max(inquiry.k, on.shortlist) if is_thorough else inquiry.k
        found = self._searcher.search(space, inquiry, query, summary, trace, depth)
        if is_thorough and found.hits:
            shortlist = found.shortlist(on.shortlist)
            if on.rerank:
                try:
                    with trace.phase("rerank"):
                        thorough.rerank(found, shortlist, query, self._reranker, trace)
                except Unavailable as error:  # its first download failed
                    found.partial = True
                    found.notes.append(f"the hits were not reranked: {error}")
            if on.hops:
                with trace.phase("hops"):
                    thorough.follow_hops(found, shortlist)
        validity.put_successors_first(found)
        return found
