"""Fits a linear ranker: a softmax over each question's candidates, by Newton's method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

_PENALTY = 2.0  # on the squared weights
_STEPS = 30
_CLOSE_ENOUGH = 0.01


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """One question."""

    fold: int
    category: str
    signals: Mapping[str, Floats]  # for each candidate
    fixed: Floats  # the part of each score that is not fitted
    gold: NDArray[np.bool_]
    wanted: int  # gold turns, among the candidates or not

    def table(self, names: Sequence[str]) -> Floats:
        return np.stack([self.signals.get(name, np.zeros(len(self.gold))) for name in names], axis=1)

    def recall(self, weights: Mapping[str, float], k: int) -> float:
        scores = self.table(list(weights)) @ list(weights.values()) + self.fixed
        return int(self.gold[np.argsort(-scores, kind="stable")[:k]].sum()) / self.wanted


def fit(examples: Sequence[Example], floors: Mapping[str, float]) -> dict[str, float]:
    """A weight for each name in `floors`. One that falls below its floor is held there."""
    held: dict[str, float] = {}
    while free := [name for name in floors if name not in held]:
        fixed = [
            replace(e, fixed=e.fixed + e.table(list(floors)) @ [held.get(n, 0) for n in floors])
            for e in examples
        ]
        weights = _fit_freely(fixed, free)
        if not (low := {name: floors[name] for name in free if weights[name] < floors[name]}):
            return {name: (weights | held)[name] for name in floors}
        held |= low
    return dict(floors)


def _fit_freely(examples: Sequence[Example], names: Sequence[str]) -> dict[str, float]:
    table = np.concatenate([example.table(names) for example in examples])
    fixed = np.concatenate([example.fixed for example in examples])
    # Between counting each question once, as the measure does, and each gold turn once.
    target = np.concatenate([example.gold / example.wanted**0.5 for example in examples])
    sizes = [len(example.gold) for example in examples]
    starts = np.cumsum([0, *sizes[:-1]])
    mass = np.add.reduceat(target, starts)

    def measure(weights: Floats) -> tuple[float, Floats]:
        scores = table @ weights + fixed
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        return float(_PENALTY / 2 * weights @ weights - target @ scores), np.exp(scores)

    weights = np.zeros(len(names))
    loss, chances = measure(weights)
    for _ in range(_STEPS):
        weighted = table * chances[:, None]
        means = np.add.reduceat(weighted, starts)
        slope = mass @ means - target @ table + _PENALTY * weights
        curve = (weighted.T * np.repeat(mass, sizes)) @ table - (means.T * mass) @ means
        step = np.linalg.solve(curve + _PENALTY * np.eye(len(names)), slope)
        while (tried := measure(weights - step))[0] > loss + _CLOSE_ENOUGH:
            step /= 2
        weights, gain, (loss, chances) = weights - step, loss - tried[0], tried
        if gain < _CLOSE_ENOUGH:
            break
    return dict(zip(names, weights.tolist(), strict=True))


def fit_without_each_fold(
    examples: Sequence[Example], floors: Mapping[str, float]
) -> dict[int, dict[str, float]]:
    folds = {example.fold for example in examples}
    return {fold: fit([example for example in examples if example.fold != fold], floors) for fold in folds}
