"""What a turn is like, whatever the question. It is worked out once, when the turn is cached."""

import re

import numpy as np

from memstream.agents.formation.english.words import INTERJECTIONS, word_set
from memstream.core.records import Turn
from memstream.storage.view_timeline import Timeline

_TRAITS = np.dtype([(name, np.float32) for name in ("asking", "dated", "naming")])
_READ_CHARS = 4000
_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_LETTERS = re.compile(r"[a-z]+")
_TIME_WORDS = word_set("""yesterday today tonight tomorrow ago recently week weeks weekend weekends month
    months year years monday tuesday wednesday thursday friday saturday sunday january february april june
    july august september october november december""")
_DATE = re.compile(
    r"\b(?:(?:19|20)\d\d|(?:in|of) Ma(?:y|rch)|Ma(?:y|rch) \d+|[Ll]ast (?:night|summer|winter))\b"
)
# A capital or a quotation in mid-sentence. After a comma or a greeting it is usually the listener's name.
_NAME = re.compile(r"\b([A-Za-z]{0,30}[a-z]) [\"“A-Z][A-Za-z]{2}")


def new_timeline(gap_seconds: float) -> Timeline:
    return Timeline(gap_seconds, _TRAITS, describe)


def describe(turn: Turn) -> tuple[float, float, float]:
    """The share of it that asks questions, whether it speaks of a time, and whether it names something."""
    if turn.kind == "document":
        return 0, 0, 0
    text = turn.text[:_READ_CHARS]
    asked = start = 0
    for end in _SENTENCE_END.finditer(text):
        asked += (end.end() - start) * (end[0] in "?？")
        start = end.end()
    dated = not _TIME_WORDS.isdisjoint(_LETTERS.findall(text.lower())) or bool(_DATE.search(text))
    naming = any(found[1].lower() not in INTERJECTIONS for found in _NAME.finditer(turn.text))
    return asked / len(text), dated, naming
