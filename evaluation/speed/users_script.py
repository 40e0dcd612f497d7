"""Run in a new process for each round, with any release of memstream. It prints its figures as JSON.

It uses only the public API, and counts the CPU time of all of its threads.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

_SETTLING_SECONDS = 1.0  # for work that goes on after a call has returned
_REPEATS = 5


def cpu_ms(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def operations(folder: str, spaces: list[str], texts: list[str]) -> dict[str, float]:
    """It ends without closing the folder, as if it were killed."""
    from memstream import Memory

    started = time.process_time()
    memory = Memory.open(folder)
    figures = {"open": 1000 * (time.process_time() - started)}
    figures["first write"] = cpu_ms(lambda: memory.wait(memory.add("writer", texts[:1])))
    time.sleep(_SETTLING_SECONDS)
    figures["status"] = statistics.median(cpu_ms(memory.status) for _ in range(_REPEATS))
    figures["space's status"] = statistics.median(cpu_ms(partial(memory.status, space)) for space in spaces)
    figures["recall"] = statistics.median(cpu_ms(partial(memory.recall, space, texts[0])) for space in spaces)
    first, *later = (cpu_ms(partial(memory.forget, space, everything=True)) for space in spaces)
    return figures | {"first forget": first, "forget": statistics.median(later)}


def opening(folder: str) -> dict[str, float]:
    from memstream import Memory

    started = time.process_time()
    with Memory.open(folder):
        return {"open after a kill": 1000 * (time.process_time() - started)}


def weight(folder: str, spaces: list[str], question: str) -> dict[str, float]:
    """After a write that gives a fact, so that the models are loaded, and a recall in every space.

    It samples its memory, since the peak that Linux reports would include that of the process that began it.
    """
    import psutil

    from memstream import Memory

    process, peak = psutil.Process(), 0
    with Memory.open(folder) as memory:
        memory.add("writer", "I moved to Porto last week.")
        memory.flush("writer")
        for space in spaces:
            memory.recall(space, question)
            peak = max(peak, process.memory_info().rss)
    return {"MB": peak / 1e6}


def messages(
    folder: str, conversations: list[list[dict[str, Any]]], questions: list[str]
) -> dict[str, float]:
    """The users take turns. Each message is added alone and read back. At the end all are consolidated."""
    from memstream import Memory

    with Memory.open(folder) as memory:
        memory.add("warm", conversations[0])
        memory.flush("warm")
        memory.recall("warm", questions[0])
        started, count = time.process_time(), 0
        for turns in zip(*conversations, strict=True):
            for user, turn in enumerate(turns):
                receipt = memory.add(str(user), [turn])
                memory.recall(str(user), questions[count % len(questions)], after=receipt)
                count += 1
        for user in range(len(conversations)):
            memory.flush(str(user))
        time.sleep(_SETTLING_SECONDS)
        return {"ms": 1000 * (time.process_time() - started) / count}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    measures: dict[str, Any] = {one.__name__: one for one in (operations, opening, weight, messages)}
    print(json.dumps(measures[request.pop("measure")](**request)), flush=True)
    os._exit(0)
