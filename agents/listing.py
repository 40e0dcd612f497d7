"""A page of a space's facts, turns, episodes or scenes, in time order and filtered."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from memstream.core import limits
from memstream.core.records import Fact, Turn
from memstream.core.results import EpisodeInfo, FactInfo, MemoryKind, Page, SceneInfo, TurnInfo
from memstream.storage.lexical_terms import stems, words
from memstream.storage.rows import Rows
from memstream.storage.space import Session

_PAGE_CHARS = 4_000_000  # a page of long turns must still fit in one reply


@dataclass(frozen=True, slots=True)
class Sieve:
    """Keeps the turns among `turn_ids` and the facts that cite only those, if they hold all of `words`."""

    turn_ids: Collection[str] | None
    words: Collection[str]

    def keeps(self, item: Turn | Fact) -> bool:
        sources = item.turn_ids if isinstance(item, Fact) else (item.id,)
        if self.turn_ids is not None and not all(one in self.turn_ids for one in sources):
            return False
        if not self.words:
            return True
        held = words(
            item.text if isinstance(item, Fact) else f"{item.title or item.speaker or ''} {item.text}"
        )
        # "kayaks" finds "kayak". A word as common as "the" has no stem, and must stand as it is.
        found = {*held, *stems(held)}
        return all(word in found or not found.isdisjoint(stems([word])) for word in self.words)


def page(
    session: Session,
    kind: MemoryKind,
    cursor: str | None,
    limit: int,
    newest_first: bool,
    sieve: Sieve | None,
) -> Page:
    kinds: dict[str, tuple[Rows[Any], Any]] = {
        "fact": (session.facts, FactInfo.of),
        "episode": (session.episodes, EpisodeInfo.model_validate),
        "scene": (session.scenes, SceneInfo.model_validate),
        "turn": (session.turns, TurnInfo.of),
    }
    rows, shown = kinds[kind]
    items: list[Any] = []
    size, next_cursor = 0, None
    for item in rows.in_time_order(cursor, newest_first, limits.MAX_PAGE if sieve else limit + 1):
        if sieve and not sieve.keeps(item):
            continue
        if len(items) == limit or size > _PAGE_CHARS:
            next_cursor = rows.sort_key(items[-1])
            break
        items.append(item)
        size += len(getattr(item, "text", ""))
    return Page(items=[shown(item) for item in items], next_cursor=next_cursor)
