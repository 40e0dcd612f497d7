"""Finds the separate things or occasions of one kind across sessions, to count them or put them in order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn
from memstream.agents.answering.reader import confidence, named_time
from memstream.agents.answering.reader.amounts import fitting
from memstream.agents.answering.reader.events import dates_in, day_of
from memstream.agents.answering.reader.quantities import TIME_UNIT
from memstream.agents.answering.reader.support import Word, coverage, supported, words_in
from memstream.agents.answering.reader.task import Task
from memstream.agents.text.dates.mentions import resolve
from memstream.agents.text.english.verbs import is_participle, is_past
from memstream.agents.text.english.words import AUXILIARIES, FUNCTION_WORDS
from memstream.agents.text.sentences import is_question, sentence_spans
from memstream.core.time import Interval
from memstream.storage.lexical_terms import terms, words

_HOW_MANY = re.compile(r"\b(?:how many|(?:the|total) number of) ([^?.!]+)", re.IGNORECASE)
_OCCASIONS = re.compile(r"^(?:times|occasions) ", re.IGNORECASE)
_NOT_COUNTED = re.compile(
    rf"^(?:(?:{TIME_UNIT})s|\w+ (?:an?|per|each|every) (?:{TIME_UNIT}))\b", re.IGNORECASE
)
_HEARSAY = re.compile(
    r",? ?\b(?:(?:going by|according to) what .*|(?:that |have |did )?(?:i|we)(?:'ve| have)? (?:t(?:old"
    r"|ell) you|mentioned|said|reported)(?: about| that)?"
    r"|in total|in all|altogether|so far|different|separate)\b",
    re.IGNORECASE,
)
_ONE_MORE = re.compile(r"\b(?:another|again|one more|second|third|fourth|fifth|sixth)\b", re.IGNORECASE)
_ORDINALS = "second third fourth fifth sixth seventh eighth ninth tenth".split()
_NOT_YET = re.compile(
    r"\b(?:will|going to|gonna|plan(?:ning)? (?:to|on)|thinking (?:of|about)|want to|wanna|might|would|if"
    r"|upcoming"
    r"|considering|looking (?:for|to)|never|didn'?t|cancell?ed|missed|nearly|almost)\b",
    re.IGNORECASE,
)
_SEARCHED, _READ = 16, 10
_LEAST_CHANCE = 0.3  # under a half, since a turn that repeats another is dropped afterwards


@dataclass(frozen=True, slots=True, kw_only=True)
class Instance:
    source: SourceTurn
    sentence: str
    name: str  # what the turn calls it
    day: date
    named_day: bool
    signals: dict[str, float]

    @property
    def chance(self) -> float:
        return confidence.chance(confidence.INSTANCE, self.signals)


def things_counted(task: Task) -> str | None:
    """What follows "how many", as in "concerts did I go to"."""
    found = _HOW_MANY.search(task.question.text)
    return found[1] if found else None


def can_count(task: Task) -> bool:
    """The number of turns that tell of something is not a length of time, nor how often it happens."""
    things = things_counted(task)
    return bool(things) and not _NOT_COUNTED.search(things or "")


def states_their_number(task: Task, source: SourceTurn) -> bool:
    """As in "I have read four novels", or "novels? I have read four so far". "Four chapters" does not."""
    kind, text = _kind(_plain(task, things_counted(task) or "")), source.told
    times = bool(_OCCASIONS.match(things_counted(task) or ""))
    for quantity in fitting(task.question.text, source):
        following = " ".join(re.split(r"[,.;!?]", text[quantity.start :].replace(",0", "0"))[0].split()[:5])
        named = quantity.unit == "time" if times else coverage(kind, following) > 0
        bare = not quantity.unit or quantity.unit in FUNCTION_WORDS | {"different"} or "ones" in following
        if quantity.value != 1 and (named or (bare and coverage(kind, text) > 0)):
            return True
    return False


def count(task: Task) -> DraftAnswer | None:
    things = things_counted(task) or ""
    possible = mentions(task, things)
    if not (found := _separate(possible, things)):
        return None
    # "My third marathon" shows that there were three, though only some were told of.
    noun = "|".join(
        map(re.escape, ["time", *(form for word in _kind(_plain(task, things)) for form in word)])
    )
    nth = re.compile(rf"\b({'|'.join(_ORDINALS)}) (?:\w+ )?(?:{noun})")
    latest = max(found, key=lambda one: one.day)
    least = _ORDINALS.index(told[1]) + 2 if (told := nth.search(latest.sentence.lower())) else 0
    doubt = sum(min(one.chance, 1 - one.chance) for one in possible)
    cited = [one.source for one in found]
    signals = {
        "doubt": doubt,
        "alone": len(found) == 1,
        "near_miss": max((one.chance for one in possible if one.chance < _LEAST_CHANCE), default=0.0),
        "weakest": min(one.chance for one in found),
        "its_words": min(one.signals["its_words"] for one in found),
    }
    return confidence.draft(str(max(len(found), least)), cited, "count", **signals)


def find(task: Task, things: str) -> list[Instance]:
    """Each instance once, from its likeliest turn."""
    return _separate(mentions(task, things), things)


def _separate(possible: Sequence[Instance], things: str) -> list[Instance]:
    kept: list[Instance] = []
    asked = set(terms(things))
    for one in sorted(possible, key=lambda one: -one.chance):
        if one.chance >= _LEAST_CHANCE and not any(_same(one, other, asked) for other in kept):
            kept.append(one)
    return kept


def mentions(task: Task, things: str) -> list[Instance]:
    """Every turn that may tell of one, with the signals that say whether it does."""
    plain, period = _plain(task, things), _period(task)
    sought = _OCCASIONS.sub("", plain)
    # Told that it is a count, recall spreads over the sessions, and keeps the same words on another day.
    pool = task.with_quoted(task.find(f"how many {sought}", _SEARCHED)[:_READ])
    question = f"When {sought}?" if _OCCASIONS.match(plain) else f"Which {plain}?"
    replies = task.ask(question, [task.short_record(source) for source in pool])
    kind, all_words = _kind(plain), words_in(sought)
    found = []
    for source, reply in zip(pool, replies, strict=True):
        name = supported(reply.text, [source]) or ""
        text, said = source.told, source.turn.said_at.date()
        start, end = max(
            sentence_spans(text),
            key=lambda span: (
                coverage(all_words, part := text[slice(*span)])
                + (bool(name) and name in part) / 2
                - is_question(part) / 4
            ),
        )
        sentence = text[start:end].strip()
        dated = [mention for mention in dates_in(source) if start <= mention.start < end]
        day, slack = day_of(dated[0], source) if dated else (said, 0)
        outside = period and not (
            -slack <= (day - period.start.date()).days
            and (not dated or (day - period.end.date()).days <= slack)
        )
        signals = {
            "answerable": confidence.log_odds(1 - reply.refusal),
            "relevance": source.evidence.relevance,
            "behind_the_best": max(source.evidence.score - pool[0].evidence.score, -8.0),
            "its_kind": coverage(kind, text),
            "its_words": coverage(all_words, sentence),
            "past": float(any(is_past(word) or is_participle(word) for word in words(sentence))),
            "dated": float(bool(dated) and day <= said),
            "one_more": float(bool(_ONE_MORE.search(sentence))),
            "not_yet": float(day > said or bool(_NOT_YET.search(sentence))),
            "asked": float(is_question(sentence)),
        }
        if not outside:
            found.append(
                Instance(
                    source=source,
                    sentence=sentence,
                    name=name or sentence,
                    day=day,
                    named_day=bool(dated),
                    signals=signals,
                )
            )
    return _compared(task, found) if found else []


def _compared(task: Task, found: Sequence[Instance]) -> list[Instance]:
    """A turn may tell of one in none of the question's words, and still be like the clearest that does."""
    best = max(one.signals["answerable"] for one in found)
    clearest = max(found, key=lambda one: one.signals["answerable"] + 5 * one.signals["relevance"])
    others = [
        one for one in task.find(clearest.sentence, _SEARCHED) if one.turn.id != clearest.source.turn.id
    ]
    alike = {source.turn.id: 1 / rank for rank, source in enumerate(others, 1)} | {clearest.source.turn.id: 1}
    return [
        replace(
            one,
            signals=one.signals
            | {
                "less_answerable": best - one.signals["answerable"],
                "like_the_clearest": alike.get(one.source.turn.id, 0.0) ** 0.5,
                "same_day": float(
                    one is not clearest
                    and one.source.turn.said_at.date() == clearest.source.turn.said_at.date()
                ),
            },
        )
        for one in found
    ]


def _plain(task: Task, things: str) -> str:
    """Without the time that it names, which is checked by rule, and without asides such as "so far"."""
    return " ".join(_HEARSAY.sub(" ", named_time.without_it(things, task.now)).split())


def _period(task: Task) -> Interval | None:
    found = resolve(task.question.text, task.now, assume_past=True)
    if len(found) != 1 or re.search(r"\b(?:before|after|until) $", task.question.text[: found[0].start]):
        return None
    return found[0].interval


def _kind(plain: str) -> Sequence[Word]:
    """The noun that is counted, which is the last word before the verb. For occasions, the event's words.

    In "jars of honey" and "kinds of bird", a turn may put its number before either noun.
    """
    said = words(plain)
    if _OCCASIONS.match(plain):
        return words_in(" ".join(said[1:]))
    end = next(
        (at for at, word in enumerate(said) if at and word in AUXILIARIES | FUNCTION_WORDS - {"of"}),
        len(said),
    )
    nouns = (word for part in " ".join(said[:end]).split(" of ", 1) for word in words_in(part)[-1:])
    return [either] if (either := frozenset[str]().union(*nouns)) else []


def _same(one: Instance, other: Instance, asked: set[str]) -> bool:
    """People return to a thing later in a conversation, and call it by the same name in a later one."""
    if one.named_day and other.named_day:
        return one.day == other.day and not _names_differ(one, other, asked)
    later = max(one, other, key=lambda instance: instance.source.moment)
    if _ONE_MORE.search(later.sentence):
        return False
    first, second = one.source.turn, other.source.turn
    together = first.conversation == second.conversation and first.said_at.date() == second.said_at.date()
    shared = (set(terms(one.name)) & set(terms(other.name))) - asked
    return together or (bool(shared) and not _names_differ(one, other, asked))


def _names_differ(one: Instance, other: Instance, asked: set[str]) -> bool:
    first, second = (set(terms(instance.name)) - asked for instance in (one, other))
    return 2 * len(first & second) < min(len(first), len(second))
