"""Who someone is with, and how: one partner at a time."""

import re

from memstream.agents.formation.attributes.reading import LONG_AGO, Reading, Statement, rule
from memstream.agents.formation.english.names import leading_name
from memstream.agents.formation.english.predicates import Predicate
from memstream.agents.formation.english.words import VAGUE_WORDS, folded, word_set

_BONDS = {
    **dict.fromkeys(("wife", "husband", "spouse", "married", "wed"), "married"),
    **dict.fromkeys(("fiance", "fiancee", "engaged"), "engaged"),
    **dict.fromkeys(("girlfriend", "boyfriend", "dating", "seeing", "going"), "dating"),
}
PARTNER = r"(?:wife|husband|spouse|fianc[eé]e?|girlfriend|boyfriend|partner)"
_NOT_NAMES = (
    VAGUE_WORDS
    | word_set("""dr doctor someone somebody people men women guys girls online apps around young
    double results progress improvements work job sick ill pregnant busy tired home asleep vegan vegetarian angry
    upset late older younger retired allergic italian french german spanish english american british irish indian
    chinese japanese dutch swedish finnish portuguese brazilian canadian mexican polish greek russian korean""")
)

_MY_PARTNER = rf"(?:my|our) (?:new |current |long[- ]time )?(?P<bond>{PARTNER})"
_PARTNER_IS = rule(
    rf"{_MY_PARTNER}(?P<called>'s name)? is (?:now )?(?P<not>no longer |not )?(?P<named>called |named )?"
)
_IS_PARTNER = rule(
    rf"(?P<name>.{{2,30}}?) is (?:now )?(?P<not>no longer |not )?(?:{_MY_PARTNER}(?!'s| in )|(?P<ex>my ex)\b(?!'s))"
)
_LEFT_ME = rule(
    r"(?P<name>.{2,40}?) (?:just |has |finally )*(?:broke up with me|broken up with me|dumped me|divorced me|left me(?=$| for (?:someone|another|good)| last| yesterday| in ))"
)
_DIED = rule(
    rf"(?P<name>{_MY_PARTNER}(?:,? \w+,?)?) (?:just |has )?(?:died|passed away)(?! laughing| of laughter)"
)
_WITH = rule(
    r"(?:(?:be|got|gotten) (?:happily )?(?P<bond>married|engaged) to|(?P<wed>married)|(?:be|started|began) (?P<dating>dating|going out with)"
    r"|(?:started|began) (?P<seeing>seeing)|be in a (?:\w+ )?relationship with|got (?:back )?together with|be back (?:together )?with"
    r"|(?P<out>dating|going out with|date)) "
)
_MAYBE_WITH = rule(r"be (?:(?P<seeing>seeing)|(?:together )?with) ")
_HAS = rule(rf"(?:have|got) an? (?:\w+ )?(?P<bond>{PARTNER})\b(?! in )(?:,? (?:called |named )?)?")
_TOGETHER = rule(
    r"(?:(?:be|got|gotten|started) (?P<bond>married|engaged|dating|going out)|(?P<wed>married|tied the knot|eloped)|(?:be|got) back together"
    r"|be (?:together|a couple|in a relationship))(?=$|,| (?:now|last|this|in(?= (?-i:[A-Z0-9]))|on|for|since|yesterday|today|again|recently|with (?:\w+ )?(?:kids|children)|\w+ \w+ ago))"
)
_PARTED = rule(
    r"(?:(?:broke|broken|split) up|(?:broke|broken) (?:it|things) off|ended (?:it|things)|called it quits|(?:be|got|gotten) (?:a )?divorced?"
    r"|(?:be )?separated|divorced|dumped|be (?:single|widowed)|(?P<pair>be (?:over|done|through)$|split))(?![\w-])(?: (?P<link>with|from))? ?"
)
_APPOSITION = re.compile(rf"\b[Mm]y (?:new )?({PARTNER}),? ([^\W\d_][\w-]+)\b(?!'s? name)")


def read(statement: Statement) -> Reading | None:
    text = statement.text
    if statement.predicate:
        return _of_speaker(statement.predicate)
    if match := _PARTNER_IS.match(text):
        rest = text[match.end() :]
        name = _name(rest)
        alone = leading_name(rest)[1].strip() in ("", "now") and (
            not rest.islower() or not rest.endswith(("ing", "ed", "y", "ful"))
        )
        return (
            _reading(name, match["bond"], bool(match["not"]))
            if name and (match["called"] or match["named"] or alone)
            else None
        )
    if (match := _IS_PARTNER.match(text)) and (name := _name(match["name"])):
        return _reading(name, match["bond"] or "", bool(match["not"] or match["ex"]))
    if match := _LEFT_ME.match(text) or _DIED.match(text):
        return _parted(match["name"])
    return None


def named_in_passing(clause: str) -> str | None:
    """ "My wife is Mia", from "I went there with my wife Mia"."""
    match = _APPOSITION.search(clause)
    if not match or not match[2].istitle() or not _name(match[2]):
        return None
    return f"my {match[1]} is {match[2]}"


def _of_speaker(predicate: Predicate) -> Reading | None:
    text, denied, companion = predicate.text, predicate.denied, predicate.companion
    if LONG_AGO.search(text):
        return None
    if (match := _PARTED.match(text)) and not denied:
        rest = text[match.end() :]
        if match["link"] or (match[0].strip() in ("divorced", "dumped") and not predicate.plural):
            return _parted(rest) if rest or "divorced" in match[0] else None
        if (
            rest
            and not re.match(
                r"(?:a |\w+ (?:days?|weeks?|months?|years?)|last|this|in (?!the|two|groups|half)|on |yesterday|today|now|again|recently|after|for good|over the|because|,|at the moment|these days|since|for \w+ (?:months|years))",
                rest,
                re.I,
            )
        ) or (rest.startswith("a ") and "ago" not in rest):
            return None
        alone = re.search("single|divorce|widowed|be separated", match[0])
        return (
            _parted(companion)
            if companion
            else _reading([], "", True)
            if alone or (predicate.plural and not match["pair"])
            else None
        )
    if (match := _WITH.match(text)) and not (match["out"] and not denied):
        bond = match["bond"] or match["wed"] or match["dating"] or match["seeing"] or match["out"] or ""
        rest = text[match.end() :]
        if name := _name(rest):
            return _reading(name, bond, denied)
        if re.match(r"some(?:one|body) (?:new|else)", rest):
            return Reading("partner", {"bond": ["dating"], "name": []}, denied)
    if (match := _MAYBE_WITH.match(text)) and (name := _name(text[match.end() :])):
        lasting = predicate.perfect and re.search(r"\b(?:months|years?|since)\b", text)
        if (
            (denied and predicate.changed)
            or (match["seeing"] and (lasting or predicate.changed))
            or (lasting and "together" in text)
        ):
            return _reading(name, match["seeing"] or "", denied)
    if match := _HAS.match(text):
        name = _name(text[match.end() :])
        if not name and " new " in match[0] and not denied:
            return Reading("partner", {"bond": [_BONDS.get(folded(match["bond"])[0], "dating")], "name": []})
        return _reading(name, match["bond"], denied) if name or denied or match["bond"] != "partner" else None
    if match := _TOGETHER.match(text):
        bond, name = match["bond"] or ("married" if match["wed"] else ""), _name(companion)
        if denied and not predicate.changed and not predicate.former:
            return (
                _reading([], bond, True) if bond else None
            )  # "Sam and I are not married" leaves them together
        if (
            denied
            or bond
            or (name and "be together" not in text)
            or (name and (predicate.perfect or predicate.changed))
        ):
            return _reading(name, bond, denied)
    return None


def _name(text: str) -> list[str]:
    text = re.sub(
        rf"^(?:my (?:[\w-]+ ){{0,2}}?(?:{PARTNER}|friend|sweetheart),? |(?:an?|this) (?:\w+ ){{1,3}}(?:called|named) |some(?:one|body)(?: new)?(?:,| called| named) )",
        "",
        text,
        flags=re.I,
    )
    name = leading_name(text)[0]
    words = folded(name)[: 1 if name.islower() else 3]
    return (
        []
        if not words
        or words[0] in _NOT_NAMES
        or name.endswith("'s")
        or (name.islower() and words[0].endswith(("ing", "ed")))
        else words
    )


def _parted(who: str) -> Reading | None:
    name = _name(who)
    known = name or re.match(
        rf"my (?:\w+ )?{PARTNER}\b(?!'s)|(?:him|her|he|she)$|$|(?:last|in|now|\w+ \w+ ago)\b", who, re.I
    )
    return _reading(name, "", True) if known else None


def _reading(name: list[str], bond: str, negated: bool) -> Reading:
    kind = _BONDS.get((folded(bond) or [""])[0])
    facets = {facet: words for facet, words in (("name", name), ("bond", [kind] if kind else [])) if words}
    return Reading("partner", facets or {"name": []}, negated)
