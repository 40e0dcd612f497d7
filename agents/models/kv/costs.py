"""Whether a cache comes sooner from the disk or from the model."""

_DECAY = 0.8
_RETRY_EVERY = 32  # the disk is measured only when it is read, so a slow one is tried again now and then


class Rate:
    """Seconds for each token, lately."""

    def __init__(self) -> None:
        self._seconds = self._tokens = 0.0

    def record(self, seconds: float, tokens: int) -> None:
        self._seconds = _DECAY * self._seconds + seconds
        self._tokens = _DECAY * self._tokens + tokens

    @property
    def seconds(self) -> float | None:
        return self._seconds / self._tokens if self._tokens else None


class Costs:
    def __init__(self) -> None:
        self.disk = Rate()
        self.compute = Rate()
        self._passed_over = 0

    def choose_disk(self) -> bool:
        disk, compute = self.disk.seconds, self.compute.seconds
        if disk is None or compute is None or disk <= compute:
            return True
        self._passed_over += 1
        return self._passed_over % _RETRY_EVERY == 0
