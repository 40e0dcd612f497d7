"""The three write stages. A processor takes a batch of records and returns events; it knows no broker."""

from collections.abc import Callable

from memstream.streams.log import Processor
from memstream.streams.processors.consolidation import ConsolidationProcessor
from memstream.streams.processors.episodes import EpisodeProcessor
from memstream.streams.processors.salience import SalienceProcessor
from memstream.streams.services import Services
from memstream.streams.topology import StageName

__all__ = ["SalienceProcessor", "processor_for"]

_PROCESSORS: dict[StageName, Callable[[Services], Processor]] = {
    "salience": SalienceProcessor,
    "episodes": EpisodeProcessor,
    "consolidation": ConsolidationProcessor,
}


def processor_for(name: StageName, services: Services) -> Processor:
    return _PROCESSORS[name](services)
