"""What an assistant sends back about one block."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Quote:
    """Words that an assistant says are in a turn. The master checks that before it uses them."""

    turn_id: str
    text: str
    score: float  # 0 to 1: how sure the assistant is


@dataclass(frozen=True, slots=True)
class Reading:
    block_id: str
    quotes: tuple[Quote, ...] = ()
    note: str = ""
