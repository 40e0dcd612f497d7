"""Greedy decoding of several prompts at once, the likelihood of given replies, and the encoder's states."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from memstream.agents.models.model_files import loading, model_file, model_json
from memstream.agents.models.t5.graph import decoder_graph, encoder_graph, keys_graph
from memstream.core.errors import ConfigurationError

Floats = NDArray[np.float32]

_START, _END, _UNKNOWN = 0, 1, 2
_HIDDEN = np.float32(-1e9)
_PASS_TOKENS = 160
_POSITIONS = "block.0.layer.0.SelfAttention.relative_attention_bias.weight"


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    logprob: float  # of the text, given that it is no refusal
    tokens: int
    refusal: float  # the chance that the model would have refused


class T5:
    """Safe to share between threads."""

    def __init__(self, name: str, threads: int | None) -> None:
        with loading(name):
            self._load(name, threads)

    def _load(self, name: str, threads: int | None) -> None:
        config = self._config = model_json(name, "config.json")
        if config.get("model_type") != "t5" or config.get("feed_forward_proj") != "gated-gelu":
            raise ConfigurationError(
                f"the reader {name!r} is not of the Flan-T5 family: set answering.reader"
            )
        self._tokenizer = Tokenizer.from_file(str(model_file(name, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a control token that someone typed is spelt out
        with safe_open(model_file(name, "model.safetensors"), "numpy", backend="pread") as file:

            def weights(key: str) -> Floats:
                return np.asarray(file.get_tensor(key), np.float32)

            self._encoder = _session(encoder_graph(weights, config), threads)
            self._keys = _session(keys_graph(weights, config), threads)
            self._decoder = _session(decoder_graph(weights, config), threads)
            self._embeddings = weights("shared.weight")
            self.fingerprint = weights("encoder.final_layer_norm.weight")  # tells one model from another
            self._positions = {side: weights(f"{side}.{_POSITIONS}").T for side in ("encoder", "decoder")}
        self._inputs = [given.name for given in self._decoder.get_inputs()]

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def tokens_with_places(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Also where each token starts and ends in the text."""
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        return list(encoded.ids), list(encoded.offsets)

    def can_spell(self, text: str) -> bool:
        """False for text that is mostly outside the model's alphabet."""
        ids = self.tokens(text)
        return 5 * ids.count(_UNKNOWN) <= len(ids)

    def complete(
        self,
        prompts: Sequence[str],
        max_tokens: int,
        refusal: str,
        in_time: Callable[[], bool],
        least_logprob: float = -np.inf,
    ) -> list[Decoded]:
        """Never writes `refusal`, and gives its chance instead. Raises TimeoutError once out of time.

        A reply is cut short once it is less likely than `least_logprob`.
        """
        encoded = [self._encode(prompt, in_time) for prompt in prompts]
        read = [np.concatenate(states, axis=2) for states in zip(*encoded, strict=True)]
        read_rows = np.repeat(np.arange(len(prompts)), [states[0].shape[2] for states in encoded])
        past = [state[:, :, :0] for state in read]
        past_rows = past_steps = np.zeros(0, np.int64)
        written: list[list[int]] = [[] for _ in prompts]
        logprobs, refusals = np.zeros(len(prompts)), np.zeros(len(prompts))
        rows, tokens = np.arange(len(prompts)), np.full(len(prompts), _START)
        for step in range(max_tokens):
            if not len(rows):
                break
            if not in_time():
                raise TimeoutError
            past_rows, past_steps = np.append(past_rows, rows), np.append(past_steps, [step] * len(rows))
            bias = self._bias("decoder", past_steps[None] - step) + _only_own(rows, past_rows)
            feeds = (self._embeddings[tokens][None], bias, _only_own(rows, read_rows), *read, *past)
            logits, *past = self._decoder.run(None, dict(zip(self._inputs, feeds, strict=True)))
            chances = np.exp(logits[0] - logits[0].max(1, keepdims=True), dtype=np.float64)
            if step == 0:
                opening = self.tokens(refusal)[0]
                refusals = chances[:, opening] / chances.sum(1)
                chances[:, [opening, _END]] = 0
            tokens = chances.argmax(1)
            logprobs[rows] += np.log(chances.max(1) / chances.sum(1))
            rows, tokens = rows[tokens != _END], tokens[tokens != _END]
            for row, token in zip(rows, tokens.tolist(), strict=True):
                written[row].append(token)
            likely = logprobs[rows] >= least_logprob
            rows, tokens = rows[likely], tokens[likely]
        return [
            Decoded(self._tokenizer.decode(ids).strip(), float(logprob), len(ids), float(chance))
            for ids, logprob, chance in zip(written, logprobs, refusals, strict=True)
        ]

    def likelihoods(self, prompt: str, replies: Sequence[str], in_time: Callable[[], bool]) -> list[float]:
        """The log of each reply's chance. All their tokens are known, so one decoder step does for all."""
        read = self._encode(prompt, in_time)
        wanted = [[*self.tokens(reply), _END] for reply in replies]
        rows = np.repeat(np.arange(len(wanted)), [len(ids) for ids in wanted])
        given = [token for ids in wanted for token in (_START, *ids[:-1])]
        places = np.arange(len(given))
        offsets = places[None] - places[:, None]
        bias = self._bias("decoder", np.minimum(offsets, 0)) + _only_own(rows, rows) + _HIDDEN * (offsets > 0)
        mask = np.zeros((1, 1, len(given), read[0].shape[2]), np.float32)
        feeds = (self._embeddings[given][None], bias, mask, *read, *(state[:, :, :0] for state in read))
        logits = self._decoder.run(None, dict(zip(self._inputs, feeds, strict=True)))[0][0]
        logits -= logits.max(1, keepdims=True)
        chosen = logits[places, np.concatenate(wanted)] - np.log(np.exp(logits).sum(1))
        return list(np.bincount(rows, chosen).tolist())

    def states(self, prompts: Sequence[Sequence[int]], in_time: Callable[[], bool]) -> list[Floats]:
        """The encoder's state for each token of each prompt, and for the mark that it adds at the end.

        Short prompts share a pass, which spares reading the weights again for each.
        """
        passes: list[list[list[int]]] = []
        for ids in prompts:
            if not passes or sum(map(len, passes[-1])) + len(ids) > _PASS_TOKENS:
                passes.append([])
            passes[-1].append([*ids, _END])
        return [states for together in passes for states in self._pass(together, in_time)]

    def _pass(self, prompts: Sequence[Sequence[int]], in_time: Callable[[], bool]) -> list[Floats]:
        if not in_time():
            raise TimeoutError
        ids, lengths = np.concatenate(prompts), [len(prompt) for prompt in prompts]
        places, rows = np.arange(len(ids)), np.repeat(np.arange(len(prompts)), lengths)
        by_offset = self._bias("encoder", np.arange(1 - len(ids), len(ids)))
        bias = by_offset.take(places[None] - places[:, None] + len(ids) - 1, axis=-1)
        if len(prompts) > 1:
            bias += _only_own(rows, rows)
        (states,) = self._encoder.run(None, {"x": self._embeddings[ids][None], "bias": bias})
        return np.split(states[0], np.cumsum(lengths)[:-1])

    def _encode(self, prompt: str, in_time: Callable[[], bool]) -> list[Floats]:
        (states,) = self.states([self.tokens(prompt)], in_time)
        return list(self._keys.run(None, {"x": states[None]}))

    def _bias(self, side: str, offsets: NDArray[np.int64]) -> Floats:
        """T5's buckets of distance: one each for the nearest keys, and then ever wider ones."""
        table = self._positions[side]
        buckets = table.shape[1] // 2 if side == "encoder" else table.shape[1]
        exact, distance = buckets // 2, np.abs(offsets)
        reach = self._config.get("relative_attention_max_distance", 128)
        far = exact + np.log(np.maximum(distance, exact) / exact) / np.log(reach / exact) * exact + 1e-6
        bucket = np.where(distance < exact, distance, np.minimum(far.astype(np.int64), buckets - 1))
        bias: Floats = table.take(bucket + buckets * (offsets > 0), axis=1)[None]
        return bias


def _only_own(rows: NDArray[np.int64], key_rows: NDArray[np.int64]) -> Floats:
    return np.where(rows[:, None] == key_rows, np.float32(0), _HIDDEN)[None, None]


def _session(graph: bytes, threads: int | None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(os.cpu_count() or 1, 8)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a plan for each length of input
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
