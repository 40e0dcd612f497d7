"""Run by mem0's own Python, which has no memstream. Reads a JSON request on each line, and answers it."""

import json
import sys
import time
from pathlib import Path


def main(folder: Path) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    from mem0 import Memory

    store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {
                "provider": "huggingface",
                "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"},
            },
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": {"api_key": "never used: infer is off"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    for line in sys.stdin:
        request = json.loads(line)
        started = time.perf_counter()
        if "texts" in request:
            messages = [{"role": "user", "content": text} for text in request["texts"]]
            memory.add(messages, user_id=request["space"], infer=False)
        else:
            memory.search(request["question"], top_k=10, filters={"user_id": request["space"]})

        print((time.perf_counter() - started) * 1000, file=replies, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
