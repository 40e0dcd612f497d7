import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from memstream import ConfigurationError, FolderInUse, Memory, Settings, Unavailable
from memstream.storage.index import LITE_FOLDER, VectorIndex
from memstream.storage.store import RecordStore
from memstream.storage.vectors import VectorRows
from memstream.streams.embedded import runner
from memstream.streams.embedded.queue import LOG_FILE
from tests.support.process import eventually
from tests.support.turns import turn

IN_MILVUS = {"recall": {"milvus_from_passages": 0}}
WRITER = """
import itertools, sys
from memstream import Memory
memory = Memory.open(sys.argv[1], answering={"assistants": False}, recall={"milvus_from_passages": 0})
for batch in itertools.count(int(sys.argv[2])):
    turns = [{"id": f"{batch}-{n}", "text": f"I planted {n} trees in row {batch}."} for n in range(10)]
    receipt = memory.add("ana", turns)
    if batch % 4 == 3:
        memory.wait(receipt)
    print(*receipt.turn_ids, flush=True)
"""


def rows_in_milvus_and_store(data):
    settings = Settings.load(data=data)
    store, index = RecordStore.open(settings), VectorIndex(settings)
    with ExitStack() as stack:
        stack.callback(store.close)
        stack.callback(index.close)
        space = store.space("default", "ana")
        with space.read() as session:
            return index.count(space), session.vectors.count()


def test_every_acknowledged_turn_is_there_once_after_kill_9(tmp_path, open_memory):
    acknowledged = []
    for first, batches in ((0, 11), (1000, 7)):
        command = [sys.executable, "-P", "-c", WRITER, tmp_path / "data", str(first)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            lines = [writer.stdout.readline() for _ in range(batches)]
            writer.kill()
        acknowledged += " ".join(lines).split()
    assert len(acknowledged) == 180

    memory = open_memory(**IN_MILVUS)
    memory.flush("ana")
    export = memory.export("ana")
    stored = [one.turn_id for one in export.turns]
    assert set(acknowledged) <= set(stored)
    assert sorted(one for episode in export.episodes for one in episode.turn_ids) == sorted(set(stored))
    memory.close()
    in_milvus, in_store = rows_in_milvus_and_store(tmp_path / "data")
    assert in_milvus == in_store >= len(stored)


def test_a_script_that_never_closes_still_stops_cleanly(tmp_path, open_memory):
    script = "import sys, memstream; memstream.Memory.open(sys.argv[1]).add('ana', ['I keep bees.'])"
    done = subprocess.run([sys.executable, "-P", "-c", script, tmp_path / "data"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert not (tmp_path / "data" / "owner").exists()
    assert open_memory().recall("ana", "bees").evidence


def test_a_deleted_index_and_log_are_rebuilt_from_the_record_store(tmp_path, open_memory):
    with open_memory(**IN_MILVUS) as memory:
        memory.add("ana", [turn("I keep bees.")])
        memory.flush("ana")
    shutil.rmtree(tmp_path / "data" / LITE_FOLDER)
    (tmp_path / "data" / LOG_FILE).unlink()
    with open_memory(**IN_MILVUS) as memory:
        assert len(memory.recall("ana", "bees", after=memory.add("ana", ["Bees sting."])).evidence) == 2
        memory.flush("ana")
    in_milvus, in_store = rows_in_milvus_and_store(tmp_path / "data")
    assert in_milvus == in_store > 2


def test_a_log_that_is_older_than_the_record_store_loses_no_new_write(tmp_path, open_memory):
    open_memory().close()
    old = (tmp_path / "data" / LOG_FILE).read_bytes()
    with open_memory() as memory:
        memory.add("ana", ["One.", "Two."])
        memory.forget("ana", everything=True)
    (tmp_path / "data" / LOG_FILE).write_bytes(old)
    memory = open_memory()
    assert memory.recall("ana", "Three", after=memory.add("ana", ["Three."])).evidence


def test_a_second_opener_is_told_who_holds_the_folder(memory):
    with pytest.raises(FolderInUse, match=f"process {os.getpid()}"):
        Memory.open(memory.settings.data)
    assert memory.recall("ana", "bees", after=memory.add("ana", ["I keep bees."])).evidence


@pytest.mark.parametrize("name", ["records.db", LOG_FILE])
def test_a_damaged_file_is_named_and_left_as_it_is(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a database" * 100)
    with pytest.raises(ConfigurationError, match=f"{name} is damaged"):
        Memory.open(tmp_path)
    assert (tmp_path / name).read_bytes() == b"not a database" * 100


def test_a_file_is_refused_as_a_data_folder(tmp_path):
    (tmp_path / "chat.json").write_text("[]")
    with pytest.raises(ConfigurationError, match="it is a file"):
        Memory.open(tmp_path / "chat.json")


def test_an_outage_reaches_the_caller_and_status_and_loses_nothing(memory, monkeypatch):
    def down(*_):
        raise Unavailable("the record store is unavailable: injected")

    monkeypatch.setattr(runner, "_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(runner, "_RETRY_SECONDS", 0.1)
    with monkeypatch.context() as outage:
        outage.setattr(VectorRows, "put", down)
        receipt = memory.add("ana", [turn("I keep bees.")])
        with pytest.raises(Unavailable, match="injected"):
            memory.wait(receipt)
        assert "injected" in memory.status().outages["salience"]
    eventually(lambda: not memory.status().outages)
    memory.flush("ana")
    assert (memory.status("ana").turns, memory.status("ana").facts) == (1, 1)


def test_while_milvus_is_down_a_turn_is_searchable_and_a_flush_says_why_it_waits(open_memory, monkeypatch):
    def down(*_):
        raise Unavailable("Milvus is unavailable: injected")

    memory = open_memory(**IN_MILVUS)
    monkeypatch.setattr(runner, "_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(runner, "_RETRY_SECONDS", 0.1)
    with monkeypatch.context() as outage:
        outage.setattr(VectorIndex, "write", down)
        assert memory.recall("ana", "bees", after=memory.add("ana", [turn("I keep bees.")])).evidence
        with pytest.raises(Unavailable, match="injected"):
            memory.flush("ana")
    eventually(lambda: not memory.status().outages)
    memory.flush("ana")


def test_an_idle_conversation_is_consolidated_without_a_flush_even_after_a_restart(open_memory):
    with open_memory(formation={"idle_seconds": 1}, sweep_seconds=600) as memory:
        memory.wait(memory.add("ana", [turn("I live in Turku.")]))
        assert memory.status("ana").facts == 0
    memory = open_memory(formation={"idle_seconds": 1}, sweep_seconds=0.1)
    eventually(lambda: memory.status("ana").facts)
    assert memory.memories("ana", "episode").items[0].cut_reason == "idle"
