"""Answers a closed question, and never against the words that it cites."""

import re
from collections.abc import Sequence

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn, best_sentence
from memstream.agents.answering.reader import confidence
from memstream.agents.answering.reader.support import Word, holds, words_in
from memstream.agents.answering.reader.task import Task, words_of
from memstream.storage.lexical_terms import terms

_PROMPT = "{}\n\nBased on the text above, answer the question. {}"
_CANNOT_TELL = "it is not possible to tell"
_BOTH = re.compile(r"\bboth ", re.IGNORECASE)
# From a word of denial to the end of its clause.
_DENIED = re.compile(
    r"(?:\b(?:no(?![,.!]| (?:doubt|wonder|problem|idea))|not(?! (?:only|just|sure))|never|cannot|without"
    r"|nor|avoid\w*|(?:allergic|intolerant) to|quit|stopped|g[ai]ven? up"
    r"|(?:do|does|did|ca|wo|is|are|have|has)nt)\b|n['’]t\b(?! (?:wait|believe|stop|help)))"
    r"(?:(?!\b(?:but|because|since|so|though|although|except|and (?:i|we|now))\b)[^,.;:!?()—])*",
    re.IGNORECASE,
)


def answer(task: Task) -> DraftAnswer | None:
    question = task.question
    # A turn about something else is enough to turn the model's yes into a no.
    related = [source for source in task.fitting(task.told) if question.terms & words_of(source)]
    if not related:
        return None
    if each := _of_each(task):
        chances = min((_chances(task, text, [source]) for text, source in each), key=lambda one: one["yes"])
        related = [source for _, source in each]
    else:
        chances = _chances(task, question.text, related)
    verdict = max(chances, key=chances.__getitem__)

    def draft(text: str, *cited: SourceTurn) -> DraftAnswer | None:
        if text == _CANNOT_TELL:
            return None
        return confidence.draft(text, cited, "yes_or_no", verdict=chances[verdict])

    if related[0].turn.kind == "document":
        return draft(verdict, *related[:2])
    asked = [
        word for word in words_in(question.text) if word not in words_in(" ".join(question.frame.people))
    ]
    # Of the turns that hold most of the question, the newest has the last word.
    cited = max(related, key=lambda s: (len(_held(asked, s.told)), s.turn.role == "user", s.moment))
    quote = best_sentence(cited.told, question.terms)
    denied = _held(asked, " ".join(_DENIED.findall(quote)))
    affirmed = _held(asked, _DENIED.sub(" ", quote))
    if denied - affirmed and not _DENIED.search(question.text):
        if not affirmed - denied:
            return draft("no", cited)
        if verdict == "yes":  # part is denied and part is not, so the words themselves are the safe answer
            return draft(quote, cited)
    elif verdict == "no" and len(affirmed) == len(asked) and not _DENIED.search(question.text):
        return draft(quote, cited)
    return draft(verdict, cited)


def _chances(task: Task, question: str, sources: Sequence[SourceTurn]) -> dict[str, float]:
    return task.choose(_PROMPT.format(task.record(sources), question), ("yes", _CANNOT_TELL, "no"))


def _of_each(task: Task) -> list[tuple[str, SourceTurn]]:
    """Asked of "both A and B", the model says yes if one is so. So each is asked of its own document."""
    text = task.question.text
    titled = {re.sub(r" \(.*", "", s.turn.title): s for s in reversed(task.sources) if s.turn.title}
    if not (titled and _BOTH.search(text)):
        return []
    title = "|".join(map(re.escape, sorted(titled, key=len, reverse=True)))
    if not (pair := re.search(rf"\b({title}) and (?:the )?({title})\b", text)):
        return []
    return [
        (_BOTH.sub("", f"{text[: pair.start()]}{name}{text[pair.end() :]}"), titled[name])
        for name in pair.groups()
    ]


def _held(asked: list[Word], text: str) -> set[Word]:
    held = set(terms(text))
    return {word for word in asked if holds(held, word)}
