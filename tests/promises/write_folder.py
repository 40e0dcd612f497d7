"""Writes a small data folder with this version: `python -m tests.promises.write_folder NAME`.

Run it once for each new storage format, and never change a folder that was released.
"""

import json
import sys
import tarfile
import tempfile
from importlib.resources import files
from pathlib import Path

from memstream import Memory
from memstream.streams.embedded.queue import LOG_FILE, DurableQueue

FOLDERS = Path(__file__).with_name("folders")
SPACES = [("default", "ana"), ("acme", "ana")]
UNPROCESSED = {"space": "late", "id": "u1", "text": "My locker's number is 214."}


def contents(memory):
    """All that a user can see of each space."""
    seen = {}
    for tenant, space in SPACES:
        export = memory.export(space, tenant=tenant)
        ids = [turn.turn_id for turn in export.turns] + [fact.id for fact in export.facts]
        explained = {one: memory.explain(space, one, tenant=tenant) for one in ids}
        seen[tenant] = export.model_dump(mode="json") | {
            "lineage": {
                one: found.model_dump(
                    mode="json", include={"earlier_texts", "edits", "block_ids", "salience"}
                )
                for one, found in explained.items()
            }
        }
    return seen


def fill(memory):
    lines = files("memstream.cli").joinpath("demo.jsonl").read_text("utf-8").splitlines()
    memory.add("ana", [json.loads(line) for line in lines])
    memory.add("ana", {"kind": "document", "id": "d1", "title": "豆腐脑", "text": "豆腐脑 is soft tofu."})
    memory.add("ana", {"id": "t14", "text": "Yes, my neighbour Zoë teaches me on Fridays.", "revision": 2})
    memory.add("ana", {"id": "b1", "text": "I keep bees.", "metadata": {"tags": ["hobby"]}}, tenant="acme")
    for tenant, space in SPACES:
        memory.flush(space, tenant=tenant)
    facts = memory.memories("ana").items
    memory.correct("ana", next(f.id for f in facts if "nurse" in f.text), "Ana works as a midwife.")
    memory.retract("ana", next(f.id for f in facts if "900" in f.text or "cello" in f.text))
    memory.forget("ana", turn_ids=["t5"])
    memory.add_fact("ana", "Answer in short sentences.", speaker="Ana", turn_id="w1", pin=True)
    memory.pin("ana", memory.memories("ana", tenant="acme").items[0].id, tenant="acme")
    memory.add(
        "ana", {"id": "e1", "text": "Good night.", "expires_at": "2999-01-01T00:00:00Z"}, tenant="acme"
    )
    for tenant, space in SPACES:
        memory.flush(space, tenant=tenant)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    FOLDERS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        with Memory.open(data) as memory:
            fill(memory)
            (data.parent / "contents.json").write_text(json.dumps(contents(memory)))
        queue = DurableQueue(data / LOG_FILE)  # as if the process had died just after `add`
        queue.append([(b"late", json.dumps(UNPROCESSED).encode())])
        queue.close()
        with tarfile.open(FOLDERS / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
            for name in ("data", "contents.json"):
                archive.add(data.parent / name, name, filter=anonymous)
