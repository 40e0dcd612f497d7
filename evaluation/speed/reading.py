"""How soon fast recall replies. The sides of a comparison take turns, so both meet the same noise."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from memstream import Memory
from memstream.core.errors import MemstreamError
from memstream.evaluation.speed.figures import Figure, milliseconds, percentiles
from memstream.evaluation.speed.peer import Mem0
from memstream.evaluation.speed.workload import Conversation, spliced
from memstream.evaluation.speed.writing import searchable, space_of

Timer = Callable[[str], float]
"""Asks a question, and returns its milliseconds."""

_STRETCH = 20  # questions in a row on one side: torch's threads spin for a while after each of mem0's calls
_OTHER_SPACE_TURNS = 3


def recall(memory: Memory, space: str, question: str) -> float:
    def search() -> None:
        if not memory.recall(space, question).evidence:
            raise MemstreamError(f"the benchmark's space {space!r} recalled nothing")

    return milliseconds(search)


def alternate(timers: Sequence[Timer], questions: Sequence[str]) -> list[list[float]]:
    """Each timer's times. An untimed question warms up each stretch."""
    times: list[list[float]] = [[] for _ in timers]
    for start in range(0, len(questions), _STRETCH):
        for timer, own in zip(timers, times, strict=True):
            timer(questions[start - 1])
            own += map(timer, questions[start : start + _STRETCH])
    return times


def against_mem0(conversations: Sequence[Conversation], memory: Memory, peer: Mem0) -> Iterator[Figure]:
    rounds = [
        alternate([partial(recall, memory, space_of(n)), partial(peer.search, space_of(n))], one.questions)
        for n, one in enumerate(conversations)
    ]
    ours, theirs = zip(*rounds, strict=True)
    for name, percent in (("median", 50), ("95th percentile", 95)):
        sides = percentiles(ours, percent), percentiles(theirs, percent)
        yield Figure.of(f"recall's {name}, against mem0", "ms", *sides, "at most", 1 / 3)


def among_others(
    conversations: Sequence[Conversation], alone: Memory, crowded: Memory, others: int
) -> Figure:
    first = conversations[0]
    turns = list(spliced(conversations, others * _OTHER_SPACE_TURNS))
    for number in range(others):
        crowded.add(f"other-{number}", turns[number::others])
    for memory in (alone, crowded):
        memory.add("own", first.turns)
        memory.flush("own")
    for number in range(others):
        crowded.flush(f"other-{number}")
    timers = [partial(recall, crowded, "own"), partial(recall, alone, "own")]
    rounds = [alternate(timers, first.questions) for _ in conversations]
    with_others, without = zip(*rounds, strict=True)
    sides = percentiles(with_others, 50), percentiles(without, 50)
    return Figure.of(
        f"recall's median with {others:,} other spaces, against none", "ms", *sides, "at most", 1.3
    )


def during_backfill(conversations: Sequence[Conversation], memory: Memory) -> Figure:
    """Questions follow each other for as long as another space of this process is stored and consolidated."""

    def backfill(number: int) -> None:
        turns = list(spliced(conversations, len(conversations[number].turns), seed=number))
        searchable(memory, f"backfill-{number}", turns)
        memory.flush(f"backfill-{number}")

    idle, busy = [], []
    with ThreadPoolExecutor(1) as pool:
        for number, one in enumerate(conversations):
            timer = partial(recall, memory, space_of(number))
            idle += alternate([timer], one.questions)
            job, times = pool.submit(backfill, number), list[float]()
            while not times or not job.done():
                times.append(timer(one.questions[len(times) % len(one.questions)]))
            job.result()
            busy.append(times)
    sides = percentiles(busy, 95), percentiles(idle, 95)
    return Figure.of("recall's 95th percentile in a backfill, against idle", "ms", *sides, "at most", 4)
