"""One batch through one stage, as both runners do it."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from memstream.core.errors import ModelError, Unavailable
from memstream.monitoring import metrics
from memstream.storage.progress import Progress
from memstream.streams.log import Log, Processor, Record
from memstream.streams.topology import Stage

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = (0.1, 2.0)


async def run_step(
    stage: Stage,
    processor: Processor,
    log: Log,
    records: Sequence[Record],
    patience_seconds: float,
    progress: Progress | None = None,
) -> None:
    """When it returns the records may be acknowledged. An outage that outlasts its patience is raised."""
    pause, longest = _PAUSE_SECONDS
    failing_since: float | None = None
    while True:
        try:
            outcome = await processor.process(records)
            await log.publish(outcome.messages)
            for confirm in outcome.delivered:
                await asyncio.to_thread(confirm)
            break
        except (Unavailable, ModelError) as error:  # only the embedder's failure gets this far
            failing_since = failing_since or time.monotonic()
            logger.warning("retrying after an outage", extra={"role": stage.name, "code": error.code})
            await report(progress, stage, str(error))
            if time.monotonic() - failing_since + pause > patience_seconds:
                raise
        metrics.RETRIES.labels(stage.name).inc()
        await asyncio.sleep(pause)
        pause = min(2 * pause, longest)
    if failing_since:
        await report(progress, stage, None)
    metrics.RECORDS.labels(stage.name).inc(len(records))


async def report(progress: Progress | None, stage: Stage, cause: str | None) -> None:
    """Shows an outage in `status`, unless the record store is what is down."""
    if progress:
        with suppress(Unavailable):
            await asyncio.to_thread(progress.report_outage, stage.name, cause)
