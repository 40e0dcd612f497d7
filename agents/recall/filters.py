"""`where`, `as_of` and `exclude`: which turns a caller allows."""

from datetime import datetime, tzinfo

import numpy as np
from pydantic import TypeAdapter

from memstream.agents.recall.traits import new_timeline
from memstream.core.fields import Moment, refusing
from memstream.core.inputs import Inquiry
from memstream.core.records import Turn
from memstream.core.time import in_zone
from memstream.storage.view_shelf import Mask
from memstream.storage.view_timeline import Timeline

_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)
_DATE_CHARS = len("2025-03-12")
_REST_OF_DAY = 86_400 - 1e-6


def allows(inquiry: Inquiry, turn: Turn, zone: tzinfo) -> bool:
    timeline = new_timeline(gap_seconds=0)
    timeline.put([turn])
    return bool(allowed(inquiry, timeline, zone)[0])


def allowed(inquiry: Inquiry, timeline: Timeline, zone: tzinfo) -> Mask:
    found = matching(inquiry, timeline, zone) & known(inquiry, timeline, zone)
    found[[timeline.numbers[turn_id] for turn_id in inquiry.exclude if turn_id in timeline.numbers]] = False
    return found


def known(inquiry: Inquiry, timeline: Timeline, zone: tzinfo) -> Mask:
    """What had been said by `as_of`. A document has no date, so it is always known."""
    if inquiry.as_of is None:
        return np.ones(len(timeline), np.bool_)
    return (timeline.said.values <= in_zone(inquiry.as_of, zone).timestamp()) | (timeline.speaker.values < 0)


def matching(inquiry: Inquiry, timeline: Timeline, zone: tzinfo) -> Mask:
    found = np.ones(len(timeline), np.bool_)
    for key, value in (inquiry.where or {}).items():
        if key == "since":
            found &= timeline.said.values >= _seconds(key, value, zone)
        elif key == "until":
            whole_day = isinstance(value, str) and len(value) == _DATE_CHARS
            found &= timeline.said.values <= _seconds(key, value, zone) + whole_day * _REST_OF_DAY
        else:
            found &= timeline.having(key, value if isinstance(value, list) else [value])
    return found


def _seconds(key: str, value: object, zone: tzinfo) -> float:
    with refusing(f"where.{key}"):
        return in_zone(_MOMENT.validate_python(value), zone).timestamp()
