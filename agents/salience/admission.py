"""Decides whether a record is a new turn, an edit, a duplicate or a conflict."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from memstream.core.errors import InvalidInput
from memstream.core.ids import DEFAULT_CONVERSATION, digest
from memstream.core.inputs import NewTurn
from memstream.core.records import Revision, Turn
from memstream.storage.journal import SpaceState

_LONGEST_STEP_SECONDS = 2 * 86_400  # past this, it was the earlier clock that was wrong


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    """A turn as it came off the log, with its id and its time settled."""

    turn: NewTurn
    id: str
    said_at: datetime
    dated: bool  # the sender gave the time, so an edit may change it
    erase_at: float | None = None
    log: str
    partition: int
    offset: int
    published_at: float

    @property
    def conversation(self) -> str:
        return self.turn.conversation or DEFAULT_CONVERSATION


@dataclass(slots=True)
class Admission:
    seq: int
    last_undated: float | None
    turns: dict[str, Turn] = field(default_factory=dict)  # new or edited, in their final state
    edited: set[str] = field(default_factory=set)  # those of them that were already stored
    relabelled: dict[str, Turn] = field(default_factory=dict)  # only their metadata or expiry is new
    history: list[Revision] = field(default_factory=list)
    wakes: bool = False  # the later stages have work that should not wait
    refused: list[tuple[Arrival, str]] = field(default_factory=list)


def admit(
    arrivals: Sequence[Arrival], stored: dict[str, Turn], history: Sequence[Revision], state: SpaceState
) -> Admission:
    result = Admission(state.seq, state.last_undated)
    earlier_texts = {(revision.turn_id, revision.text) for revision in history}

    def remember(turn: Turn) -> None:
        earlier_texts.add((turn.id, turn.text))
        result.history.append(_as_history(turn))

    for arrival in arrivals:
        sent = arrival.turn
        current = result.turns.get(arrival.id) or result.relabelled.get(arrival.id) or stored.get(arrival.id)
        if current is None:
            result.seq += 1
            result.turns[arrival.id] = _first(_in_the_order_given(arrival, result), result.seq)
            continue
        if cause := _conflict(sent, current):
            result.refused.append((arrival, cause))
            continue
        revision = current.revision if sent.revision is None else sent.revision
        seen = sent.text == current.text or (arrival.id, sent.text) in earlier_texts
        if revision < current.revision and not seen:
            remember(_revised(current, arrival, revision, current.seq))
        elif revision > current.revision or not seen:
            if sent.text != current.text:
                remember(current)
            result.seq += 1
            result.turns[arrival.id] = _revised(current, arrival, revision, result.seq)
            result.relabelled.pop(arrival.id, None)
        elif revision == current.revision and sent.text == current.text and _relabels(arrival, current):
            changed = result.turns if arrival.id in result.turns else result.relabelled
            changed[arrival.id] = replace(current, **_labels(arrival))
    result.edited = result.turns.keys() & stored.keys()
    return result


def _conflict(sent: NewTurn, current: Turn) -> str | None:
    """Why `sent` cannot be an edit of the turn that has its id."""
    if sent.conversation not in (None, current.conversation):
        return "its id belongs to a turn of another conversation: ids are unique within a space"
    if sent.is_fact not in (None, current.is_fact):
        holder = "was" if current.is_fact else "was not"
        return f"its id belongs to a turn that {holder} written as a fact: ids are unique within a space"
    if current.is_fact:
        try:
            sent.check_as_fact()
        except InvalidInput as error:
            return str(error)
    return None


def _relabels(arrival: Arrival, current: Turn) -> bool:
    """Metadata may go back to an earlier value, so a redelivery is told by its place in the log."""
    if arrival.turn.metadata in (None, current.metadata) and arrival.erase_at in (None, current.erase_at):
        return False
    if (arrival.log, arrival.partition) == (current.log, current.log_partition):
        return arrival.offset > current.log_offset
    return arrival.published_at > current.published_at


def _in_the_order_given(arrival: Arrival, admission: Admission) -> Arrival:
    """An undated turn is never older than the one before it, though the sender's clock has stepped back."""
    if arrival.dated:
        return arrival
    said_at = arrival.said_at
    if admission.last_undated and 0 < admission.last_undated - said_at.timestamp() < _LONGEST_STEP_SECONDS:
        said_at = datetime.fromtimestamp(admission.last_undated, said_at.tzinfo)
    admission.last_undated = said_at.timestamp()
    return replace(arrival, said_at=said_at)


def _first(arrival: Arrival, seq: int) -> Turn:
    return Turn(
        id=arrival.id,
        said_at=arrival.said_at,
        conversation=arrival.conversation,
        kind=arrival.turn.kind,
        is_fact=bool(arrival.turn.is_fact),
        revision=arrival.turn.revision or 0,
        seq=seq,
        position=seq,
        **_given(arrival),
    )


def _revised(current: Turn, arrival: Arrival, revision: int, seq: int) -> Turn:
    said_at = arrival.said_at if arrival.dated else current.said_at
    return replace(current, said_at=said_at, revision=revision, seq=seq, **_given(arrival))


def _given(arrival: Arrival) -> dict[str, Any]:
    names = ("text", "speaker", "role", "title")
    return _labels(arrival) | {
        name: value for name in names if (value := getattr(arrival.turn, name)) is not None
    }


def _labels(arrival: Arrival) -> dict[str, Any]:
    """The fields that nothing is derived from, with the record's place in the log."""
    given = {"metadata": arrival.turn.metadata, "erase_at": arrival.erase_at}
    return {name: value for name, value in given.items() if value is not None} | {
        "published_at": arrival.published_at,
        "arrived_at": time.time(),
        "log": arrival.log,
        "log_partition": arrival.partition,
        "log_offset": arrival.offset,
    }


def _as_history(turn: Turn) -> Revision:
    return Revision(
        id=digest(turn.id, turn.text),
        turn_id=turn.id,
        revision=turn.revision,
        text=turn.text,
        replaced_at=time.time(),
        log=turn.log,
        log_partition=turn.log_partition,
        log_offset=turn.log_offset,
    )
