"""The time that a question names. The model is shown no dates, so rules check the time instead."""

import re
from datetime import datetime

from memstream.agents.answering.evidence import SourceTurn
from memstream.agents.answering.reader.events import dates_in
from memstream.agents.answering.reader.task import Task
from memstream.agents.text.dates.mentions import resolve
from memstream.core.time import Interval

_LEADS_TO_A_TIME = re.compile(r"(?:\b(?:in|during|over|on|as of|around) )?$", re.IGNORECASE)


def without_it(text: str, now: datetime) -> str:
    for mention in reversed(resolve(text, now, assume_past=True)):
        text = _LEADS_TO_A_TIME.sub("", text[: mention.start]) + text[mention.end :]
    return re.sub(r"[ ,]+(?=[?.!]|$)|^[ ,]+", "", " ".join(text.split()))


def fit(task: Task, source: SourceTurn) -> float:
    """1 if the turn was said in that time, or tells of it. -1 if not, and 0 if the question names none."""
    if not (asked := resolve(task.question.text, task.now, assume_past=True)):
        return 0.0
    times = [Interval.mentioned_at(source.turn.said_at), *(one.interval for one in dates_in(source))]
    return 1.0 if any(time.overlaps(one.interval) for time in times for one in asked) else -1.0
