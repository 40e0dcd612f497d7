"""Streams HotpotQA's paragraphs into one space, and asks each question as soon as its own have arrived.

python examples/hotpot_stream.py examples/hotpot_sample.json
"""

import argparse
import json
from pathlib import Path

from memstream import Memory, Settings

SPACE = "hotpot-example"


def main(file: Path, limit: int) -> None:
    with Memory.from_settings(Settings.load()) as memory:
        for item in json.loads(file.read_bytes())[:limit]:
            # A title serves as the id, so a paragraph that comes again is not stored again.
            documents = [
                {"kind": "document", "id": title, "title": title, "text": "".join(sentences)}
                for title, sentences in item["context"]
                if "".join(sentences).strip()
            ]
            receipt = memory.add(SPACE, documents)
            answer = memory.ask(SPACE, item["question"], after=receipt)
            print(item["question"])
            print("  answer:", answer.text)
            print("  from:", "; ".join(hit.turn_id for hit in answer.evidence))
        print(memory.status(SPACE).turns, "paragraphs in memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="in HotpotQA's official format")
    parser.add_argument("--limit", type=int, default=20, help="how many questions")
    main(**vars(parser.parse_args()))
