"""How soon turns are searchable."""

import asyncio
import statistics
import time
from collections.abc import Iterator, Sequence

from memstream import Memory, NewTurn
from memstream.agents.models.embedder import Embedder
from memstream.evaluation.speed.figures import Figure, milliseconds
from memstream.evaluation.speed.peer import Mem0
from memstream.evaluation.speed.workload import Conversation

_WARM_UP_TURNS = 32
_SINGLE_TURNS = 20
_IDLE_SECONDS = 0.25  # the later stages finish with one turn before the next is sent


def space_of(number: int) -> str:
    return f"conversation-{number}"


def searchable(memory: Memory, space: str, turns: Sequence[NewTurn]) -> None:
    memory.wait(memory.add(space, turns), space=space)


def ingest(
    conversations: Sequence[Conversation],
    embedder: Embedder,
    embedded: Memory,
    cluster: Memory | None,
    peer: Mem0 | None,
) -> Iterator[Figure]:
    """A round is one conversation through each system, with the machine idle before each."""

    def ours(memory: Memory, space: str, turns: Sequence[NewTurn]) -> float:
        taken = milliseconds(searchable, memory, space, turns)
        memory.flush(space)
        return taken

    warm_up = Conversation(conversations[0].turns[:_WARM_UP_TURNS], [])
    rates: dict[str, list[float]] = {}
    for number, one in enumerate([warm_up, *conversations], -1):
        space = space_of(number)
        times = {
            "bare": milliseconds(embedder.embed, one.texts),
            "embedded": ours(embedded, space, one.turns),
            "kafka": cluster and ours(cluster, space, one.turns),
            "mem0": peer and peer.add(space, one.texts),
        }
        for system, taken in times.items():
            if taken and one is not warm_up:
                rates.setdefault(system, []).append(len(one.turns) / taken * 1000)
    for measure, system, baseline, target in (
        ("ingest, against mem0", "embedded", "mem0", 4),
        ("ingest, against the bare embedder", "embedded", "bare", 0.85),
        ("ingest through Kafka, against embedded", "kafka", "embedded", 0.7),
    ):
        if system in rates and baseline in rates:
            yield Figure.of(measure, "turns/s", rates[system], rates[baseline], "at least", target)


def long_turns(chats: Sequence[Sequence[NewTurn]], embedder: Embedder, memory: Memory) -> Figure:
    """The bare embedder is given every passage of a long turn, as the first stage gives it."""

    def embed(turns: Sequence[NewTurn]) -> None:
        spans = ((turn, span) for turn in turns for span in embedder.passages(turn.text))
        embedder.embed([f"{turn.speaker or turn.role}: {turn.text[slice(*span)]}" for turn, span in spans])

    ours, bare = [], []
    for number, turns in enumerate([chats[0][:_WARM_UP_TURNS], *chats]):
        bare.append(len(turns) / milliseconds(embed, turns) * 1000)
        ours.append(len(turns) / milliseconds(searchable, memory, f"long-{number}", turns) * 1000)
        memory.flush(f"long-{number}")
    return Figure.of(
        "ingest of long turns, against the bare embedder", "turns/s", ours[1:], bare[1:], "at least", 0.85
    )


def single_turns(conversations: Sequence[Conversation], embedder: Embedder, cluster: Memory) -> Figure:
    """As the client sees it, so it includes asking the master whether the turn is searchable."""
    from memstream.evaluation.speed.cluster import round_trips

    ours, floors = [], []
    for number, one in enumerate(conversations):
        times, embeddings, texts = [], [], one.texts[:_SINGLE_TURNS]
        for turn, text in zip(one.turns, texts, strict=False):
            time.sleep(_IDLE_SECONDS)
            embeddings.append(milliseconds(embedder.embed, [text]))
            times.append(milliseconds(searchable, cluster, f"live-{number}", [turn]))
        cluster.flush(f"live-{number}")
        trips = asyncio.run(round_trips(cluster.settings.kafka, texts))
        ours.append(statistics.median(times))
        floors.append(statistics.median(trips) + statistics.median(embeddings))
    return Figure.of(
        "one turn on Kafka, against a round trip and an embedding", "ms", ours, floors, "at most", 10
    )
