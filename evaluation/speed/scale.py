"""Recall and memory as one space grows a hundredfold."""

import itertools
import multiprocessing
import resource
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from memstream import Memory
from memstream.evaluation.speed.figures import Figure, percentiles
from memstream.evaluation.speed.reading import alternate, recall
from memstream.evaluation.speed.workload import Conversation, spliced
from memstream.evaluation.speed.writing import searchable

_TARGETS = {10: 2, 100: 2}  # for a space this many times as large, how many times as slow recall may be
_MEMORY_MB = 1500
_BATCH = 500


def growth(conversations: Sequence[Conversation], folder: Path, smallest: int) -> Iterator[Figure]:
    """Spaces that `folder` already holds are reused. Memory is reported only if they were all built."""
    sizes = [smallest * factor for factor in (1, *_TARGETS)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:  # for a peak of its own
        rounds, peak_mb = pool.submit(_measure, conversations, folder, sizes).result()
    small, *larger = (percentiles(side, 50) for side in zip(*rounds, strict=True))
    for size, medians, target in zip(sizes[1:], larger, _TARGETS.values(), strict=True):
        measure = f"recall's median at {size:,} turns, against {smallest:,}"
        yield Figure.of(measure, "ms", medians, small, "at most", target)
    if peak_mb:
        measure = f"peak memory with {sum(sizes):,} turns, against the budget"
        yield Figure.of(measure, "MB", [peak_mb], [_MEMORY_MB], "at most", 1)


def _measure(
    conversations: Sequence[Conversation], folder: Path, sizes: Sequence[int]
) -> tuple[list[list[list[float]]], float | None]:
    with Memory.open(folder) as memory:
        built_here = not memory.status().turns
        for size in sizes:
            turns = itertools.islice(spliced(conversations, size), memory.status(str(size)).turns, None)
            while batch := list(itertools.islice(turns, _BATCH)):
                searchable(memory, str(size), batch)
            memory.flush(str(size))
        timers = [partial(recall, memory, str(size)) for size in sizes]
        rounds = [alternate(timers, one.questions) for one in conversations]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return rounds, peak / 1e6 if built_here else None
