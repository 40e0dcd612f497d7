"""A block's keys and values, and their form on disk."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

_DTYPES = {"I64": torch.int64, "U8": torch.uint8, "F16": torch.float16, "BF16": torch.bfloat16}


@dataclass(frozen=True, slots=True)
class Cache:
    """Shared between reads, and never written to once it is made."""

    tokens: tuple[int, ...]
    states: torch.Tensor  # [layer, keys or values, head, token, width]

    def shared(self, tokens: Sequence[int]) -> int:
        """How many of `tokens`, from the first, this cache stands for."""
        pairs = enumerate(zip(self.tokens, tokens, strict=False))
        return next((at for at, (a, b) in pairs if a != b), min(len(self.tokens), len(tokens)))


def save(cache: Cache, path: Path, fingerprint: str) -> None:
    tokens = torch.tensor(cache.tokens)
    seal = _seal(tokens, cache.states, fingerprint)
    try:
        save_file({"tokens": tokens, "states": cache.states, "seal": seal}, path)
    except SafetensorError as error:
        raise OSError(str(error)) from error


def load(path: Path, fingerprint: str) -> Cache | None:
    """None if the file is missing or damaged, or was made by another model, tokenizer or dtype."""
    try:
        found = _tensors(path)
        if torch.equal(found["seal"], _seal(found["tokens"], found["states"], fingerprint)):
            return Cache(tuple(found["tokens"].tolist()), found["states"])
    except (OSError, ValueError, TypeError, LookupError, RuntimeError):
        pass
    return None


def _tensors(path: Path) -> dict[str, torch.Tensor]:
    """Views of one copy of the file. A mapped file could change after it is checked.

    NumPy asks for huge pages. With safetensors' own reader, page faults make this three times as slow.
    """
    raw = np.fromfile(path, np.uint8)
    start = 8 + int.from_bytes(raw[:8], "little")
    header, body = json.loads(raw[8:start].tobytes()), torch.from_numpy(raw[start:])
    return {
        name: body[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).view(entry["shape"])
        for name, entry in ((name, header[name]) for name in ("tokens", "states", "seal"))
    }


def _seal(tokens: torch.Tensor, states: torch.Tensor, fingerprint: str) -> torch.Tensor:
    """A digest of everything that makes a cache valid.

    Hashing the states byte by byte would take longer than the read that they speed up. Summing each head
    as 64-bit words runs at memory speed, and still shows a flipped bit or a lost page.
    """
    sums = states.flatten(3).view(torch.int64).numpy().sum(-1)
    parts = (fingerprint, states.dtype, tuple(states.shape), tokens.tolist(), sums.tolist())
    return torch.tensor(list(hashlib.sha256(repr(parts).encode()).digest()), dtype=torch.uint8)
