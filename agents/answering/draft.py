"""An answer before it is checked against the store and sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from memstream.agents.answering.clues import Clue


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    cited: Sequence[Clue]
