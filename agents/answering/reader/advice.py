"""Memory cannot advise. Asked to, it gives what the asker said that the advice should take into account."""

import re

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn
from memstream.agents.answering.reader.task import Task
from memstream.agents.text.english.person import FIRST_PERSON
from memstream.agents.text.sentences import is_question, sentences
from memstream.storage.lexical_terms import terms

_ASKS = re.compile(
    r"\b(?:can|could|would|will|do) you (?:\w+ )?(?:recommend|suggest|advise)\b"
    r"|\byou (?:can|could|would) (?:recommend|suggest|advise)\b"
    r"|(?:^|[,.!?] )(?:please |kindly )?(?:recommend|suggest)\b"
    r"|\b(?:any|some|need|give(?: me)?) (?:\w+ ){0,2}(?:tips|ideas|advice|suggestions|recommendations)\b"
    r"|\bdo you think\b",
    re.IGNORECASE,
)
_LEAST_RELEVANCE = 0.2
_MOST_QUOTES = 3


def asks_for_it(task: Task) -> bool:
    """To ask what advice was given is to ask about the past."""
    question = task.question
    return bool(_ASKS.search(question.text)) and not (question.frame.of_the_chat or question.frame.people)


def answer(task: Task) -> DraftAnswer | None:
    """The quotes are the user's own words, so it has no confidence to give."""
    relevant = (
        source
        for source in task.own
        if source.turn.role == "user" and source.evidence.relevance >= _LEAST_RELEVANCE
    )
    quoted = [(source, quote) for source in relevant if (quote := _statement(task, source))][:_MOST_QUOTES]
    if not quoted:
        return None
    quoted.sort(key=lambda pair: pair[0].moment)
    return DraftAnswer(
        "You said: " + " ".join(f"“{quote}”" for _, quote in quoted),
        [source for source, _ in quoted],
        rule="advice",
        note="the question asks for advice, so this is what was said that bears on it",
    )


def _statement(task: Task, source: SourceTurn) -> str | None:
    """Its sentence that is nearest to the question, of those that tell of the speaker and still hold."""
    marked = [mark.text for mark in source.marks]
    own = [
        sentence
        for sentence in map(str.strip, sentences(source.told))
        if FIRST_PERSON.search(sentence)
        and not is_question(sentence)
        and not any(words in sentence or sentence in words for words in marked)
    ]
    return max(own, key=lambda sentence: len(task.question.terms & set(terms(sentence))), default=None)
