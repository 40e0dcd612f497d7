"""Parses a question by rules: what is sought, the frame that evidence should fit, and the kind of answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from memstream.agents.text.dates.mentions import DateMention, resolve
from memstream.agents.text.english.names import names_in
from memstream.agents.text.english.verbs import forms_of
from memstream.agents.text.english.words import AUXILIARIES, FUNCTION_WORDS, INTERJECTIONS, word_set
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
_ASKS_AMOUNT = re.compile(r"\bhow (?:many|much|long|old)\b")
_GATHERS = re.compile(r"\bhow (?:many|much|often)\b|\b(?:total|average|order|list|all (?:the|my))\b|\bsummar")
_OF_OCCASIONS = re.compile(r"\bhow (?:many|often)\b|\b(?:first|last) time\b|\b(?:days|dates|order)\b")
_COMPARING = re.compile(r"\b(?:between|or|than|versus|vs|compared?)\b")
_COMPARISONS = tuple(
    re.compile(pattern.replace("THING", r"([^,:;?.]{2,120})"))
    for pattern in (
        r"\bbetween THING and THING",
        r"[,:] THING,? or THING",
        r"\bcompare THING (?:and|to|with) THING",
        r"THING (?:than|versus|vs\.?|compared (?:to|with)|or) THING",
    )
)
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
    r"\b(?:our|previous|last|earlier) (?:\w+ )?(?:chat|conversation|discussion)\b"
    r"|\bwe (?:\w+ )?(?:discuss|talk|spoke|chat|decid|agree|came up)|\bsummar"
)
_OF_MY_OWN = re.compile(r"\bmy\b|\b(?:what|where|when|who|which|how)(?: \w+){0,2} i\b")
_WHAT_I_SAID = re.compile(
    r"\bi(?:'ve| have| had| first| ever)? (?:mention|sa(?:y|id)|t(?:ell|old)|ask|rais|bring|brought)\w*\b"
    r"(?! (?:if|whether)\b)"
)
_SPOKEN_OF = r"(?:['’]s\b| (?:is|was|has|had|and I|[a-z]+ed|[a-z]{3,}s|got|went|will|just)\b)"
_FIRST_PERSON = word_set("i me my mine myself")
_OF_US = re.compile(r"(?i)\b(?:we|our)\b")
_MONTH = re.compile(r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")

Kind = Literal["when", "list", "closed", "open"]

_UNIT = re.compile(r"\b(?:what|which) (year|month|week|day|date)\b")
_WHEN = re.compile(r"(?:^|[,.!?] )(?:\w+ )?when (?!.*, (?:what|who|where|which|how|why)\b)|\bhow long ago\b")
_POLITE = re.compile(r"(?:do|can|could|would|will) you\b")  # it asks for more than a yes
_SEVERAL = re.compile(
    r"^(?:list|name all)\b|^(?:what|which|who) (?:are|were)\b|^(?:what|where|who|how) (?:has|have) (?!been\b)"
)
_PLURALS = frozenset(("people", "children", "men", "women"))
_SINGULAR = re.compile(r"(?:ss|us|is|'s|series|news|species)$")


@dataclass(frozen=True, slots=True, kw_only=True)
class SpaceSummary:
    """What the space holds. A condition that nothing here could meet is not applied."""

    speakers: Sequence[Speaker]
    span: Period | None
    now: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Frame:
    people: tuple[str, ...] = ()  # speakers' names as the question spells them, its subject first
    speakers: tuple[frozenset[Speaker], ...] = ()  # who each of them may be. Or, with no people, a role.
    periods: tuple[Period, ...] = ()
    names: tuple[str, ...] = ()  # places and other things: the small reader abstains if no source has one
    asks_when: bool = False
    asks_name: bool = False
    asks_amount: bool = False
    of_the_chat: bool = False  # it looks back at what the assistant said, or at a whole discussion
    gathers: bool = False  # it counts, lists, orders or sums up, so its evidence may lie in many sessions
    of_occasions: bool = False  # it asks when or how often
    compared: tuple[str, ...] = ()  # its words for each of the things that it compares


@dataclass(frozen=True, kw_only=True)
class Question:
    text: str
    sought: str  # what is embedded
    words: tuple[tuple[str, ...], ...]  # each as the terms that it may appear as
    frame: Frame
    of_the_present: bool
    small_talk: bool
    dated: bool = False  # it names a time, whether or not the space has turns from then

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(form for forms in self.words for form in forms)

    @property
    def people(self) -> frozenset[Speaker]:
        """The speakers whom it asks about."""
        return frozenset().union(*self.frame.speakers)

    @property
    def personal(self) -> bool:
        """Whether it says "I" or "you" for those speakers, and names nobody."""
        return bool(self.frame.speakers and not self.frame.people)

    @cached_property
    def of_the_assistant(self) -> bool:
        """Whether it asks only what the assistant said, so that facts about the user cannot answer it."""
        return {role for _, role in self.people} == {"assistant"}

    @property
    def about_someone(self) -> bool:
        """Whether it asks about a speaker, or about "us"."""
        return bool(self.frame.speakers or _OF_US.search(self.text))

    @property
    def unit(self) -> str | None:
        """The unit of time that it asks for, as in "which year"."""
        found = _UNIT.search(_lowered(self.text))
        return found[1] if found else None

    @property
    def kind(self) -> Kind:
        lowered = _lowered(self.text).strip()
        return "when" if self.unit or _WHEN.search(lowered) else _kind(lowered, self.dated)


def shortened(question: str) -> str:
    half = READ_CHARS // 2
    return question if len(question) <= READ_CHARS else f"{question[:half]} {question[-half:]}"


def parse(text: str, summary: SpaceSummary | None) -> Question:
    """With no `summary`, no condition is applied."""
    if summary is None:
        return question_of(text, Frame())
    mentions = resolve(text, summary.now, assume_past=True)
    periods, phrases = _periods_of(mentions, text, summary)
    people = people_in(text, summary.speakers)
    lowered = _lowered(text)
    frame = Frame(
        people=tuple(people),
        speakers=tuple(people.values()) or _role_meant(lowered, summary.speakers),
        periods=periods,
        names=tuple(name for name in names_in(text) if name not in people),
        asks_when=bool(_ASKS_WHEN.search(lowered)),
        asks_name=bool(_ASKS_NAME.search(lowered)),
        asks_amount=bool(_ASKS_AMOUNT.search(lowered)),
        of_the_chat=bool(_WHAT_YOU_SAID.search(lowered)) or _of_the_chat(lowered),
        gathers=bool(_GATHERS.search(lowered)) or _kind(lowered.strip(), bool(mentions)) == "list",
        of_occasions=bool(_ASKS_WHEN.search(lowered) or _OF_OCCASIONS.search(lowered) or periods),
        compared=_compared(lowered),
    )
    return replace(question_of(text, frame, phrases), dated=bool(mentions))


def question_of(text: str, frame: Frame, dates: Iterable[str] = ()) -> Question:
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
    return Question(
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


def _periods_of(
    mentions: Sequence[DateMention], text: str, summary: SpaceSummary
) -> tuple[tuple[Period, ...], list[str]]:
    """The times that the text names, and its words for those within the space's own time."""
    if summary.span is None:
        return (), []
    first, last = summary.span
    if last < summary.now.timestamp() - _NEAR_SECONDS:
        # Asked long after the last turn, "in June" may mean the last June that the space knows.
        then = (
            resolve(text, datetime.fromtimestamp(last, summary.now.tzinfo), assume_past=True)
            if mentions
            else []
        )
        mentions = [
            *mentions,
            *(m for m in then if m not in mentions and _MONTH.search(text, m.start, m.end)),
        ]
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
    elif not _of_the_chat(lowered) and (
        "the user" in lowered or not _FIRST_PERSON.isdisjoint(words(lowered))
    ):
        role = "user"
    else:
        return ()
    meant = frozenset(speaker for speaker in speakers if speaker[1] == role)
    return (meant,) if meant else ()


def _of_the_chat(lowered: str) -> bool:
    """Whether it looks back at what was said, and not at what the asker alone said or has."""
    if _WHAT_I_SAID.search(lowered):
        return False
    return bool(_WHAT_WE_SAID.search(lowered) or ("remind me" in lowered and not _OF_MY_OWN.search(lowered)))


def _compared(lowered: str) -> tuple[str, ...]:
    """Each thing by the words that the other lacks."""
    if not _COMPARING.search(lowered):
        return ()
    found = next(filter(None, (pattern.search(lowered) for pattern in _COMPARISONS)), None)
    first, second = (set(words(part)) - STOP_WORDS for part in found.groups()) if found else (set(), set())
    parts = (" ".join(sorted(first - second)), " ".join(sorted(second - first)))
    return parts if all(parts) else ()


def _lowered(text: str) -> str:
    return text.lower().replace("’", "'")


def _whole(name: str) -> str:
    """Unspaced scripts have no word boundary, so only a neighbour in a spaced alphabet spoils a match."""
    letter = r"[0-9A-Za-z\u00c0-\u052f]"
    return rf"(?<!{letter}){re.escape(name)}(?!{letter})"


def _kind(lowered: str, dated: bool) -> Kind:
    opening = re.split(r"\W+", lowered, maxsplit=1)[0].removesuffix("n")
    if opening in AUXILIARIES or f"{opening}n" in AUXILIARIES:
        return "open" if " or " in lowered or _POLITE.match(lowered) else "closed"
    # What happened at one named time is in one place.
    return "list" if not dated and (_SEVERAL.search(lowered) or _asks_for_a_plural(lowered)) else "open"


def _asks_for_a_plural(lowered: str) -> bool:
    """As in "which cities", "what kind of board games" or "what kinds of tea"."""
    if not (opening := re.match(r"(?:\w+ )?(?:what|which) (?:(?:kinds?|types?|sorts?) of )?", lowered)):
        return False
    if opening[0].endswith("s of "):
        return True
    words = lowered[opening.end() :].split()[:5]
    end = next((at for at, word in enumerate(words) if word in FUNCTION_WORDS), 0)
    if not end or words[end] not in AUXILIARIES:
        return False
    head = words[end - 1]
    return head in _PLURALS or (head.endswith("s") and not _SINGULAR.search(head))
