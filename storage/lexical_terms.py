"""Text in any script, as the terms that the lexical index holds."""

import re
import unicodedata

import regex
import Stemmer

# These scripts put no space between words, or (Hangul) join particles to them.
_UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = r"[\p{L}\p{N}\p{M}]"
_PIECE = regex.compile(
    rf"([{_UNSPACED}&&{_LETTER}]+)|([{_LETTER}--{_UNSPACED}]+|\p{{Emoji_Presentation}})", regex.VERSION1
)
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# Accents, and the vowel points that Hebrew and Arabic usually omit. Other scripts' marks spell the word.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\ufe0f]")
_LONGEST_WORD = 64

_STOP_WORDS = """
    a about above after again against all also am an and any are aren as at be because been before being
    below between both but by can could couldn d did didn do does doesn doing don done down during each few
    for from further had hadn has hasn have haven having he her here hers herself him himself his how i if
    in into is isn it its itself just ll m me more most my myself no nor not now of off on once only or
    other our ours ourselves out over own re s same she should shouldn so some such t than that the their
    theirs them themselves then there these they this those through to too under until up us ve very was
    wasn we were weren what when where which while who whom whose why will with would wouldn you your yours
    yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_stemmer = Stemmer.Stemmer("english", 0)  # it never releases the GIL, so threads can share it


def words(text: str) -> list[str]:
    """Folded words. A run of unspaced script gives each character and each pair of them."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    found: list[str] = []
    for run, word in _PIECE.findall(unicodedata.normalize("NFC", bare)):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def stems(found: list[str]) -> list[str]:
    return list(_stemmer.stemWords([word[:_LONGEST_WORD] for word in found if word not in STOP_WORDS]))


def terms(text: str) -> list[str]:
    return stems(words(text))
