"""Text to unit vectors. A text's vector never depends on the texts sent with it."""

import bisect
import re
import threading
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from memstream.agents.models.embedder_pooling import pooling_in_name
from memstream.agents.text.sentences import last_break
from memstream.core.errors import require_extra
from memstream.core.records import Vectors
from memstream.core.settings import Settings
from memstream.core.settings.embedder import DEFAULT_MODEL, EmbedderSettings

_DEFAULT_ONNX_FILE = "onnx/model_quantized.onnx"
_LABEL_TOKENS = 24  # room for a speaker or a title, a prefix and the special tokens
_SHORT_BYTES = 100  # text this short fits any model, since a token is at least a byte
_QUERY_CHARS = 2_000


class Encoder(Protocol):
    """A loaded model."""

    passage_tokens: int
    prompts: dict[str, str]

    def encode(self, texts: Sequence[str]) -> Vectors: ...

    def token_starts(self, text: str) -> list[int]: ...


class Embedder:
    """Loads its model on first use. Safe to share between threads, and no call waits for another."""

    def __init__(self, name: str, settings: EmbedderSettings, load: Callable[[], Encoder]) -> None:
        self.name = name
        self._settings = settings
        self._load = load
        self._loaded: Encoder | None = None
        self._dimensions = 0
        self._loading = threading.Lock()

    @property
    def dimensions(self) -> int:
        if not self._dimensions:
            self._dimensions = len(self.embed_query("dimensions"))
        return self._dimensions

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, self.dimensions), np.float32)
        prefix = self._prefix(self._settings.passage_prefix, "passage")
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        return self._encode([prefix + text for text in rows])[[rows[text] for text in texts]]

    def embed_query(self, text: str) -> Vectors:
        prefix = self._prefix(self._settings.query_prefix, "query")
        vector: Vectors = self._encode([prefix + text[:_QUERY_CHARS]])[0]
        return vector

    def passages(self, text: str) -> list[tuple[int, int]]:
        """Character ranges that cover the text, each of which fits the model with a short label in front."""
        if len(text.encode()) <= _SHORT_BYTES:
            return [(0, len(text))]
        encoder = self._encoder()
        size = encoder.passage_tokens - _LABEL_TOKENS
        return _split(text, encoder.token_starts(text) if len(text.encode()) > size else [], size)

    def _encoder(self) -> Encoder:
        with self._loading:
            self._loaded = self._loaded or self._load()
            return self._loaded

    def _encode(self, texts: Sequence[str]) -> Vectors:
        vectors = self._encoder().encode(texts)
        unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

    def _prefix(self, chosen: str | None, side: str) -> str:
        if chosen is not None:
            return chosen
        # The E5 family needs prefixes, and its files do not say so.
        if re.search(r"\be5-(small|base|large)(-v2)?$", self._settings.model):
            return f"{side}: "
        prompts = self._encoder().prompts
        return prompts.get(side, prompts.get("document", "") if side == "passage" else "")


def _split(text: str, starts: list[int], size: int) -> list[tuple[int, int]]:
    """Cuts into passages of at most `size` tokens, at the end of a sentence or a word where there is one."""
    ranges: list[tuple[int, int]] = []
    start = token = 0
    while len(starts) - token > size:
        end = last_break(text, starts[token + size // 2], starts[token + size])
        ranges.append((start, end))
        start, token = end, max(token + 1, bisect.bisect_left(starts, end))
    return [*ranges, (start, len(text))]


def load_embedder(settings: Settings) -> Embedder:
    chosen = settings.embedder
    onnx_file = chosen.onnx_file or (_DEFAULT_ONNX_FILE if chosen.model == DEFAULT_MODEL else None)

    def load() -> Encoder:
        if chosen.base_url:
            from memstream.agents.models.embedder_endpoint import EndpointEncoder

            return EndpointEncoder(chosen)
        if onnx_file:
            from memstream.agents.models.embedder_onnx import OnnxEncoder

            return OnnxEncoder(chosen.model, onnx_file, settings.threads)
        require_extra("local", f"The embedder {chosen.model}")
        from memstream.agents.models.embedder_torch import TorchEncoder

        return TorchEncoder(chosen.model, settings.threads)

    variants = [chosen.onnx_file, chosen.passage_prefix and f"prefix {chosen.passage_prefix!r}"]
    if chosen.model != DEFAULT_MODEL and not chosen.base_url:
        variants.append(pooling_in_name(chosen.model))
    return Embedder(chosen.model + "".join(f" ({v})" for v in variants if v), chosen, load)
