"""Someone's job: an employer, a kind of workplace, a role and a field, each one at a time."""

import re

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
from memstream.agents.formation.english.places import known_place
from memstream.agents.formation.english.predicates import Predicate
from memstream.agents.formation.english.words import FUNCTION_WORDS, TIME_WORDS, folded, stem, word_set

_OCCUPATIONS = word_set("""accountant actuary administrator adviser advisor analyst architect assistant attorney auditor
    banker barista barber barrister bartender biologist bookkeeper broker builder butcher carpenter cashier ceo cfo chef
    chemist cleaner clerk consultant contractor coordinator copywriter counsellor counselor courier cto curator dentist
    designer detective dev developer dietitian director doctor economist editor electrician engineer executive farmer
    firefighter florist geologist gp hairdresser illustrator inspector instructor intern interpreter janitor journalist
    judge lawyer lecturer librarian manager marketer mechanic midwife nanny nurse officer optician paralegal paramedic
    pharmacist physician physicist physio physiotherapist pilot planner plumber postdoc principal producer professor
    programmer psychiatrist psychologist realtor receptionist recruiter reporter researcher salesman salesperson
    scientist secretary soldier solicitor specialist statistician supervisor surgeon surveyor teacher technician
    therapist translator vet veterinarian waiter waitress welder worker agent attendant guard lead pm""")
# A job only when the speaker says so: many who paint or bake have another.
_ALSO_PASTIMES = word_set("""actor actress artist author baker coach cook dancer driver gardener musician painter
    photographer singer trainer tutor writer""")
_WORKPLACES = word_set("""agency airline airport bakery bank bar bookshop bookstore brewery business cafe centre center
    charity clinic college company consultancy council factory farm firm garage government gym hospital hotel lab
    library magazine museum newspaper nonprofit ngo nursery office pharmacy pub publisher restaurant salon school shop
    startup store studio supermarket university warehouse""")
_FIELDS = word_set("""accounting advertising banking construction consulting design education engineering fashion finance
    healthcare hospitality hr insurance journalism law logistics manufacturing marketing media publishing research
    retail sales software tech""")
_SUFFIXES = word_set(
    "inc ltd llc plc gmbh corp corporation co company group oy ab ag labs technologies systems"
)
_NOT_EMPLOYERS = word_set("""home free fun money hours ages peanuts work pace speed times noon midnight dawn scale
    least once getting being keeping making improving staying nothing living real good lunch dinner zero""")
_NOT_WORK = rule(
    r"\b(?:volunteer\w*|unpaid|hobby|amateur|aspiring|wannabe|at heart|in training|side (?:job|gig))\b|\b(?:an?|no) (?:\w+ )?(?:bad|terrible|good|great|awful|lousy|hard|former|retired|future|ex) "
)

_JOB = r"(?:job|position|role|gig|post|career)"
_A_JOB = rf"(?:(?:an?|my|the|another) )?(?:(?!offer)[\w-]+ ){{0,3}}{_JOB}\b(?! (?:offer|interview|application|search|hunt|done|title))"
_WORKS = rule(
    r"(?:work|(?:be )?working|be employed|teach(?= at)|be interning)\b(?! (?:out|on|hard|with|through|towards?)\b)"
)
_HAS_WORKED = rule(r"(?:worked|taught|be)(?= (?:at|for|as|with) )")
_STARTED = rule(
    rf"(?:(?:started|began|begun) (?:working|work)|(?:got|gotten|landed|took|taken|accepted|started|began|found|have) {_A_JOB}"
    rf"|(?:got|gotten|was|be) (?:hired|recruited|promoted)|(?:switched|changed|moved) (?:jobs|companies|employers|careers)"
    rf"|(?:switched|moved) to {_A_JOB}|(?:started|signed on)(?= (?:at|as|with) )|(?:retrained|qualified)(?= as ))"
)
_JOINED = rule(r"(?:joined|(?:switched|moved|went)(?: over)?(?: from [\w&' .-]{2,30}?)? to) ")
_ENDED = rule(
    rf"(?:(?:quit|left|lost|resigned from|gave up|given up) (?:my|the) (?!old|last|previous|first|second|side)(?:[\w-]+ ){{0,2}}{_JOB}\b"
    r"|(?:got|gotten|was|be) (?:fired|sacked|laid off|let go|made redundant)(?! up)|resigned(?! myself| to)|(?:be )?retired(?! to| for the)"
    r"|handed in my (?:notice|resignation)|be (?:unemployed|jobless|out of (?:work|a job)|between jobs)|quit(?=$| (?:today|yesterday|last|this)))"
)
_LEFT = rule(r"(?:quit|left) ")
_MY_JOB = rule(
    r"my (?:new |current )?(?P<what>employer|company|workplace|job(?: title)?|role|profession|occupation) is (?:now )?(?P<not>no longer |not )?(?:called )?"
)
_THEY_DID = rule(
    r"(?P<who>[\w&' .-]{2,40}?) (?:just |has |have |finally )*(?:(?P<hired>hired me|is my (?:new |current )?employer)|fired me|laid me off|let me go)"
)
_FIRST_DAY = rule(
    r"(?:(?:today|it|yesterday) (?:is|was) |I had )?my (?:(?P<first>first)|last) day (?=(?:at|as) )"
)
_LINK = rule(r"(?:^| )(as|at|for|with|by|from|in|to) ")


def read(statement: Statement) -> Reading | None:
    text = statement.text
    if _NOT_WORK.search(text):
        return None
    if match := _FIRST_DAY.match(text):
        return _reading(_facets(text[match.end() :]), not match["first"], new=True)
    if statement.predicate:
        return _of_speaker(statement.predicate, statement.after == "job")
    if match := _MY_JOB.match(text):
        rest = text[match.end() :]
        link = (
            "at "
            if match["what"] in ("employer", "company", "workplace")
            else ""
            if _LINK.match(rest)
            else "as "
        )
        plain = (link == "as " and not _occupation(rest)) or (
            link == "at " and rest.islower() and match["what"] != "employer"
        )
        return None if plain else _reading(_facets(link + rest), bool(match["not"]))
    if match := _THEY_DID.match(text):
        facets = _facets(f"at {match['who']}{text[match.end() :]}")
        return _reading(facets, False, new=True) if match["hired"] else _ended(facets)
    return None


def _of_speaker(predicate: Predicate, after_job: bool) -> Reading | None:
    text, denied = predicate.text, predicate.denied
    if (match := _ENDED.match(text)) and not denied:
        return (
            None
            if LONG_AGO.search(text)
            else _next_job(text[match.end() :]) or _ended(_facets(text[match.end() :]))
        )
    if predicate.negated and re.match(
        r"have a job\b|(?:work|be working|be employed)(?: any ?more| at the moment| right now)?$", text
    ):
        return _ended({})
    if (match := _LEFT.match(text)) and not denied:
        name, rest = leading_name(text[match.end() :])
        if (
            not name
            or known_place(name)
            or name.endswith("ing")
            or (name.islower() and rest and not rest.startswith((" last", " yesterday", " to join", " for")))
        ):
            return None
        return _next_job(rest) or Reading(None, {"employer": _employer(name)}, negated=True, key="job")
    passing = FOR_A_WHILE.search(text.replace("this week", "")) or (
        DURATION.search(text) and not predicate.perfect
    )
    if not denied and (passing or LONG_AGO.search(text) or (predicate.besides and not after_job)):
        return None
    if match := _STARTED.match(text):
        rest = re.sub(r"^ to ", " as " if "promoted" in match[0] else " at ", text[match.end() :])
        if (
            match[0].lower() == "started"
            and re.search(r"university|college|school|gym|level|chapter|page", rest, re.I)
            and " as " not in rest
        ):
            return None
        return _reading(
            _facets(rest), denied, new="promoted" not in match[0] and not text.startswith("have a job")
        )
    if match := _JOINED.match(text):
        facets = _facets("at " + text[match.end() :])
        firm = not _SUFFIXES.isdisjoint(folded(leading_name(text[match.end() :])[0]))
        sure = (
            firm
            or (after_job and match[0] == "joined ")
            or not _OCCUPATIONS.isdisjoint(folded(text.partition(" as ")[2]))
        )
        return _reading(facets, denied, new=True) if sure else None
    match = _WORKS.match(text) or (
        _HAS_WORKED.match(text) if predicate.perfect and UP_TO_NOW.search(text) else None
    )
    if match and not (match[0] == "be" and not re.match(r"be at (?-i:[A-Z])", text)):
        if text.startswith("be working") and re.search(r"\b(?:today|tonight|right now)\b", text):
            return None
        return _reading(_facets(text[match.end() :]), denied, new=predicate.changed and " as " not in text)
    if match := re.match(r"(?:be|became|become) (?=an? |the |head )", text):
        rest = text[match.end() :]
        if _occupation(
            rest,
            pastimes=predicate.changed
            or bool(re.search("professional|full.time|freelance|for a living|by trade", rest)),
        ):
            return _reading(_facets(f"as {rest}"), denied)
    if re.match(r"be (?:self-employed|freelanc\w+)|(?:went|gone) freelance|work for myself", text):
        return _reading({"employer": ["self"]}, denied)
    return None


def _next_job(rest: str) -> Reading | None:
    """The second half of "I left Quillfern to join Zed"."""
    match = re.search(rf" (?:to (?:join|work (?=at|for|as)|become)|for {_A_JOB}|for(?= [A-Z])) ?", rest)
    if not match:
        return None
    link = "as " if "become" in match[0] else "" if _LINK.match(rest[match.end() :]) else "at "
    return _reading(_facets(link + rest[match.end() :]), False, new=True)


def _facets(text: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    text = re.split(r" (?:because|when|after|before|so|but|while|who|which|that|where|to (?=[a-z]))", text)[0]
    for link in _LINK.finditer(text):
        word, rest = link[1].lower(), text[link.end() :]
        head = _noun_phrase(rest)
        name, following = leading_name(
            re.sub(r"^[Tt]he (?=[A-Z])|^an? (?:\w+ ){1,3}(?:called|named) ", "", rest)
        )
        if word == "as":
            if (
                head
                and rest.split()[0].lower() not in ("much", "hard", "fast", "well", "usual", "part", "of")
                and head[-1] not in ("team", "kid", "child", "result")
            ):
                found.setdefault("role", [stem(part) for part in head])
        elif word == "in" and head and head[-1] in _FIELDS:
            found.setdefault("field", head[-1:])
        elif word not in ("in", "to") and _is_employer(name, following, word):
            found.setdefault("employer", _employer(name))
        elif head and head[-1] in _WORKPLACES and not rest.lower().startswith(("the office", "my ")):
            found.setdefault("workplace", head[-1:])
    return {facet: found[facet] for facet in ("employer", "workplace", "role", "field") if facet in found}


def _is_employer(name: str, following: str, link: str) -> bool:
    words = folded(name)
    if (
        not words
        or words[0] in _NOT_EMPLOYERS
        or (words[0][0].isdigit() and name.islower())
        or known_place(name)
    ):
        return False
    return not name.islower() or (
        link in ("at", "for", "from")
        and len(words) <= 2
        and not words[0].endswith("ing")
        and words[-1] not in _WORKPLACES
        and words[-1] not in TIME_WORDS
    )


def _employer(name: str) -> list[str]:
    words = folded(name)
    return [word for word in words if word not in _SUFFIXES] or words


def _noun_phrase(text: str) -> list[str]:
    words: list[str] = []
    for word in folded(re.split(r"[,;(]", text)[0]):
        if word in ("a", "an", "the", "their") and not words:
            continue
        if (
            (word in FUNCTION_WORDS and word != "it")
            or (word in TIME_WORDS and words)
            or word in ("right", "working", "living", "based", "called", "named")
        ):
            break
        words.append(word)
    return words[:5]


def _occupation(text: str, pastimes: bool = False) -> bool:
    head = _noun_phrase(text)[-1:]
    return bool(head) and (
        head[0] in _OCCUPATIONS or head == ["head"] or (pastimes and head[0] in _ALSO_PASTIMES)
    )


def _ended(facets: dict[str, list[str]]) -> Reading:
    return Reading("job", facets or {"employer": []}, negated=True)


def _reading(facets: dict[str, list[str]], negated: bool, new: bool = False) -> Reading | None:
    if not facets:
        return None
    # A new job leaves the old employer behind. The role may well be the same.
    left = (
        {facet: [] for facet in ("employer", "workplace") if facet not in facets}
        if new and not negated
        else {}
    )
    return Reading("job", {**facets, **left}, negated)
