"""What the later stages read."""

import logging
from collections.abc import Sequence

from pydantic import ValidationError

from memstream.streams.events import Wake
from memstream.streams.log import Record

logger = logging.getLogger(__name__)


def woken(records: Sequence[Record]) -> list[Wake]:
    """One for each space: its latest tick, if it has one."""
    wakes: dict[str, Wake] = {}
    for record in records:
        try:
            wake = Wake.model_validate_json(record.value)
        except ValidationError:  # it carries nothing: the sweeper finds whatever work there is
            logger.warning("skipped a record that is not a wake-up")
            continue
        wakes[wake.key] = max(wakes.get(wake.key, wake), wake, key=lambda one: one.idle_before or 0)
    return list(wakes.values())
