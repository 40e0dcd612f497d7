"""Run by mem0's own Python, which has no memstream. Reads a JSON request on each line, and answers it."""

import json
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

_DIMENSIONS = 384
_MODEL = "memstream's embedder"
# mem0 makes no index for its filter on the user. With this one it reads only that user's rows, and
# its HNSW index, which filters after it has searched, would only slow the writes down.
_INDEX_BY_USER = "CREATE INDEX ON mem0 ((payload->>'user_id'))"


def main(folder: Path, model: str, onnx_file: str, database_url: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    from fastembed import TextEmbedding  # type: ignore[import-not-found]
    from fastembed.common.model_description import ModelSource, PoolingType  # type: ignore[import-not-found]
    from mem0 import Memory

    TextEmbedding.add_custom_model(
        _MODEL, PoolingType.MEAN, True, ModelSource(hf=model), _DIMENSIONS, model_file=onnx_file
    )
    embedders = []

    @cache
    def opened(store: str, name: str) -> Any:
        path = folder / f"{store}-{name}"
        options: dict[str, dict[str, Any]] = {
            "qdrant": {"path": str(path), "on_disk": True},
            "faiss": {"path": str(path), "distance_strategy": "cosine"},
            "pgvector": {"connection_string": database_url, "hnsw": False},
        }
        memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": _MODEL}},
                "vector_store": {
                    "provider": store,
                    "config": options[store] | {"embedding_model_dims": _DIMENSIONS},
                },
                "llm": {"provider": "openai", "config": {"api_key": "never used: infer is off"}},
                "history_db_path": f"{path}.db",
            }
        )
        # Every store uses the first one's embedder, so that their thread pools do not compete.
        embedders.append(memory.embedding_model)
        memory.embedding_model = embedders[0]
        if store == "pgvector":
            import psycopg

            memory.vector_store.create_col()
            with psycopg.connect(database_url) as connection:
                connection.execute(_INDEX_BY_USER)
        return memory

    for line in sys.stdin:
        request = json.loads(line)
        store, user, hits = request["store"], request["space"], []
        memory = opened(store, "shared" if store == "pgvector" else user)
        started = time.perf_counter()
        if request["texts"]:
            messages = [{"role": "user", "content": text} for text in request["texts"]]
            memory.add(messages, user_id=user, infer=False)
        if request["question"]:
            hits = memory.search(request["question"], top_k=10, filters={"user_id": user})["results"]
        print(json.dumps([(time.perf_counter() - started) * 1000, len(hits)]), file=replies, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
