"""Where someone lives: one place at a time."""

import re
from dataclasses import asdict, replace

from memstream.agents.formation.attributes.reading import (
    DURATION,
    FOR_A_WHILE,
    LONG_AGO,
    UP_TO_NOW,
    Reading,
    Statement,
    rule,
)
from memstream.agents.formation.english.names import leading_name
from memstream.agents.formation.english.places import Place, known_place
from memstream.agents.formation.english.predicates import Predicate
from memstream.agents.formation.english.words import folded, word_set

_DWELLING = r"(?:house|home|flat|apartment|place|condo|studio|room|cottage|cabin|farm|town|village|city|suburbs?|area)"
_HOW = (
    r"(?:(?:back|over|out|up|down|here|now|right|alone|abroad|home|house|together|permanently|full[- ]time|by myself|on my own"
    r"|(?:all the way|across the country)|with (?:[\w']+ ){0,4}?[\w']+|(?:my|our|the) (?:whole )?(?:family|life)),? ){0,3}"
)
_IN = r"(?:in|near|(?:just )?outside(?: of)?|close to|on(?= the (?:island|outskirts|coast)))"
_LIVES = rule(
    rf"(?:live|reside|(?:be )?(?:living|residing)|be (?:based|located|settled)|be a resident(?= of)) {_HOW}(?:{_IN}|of) "
)
_HAS_LIVED = rule(rf"(?:lived|resided) {_HOW}{_IN} ")
_MOVED = rule(
    rf"(?:moved|relocated|emigrated|immigrated|(?:ended up|finished) moving|made the (?:big )?move) {_HOW}(?:in with \w+(?: \w+)? (?=in ))?"
    rf"(?:(?:from|out of) (?:[\w'.,-]+ ){{1,4}}?)?(?:to|into|in(?= (?-i:[A-Z])))(?: live in)? "
    rf"|(?:settled(?: down)?|be settling) (?:in|into) |(?:left|swapped|traded) (?P<left>(?:[\w'.-]+ ){{1,3}})for "
)
_RENTS = rule(rf"(?:rent|be renting) (?=(?:an?|my|our) (?:[\w-]+ ){{0,3}}{_DWELLING} in )")
_LEFT = rule(r"(?:moved (?:away |out )?(?:from|of)|left(?= .*(?:for good|behind|permanently))) ")
_CALLS_HOME = rule(r"call (?=.* (?:my )?home\b)")
_IS_IN = rule(r"be in (?=.*\b(?:for good|permanently))")
_HOME_IS = rule(
    r"(?:(?:my|our) (?:new |current )?(?:home|house|flat|apartment|place|city|address|home base)|home) is (?:now )?"
    r"(?P<not>no longer |not )?(?:now )?(?:in )?"
)
_IS_HOME = rule(
    r"(?P<place>.{2,40}?) is (?:now )?(?P<not>no longer |not )?(?:(?:my|our) (?:new )?home\b(?! ?town)|home\b(?! to)|where (?:I|we) live)"
)
_WITHIN = rule(
    rf"(?:(?:an?|the|my|our) (?:[\w'-]+,? ){{0,4}}?(?:{_DWELLING}|outskirts|centre|center|heart|middle|north|south|east|west|island|coast|part)"
    r" (?:in|of|near|outside(?: of)?|called) ){0,2}(?:the (?=\w))?(?:(?-i:downtown|central|northern|southern|eastern|western|rural|sunny|beautiful|north|south|east|west) (?=(?-i:[A-Z])))?"
)
_A_DWELLING = rule(rf"(?:an?|the|my|our) (?:[\w'-]+ ){{0,3}}(?:{_DWELLING}|country|countryside|mountains)\b")
_PART_OF_TOWN = re.compile(r"^(?:downtown|central|northern|southern|eastern|western|north|south|east|west) ")
_ADDRESS = rule(r"\d{1,5}[a-z]? [\w' .-]{2,40}?(?:,| in) ")

# What people move to, or live in, without changing their address.
_NOT_PLACES = word_set("""linux windows mac macos ubuntu debian arch fedora android ios iphone python java javascript
    typescript rust go kotlin swift react vue angular postgres postgresql mysql sqlite mongodb kafka aws azure gcp
    kubernetes docker github gitlab git slack teams zoom discord notion obsidian jira gmail outlook excel chrome firefox
    safari vim neovim emacs vscode spotify netflix youtube twitter instagram facebook tiktok mastodon bluesky substack
    wordpress google apple microsoft amazon meta verizon vodafone sales finance hr it support design product research
    tears fear hope denial peace harmony pain shame luxury comfort chaos silence sin debt awe terror bed town city work
    school college class jeans pajamas pyjamas sweatpants hoodies sneakers plan step chapter page section level stage
    phase part question room floor team department division tea coffee decaf nights days shifts remote another
    different better bigger smaller cloud online digital paper cash front side position seat table""")
_ABSTRACT = ("ing", "ment", "tion", "ness", "ity", "ics", "ance", "ence", "ure", "erty", "ism")


def read(statement: Statement) -> Reading | None:
    text, predicate = statement.text, statement.predicate
    if predicate:
        return (
            None
            if predicate.besides and not predicate.changed and " also " in text and "moved" not in text
            else _of_speaker(predicate)
        )
    if match := _HOME_IS.match(text):
        place = _place(text[match.end() :], sure=False)
    elif match := _IS_HOME.match(text):
        place = _place(match["place"], sure=False)
    else:
        return None
    return place and _reading(place, negated=bool(match["not"]))


def _of_speaker(predicate: Predicate) -> Reading | None:
    text = predicate.text
    if match := _LEFT.match(text):
        if not _MOVED.match(text) and not predicate.denied and (place := _place(text[match.end() :])):
            return _reading(place, negated=True)
    moved = _MOVED.match(text)
    settled = predicate.perfect and (predicate.negated or UP_TO_NOW.search(text))
    match = moved or _LIVES.match(text) or _RENTS.match(text) or _CALLS_HOME.match(text) or _IS_IN.match(text)
    match = match or (_HAS_LIVED.match(text) if settled else None)
    if not match:
        return None
    if not predicate.denied and _is_passing(predicate, bool(moved)):
        return None
    if (
        moved
        and moved["left"]
        and not ((known_place(moved["left"]) and predicate.perfect) or "for good" in text)
    ):
        return None  # "I left Turku for Porto on Monday" may be a trip
    rest = text[match.end() :]
    if place := _place(rest):
        return _reading(place, predicate.denied, bool(moved) or predicate.changed)
    if not moved and (dwelling := _A_DWELLING.match(rest)):
        words = folded(dwelling[0])[1:]
        return Reading("home", {"dwelling": words}, predicate.denied, key=" ".join(words))
    return None


def _is_passing(predicate: Predicate, moved: bool) -> bool:
    text = re.sub(r"\bthis (?:week|weekend)\b", "", predicate.text) if moved else predicate.text
    for_a_time = (
        DURATION.search(text)
        and (moved or not predicate.perfect)
        and not re.search(r"(?:years|months) now", text)
    )
    return bool(FOR_A_WHILE.search(text) or for_a_time or (moved and LONG_AGO.search(text)))


def _place(text: str, sure: bool = True) -> Place | None:
    """The place that `text` starts with. Unless the words before it were `sure`, it must look like one."""
    for prefix in (_ADDRESS, _WITHIN):
        skipped = prefix.match(text)
        article = bool(skipped) and skipped is not None and skipped[0].lower().endswith("the ")
        text = text[skipped.end() :] if skipped else text
    name, rest = leading_name(text)
    words = folded(name)
    if not words or name.endswith("'s"):
        return None
    # In lower case a name has no clear end, so the longest known start of it is taken.
    starts = [" ".join(words[:count]) for count in range(len(words), 0, -1)] if name.islower() else [name]
    place = (
        known_place(name)
        or known_place(_PART_OF_TOWN.sub("", " ".join(words)))
        or next(filter(None, map(known_place, starts)), None)
    )
    if not place:
        common = name.islower() and (article or not sure or len(words) > 2 or words[-1].endswith(_ABSTRACT))
        if (
            common
            or (not _NOT_PLACES.isdisjoint(words) and (len(words) == 1 or words[-1] not in ("city", "town")))
            or re.match(r" (?:team|office|department|branch|\d)", rest)
        ):
            return None
        place = Place(town=" ".join(words))
    if re.match(r" (?:team|office|department|branch|time)\b", rest):
        return None
    around = (
        known_place(leading_name(re.sub(r"^(?:,| in) (?:the )?", "", rest))[0])
        if rest.startswith((",", " in "))
        else None
    )
    if not around or (place.country == around.country and not around.town):
        return place
    return (
        around
        if around.town and not place.country
        else replace(around, town=place.town)
        if place.town and not around.town
        else place
    )


def _reading(place: Place, negated: bool, changed: bool = False) -> Reading:
    facets = {facet: [name] for facet, name in asdict(place).items() if name}
    if changed and not negated and not place.town:
        facets["town"] = []
    return Reading("home", facets, negated)
