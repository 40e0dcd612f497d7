import json
import shutil
from contextlib import closing

import pytest

from memstream import ConfigurationError, InvalidInput, Memory, NotFound, Settings, TurnRefused
from memstream.storage.index import VectorIndex
from memstream.storage.store import RecordStore
from tests.support.cluster import cluster_settings, in_process_worker
from tests.support.operator import run, run_json
from tests.support.turns import files_holding, turn


@pytest.fixture
def folder(open_memory):
    """The settings of a closed data folder that holds two turns, in Milvus too, and one dead letter."""
    memory = open_memory(recall={"milvus_from_passages": 0})
    memory.add("ana", [turn("I live in Porto.", id="m1", conversation="a"), turn("I keep bees.", id="m2")])
    with pytest.raises(TurnRefused):
        memory.wait(memory.add("ana", [turn("I play the zither.", id="m1", conversation="b")]))
    memory.flush("ana")
    memory.close()
    return {"data": memory.settings.data}


def states(settings, *flags):
    return {check["name"]: check["state"] for check in run_json(settings, "doctor", *flags)["checks"]}


def test_doctor_finds_rows_missing_from_the_index_and_repairs_them(folder):
    assert states(folder)["index"] == "ok"
    settings = Settings.load(**folder)
    with closing(RecordStore.open(settings)) as store, closing(VectorIndex(settings)) as index:
        store.use_live_generation()
        index.drop(store.space("default", "ana"))
    broken = run(folder, "doctor")
    assert broken.exit_code == 1 and "doctor --repair" in broken.stdout
    assert states(folder, "--repair")["index"] == states(folder)["index"] == "ok"


def test_doctor_does_not_take_a_mistyped_folder_for_an_empty_memory(tmp_path):
    assert states({"data": tmp_path / "typo"})["record store"] == "failed"
    assert not (tmp_path / "typo").exists()


def test_a_mended_dead_letter_is_replayed_once(folder, tmp_path, open_memory):
    (letter,) = run_json(folder, "dead-letters", "list")["dead_letters"]
    position, mended = f"{letter['partition']}:{letter['offset']}", tmp_path / "mended.json"
    mended.write_text("{")
    assert run(folder, "dead-letters", "replay", position, "--value", mended).exit_code == 1
    mended.write_text(json.dumps(json.loads(letter["value"]) | {"id": "m3"}))
    assert run_json(folder, "dead-letters", "replay", position, "--value", mended)["replayed"] == [position]
    with pytest.raises(NotFound):
        run(folder, "dead-letters", "replay", position)
    memory = open_memory()
    memory.flush("ana")
    assert [found.text for found in memory.turns("ana", ["m3"])] == ["I play the zither."]


def test_a_dropped_dead_letter_leaves_no_text(folder):
    run(folder, "dead-letters", "drop", "--all")
    assert run_json(folder, "dead-letters", "list")["dead_letters"] == []
    assert files_holding(folder["data"], "zither") == []


def test_a_backup_restores_whole_into_an_empty_folder_only(folder, tmp_path, open_memory):
    backup = tmp_path / "backup.db"
    with open_memory() as memory:
        memory.add_fact("ana", "Answer briefly.", pin=True)
    assert run_json(folder, "backup", backup)["turns"] == 3
    with pytest.raises(InvalidInput, match="exists"):
        run(folder, "backup", backup)
    with pytest.raises(ConfigurationError, match="not empty"):
        run(folder, "restore", backup)
    run({"data": tmp_path / "new"}, "restore", backup)
    assert states({"data": tmp_path / "new"})["index"] == "ok"
    restored = open_memory(data=tmp_path / "new")
    assert restored.export("ana") == open_memory().export("ana")
    receipt = restored.add("ana", [turn("I bought a kayak.", id="m4")])
    assert restored.recall("ana", "kayak", after=receipt).evidence[0].turn_id == "m4"


def test_a_file_that_is_no_whole_backup_is_refused(folder, tmp_path):
    run(folder, "backup", tmp_path / "whole.db")
    (tmp_path / "cut.db").write_bytes((tmp_path / "whole.db").read_bytes()[:20_000])
    (tmp_path / "notes.txt").write_text("Not a backup. " * 100)
    shutil.copy(folder["data"] / "records.db", tmp_path / "store.db")
    for name in ("cut.db", "notes.txt", "store.db", "absent.db"):
        with pytest.raises(InvalidInput, match=name):
            run({"data": tmp_path / "new"}, "restore", tmp_path / name)


@pytest.mark.kafka
@pytest.mark.postgres
def test_a_restored_cluster_replays_the_turns_and_erasures_that_came_after_its_backup(
    kafka_broker, postgres_server, tmp_path
):
    first = cluster_settings(
        kafka_broker, data=tmp_path / "a", database_url=postgres_server.create_database()
    )
    with in_process_worker(first), Memory.connect(**first) as memory:
        memory.add("ana", [turn("I work at Quillfern.", id="erased"), turn("I keep bees.", id="before")])
        memory.flush("ana")
        run(first, "backup", tmp_path / "backup.db")
        assert states(first)["kafka"] == "ok"
        memory.add("ana", [turn("I bought a kayak.", id="after")])
        memory.forget("ana", turn_ids=["erased"])
    second = first | {"data": tmp_path / "b", "database_url": postgres_server.create_database()}
    run(second, "restore", tmp_path / "backup.db")
    with in_process_worker(second), Memory.connect(**second) as memory:
        memory.flush("ana")
        export = memory.export("ana")
    assert [one.turn_id for one in export.turns] == ["before", "after"]
    assert "Quillfern" not in export.model_dump_json()
