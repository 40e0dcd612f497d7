"""The queries that only read the record store: no search, and no model."""

from memstream.agents import inspection, listing
from memstream.agents.erasure import facts_erased_with
from memstream.agents.profile_text import profile_text
from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.core.results import Page, Result
from memstream.core.time import in_zone, utc_now
from memstream.storage.lexical_terms import words
from memstream.streams.query.requests import (
    ExplainQuery,
    HistoryQuery,
    MemoriesQuery,
    ProfileQuery,
    ProfileTextQuery,
    Query,
    Selected,
    SelectionQuery,
    SpacesQuery,
    StatusQuery,
    TurnsQuery,
)
from memstream.streams.services import Services


def look_up(services: Services, query: Query) -> Result:
    store, settings = services.store, services.settings
    match query:
        case StatusQuery():
            return inspection.status(
                store, query.tenant, query.space, services.embedder.name, services.log.id
            )
        case SpacesQuery():
            return store.directory.page(query.tenant, query.cursor, query.limit)
        case MemoriesQuery():
            return _memories(services, query)
        case SelectionQuery():
            return _selected(services, query)
    with store.space(query.tenant, str(query.space)).read() as session:
        match query:
            case ProfileQuery() | ProfileTextQuery():
                now = in_zone(query.now or utc_now(), settings.timezone)
                found = inspection.profile(session, query.participant, now)
                return (
                    found
                    if isinstance(query, ProfileQuery)
                    else profile_text(found.profiles, query.max_tokens)
                )
            case TurnsQuery():
                return inspection.turns(session, query.ids)
            case HistoryQuery():
                return inspection.history(session, query.fact_id)
            case ExplainQuery():
                return inspection.explain(session, query.id, settings.formation)
    raise AssertionError(query.type)


def _memories(services: Services, query: MemoriesQuery) -> Page:
    space, sieve = services.store.space(query.tenant, query.space), None
    if query.containing and not words(query.containing):
        raise InvalidInput("containing: has no words to look for")
    if query.where or query.containing:
        turn_ids = set(services.recaller.matching(space, query.where)) if query.where else None
        sieve = listing.Sieve(turn_ids, set(words(query.containing or "")))
    with space.read() as session:
        return listing.page(session, query.kind, query.cursor, query.limit, query.newest_first, sieve)


def _selected(services: Services, query: SelectionQuery) -> Selected:
    if query.space is None:
        turns = facts = 0
        for name in services.store.directory.names(query.tenant):
            with services.store.space(query.tenant, name).read() as session:
                turns, facts = turns + session.turns.count(), facts + session.facts.count()
        return Selected(turns=turns, facts=facts, turn_ids=[], fact_ids=[])
    space = services.store.space(query.tenant, query.space)
    named = services.recaller.matching(space, query.where) if query.where else query.turn_ids
    chosen = None if named is None else set(named)
    with space.read() as session:
        turn_ids = sorted(
            one for one in session.turns.ids_in(query.conversation) if chosen is None or one in chosen
        )
        erased = (
            []
            if query.cursor
            else sorted(facts_erased_with(session, turn_ids), key=lambda fact: fact.said_at)
        )
    return Selected(
        turns=len(turn_ids),
        facts=len(erased),
        turn_ids=[one for one in turn_ids if one > (query.cursor or "")][: limits.MAX_PAGE],
        fact_ids=[fact.id for fact in erased[: limits.MAX_PAGE]],
    )
