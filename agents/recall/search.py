"""One search of one space, with no model but the embedder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

from pydantic import JsonValue

from memstream.agents.models.embedder import Embedder
from memstream.agents.models.requests.model import request_model
from memstream.agents.recall import filters, thorough
from memstream.agents.recall.cache.turn_table import TurnTable
from memstream.agents.recall.cache.view import SpaceView
from memstream.agents.recall.cache.views import ViewCache
from memstream.agents.recall.candidates import Candidates, Scope
from memstream.agents.recall.dense import Dense
from memstream.agents.recall.hits import Found
from memstream.agents.recall.question import Question, SpaceSummary
from memstream.agents.recall.scoring import Ranking
from memstream.agents.recall.standing_facts import standing_facts
from memstream.core.inputs import Inquiry
from memstream.core.records import ItemKind
from memstream.core.settings import Settings
from memstream.core.time import in_zone, utc_now
from memstream.monitoring.trace import Trace
from memstream.storage.index import VectorIndex
from memstream.storage.space import Space


class Searcher:
    """A space's view is held only while it is searched, never while a model runs."""

    def __init__(self, settings: Settings, embedder: Embedder, index: VectorIndex) -> None:
        self._settings = on = settings.recall
        self._zone = settings.timezone
        self._embedder = embedder
        self._index = index
        gists: dict[ItemKind, bool] = {"episode": on.episodes, "scene": on.scenes, "block": on.blocks}
        kinds = [kind for kind, used in gists.items() if used]
        gap = settings.formation.gap_seconds

        def new_view() -> SpaceView:
            return SpaceView(kinds, TurnTable(gap), on.cache_bytes // 2, request_model(embedder.name))

        self.views = ViewCache(on.cache_bytes, new_view)

    def summary(self, space: Space, inquiry: Inquiry) -> SpaceSummary | None:
        """Brings the view up to date. None if the space is empty."""
        with self.views.open(space, written=inquiry.follows_a_write) as view:
            if not len(view.turn_table):
                return None
            now = inquiry.now or inquiry.as_of or utc_now().astimezone(self._zone)
            speakers, span = list(view.turn_table.speakers), view.turn_table.order.span
            return SpaceSummary(speakers=speakers, span=span, now=in_zone(now, self._zone))

    def matching(self, space: Space, where: Mapping[str, JsonValue]) -> list[str]:
        """The ids of the turns that `where` keeps."""
        with self.views.open(space) as view:
            kept = filters.matching(where, view.turn_table, self._zone)
            return [turn.id for turn in compress(view.turn_table.turns, kept)]

    def search(
        self, space: Space, inquiry: Inquiry, query: Question, summary: SpaceSummary, trace: Trace, depth: int
    ) -> Found:
        """The best `depth` hits. For a thorough inquiry, those that a second hop reaches follow them."""
        on, is_thorough = self._settings, inquiry.effort == "thorough"
        query = query if on.lexical else replace(query, words=())
        with trace.phase("embed"):
            vector = self._embedder.embed_query(query.sought) if on.dense else None
        with trace.phase("search"), self.views.open(space, catch_up=False) as view:
            scope = Scope(
                known=filters.known(inquiry, view.turn_table, self._zone),
                allowed=filters.allowed(inquiry, view.turn_table, self._zone),
                as_of=in_zone(inquiry.as_of, self._zone).timestamp() if inquiry.as_of else float("inf"),
                now=summary.now.timestamp(),
            )
            if not scope.allowed.any():
                unheard = filters.unheard_keys(inquiry.where, view.turn_table)
                notes = [f"no turn has the metadata key {key!r:.60}" for key in unheard]
                return Found(notes=["no turn passes where, exclude and as_of", *notes])
            dense = None if vector is None else Dense(vector, view, space, self._index)

            def ranked(also: Sequence[int]) -> Ranking:
                return Ranking(Candidates(view, query, scope, dense, inquiry.k, also), on)

            ranking = ranked(())
            found = ranking.found(depth, None if is_thorough else inquiry.min_relevance)
            first_hop = found.hits[: on.shortlist] if is_thorough and on.hops else []
            if first_hop and (reached := thorough.next_turns(ranking.candidates, first_hop)):
                ranking = ranked(reached)
                found = ranking.found(depth, also=reached)
                found.reached = {view.turn_table.turns[number].id for number in reached}
            found.facts = ranking.facts(inquiry.k, inquiry.min_relevance)
            if on.standing and inquiry.standing:
                found.standing = standing_facts(ranking.candidates)
            return found
