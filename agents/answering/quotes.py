"""A quote from a model counts only if it is found in its turn."""

import re
from collections.abc import Set

from memstream.agents.answering.sentences import sentences
from memstream.storage.lexical_terms import terms

# Each keeps its length, so that a match's place is its place in the turn.
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
_LONGEST = 2000


def locate(quote: str, text: str) -> str | None:
    """The turn's own spelling of `quote`, which may differ from it in case, spacing and quotation marks."""
    words = quote.translate(_TYPOGRAPHY).strip().strip('"').split()
    if len(quote) > _LONGEST or not terms(quote):
        return None
    pattern = r"\s+".join(map(re.escape, words))
    found = re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", text.translate(_TYPOGRAPHY), re.IGNORECASE)
    return text[found.start() : found.end()] if found else None


def best_sentence(text: str, asked: Set[str], answer: str = "") -> str:
    """The sentence that holds most of the answer, and then most of the question."""
    given = set(terms(answer))

    def held(sentence: str) -> tuple[int, int]:
        own = set(terms(sentence))
        return len(given & own), len(asked & own)

    return max(sentences(text), key=held).strip()
