"""Trains the spotter on the frozen encoder of flan-t5-base.

python -m memstream.evaluation.training.spotter EXAMPLES OUT
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
import typer
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from memstream.agents.models.t5.model import T5
from memstream.agents.models.t5.spotter import BASE_MODEL, HEADS, OUTPUTS, SPOTTER_FILE
from memstream.evaluation.training.lives import text_of
from memstream.evaluation.training.spotter_examples import Example, examples_in

_WIDTH, _EPOCHS, _BATCH, _RATE = 128, 4, 32, 2e-3
_DROPOUT = 0.15  # of the encoder's channels
_LOSS_WEIGHTS = torch.tensor([1, 1, 0.3, 0.3, 0.15, 0.15])  # of each of OUTPUTS
_NEVER = -1e4


@dataclass(frozen=True, slots=True)
class Encoded:
    states: NDArray[np.float16]
    asked: int  # how many of its tokens are the question's
    targets: NDArray[np.int8]


class Network(nn.Module):
    """One small layer of attention. Each token is then compared with the question."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.token, self.question = nn.Linear(size, _WIDTH), nn.Linear(size, _WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.attend, self.mix = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.widen, self.narrow = nn.Linear(_WIDTH, 2 * _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH)
        self.hidden, self.out = nn.Linear(3 * _WIDTH, _WIDTH), nn.Linear(_WIDTH, len(OUTPUTS))

    def forward(self, states: torch.Tensor, asked: torch.Tensor, present: torch.Tensor) -> Any:
        if self.training:
            states = states * (torch.rand_like(states[:, :1]) > _DROPOUT) / (1 - _DROPOUT)
        question = self.question((states * asked[..., None]).sum(1) / asked.sum(1, keepdim=True))[:, None]
        x = self.token(states)
        parts = self.attend(self.first_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], present[:, None, None])
        x = x + self.mix(mixed.transpose(1, 2).flatten(2))
        x = x + self.narrow(self.widen(self.second_norm(x)).relu())
        joined = torch.cat([x.relu(), x * question, question.relu().expand_as(x)], -1)
        return self.out(self.hidden(joined).relu())


def encoded(model: T5, examples: Sequence[Example]) -> Iterator[Encoded]:
    for at in range(0, len(examples), _BATCH):
        some = examples[at : at + _BATCH]
        openings = [model.tokens(one.opening) for one in some]
        messages = [model.tokens_with_places(text_of(one.message)) for one in some]
        prompts = [[*opening, *ids] for opening, (ids, _) in zip(openings, messages, strict=True)]
        found = model.states(prompts, lambda: True)
        for one, opening, (_, places), states in zip(some, openings, messages, found, strict=True):
            targets = np.zeros((len(states), len(OUTPUTS)), np.int8)
            targets[len(opening) : -1] = one.targets(places)
            yield Encoded(states.astype(np.float16), len(opening), targets)


def train(examples: Sequence[Encoded], seed: int) -> dict[str, Any]:
    torch.manual_seed(seed)
    shuffler = Random(seed)
    sample = torch.from_numpy(np.concatenate([one.states for one in examples[:800]])).float()
    mean, spread = sample.mean(0), sample.std(0)
    network = Network(len(mean))
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.1)
    steps = _EPOCHS * (len(examples) // _BATCH + 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.1)
    for _ in range(_EPOCHS):
        for batch in _batches(examples, shuffler):
            states = _padded([one.states for one in batch]).float()
            places = torch.arange(states.shape[1])
            asked = places < torch.tensor([[one.asked] for one in batch])
            lengths = torch.tensor([[len(one.states)] for one in batch])
            with torch.autocast("cpu", torch.bfloat16):
                outputs = network((states - mean) / spread, asked, places < lengths)
            targets = _padded([one.targets for one in batch]).float()
            optimiser.zero_grad()
            _loss(outputs.float(), targets, ~asked & (places < lengths - 1)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
    arrays = network.state_dict()
    for name in ("token", "question"):  # so that they take the states as they come
        arrays[f"{name}.weight"] /= spread
        arrays[f"{name}.bias"] -= arrays[f"{name}.weight"] @ mean
    return {name: array.numpy().astype(np.float16) for name, array in arrays.items()}


def _batches(examples: Sequence[Encoded], shuffler: Random) -> list[list[Encoded]]:
    """Each of examples that are about as long as each other."""
    ordered = sorted(examples, key=lambda one: len(one.states) + 4 * shuffler.random())
    batches = [ordered[at : at + _BATCH] for at in range(0, len(ordered), _BATCH)]
    return shuffler.sample(batches, len(batches))


def _padded(arrays: Sequence[NDArray[Any]]) -> torch.Tensor:
    return nn.utils.rnn.pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True)


def _loss(outputs: torch.Tensor, targets: torch.Tensor, in_message: torch.Tensor) -> Any:
    """Each token's own loss, and that of one choice: a token of the value, or none if there is no value."""
    each = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
    odds, is_value = outputs[..., 0].masked_fill(~in_message, _NEVER), targets[..., 0]
    right = torch.cat([odds.masked_fill(is_value == 0, _NEVER), is_value.amax(1, keepdim=True) * _NEVER], 1)
    choice = functional.pad(odds, (0, 1)).logsumexp(1) - right.logsumexp(1)
    return (each * _LOSS_WEIGHTS * in_message[..., None]).sum() / len(outputs) + choice.mean()


def main(examples: Path, out: Path, seed: int = 0) -> None:
    model = T5(BASE_MODEL, None)
    arrays = train(list(encoded(model, examples_in(examples, seed))), seed)
    np.savez_compressed(out / SPOTTER_FILE.name, **arrays, fingerprint=model.fingerprint)


if __name__ == "__main__":
    typer.run(main)
