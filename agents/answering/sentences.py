"""Cuts text into sentences without losing a character."""

import re
from itertools import pairwise

# A full stop after one capital, or after a short title, is an abbreviation's.
_END = re.compile(r"(?<!\b[A-Z])(?<!\b[DMSJ][rst])(?<!\bMrs)[.!?]+[\"”)]?(?=\s+[^a-z\s])|[。！？]|(?=\n)")
_LONGEST = 600


def sentences(text: str) -> list[str]:
    """The pieces join to `text`. The space between two sentences goes with the second."""
    cuts = [0]
    for end in (*(found.end() for found in _END.finditer(text)), len(text)):
        while end - cuts[-1] > _LONGEST:
            space = text.rfind(" ", cuts[-1] + _LONGEST // 2, cuts[-1] + _LONGEST)
            cuts.append(space if space > 0 else cuts[-1] + _LONGEST)
        if text[cuts[-1] : end].strip():
            cuts.append(end)
    cuts[max(len(cuts) - 1, 1) :] = [len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]
