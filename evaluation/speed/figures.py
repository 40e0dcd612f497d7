"""A measured ratio with its spread and its target, as a table and as a plot."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel


class Figure(BaseModel):
    measure: str
    unit: str
    value: float
    baseline: float
    ratios: list[float]  # value over baseline, in each round
    bound: Literal["at least", "at most"]
    target: float

    @classmethod
    def of(
        cls,
        measure: str,
        unit: str,
        values: Sequence[float],
        baselines: Sequence[float],
        bound: Literal["at least", "at most"],
        target: float,
    ) -> Self:
        return cls(
            measure=measure,
            unit=unit,
            value=statistics.median(values),
            baseline=statistics.median(baselines),
            ratios=[value / baseline for value, baseline in zip(values, baselines, strict=True)],
            bound=bound,
            target=target,
        )

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    def margin(self, ratio: float) -> float:
        """1 at the target, and more on its good side."""
        return ratio / self.target if self.bound == "at least" else self.target / ratio


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000


def percentiles(rounds: Sequence[Sequence[float]], percent: float) -> list[float]:
    return [float(np.percentile(times, percent)) for times in rounds]


def table(figures: Sequence[Figure]) -> str:
    rows = ["| measure | value | baseline | ratio (range over rounds) | target |", "|---|---|---|---|---|"]
    for f in figures:
        spread = f" ({min(f.ratios):.2f} to {max(f.ratios):.2f})" if len(f.ratios) > 1 else ""
        verdict = "met" if f.margin(f.ratio) >= 1 else "missed"
        rows.append(
            f"| {f.measure} | {_number(f.value)} {f.unit} | {_number(f.baseline)} {f.unit} "
            f"| {f.ratio:.2f}{spread} | {f.bound} {f.target:.2g}: {verdict} |"
        )
    return "\n".join(rows)


def draw(figures: Sequence[Figure], path: Path) -> None:
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(9, 1.2 + 0.35 * len(figures)), layout="constrained")
    axes = canvas.subplots()
    for row, figure in enumerate(figures):
        margins, margin = [figure.margin(r) for r in figure.ratios], figure.margin(figure.ratio)
        colour = "tab:blue" if margin >= 1 else "tab:red"
        axes.plot([min(margins), max(margins)], [row, row], color=colour)
        axes.plot(margin, row, "o", color=colour)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(figures)), [figure.measure for figure in figures])
    axes.set_xlabel("times better than the target: median and range")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    canvas.savefig(path, dpi=100)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
