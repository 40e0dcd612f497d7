"""What a client needs of a deployment."""

from typing import Protocol

from memstream.core.results import Result
from memstream.streams.log import Log
from memstream.streams.queries import Query


class Transport(Protocol):
    @property
    def log(self) -> Log: ...

    async def request(self, query: Query) -> Result:
        """Returns an instance of `query.result`, or raises the master's refusal. The query has a deadline."""

    async def close(self) -> None: ...
