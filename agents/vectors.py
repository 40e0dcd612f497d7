"""Vectors for one step's texts, computed before its transaction so that no lock waits for a model."""

from collections.abc import Iterable

from memstream.agents.models.embedder import Embedder
from memstream.core.records import Embedding, Fact, Turn, Vectors
from memstream.storage.vectors import as_stored


class StepVectors:
    """Remembers what it has embedded. A text that the transaction did not foresee is embedded on the spot."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}
        self._passages: dict[str, list[tuple[int, int]]] = {}

    def of_texts(self, texts: Iterable[str]) -> list[Vectors]:
        texts = list(texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(missing, as_stored(self._embedder.embed(missing)), strict=True))
        return [self._vectors[text] for text in texts]

    def of_facts(self, facts: Iterable[Fact]) -> list[Embedding]:
        facts = list(facts)
        pairs = zip(facts, self.of_texts(fact.text for fact in facts), strict=True)
        return [Embedding(kind="fact", item_id=fact.id, vector=vector) for fact, vector in pairs]

    def of_turns(self, turns: Iterable[Turn]) -> list[Embedding]:
        passages = [(turn, start, end) for turn in turns for start, end in self._passages_of(turn.text)]
        vectors = self.of_texts(turn.indexed_text(start, end) for turn, start, end in passages)
        return [
            Embedding(kind="turn", item_id=turn.id, vector=vector, start=start, end=end)
            for (turn, start, end), vector in zip(passages, vectors, strict=True)
        ]

    def embed_part(self, turn: Turn, passages: int) -> bool:
        """Embeds this many more of a turn's passages. Returns whether that was the last of them."""
        texts = dict.fromkeys(turn.indexed_text(start, end) for start, end in self._passages_of(turn.text))
        missing = [text for text in texts if text not in self._vectors]
        self.of_texts(missing[:passages])
        return len(missing) <= passages

    def _passages_of(self, text: str) -> list[tuple[int, int]]:
        if text not in self._passages:
            self._passages[text] = self._embedder.passages(text)
        return self._passages[text]
