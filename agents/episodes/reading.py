"""Reads one turn: which words are its writer's own, and what those words state."""

import re
from dataclasses import dataclass, replace

from memstream.agents.models.statements import second_look
from memstream.agents.models.statements.model import Statement, statement_model
from memstream.agents.text.english.language import is_english
from memstream.agents.text.english.words import FUNCTION_WORDS, folded, word_set
from memstream.agents.text.machine_text import machine_spans
from memstream.agents.text.secrets import secret_spans
from memstream.agents.text.sentences import blanked
from memstream.core.records import Borrowed, Turn, Voice

_VOICES: dict[str, Voice] = {"paste": "pasted", "if": "supposed", "joke": "joking"}
# A line of `context`, with the indented lines that continue it.
_RECALLED = re.compile(r"\[(?:\d{4}-\d\d-\d\d \d\d:\d\d(?:, \w+)?|document|space)\] .*(?:\n  .*)*")
_QUOTED_OR_CODE = re.compile(r"^ {0,3}>.*(?:\n {0,3}>.*)*|```(?s:.*?)(?:```|\Z)", re.MULTILINE)
_DENIAL_BEFORE = re.compile(r"\b(?:not|never|no longer|\w+n['’]t)\s+\Z", re.IGNORECASE)
_REST_OF_QUOTE = re.compile(r'[^"\n]{0,80}"')
_REST_OF_PHRASE = re.compile(r"(?: [\w'’-]+){1,4}(?=[,.;:!?\n]|$)| [\w'’-]+")
_NEEDS_MORE = word_set("a an the my our of in at to for with from and")
_OPENS_A_SENTENCE = re.compile(r"(?:\A|[.!?\n])\s*(?:\w+ )?\Z")
_DENIED_THAT = re.compile(r"(?:\bnot|n['’]t) (?!forget)\w+ that\s+\Z", re.IGNORECASE)
_GAP = re.compile(" {12,}")
_LONGEST_STATEMENT = 400
_READ_AT_EACH_END = 16_000  # characters
_FEWEST_BORROWED_WORDS = 3


@dataclass(frozen=True, slots=True)
class Reading:
    """`turn` has spaces in place of its secrets and of recalled context, so every offset still holds."""

    turn: Turn
    statements: tuple[Statement, ...] = ()
    borrowed: tuple[Borrowed, ...] = ()

    @property
    def own_words(self) -> Turn:
        """The turn without its pasted text either, and without the gaps."""
        pasted = ((part.start, part.end) for part in self.borrowed if part.voice == "pasted")
        return replace(self.turn, text=_GAP.sub(" … ", blanked(self.turn.text, pasted)))


def read(turn: Turn) -> Reading:
    """It depends on the turn alone, so no order of arrival can change it."""
    secrets = secret_spans(turn.text)
    if turn.role != "user" or turn.kind != "turn":
        return Reading(replace(turn, text=blanked(turn.text, secrets)))
    recalled = [found.span() for found in _RECALLED.finditer(turn.text)]
    text = blanked(turn.text, recalled)
    quoted = [found.span() for found in _QUOTED_OR_CODE.finditer(text)]
    quoted += machine_spans(blanked(text, quoted))
    # Reading takes about as long as embedding, and nobody types this much: the middle of it is left out.
    unread = [(_READ_AT_EACH_END, len(text) - _READ_AT_EACH_END)] if len(text) > 2 * _READ_AT_EACH_END else []
    marked = second_look.mark(statement_model(), blanked(text, [*quoted, *unread]))
    secrets += [(start, end) for start, end, voice in marked.voices if voice == "secret"]
    borrowed = [
        *(Borrowed(turn.id, start, end, "recalled") for start, end in recalled),
        *(Borrowed(turn.id, start, end, "pasted") for start, end in quoted),
        *(
            Borrowed(turn.id, start, end, _VOICES[voice])
            for start, end, voice in marked.voices
            if voice in _VOICES and len(text[start:end].split()) >= _FEWEST_BORROWED_WORDS
        ),
    ]
    barred = [*secrets, *recalled, *quoted]
    statements = (
        statement
        for statement in (_made_whole(found, text) for found in marked.statements)
        if statement.end - statement.start <= _LONGEST_STATEMENT
        and not any(start < statement.end and statement.start < end for start, end in barred)
        and not _claims_nothing(statement, text)
        and is_english(text[max(0, statement.start - 80) : statement.end + 80])
    )
    return Reading(replace(turn, text=blanked(text, secrets)), tuple(statements), tuple(borrowed))


def _claims_nothing(statement: Statement, text: str) -> bool:
    """As in "also", "it is not so that I moved", and "have I moved?".

    "Did I tell you that I moved?" does claim something.
    """
    if FUNCTION_WORDS.issuperset(folded(text[statement.start : statement.end])):
        return True
    if _DENIED_THAT.search(text, max(0, statement.start - 30), statement.start):
        return True
    opens = _OPENS_A_SENTENCE.search(text, max(0, statement.start - 20), statement.start)
    return bool(opens) and text.startswith("?", statement.end) and statement.form == "clause"


def _made_whole(statement: Statement, text: str) -> Statement:
    """Takes in a "not" just before it, and the rest of a phrase or a title that it stops in the middle of."""
    start, end = statement.start, statement.end
    denial = _DENIAL_BEFORE.search(text, max(0, start - 20), start)
    words = text[start:end]
    rest = None
    if words.count('"') % 2:
        rest = _REST_OF_QUOTE.match(text, end)
    elif words.split()[-1].lower() in _NEEDS_MORE:
        rest = _REST_OF_PHRASE.match(text, end)
    return replace(statement, start=denial.start() if denial else start, end=rest.end() if rest else end)
