import json
import tarfile

import pytest

from tests.promises.write_folder import FOLDERS, UNPROCESSED, contents
from tests.support.tallies import assert_tallies_are_right
from tests.support.turns import files_holding

ARCHIVES = sorted(FOLDERS.glob("*.tar.xz"))


def only_fields_of(stored, found):
    """A later version may add fields."""
    if isinstance(stored, dict) and isinstance(found, dict):
        return {name: only_fields_of(stored[name], value) for name, value in found.items() if name in stored}
    if isinstance(stored, list) and len(stored) == len(found):
        return [only_fields_of(*pair) for pair in zip(stored, found, strict=True)]
    return found


def test_there_is_a_stored_folder():
    assert ARCHIVES


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_released_folder_opens_whole_and_keeps_working(archive, tmp_path, open_memory):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    stored = json.loads((tmp_path / "contents.json").read_text())
    # With no cache the search goes to Milvus, and nothing here is old enough to be pruned.
    memory = open_memory(recall={"cache_bytes": 0}, formation={"prune_after_days": 1e5})

    assert only_fields_of(stored, contents(memory)) == stored
    assert_tallies_are_right(memory.settings)
    # The purchase is retracted in these folders, so its turn is the most relevant, and need not rank first.
    hits = memory.recall("ana", "Which instrument did she purchase?", k=2).evidence
    assert max(hits, key=lambda hit: hit.relevance).turn_id == "t12"
    assert memory.recall("ana", "豆腐脑").evidence[0].turn_id == "d1"
    memory.flush("late")
    assert [turn.text for turn in memory.turns("late", ["u1"])] == [UNPROCESSED["text"]]

    memory.add("ana", {"speaker": "Ana", "text": "I have moved to Graz.", "said_at": "2025-09-01T10:00:00Z"})
    memory.forget("ana", turn_ids=["t3"])
    memory.flush("ana")
    homes = [fact for fact in memory.memories("ana").items if fact.attribute == "home"]
    assert [fact.status for fact in homes] == ["superseded", "superseded", "current"]
    assert files_holding(tmp_path / "data", "Pilvi") == []
    assert_tallies_are_right(memory.settings)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_released_folder_is_formed_again_with_the_users_word_kept(archive, tmp_path, open_memory):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    memory = open_memory()
    before = memory.export("ana")
    memory.flush("ana", form_again=True)
    after = memory.export("ana")
    assert after.turns == before.turns
    assert_tallies_are_right(memory.settings)
    assert [fact.text for fact in after.facts if fact.steered_at] == [
        f.text for f in before.facts if f.steered_at
    ]
    assert [fact.id for fact in after.facts if fact.pinned] == [f.id for f in before.facts if f.pinned]
    holding = " ".join(fact.text for fact in after.facts if fact.status == "current")
    assert ("midwife" in holding, "nurse" in holding, "Porto" in holding) == (True, False, True)
    assert not any(fact.text in holding for fact in before.facts if fact.status == "retracted")
