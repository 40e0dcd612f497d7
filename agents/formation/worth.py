"""Which statements are worth keeping as facts, and how much."""

import re

from memstream.agents.formation.attributes.reading import Reading, Statement, rule
from memstream.agents.formation.english.names import names_in
from memstream.agents.formation.english.sentences import revealed
from memstream.agents.formation.english.verbs import is_past
from memstream.agents.formation.english.words import AUXILIARIES, FUNCTION_WORDS, content_words
from memstream.agents.formation.salience import first_person_in_another_language

ESSENTIAL = 0.7
_LEAST = 0.3  # a fact that only just passes is under the default `prune_below`

_MINE = rule(r"(?:my|our) ")
_ADDRESSED = rule(r"\b(?:you|your|yours|yourself|u|ya)\b")
_CONVERSATIONAL = rule(
    r"(?:think|thought|guess|bet|agree|know|mean|see|hope|wonder|appreciate|understand|believe|suppose|remember|feel|felt|wish|cannot wait|cannot imagine|can (?:imagine|tell|see|relate)"
    r"|(?:was|be) (?:just )?(?:wondering|sure|glad|sorry|curious|here|asking|grateful|thankful|proud|happy|excited|looking forward)|have a question|(?:need|want|would like) (?:some |a few |more )?(?:help|advice|tips|ideas|to know)"
    r"|would|could|should|might|may|must|can|will (?:definitely |certainly )?(?:try|keep|make sure|check|let|give|take a look|be sure|do|see|think)|(?:have|need|got) to)\b"
)
_POINTS_BACK = rule(
    r"(?:\w+ ){1,3}(?:it|that|this|them|those|these)\b(?! (?:week|month|year|morning|evening|summer|winter|spring|past))"
)
_SUBJECT = re.compile(
    r"(?:The |the )?[\w'-]+(?: [\w'-]+){0,4}? (?:is|are|was|were|has|have|will|starts|[a-z]+ed)\b"
)


def may_be_a_fact(statement: Statement) -> bool:
    """A cheap test that most of a conversation fails."""
    text = statement.text
    if _ADDRESSED.search(text):
        return False
    if statement.predicate:
        return not _CONVERSATIONAL.match(statement.predicate.text)
    if _MINE.match(text):
        return text.count(" ") >= 2
    if not is_english(text):
        return first_person_in_another_language(text.lower())
    first = text.partition(" ")[0]
    if first.lower() == "the":
        return bool(_SUBJECT.match(text)) and bool(re.search(r"\d| [A-Z][a-z]|day\b", text))
    return (
        first.lower() not in FUNCTION_WORDS
        and text.count(" ") >= 2
        and text.startswith(tuple(names_in(text)[:1]))
        and _has_verb_early(text)
    )


def is_english(text: str) -> bool:
    words = text.lower().split()
    return (text.isascii() and not first_person_in_another_language(text.lower())) or any(
        (word in FUNCTION_WORDS and len(word) > 2) or word in ("i", "my", "is") for word in words
    )


def salience(
    statement: Statement, reading: Reading, *, dated: bool, foreseen: bool, requested: bool
) -> float:
    """0 for a statement that is not worth keeping."""
    if requested:
        return 1.0
    text, predicate = revealed(statement.text), statement.predicate
    if not reading.key.startswith("plain "):
        return 0.9 if reading.attribute not in ("likes", None) else ESSENTIAL
    if reading.attribute or (
        predicate and predicate.denied and (predicate.changed or predicate.former) and content_words(text)
    ):
        return ESSENTIAL
    if not is_english(text):
        return 0.5 if dated else _LEAST
    words = len(set(content_words(text)))
    named = bool(names_in(text))
    if (not words and not (dated and predicate)) or (
        predicate and _POINTS_BACK.match(predicate.text) and not (named or dated)
    ):
        return 0.0
    value = (
        0.25
        + 0.05 * min(words, 4)
        + 0.15 * named
        + 0.15 * dated
        + 0.1 * foreseen
        + 0.05 * bool(re.search(r"\d", text))
    )
    return round(min(value, ESSENTIAL - 0.01), 2) if value >= _LEAST else 0.0


def _has_verb_early(text: str) -> bool:
    words = [
        word
        for word in text.split()[1:5]
        if word.islower() and word not in ("just", "also", "now", "recently")
    ]
    return bool(words) and (
        words[0] in AUXILIARIES or is_past(words[0]) or words[0].endswith("s") or words[0] == "and"
    )
