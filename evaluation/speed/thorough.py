"""A whole thorough recall, against the usual way to rerank: one fp32 torch pass over 40 candidates."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from memstream import Memory
from memstream.evaluation.speed.figures import Figure, milliseconds, percentiles
from memstream.evaluation.speed.reading import alternate
from memstream.evaluation.speed.workload import Conversation
from memstream.evaluation.speed.writing import space_of

_CANDIDATES = 40
_QUESTIONS = 20  # of each conversation


def against_torch(conversations: Sequence[Conversation], memory: Memory) -> Figure:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = memory.settings.recall.reranker
    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)

    def ours(space: str, question: str) -> float:
        return milliseconds(partial(memory.recall, effort="thorough"), space, question)

    def one_pass(space: str, question: str) -> float:
        """Finding the candidates is not timed, and each is shown without the turn before it."""
        texts = [f"{hit.speaker}: {hit.text}" for hit in memory.recall(space, question, _CANDIDATES).evidence]
        encode = partial(tokenizer, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return milliseconds(lambda: model(**encode([question] * len(texts), texts)))

    rounds = []
    for number, one in enumerate(conversations):
        memory.add(space := space_of(number), one.turns)
        memory.flush(space)
        rounds.append(alternate([partial(ours, space), partial(one_pass, space)], one.questions[:_QUESTIONS]))
    own, theirs = zip(*rounds, strict=True)
    measure = "thorough recall's median, against a torch cross-encoder"
    return Figure.of(measure, "ms", percentiles(own, 50), percentiles(theirs, 50), "at most", 0.6)
