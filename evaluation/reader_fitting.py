"""Fits the weights behind the small reader's choices and its confidence, and prints them.

python -m memstream.evaluation.reader_fitting --data DIR lives-questions=FILE longmemeval=FILE ..., once
`memstream eval` has filled DIR with each. Only the questions that `is_for_tuning` are used.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np
import typer

from memstream.agents.answering import small_reader
from memstream.agents.answering.answerer import Answerer
from memstream.agents.answering.reader import confidence, instances, values
from memstream.agents.answering.reader.candidates import Candidate
from memstream.agents.answering.reader.task import Task
from memstream.agents.models.embedder import load_embedder
from memstream.agents.models.language import Models
from memstream.agents.recall.recaller import Recaller
from memstream.core.ids import DEFAULT_TENANT
from memstream.core.inputs import Inquiry
from memstream.core.settings import Settings
from memstream.evaluation import haystacks
from memstream.evaluation.scoring import is_right, score_answer
from memstream.monitoring.trace import Trace
from memstream.readers.benchmarks import BenchmarkQuestion
from memstream.storage.index import VectorIndex
from memstream.storage.lexical_terms import terms
from memstream.storage.store import RecordStore

Choice = Sequence[tuple[Mapping[str, float], bool]]
"""Options, each with its signals and whether it is right. It may be that none is."""

_LOCOMO_TUNING = ("conv-26", "conv-30")
_HOTPOTQA_STREAM = 800
_RIGHT_F1 = 0.5
_PENALTY, _PENALTY_FOR_VALUES = 1.0, 3.0  # on the square of each weight. A value has many signals.
_STEPS = 30


def is_for_tuning(benchmark: str, question: BenchmarkQuestion) -> bool:
    """Every life that is given, two of LoCoMo's conversations, and half of any other set."""
    if benchmark == "locomo":
        return question.id.startswith(_LOCOMO_TUNING)
    digest = hashlib.sha256(question.id.removesuffix("_abs").encode()).digest()
    return benchmark == "lives-questions" or digest[-1] % 2 == 0


@dataclass(frozen=True, slots=True)
class Asked:
    benchmark: haystacks.QuestionSet
    question: BenchmarkQuestion
    task: Task

    def accepts(self, text: str) -> bool:
        """A gold answer may be a whole sentence, so a phrase that it holds is right too."""
        if haystacks.unanswerable(self.benchmark, self.question):
            return False
        if not self.question.answers:
            return is_right(self.question, text)
        said = set(terms(text)) - self.task.question.terms
        held = bool(said) and any(said <= set(terms(gold)) for gold in self.question.answers)
        return held or score_answer(self.benchmark, self.question, text)[0] >= _RIGHT_F1

    def once_held(self, candidate: Candidate, found: Sequence[Candidate]) -> bool | None:
        """Whether it is the answer or a value that the answer replaced. None where the labels do not say."""
        question, kind = self.question, self.question.category
        if self.accepts(candidate.text):
            return True
        if question.stale and question.stale.search(candidate.text):
            gold = [one.moment for one in found if one.source.turn.id in question.evidence]
            return kind == "previous" or (kind == "current" and (not gold or candidate.moment <= max(gold)))
        replaced = kind == "knowledge-update" and candidate.source.turn.id in question.evidence
        return None if replaced or kind == "previous" else False


@dataclass(slots=True)
class Examples:
    values: list[tuple[Asked, list[Candidate]]] = field(default_factory=list)
    instances: list[Choice] = field(default_factory=list)
    rules: dict[str, list[Choice]] = field(default_factory=lambda: defaultdict(list))

    def add(self, asked: Asked) -> None:
        task, draft = asked.task, small_reader.read(asked.task)
        if draft and draft.rule in confidence.RULES:
            self.rules[draft.rule].append([(draft.signals, asked.accepts(draft.text))])
        if asked.benchmark not in ("lives-questions", "longmemeval") or not draft:
            return  # only the few weights of each rule are fitted on the other sets
        if draft.rule in ("value", "event"):
            self.values.append((asked, small_reader.candidates(task)))
        elif draft.rule == "count":
            found = instances.mentions(task, instances.things_counted(task) or "")
            self.instances += [
                [(one.signals, one.source.turn.id in asked.question.evidence)] for one in found
            ]

    def fitted(self) -> dict[str, object]:
        labelled = [(one, asked.once_held(one, found)) for asked, found in self.values for one in found]
        answers = fit(
            [[(one.signals, held)] for one, held in labelled if held is not None],
            confidence.ANSWERS,
            _PENALTY_FOR_VALUES,
        )
        choices = [
            [
                (one.signals, asked.accepts(one.text))
                for one in values.eligible(
                    values.with_rivals(found, values.time_asked(asked.task.question), answers)
                )
            ]
            for asked, found in self.values
        ]
        unsure: list[Choice] = [[({}, True)], [({}, False)]]  # keeps a rule with few examples from certainty
        return {
            "answers": answers,
            "choice": fit(choices, confidence.CHOICE, _PENALTY_FOR_VALUES),
            "instance": fit(self.instances, confidence.INSTANCE),
            "rules": {rule: fit([*self.rules[rule], *unsure], old) for rule, old in confidence.RULES.items()},
        }


def fit(choices: Sequence[Choice], old: confidence.Weights, strength: float = _PENALTY) -> dict[str, float]:
    """New weights for the signals in `old`, by Newton's method on a softmax that has "none" as an option."""
    names = list(old)
    options = [option for choice in choices for option in choice]
    signals = np.array(
        [[1.0 if n == "bias" else own.get(n, 0.0) for n in names] for own, _ in options], float
    )
    right = np.array([is_it for _, is_it in options], float)
    rows = np.repeat(np.arange(len(choices)), [len(choice) for choice in choices])
    penalty, weights = (
        np.array([strength * (0.01 if n == "bias" else 1) for n in names]),
        np.zeros(len(names)),
    )
    for _ in range(_STEPS):
        odds = np.exp(signals @ weights)
        chances = odds / (1 + np.bincount(rows, odds))[rows]
        wanted = odds * right / np.maximum(np.bincount(rows, odds * right), 1e-300)[rows]
        weighted, means = signals * chances[:, None], np.zeros((len(choices), len(names)))
        np.add.at(means, rows, weighted)
        curvature = weighted.T @ signals - means.T @ means + np.diag(penalty)
        weights -= 0.7 * np.linalg.solve(curvature, signals.T @ (chances - wanted) + penalty * weights)
    return dict(zip(names, np.round(weights, 2).tolist(), strict=True))


def tasks(
    settings: Settings, questions: Sequence[tuple[haystacks.QuestionSet, str, BenchmarkQuestion]]
) -> Iterator[Asked]:
    """Each question comes with its benchmark and its space."""
    embedder, models, store = load_embedder(settings), Models(settings), RecordStore.open(settings)
    store.use_embedder(embedder.name)
    answerer = Answerer(settings, models, Recaller(settings, embedder, VectorIndex(settings), models))
    for benchmark, name, question in questions:
        space, trace = store.space(DEFAULT_TENANT, name), Trace()
        inquiry = Inquiry(question=question.text, effort="thorough", now=question.asked_at)
        plan = answerer.plan(space, inquiry, trace, wake=False)
        if sources := answerer.merge(space, plan, ())[0]:
            yield Asked(benchmark, question, answerer.task(space, plan, sources, trace))


def main(sets: list[str], data: Path = typer.Option()) -> None:
    questions = []
    for name, _, path in (given.partition("=") for given in sets):
        benchmark = cast(haystacks.QuestionSet, name)
        for sample in haystacks.load(Path(path), benchmark, _HOTPOTQA_STREAM if name == "hotpotqa" else None):
            asked = (
                one for one in sample.questions if is_for_tuning(name, one) and one.category != "request"
            )
            questions += [(benchmark, sample.id, one) for one in asked]
    examples = Examples()
    for one in tasks(Settings.load(data=data), questions):
        examples.add(one)
    typer.echo(json.dumps(examples.fitted(), indent=2))


if __name__ == "__main__":
    typer.run(main)
