"""What kind of answer an English question asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from memstream.agents.formation.dates import resolve
from memstream.agents.formation.english.words import AUXILIARIES, FUNCTION_WORDS
from memstream.agents.recall import conditions
from memstream.core.inputs import Inquiry
from memstream.core.results import TurnInfo
from memstream.core.time import utc_now

Kind = Literal["when", "list", "closed", "open"]

_UNIT = re.compile(r"\b(?:what|which) (year|month|week|day|date)\b")
_WHEN = re.compile(r"(?:^|[,.!?] )(?:\w+ )?when (?!.*, (?:what|who|where|which|how|why)\b)|\bhow long ago\b")
_SEVERAL = re.compile(
    r"^(?:list|name all)\b|^(?:what|which|who) (?:are|were)\b|^(?:what|where|who|how) (?:has|have) (?!been\b)"
)
_PLURALS = frozenset(("people", "children", "men", "women"))
_SINGULAR = re.compile(r"(?:ss|us|is|'s|series|news|species)$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    text: str
    kind: Kind
    terms: frozenset[str]  # without its people's names
    people: frozenset[conditions.Speaker]  # whom it asks about, if they speak in the evidence
    personal: bool  # it says "I" or "you" for them
    names: tuple[str, ...]  # of other things
    unit: str | None  # of time, as in "which year"
    dated: bool
    of_the_present: bool


def read(inquiry: Inquiry, evidence: Sequence[TurnInfo]) -> Question:
    text, now = conditions.shortened(inquiry.question).strip(), inquiry.now or utc_now()
    speakers = list(dict.fromkeys((item.speaker, item.role) for item in evidence if item.kind == "turn"))
    query = conditions.read(text, conditions.Ground(speakers=speakers, span=None, now=now))
    lowered, dated = text.lower().replace("’", "'"), bool(resolve(text, now))
    unit = _UNIT.search(lowered)
    return Question(
        text=text,
        kind="when" if unit or _WHEN.search(lowered) else _kind(lowered, dated),
        terms=query.terms,
        people=frozenset().union(*query.frame.speakers),
        personal=bool(query.frame.speakers and not query.frame.people),
        names=query.frame.names,
        unit=unit[1] if unit else None,
        dated=dated,
        of_the_present=query.of_the_present and not dated,
    )


def _kind(lowered: str, dated: bool) -> Kind:
    opening = re.split(r"\W+", lowered, maxsplit=1)[0].removesuffix("n")
    if opening in AUXILIARIES or f"{opening}n" in AUXILIARIES:
        return "open" if " or " in lowered or lowered.startswith(("do you", "can you")) else "closed"
    # What happened at one named time is in one place.
    return "list" if not dated and (_SEVERAL.search(lowered) or _asks_for_a_plural(lowered)) else "open"


def _asks_for_a_plural(lowered: str) -> bool:
    """As in "which cities" or "what kind of board games"."""
    if not (opening := re.match(r"(?:\w+ )?(?:what|which) (?:(?:kinds?|types?|sorts?) of )?", lowered)):
        return False
    words = lowered[opening.end() :].split()[:5]
    end = next((at for at, word in enumerate(words) if word in FUNCTION_WORDS), 0)
    if not end or words[end] not in AUXILIARIES:
        return False
    head = words[end - 1]
    return head in _PLURALS or (head.endswith("s") and not _SINGULAR.search(head))
