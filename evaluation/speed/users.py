"""What very many users cost, and one message at a time. Each round is a new process, timed in CPU time."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from memstream import Memory, Settings
from memstream.core.errors import ConfigurationError
from memstream.evaluation.speed import crowd
from memstream.evaluation.speed.figures import Figure
from memstream.evaluation.speed.workload import Conversation, spliced
from memstream.storage.store import RecordStore

_FEW = 100  # spaces
_SHORT, _LONG = 3, 500  # turns in a space
_ROUNDS = 3
_SPACES_A_ROUND = 7
_MESSAGES = 40  # from each user, in a round
_BUDGET_MB, _BUDGET_KB = 1000, 6
_OPERATIONS = {
    "open": "opening",
    "open after a kill": "opening after a kill",
    "first write": "the first write",
    "status": "the tenant's status",
    "space's status": "one space's status",
    "recall": "a space's first recall",
    "first forget": "a process's first erasure of a user",
    "forget": "each later erasure of a user",
}


def many_users(conversations: Sequence[Conversation], folder: Path, many: int) -> Iterator[Figure]:
    few = min(_FEW, many)
    small, large = folder / "few", folder / "many"
    yield _disk(conversations, small, few, _SHORT)
    yield _disk(conversations, folder / "long", max(1, few // 50), min(_LONG, len(conversations[0].turns)))
    shutil.copytree(small, large)
    with closing(RecordStore.open(Settings.load(data=large))) as store:
        crowd.multiply(store, few, many)
    question, everyone = conversations[0].questions[0], [crowd.user(number) for number in range(many)]
    megabytes = _run("weight", folder=str(large), spaces=everyone, question=question)["MB"]
    yield Figure.of(
        f"peak memory with {many:,} spaces, against the budget", "MB", [megabytes], [_BUDGET_MB], "at most", 1
    )

    rounds: dict[Path, list[dict[str, float]]] = {small: [], large: []}
    for number in range(_ROUNDS):
        spaces = [crowd.user(_SPACES_A_ROUND * number + one) for one in range(_SPACES_A_ROUND)]
        for place, figures in rounds.items():
            timed = _run("operations", folder=str(place), spaces=spaces, texts=[question])
            figures.append(timed | _run("opening", folder=str(place)))
    for name, words in _OPERATIONS.items():
        sides = ([figures[name] for figures in rounds[place]] for place in (large, small))
        yield Figure.of(
            f"{words}, {many:,} spaces against {few:,}", "CPU ms", next(sides), next(sides), "at most", 2
        )


def one_message_at_a_time(conversations: Sequence[Conversation], folder: Path, release: Path) -> Figure:
    """`release` is a Python that has an earlier memstream."""
    sides: dict[Path, list[float]] = {Path(sys.executable): [], release: []}
    for number in range(_ROUNDS):
        work = {
            "conversations": [_as_a_chat(one, number) for one in conversations],
            "questions": [question for one in conversations for question in one.questions],
        }
        for side, (python, times) in enumerate(sides.items()):
            times.append(_run("messages", python, folder=str(folder / f"{number}-{side}"), **work)["ms"])
    ours, theirs = sides.values()
    return Figure.of(
        "a message and its read-back, against the release", "CPU ms", ours, theirs, "at most", 1 / 3
    )


def _as_a_chat(conversation: Conversation, round_number: int) -> list[dict[str, Any]]:
    """Its two speakers become a user and an assistant."""
    turns = (conversation.turns * _ROUNDS * _MESSAGES)[round_number * _MESSAGES :][:_MESSAGES]
    return [{"text": turn.text, "role": ("user", "assistant")[at % 2]} for at, turn in enumerate(turns)]


def _disk(conversations: Sequence[Conversation], folder: Path, spaces: int, size: int) -> Figure:
    """What the folder holds once it is consolidated and closed, beyond what an empty one does."""
    Memory.open(folder).close()
    empty, turns = _bytes_in(folder), list(spliced(conversations, spaces * size))
    with Memory.open(folder) as memory:
        for number in range(spaces):
            memory.add(crowd.user(number), turns[number * size : (number + 1) * size])
        for number in range(spaces):
            memory.flush(crowd.user(number))
    kilobytes = (_bytes_in(folder) - empty) / len(turns) / 1000
    return Figure.of(
        f"disk for a turn in spaces of {size}, against the budget",
        "kB",
        [kilobytes],
        [_BUDGET_KB],
        "at most",
        1,
    )


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _run(measure: str, python: Path = Path(sys.executable), **arguments: object) -> dict[str, float]:
    command: list[str | Path] = [python, "-P", Path(__file__).with_name("users_script.py")]
    done = subprocess.run(
        command, input=json.dumps({"measure": measure} | arguments), capture_output=True, text=True
    )
    if done.returncode:
        raise ConfigurationError(
            f"{python} could not measure {measure}: {done.stderr.strip().splitlines()[-1:]}"
        )
    figures: dict[str, float] = json.loads(done.stdout)
    return figures
