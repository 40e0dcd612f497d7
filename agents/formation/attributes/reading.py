"""What every attribute's rules take and give."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memstream.agents.formation.english.predicates import Predicate


@dataclass(frozen=True, slots=True)
class Statement:
    text: str  # one clause, in the first person
    predicate: Predicate | None
    after: str | None = None  # the attribute of the clause before it: "I quit. I joined Zed."


@dataclass(frozen=True, slots=True)
class Reading:
    attribute: str | None
    facets: Mapping[str, Sequence[str]]
    negated: bool = False
    key: str = ""  # tells apart an attribute's slots, where it has one for each thing liked, say


def rule(source: str) -> re.Pattern[str]:
    return re.compile(source, re.I)


FOR_A_WHILE = rule(
    r"\b(?:temporarily|for (?:the|this) (?:summer|winter|spring|autumn|fall|week|weekend|month|semester|term|holidays?|day)"
    r"|for the next|until|till|this (?:week|weekend)|on (?:holiday|vacation)|during the|in the (?:summers?|winters?)"
    r"|(?:on|at) (?:the )?(?:weekends|weekdays|\w+days)|half (?:of )?the|part of the)\b"
)
DURATION = rule(r"\bfor (?:[\w-]+ ){1,4}(?:days?|weeks?|months?|years?|decades?|while|bit)\b(?! ago)")
UP_TO_NOW = rule(
    r"\b(?:since|for (?:[\w-]+ ){0,4}(?:days?|weeks?|months?|years?|decades?|ages|while|time)|(?:all|whole|entire) (?:my )?life)\b"
)
LONG_AGO = rule(
    r"\b(?:when (?:I|we) w|as an? (?:kid|child|teen|teenager|baby|student)|at (?:the )?age|once|years back|first|originally)"
)
