"""Splits a question, by rules, into what is sought and the frame that valid evidence fits."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from memstream.agents.formation.dates import resolve
from memstream.agents.formation.english.names import names_in
from memstream.agents.formation.english.verbs import forms_of
from memstream.agents.formation.english.words import INTERJECTIONS, word_set
from memstream.storage.lexical_terms import STOP_WORDS, stems, terms, words

Speaker = tuple[str | None, str]
"""A name and a role."""
Period = tuple[float, float]
"""In seconds since the epoch."""

READ_CHARS = 2000  # of a question. Of a longer one, these are its start and its end.
_NEAR_SECONDS = 31 * 86_400
_MOST_PERIODS = 8

_PLEASANTRIES = INTERJECTIONS | word_set(
    "good great nice fine awesome perfect sounds got much lot welcome morning evening night thx ty appreciate"
)
_ASKS_WHEN = re.compile(
    r"\bwhen\b(?= (?:[a-z']+ )?(?:did|do|does|is|was|were|are|will|has|have)\b)|^when\b"
    r"|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date)\b|\bhow many (?:day|week|month|year)s\b"
)
_ASKS_NAME = re.compile(r"^(?:\w+ )?(?:where|who|which)\b|\b(?:names?|named|called|title)\b")
_OF_THE_PAST = re.compile(
    r"\b(?:did|was|were|had|when|used to|before|previous(?:ly)?|former(?:ly)?|earlier|first|ever"
    r"|originally|old"
    r"|(?:has|have)\b.{0,40}\b\w+ed)\b"
)
_OF_THE_PRESENT = re.compile(r"\b(?:now|nowadays|current(?:ly)?|these days|still|latest)\b")
_WHAT_YOU_SAID = re.compile(
    r"\b(?:did|had) you\b|\byou(?:'ve| have| had| just| once| also)?"
    r" (?:[a-z]+[a-df-z]ed|said|told|gave|wrote|made|sent)\b"
    r"|\byour (?:\w+ )?(?:advice|answer|reply|response|suggestion|recommendation|explanation|list|tip)s?\b"
    r"|\bthe assistant\b"
)
_WHAT_WE_SAID = re.compile(
    r"\bremind me\b|\b(?:our|previous|last|earlier) (?:\w+ )?(?:chat|conversation|discussion)\b"
    r"|\bwe (?:\w+ )?(?:discuss|talk|spoke|chat|decid|agree|came up)"
)
_SPOKEN_OF = r"(?:['’]s\b| (?:is|was|has|had|and I|[a-z]+ed|[a-z]{3,}s|got|went|will|just)\b)"
_FIRST_PERSON = word_set("i me my mine myself")
_MONTH = re.compile(r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Ground:
    """What the space holds. A condition that nothing here could meet is not applied."""

    speakers: Sequence[Speaker]
    span: Period | None
    now: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Frame:
    people: tuple[str, ...] = ()  # speakers' names as the question spells them, its subject first
    speakers: tuple[frozenset[Speaker], ...] = ()  # who each of them may be. Or, with no people, a role.
    periods: tuple[Period, ...] = ()
    names: tuple[str, ...] = ()  # places and other entities
    asks_when: bool = False
    asks_name: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    text: str
    sought: str  # what is embedded
    words: tuple[tuple[str, ...], ...]  # each as the terms that it may appear as
    frame: Frame
    of_the_present: bool
    small_talk: bool

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(form for forms in self.words for form in forms)


def shortened(question: str) -> str:
    half = READ_CHARS // 2
    return question if len(question) <= READ_CHARS else f"{question[:half]} {question[-half:]}"


def read(text: str, ground: Ground | None) -> Query:
    """With no `ground`, no condition is applied."""
    if ground is None:
        return query_of(text, Frame())
    periods, phrases = periods_in(text, ground)
    people = people_in(text, ground.speakers)
    lowered = text.lower().replace("’", "'")
    frame = Frame(
        people=tuple(people),
        speakers=tuple(people.values()) or _role_meant(lowered, ground.speakers),
        periods=periods,
        names=tuple(name for name in names_in(text) if name not in people),
        asks_when=bool(_ASKS_WHEN.search(lowered)),
        asks_name=bool(_ASKS_NAME.search(lowered)),
    )
    return query_of(text, frame, phrases)


def query_of(text: str, frame: Frame, dates: Iterable[str] = ()) -> Query:
    """The frame's people are left out of what is sought: people greet each other by name."""
    sought = text
    for name in frame.people:
        sought = re.sub(rf"{_whole(name)}(?:['’]s)?", "", sought, flags=re.IGNORECASE)
    sought = " ".join(sought.split()) if terms(sought) else text
    undated = sought
    for phrase in dates:
        undated = undated.replace(phrase, " ")
    said = [word for word in words(undated) if word not in STOP_WORDS]
    lowered = text.lower()
    return Query(
        text=text,
        sought=sought,
        words=tuple(dict.fromkeys(tuple(sorted(set(stems(list(forms_of(word)))))) for word in said)),
        frame=frame,
        of_the_present=not frame.periods
        and bool(_OF_THE_PRESENT.search(lowered) or not _OF_THE_PAST.search(lowered)),
        small_talk=bool(said) and _PLEASANTRIES.issuperset(said),
    )


def people_in(text: str, speakers: Sequence[Speaker]) -> dict[str, frozenset[Speaker]]:
    """Speakers named in full or by their first name, in the order of the text."""
    lowered = text.lower()
    found: dict[tuple[int, str], set[Speaker]] = {}
    for name, role in speakers:
        for form in (name.strip(), name.split()[0]) if name else ():
            # "Will" and "Me" are also words, so there the capital must be on a word that opens no sentence.
            common = form.lower() in STOP_WORDS or form.lower() in ("may", "assistant", "user")
            pattern = rf"(?<=[a-z] ){_whole(form.title())}" if common else f"(?i:{_whole(form)})"
            if form.lower() in lowered and (match := re.search(pattern, text)):
                found.setdefault((match.start(), match[0]), set()).add((name, role))
                break
    longest = {start: (spelt, frozenset(found[start, spelt])) for start, spelt in sorted(found)}
    return dict(longest.values())


def spoken_of(names: Iterable[str]) -> re.Pattern[str]:
    """One person may tell of another. That differs from calling them by name."""
    return re.compile(rf"\b(?i:{'|'.join(map(re.escape, names))}){_SPOKEN_OF}")


def periods_in(text: str, ground: Ground) -> tuple[tuple[Period, ...], list[str]]:
    """The times that the text names, and its words for those within the space's own time."""
    if ground.span is None:
        return (), []
    first, last = ground.span
    mentions = resolve(text, ground.now)
    if last < ground.now.timestamp() - _NEAR_SECONDS:
        # Asked long after the last turn, "in June" may mean the last June that the space knows.
        then = resolve(text, datetime.fromtimestamp(last, ground.now.tzinfo)) if mentions else []
        mentions += [m for m in then if m not in mentions and _MONTH.search(text, m.start, m.end)]
    periods = [(m.interval.start.timestamp(), m.interval.end.timestamp()) for m in mentions[:_MOST_PERIODS]]
    phrases = [
        text[mention.start : mention.end]
        for mention, (start, end) in zip(mentions, periods, strict=False)
        if first - _NEAR_SECONDS <= end and start <= last + _NEAR_SECONDS
    ]
    return tuple(periods), phrases


def _role_meant(lowered: str, speakers: Sequence[Speaker]) -> tuple[frozenset[Speaker], ...]:
    """To an assistant, "I" is the user and "you" is itself."""
    if _WHAT_YOU_SAID.search(lowered):
        role = "assistant"
    elif not _WHAT_WE_SAID.search(lowered) and (
        "the user" in lowered or not _FIRST_PERSON.isdisjoint(words(lowered))
    ):
        role = "user"
    else:
        return ()
    meant = frozenset(speaker for speaker in speakers if speaker[1] == role)
    return (meant,) if meant else ()


def _whole(name: str) -> str:
    """Unspaced scripts have no word boundary, so only a neighbour in a spaced alphabet spoils a match."""
    letter = r"[0-9A-Za-z\u00c0-\u052f]"
    return rf"(?<!{letter}){re.escape(name)}(?!{letter})"
