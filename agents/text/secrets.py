"""Finds passwords, keys and card numbers by their shape, or by the words that introduce them."""

import re

# "Pin" is a verb too, so it introduces a secret only as a noun, or before a number.
INTRODUCTION = (
    r"\b(?:pass(?:word|code|phrase)s?|passwd|pwd?"
    r"|pin(?: code| number|(?= is\b|[:=])|(?=[^.!?\n]{0,44}?\d ?\d ?\d))|cvv|ssn"
    r"|social security number|(?:api|secret|access|private|licen[cs]e)[ _-]?(?:key|token)s?"
    r"|(?:seed|recovery) phrase)\b"
    r"(?! (?:manager|policy|reset))[^.!?\n]{0,40}?(?:\b(?:is|are|was|to)\b|['’]s\b|[:=])"
)
REST_OF_SENTENCE = r"(?:[^\n.!?]|[.!?](?=\S))+"
_INTRODUCED = rf"{INTRODUCTION}\s*{REST_OF_SENTENCE}"
_LONG_AND_RANDOM = r"(?<![\w/.@=-])(?=[\w-]{0,200}\d[\w-]{0,200}\d)(?=[\w-]{0,200}[a-z])[\w-]{24,}(?![\w@-])"
_CARD_NUMBER = r"(?<![\d+])(?:\d{4}[ -]?){3}\d{3,4}(?!\d)"
_SECRET = re.compile("|".join((_INTRODUCED, _LONG_AND_RANDOM, _CARD_NUMBER)), re.IGNORECASE | re.ASCII)


def secret_spans(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _SECRET.finditer(text)]
