"""Likes and dislikes: a slot for each thing, so that one never displaces another."""

import re

from memstream.agents.formation.attributes.reading import Reading, Statement, rule
from memstream.agents.formation.english.sentences import revealed
from memstream.agents.formation.english.words import (
    DETERMINERS,
    FUNCTION_WORDS,
    content_words,
    folded,
    stem,
)
from memstream.core.ids import digest

_FAN = r"(?:(?:much of|such|quite) )?an? (?:\w+ ){0,2}(?:fan|lover)"
_LIKES = rule(
    rf"(?:like|love|enjoy|adore|prefer|(?:be )?(?:liking|loving|enjoying)(?= )|(?:be|became|become) {_FAN} of|care for(?=.* any ?more)"
    r"|be (?:that |big |much )?(?:into|fond of|keen on|crazy about|mad about|passionate about|obsessed with|hooked on|addicted to)"
    r"|(?:got|gotten|be getting) (?:really |back )*into(?= (?!an? |the |trouble|bed|college|university|(?-i:[A-Z])))|(?:fell|fallen) in love with(?= (?-i:[a-z]))"
    r"|(?:started|grown|grew|come|came|learned|learnt) (?:to (?:like|love|enjoy)|liking|loving|enjoying)|cannot get enough of) "
)
_HAS_LIKED = rule(r"(?:liked|loved|enjoyed) ")
_DISLIKES = rule(
    r"(?:hate|dislike|detest|loathe|despise|(?:cannot|can no longer|can not) (?:really |even )?(?:stand|bear|stomach|abide)"
    r"|(?:be|got|gotten|grew|grown) (?:so |really )?(?:sick(?: and tired)? of|tired of|bored (?:of|with)|fed up with)|be (?:over(?= (?!\d|the|at|in))|done with(?=.* (?:for good|forever)))"
    r"|(?:gone|went) off|lost (?:all |my )?(?:interest in|taste for|love for)|(?:fell|fallen) out of love with"
    r"|(?:started|grown|grew|come|came) (?:to (?:hate|dislike)|hating)) "
)
_A_FAN = rule(
    r"be (?:(?:much of|such) )?an? (?:(?:big|huge|massive|real|lifelong|total) )*(?P<thing>[\w' -]{2,30}?) (?:fan|lover|person)\b"
)
_NOT_MY_THING = rule(
    r"(?P<thing>[\w' -]{2,40}?) (?:(?:is|are) (?:just |really |now )*(?P<not>not |no longer )?(?:really )?(?:my (?:thing|jam|passion|cup of tea)|for me(?= any ?more|$))"
    r"|(?P<bores>bores me|(?:does|do) not do it for me|(?:does|do) nothing for me)|(?:has|have) (?:really )?grown on me)"
)
_THING_ENDS = rule(
    r"[,;(]| (?:because|when|whenever|since|but|so|as|now|nowadays|any ?more|any longer|these days|lately|again|too|a lot|a bit|very much"
    r"|at all|at the moment|right now|more|over|than|that much|much|either|after all|anyway|recently|though|which|really|instead"
    r"|with a passion|all that|the most|most|best|for (?:good|years|ages|\w+ years)|(?:last|this) (?:year|month|week))\b"
)
_USUAL_WAY = rule(
    r"^(?:to )?(?:listen(?:ing)? to|eat(?:ing)?|drink(?:ing)?|the taste of|go(?:ing)?(?= \w+ing\b)|do(?:ing)?) |(?<=\w) (?:music|food)$"
)
_NOT_A_THING = rule(
    r"(?:it|that|this|these|those|them|him|her|you|your|how|what|when|where|why|the (?:way|idea|fact|sound of|look|thought|pic|photo)"
    r"|to (?:say|admit|ask|think|bother|break|tell|know|hear|see)|myself|every|all of|both|being able)\b"
)
_PAIRS = rule(
    r"fish and chips|rock and roll|mac(?:aroni)? and cheese|salt and \w+|r and b|rhythm and blues|drum and bass|gin and tonic|arts and crafts|black and white|sweet and sour|peace and quiet|(?-i:[A-Z]\w+ and (?:the )?[A-Z])"
)
_LIST_ENDS = rule(r"(?: (?:now|any ?more|these days|a lot|too|very much|so much|as well))*$")
_PRONOUN = rule(r"\b(?:it|them)(?= ?(?:$|now|any ?more|these days|again|at all))")


def read(statement: Statement) -> Reading | None:
    found = _liking(statement)
    if not found:
        return None
    thing, liked = found
    words = folded(_USUAL_WAY.sub("", revealed(thing)))
    key = " ".join(stem(word) for word in words if word not in DETERMINERS and word != "to")
    # The facet is the thing's own, so that a correction which is filed in this slot is never displaced.
    return Reading("likes", {digest(key, length=12): [key]}, not liked, key)


def one_by_one(statement: Statement) -> list[str]:
    """ "I like jazz and chess" as two clauses, so that either can change alone."""
    predicate = statement.predicate
    match = predicate and (_LIKES.match(predicate.text) or _DISLIKES.match(predicate.text))
    if not predicate or not match:
        return [statement.text]
    rest = predicate.text[match.end() :]
    things = _LIST_ENDS.sub("", rest, count=1)
    items = re.split(r",? (?:and|or) |, ", things.removeprefix("both "))
    short = all(
        0 < len(item.split()) <= 3 and item.split()[0] not in FUNCTION_WORDS - {"the"} for item in items
    )
    shares_a_word = (
        len(items[0].split()) > 1
        and items[0].split()[0].endswith("ing")
        and not all(item.split()[0].endswith("ing") for item in items if item)
    )
    if (
        not short
        or shares_a_word
        or len(items) > 8
        or _PAIRS.search(things)
        or not re.search(" (?:and|or) ", things)
    ):
        return [statement.text]
    return [statement.text.removesuffix(rest) + item + rest[len(things) :] for item in items]


def with_thing_named(clause: str, previous: Statement) -> str:
    """Fills in the "it" of "I used to love jazz, but I cannot stand it now"."""
    predicate = previous.predicate
    match = predicate and (
        _LIKES.match(predicate.text) or _DISLIKES.match(predicate.text) or _HAS_LIKED.match(predicate.text)
    )
    if not predicate or not match or not (thing := _thing(predicate.text[match.end() :])):
        return clause
    return _PRONOUN.sub(lambda _: thing, clause, count=1)


def _liking(statement: Statement) -> tuple[str, bool] | None:
    predicate = statement.predicate
    if not predicate:
        match = _NOT_MY_THING.match(statement.text)
        thing = _thing(match["thing"]) if match else ""
        return (thing, not (match["not"] or match["bores"])) if match and thing else None
    text = predicate.text
    if match := _DISLIKES.match(text):
        thing = _thing(text[match.end() :])
        return (thing, False) if thing and not predicate.denied else None  # not hating is not liking
    if predicate.negated and predicate.former:
        return None
    if match := _LIKES.match(text) or (
        _HAS_LIKED.match(text) if predicate.perfect or predicate.negated else None
    ):
        thing = _thing(
            re.sub(r" to (?=\w+(?: \w+)?$)", ", ", text[match.end() :])
            if text.startswith("prefer")
            else text[match.end() :]
        )
    else:
        thing = (
            _thing(match["thing"])
            if (match := _A_FAN.match(text))
            and not re.search("(?:good|bad|nice|kind|happy|private|\\w{4}(?:ive|ful|ent|al|ed)) person", text)
            else ""
        )
    return (thing, not predicate.denied) if thing else None


def _thing(text: str) -> str:
    thing = _THING_ENDS.split(text, maxsplit=1)[0].strip()
    named = (
        content_words(revealed(thing))
        or (0 < len(thing) <= 3 and thing.lower() not in FUNCTION_WORDS)
        or thing in ("mornings", "summer", "winter", "spring", "autumn")
    )
    return thing if named and not _NOT_A_THING.match(thing) and not re.search(r"\byour?\b", thing) else ""
