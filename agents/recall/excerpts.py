"""The part of a long text that best matches a question."""

import re
from collections import Counter

from memstream.core.tokens import estimate_tokens
from memstream.storage.lexical_terms import terms

_SENTENCE = re.compile(r".+?(?:[.!?]\s+|[。！？\n]\s*|\Z)", re.DOTALL)
_WORD = re.compile(r"[!-~]{1,24}\s*|.\s*", re.DOTALL)


def excerpt(text: str, start: int, end: int, wanted: frozenset[str], tokens: int) -> tuple[int, int]:
    """A range of at most `tokens` within `start` to `end`: whole sentences, or words if none fits."""
    for pattern in (_SENTENCE, _WORD):
        pieces = [piece.span() for piece in pattern.finditer(text, start, end)]
        held = [wanted.intersection(terms(text[a:b])) for a, b in pieces]
        spread = Counter(term for found in held for term in found)
        first = last = max(range(len(pieces)), key=lambda i: sum(1 / spread[term] for term in held[i]))
        start, end = pieces[first]
        if estimate_tokens(text[start:end]) > tokens:
            continue
        while True:
            wider = [(first, last + 1), (first - 1, last)][:: 1 if (last - first) % 2 == 0 else -1]
            fits = [
                (a, b)
                for a, b in wider
                if a >= 0 and b < len(pieces) and estimate_tokens(text[pieces[a][0] : pieces[b][1]]) <= tokens
            ]
            if not fits:
                start = pieces[first][0]
                return start, start + len(text[start : pieces[last][1]].rstrip())
            first, last = fits[0]
    return start, start
