"""Plans and temporary states, and when each stops being true."""

from datetime import datetime, timedelta

from memstream.agents.formation.attributes.reading import Statement, rule
from memstream.core.time import Interval

# How long each kind is taken to last when the speaker names no end. These are judgements, not fits.
_LASTS = (
    (
        rule(
            r"will (?!never|always)|be (?:going|about|due|set|planning|scheduled) to |(?:plan|intend|decided) (?:to|on) |be planning "
            r"|be (?:moving|relocating|flying|leaving|heading|starting|getting married|(?:training|preparing|saving|getting ready) (?:up )?for)\b"
        ),
        timedelta(days=90),
    ),
    (rule(r"be (?:\w+ (?:weeks|months) )?(?:pregnant|expecting)\b"), timedelta(days=270)),
    (
        rule(
            r"be (?:on (?:a diet|crutches|(?:\w+ )?leave)|recovering|injured|looking for an? (?:new )?(?:job|flat|house|apartment))\b"
            r"|(?:broke|broken|sprained|twisted|injured|fractured) my (?:\w+ )?(?:arm|leg|ankle|wrist|knee|foot|hand|toe|finger|back|shoulder)"
            r"|(?:live|be living|work|be working) .*\b(?:temporarily|for now)\b"
        ),
        timedelta(days=42),
    ),
    (
        rule(
            r"be (?:(?:feeling )?(?:sick|ill|unwell)(?! of| and tired)|jet.?lagged|down with|(?:on|taking) (?:antibiotics|painkillers|steroids)|away|staying (?:at|in|with)"
            r"|visiting|travell?ing|on (?:holiday|vacation|a (?:\w+ )?trip)|in (?:the )?hospital|in (?-i:[A-Z])\w+)\b"
            r"|(?:have|caught|came down with|come down with) (?:an? |the )?(?:\w+ )?(?:cold|flu|fever|covid|cough|headache|infection|sore throat)\b"
        ),
        timedelta(days=14),
    ),
)
_ONGOING = rule(r"be |have |will |cannot |need |start |leave |fly ")


def expiry(statement: Statement, when: Interval | None, said_at: datetime) -> datetime | None:
    """None for a statement that is neither a plan nor a temporary state. `when` is the time that it names."""
    predicate = statement.predicate
    if when and when.start > said_at:
        return when.end
    if when and when.end < said_at:
        return None
    if not predicate:
        return (
            when.end
            if when
            and rule(r".* (?:is|are|will) ").match(statement.text)
            and when.end.date() > said_at.date()
            else None
        )
    if when and not predicate.perfect and _ONGOING.match(predicate.text) and " since " not in predicate.text:
        return when.end
    if when and when.start.date() == said_at.date() < when.end.date() and when.precision == "span":
        return when.end
    if predicate.denied:
        return None
    return next((said_at + lasts for says, lasts in _LASTS if says.match(predicate.text)), None)
