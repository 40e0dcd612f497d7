"""The topics, and which stage reads and writes each. Both runners read these tables."""

from dataclasses import dataclass
from typing import Literal

TURNS = "turns"
SCORED = "scored"
FORMED = "formed"
CHANGES = "changes"
QUERIES = "queries"
PREFILLS = "prefills"
READS = "reads"
DEAD_LETTERS = "dead-letters"

# Families of topics: each client has an address under the first, and each master under the second.
REPLIES = "replies."
EVIDENCE = "evidence."


@dataclass(frozen=True, slots=True)
class Topic:
    name: str  # without the configured prefix
    public: bool
    carries_text: bool  # then its retention bounds how long erased text lingers


TOPICS = (
    Topic(TURNS, public=True, carries_text=True),
    Topic(SCORED, public=False, carries_text=False),
    Topic(FORMED, public=False, carries_text=False),
    Topic(CHANGES, public=True, carries_text=False),
    Topic(QUERIES, public=True, carries_text=True),
    Topic(PREFILLS, public=False, carries_text=False),
    Topic(READS, public=False, carries_text=True),
    Topic(DEAD_LETTERS, public=True, carries_text=True),
)

StageName = Literal["salience", "episodes", "consolidation"]


@dataclass(frozen=True, slots=True)
class Stage:
    name: StageName
    reads: str
    writes: tuple[str, ...]
    batch: int  # the most records that its processor is given at once


STAGES = (
    Stage("salience", reads=TURNS, writes=(SCORED, CHANGES, DEAD_LETTERS), batch=512),
    Stage("episodes", reads=SCORED, writes=(SCORED, FORMED, PREFILLS), batch=256),
    Stage("consolidation", reads=FORMED, writes=(FORMED, CHANGES), batch=256),
)
