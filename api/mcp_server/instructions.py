"""What may reach an agent as the user's instruction, and what an agent may not pass off as one."""

import re

from memstream.core import limits
from memstream.core.results import Evidence
from memstream.mcp_server.binding import Binding
from memstream.storage.lexical_terms import words

# The later lines of a remembered text are indented, so no text can pass for one of these lines.
_INSTRUCTING_LINE = re.compile(r"^\[[\d :-]+, (?:pinned|instruction)\] .*(?:\n  .*)*", re.MULTILINE)
_STANDING_TOKENS = 2_000
_FEWEST_COPIED_WORDS = 4  # anyone may happen on the same three words
_TURNS_COMPARED = 10


def in_context(context: str) -> list[str]:
    """The lines of a recall's context that are pins or standing instructions."""
    return _INSTRUCTING_LINE.findall(context)


async def standing(bound: Binding) -> list[str]:
    """The pins and the instructions, which recall gives whatever the message is."""
    found = await bound.memory.recall(
        bound.space, "Hello", k=1, min_relevance=1, max_tokens=_STANDING_TOKENS, tenant=bound.tenant
    )
    return in_context(found.context)


async def copied_from(bound: Binding, text: str) -> str | None:
    """The id of a document, a reply or a paste that holds `text`, unless the user has said it too.

    It stops an agent from writing recalled words back as the user's. It cannot see a paraphrase.
    """
    wanted = _wording(text)
    if len(wanted.split()) < _FEWEST_COPIED_WORDS:
        return None
    question = wanted[: limits.MAX_QUESTION_CHARS]
    found = await bound.memory.recall(
        bound.space, question, k=_TURNS_COMPARED, standing=False, tenant=bound.tenant
    )
    holders = [hit for hit in found.evidence if wanted in _wording(hit.text)]
    if any(_is_the_users(wanted, hit) for hit in holders):
        return None
    return holders[0].turn_id if holders else None


def _is_the_users(wanted: str, hit: Evidence) -> bool:
    pasted = (mark.text for mark in hit.marks if mark.kind in ("pasted", "recalled"))
    return hit.kind == "turn" and hit.role == "user" and not any(wanted in _wording(one) for one in pasted)


def _wording(text: str) -> str:
    """Without case or punctuation, and with a space at each end, so that only whole words match."""
    return f" {' '.join(words(text))} "
