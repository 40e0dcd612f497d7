"""Checks that a turn really holds what the model wrote, and measures how much of a phrase a text holds."""

import re
from collections.abc import Sequence, Set

from memstream.agents.answering.evidence import SourceTurn, locate
from memstream.agents.answering.reader.quantities import number_of
from memstream.agents.answering.reader.task import REFUSAL
from memstream.agents.text.english.verbs import forms_of
from memstream.storage.lexical_terms import STOP_WORDS, stems, terms, words

Word = frozenset[str]
"""The terms that one word may appear as."""

_SHARED_START = 4  # letters, by which "roof" is found in "roofers" and "audit" in "auditors"
_REWORDED_SHARE = 1 / 3  # of an answer's plain words, which the model may have put in its own way


def supported(answer: str, sources: Sequence[SourceTurn], choices: str = "") -> str | None:
    """The answer in its turn's own spelling, or None if it has a name, a number or a gist that no turn holds.

    `choices` is the question, whose words an answer may repeat.
    """
    for source in sources:
        answer = re.sub(rf"^{re.escape(source.turn.label)}: ", "", answer)
    said = [word for word in re.findall(r"[^\W_]+", answer) if word.lower() not in STOP_WORDS]
    if (
        not re.search(r"\w", answer)
        or REFUSAL in answer.lower()
        or answer.lower().removeprefix("the ") in ("user", "assistant")
    ):
        return None
    for source in sources:
        if spelt := locate(answer, source.told):
            return spelt
    text = " ".join(f"{source.lead_in} {source.turn.label} {source.told}" for source in sources)
    if not said:  # a name such as "The Who" or "IT"
        return answer if answer != answer.lower() and answer in text else None
    held, asked = set(terms(text)), set(terms(choices))
    numbers = {number_of(word) for word in words(text)}
    missing = [
        word
        for word in said
        if not holds(held | asked, forms(word))
        and (number_of(word) is None or number_of(word) not in numbers)
    ]
    invented = any(word[0].isupper() or word[0].isdigit() or number_of(word) for word in missing)
    in_a_turn = any(holds(held, forms(word)) or number_of(word) for word in said)
    return answer if in_a_turn and not invented and len(missing) <= _REWORDED_SHARE * len(said) else None


def only_repeats(answer: str, question: str) -> bool:
    """Whether it has no word that the question lacks. That is no fault where the question offers a choice."""
    return " or " not in question and set(terms(answer)) <= set(terms(question))


def forms(word: str) -> Word:
    return frozenset(term for form in forms_of(word.lower()) for term in terms(form))


def words_in(phrase: str) -> list[Word]:
    """Its words that carry meaning, each once."""
    said = (frozenset(stems(list(forms_of(word)))) for word in words(phrase) if word not in STOP_WORDS)
    return [word for word in dict.fromkeys(said) if word]


def holds(held: Set[str], word: Word) -> bool:
    if not held.isdisjoint(word):
        return True
    return any(
        min(len(term), len(form)) >= _SHARED_START and (term.startswith(form) or form.startswith(term))
        for form in word
        if form.isalpha()
        for term in held
    )


def coverage(phrase: Sequence[Word], text: str) -> float:
    """The share of a phrase's words that the text holds."""
    held = set(terms(text))
    return sum(holds(held, word) for word in phrase) / len(phrase) if phrase else 0.0
