"""Whether evidence is about the people and things that a question is about.

A small reader gives the nearest answer that it finds: asked for the dog's name, it gives the cat's.
"""

import re
from collections.abc import Sequence

from memstream.agents.answering.clues import Clue
from memstream.agents.answering.questions import Question
from memstream.agents.recall.conditions import spoken_of
from memstream.storage.lexical_terms import terms

# What a question may call someone's relative or pet, and what else the evidence may call them.
_COMPANIONS = (
    ("mother mum mom", "mama mommy mummy parents"),
    ("father dad", "papa daddy parents"),
    ("sister", "sis sibling twin"),
    ("brother", "bro sibling twin"),
    ("son", "boy child children kid baby"),
    ("daughter", "girl child children kid baby"),
    ("wife", "spouse partner married"),
    ("husband", "hubby spouse partner married"),
    ("grandmother grandma", "granny gran nan nana grandparents"),
    ("grandfather grandpa", "grandad granddad grandparents"),
    ("aunt", "auntie"),
    ("uncle", ""),
    ("dog puppy", "pup doggo pooch labrador retriever terrier spaniel poodle beagle collie"),
    ("cat kitten", "kitty tabby"),
)
_OWNED = re.compile(r"(?:['’]s|\bmy|\bour) (\w+)", re.IGNORECASE)


def words_of(clue: Clue) -> set[str]:
    return set(terms(f"{clue.lead_in} {clue.turn.label} {clue.told}"))


def presumes_too_much(question: Question, clues: Sequence[Clue]) -> bool:
    """It asks about someone whom no clue mentions."""
    held = set().union(*map(words_of, clues))
    named = set(terms(" ".join(question.names)))
    if named and not question.people and named.isdisjoint(held):
        return True
    owned = {word.lower() for word in _OWNED.findall(question.text)}
    return any(
        held.isdisjoint(terms(f"{asked} {said}")) for asked, said in _COMPANIONS if owned & set(asked.split())
    )


def is_of_its_people(question: Question, clue: Clue) -> bool:
    """What one person says of themselves is no answer about another."""
    turn = clue.turn
    if not question.people or question.personal or turn.kind == "document" or turn.role != "user":
        return True
    names = [form for name, _ in question.people if name for form in (name, *name.split()[:1])]
    return (turn.speaker, turn.role) in question.people or bool(spoken_of(names).search(clue.told))
