"""Plays a script through a real client, and checks each reply as it comes."""

import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from memstream import DeadlineExceeded, MemstreamError, Overloaded, Unavailable
from tests.faults.script import MARK
from tests.support.process import eventually

_LANES = 4  # each writes its own spaces in order
_SPREAD_SECONDS = 4  # a round's steps are spread over this long, so that a fault lands among them
_QUERY_SECONDS = 10
_LATE_SECONDS = 10  # past its deadline, a query has hung, however busy the machine
PASSING = (Unavailable, DeadlineExceeded, Overloaded)


def persist(call, *arguments, **options):
    """Tries again after each passing failure, as a careful client would."""

    def attempt():
        try:
            return [call(*arguments, **options)]
        except PASSING:
            return None

    return eventually(attempt, 900, call.__name__)[0]


class Traffic:
    def __init__(self, memory):
        self._memory = memory
        self._writers, self._readers = ThreadPoolExecutor(_LANES), ThreadPoolExecutor(256)
        self._writing, self._reading = [], []
        self._erased = defaultdict(frozenset)  # by space, the turns whose erasure was confirmed
        self.outcomes, self.violations = Counter(), []

    def start(self, steps):
        lanes = [[step for step in steps if step.space.number % _LANES == n] for n in range(_LANES)]
        self._writing = [self._writers.submit(self._play, lane) for lane in lanes]

    def wait_for_writes(self):
        """Returns each lane's last receipt."""
        return [receipt for lane in self._writing if (receipt := lane.result())]

    def wait_for_reads(self):
        for job in self._reading:
            job.result()

    def close(self):
        for pool in (self._writers, self._readers):
            pool.shutdown(wait=False, cancel_futures=True)

    def _play(self, steps):
        receipt = None
        for step in steps:
            time.sleep(_SPREAD_SECONDS / len(steps))
            arguments = step.space.address | step.arguments
            if step.method == "add":
                receipt = persist(self._memory.add, **arguments)
            elif step.method == "forget":
                erasure = persist(self._memory.forget, wait=False, **arguments)
                self._reading.append(self._readers.submit(self._confirm, step, erasure))
            else:
                self._reading.append(self._readers.submit(self._query, step))
        return receipt

    def _confirm(self, step, erasure):
        persist(self._memory.wait, erasure, **step.space.address)
        self._erased[step.space.number] |= step.erases

    def _query(self, step):
        number, started = step.space.number, time.monotonic()
        erased, shown = self._erased[number], ""
        try:
            reply = getattr(self._memory, step.method)(
                **step.space.address | step.arguments, effort="fast", timeout=_QUERY_SECONDS
            )
            outcome, shown = "partial" if reply.partial else "answered", reply.model_dump_json()
        except MemstreamError as error:
            outcome = error.code
            if not isinstance(error, PASSING):
                self.violations.append(f"failed: a query of space {number} got {error!r}")
        self.outcomes[outcome] += 1
        if (seconds := time.monotonic() - started) > _QUERY_SECONDS + _LATE_SECONDS:
            self.violations.append(f"hung: a query of space {number} took {seconds:.0f} s")
        for owner, turn in set(MARK.findall(shown)):
            if int(owner) != number:
                self.violations.append(f"crossed: a reply to space {number} shows space {owner}")
            elif int(turn) in erased:
                self.violations.append(f"back: a reply to space {number} shows the erased turn t{turn}")
