"""A small space costs no Milvus partition, and a short turn wakes no later stage by itself."""

import tarfile

from memstream.storage.index import LITE_FOLDER
from memstream.streams.embedded.queue import LOG_FILE
from tests.promises.write_folder import FOLDERS
from tests.streams.embedded.test_recovery import rows_in_milvus_and_store
from tests.support.process import eventually
from tests.support.turns import turn


def test_a_space_enters_milvus_whole_when_it_reaches_the_size(open_memory, tmp_path):
    with open_memory(recall={"milvus_from_passages": 3}) as memory:
        memory.add("ana", [turn("I keep bees."), turn("I row a kayak.")])
        memory.flush("ana")
        assert not (tmp_path / "data" / LITE_FOLDER).exists()
        memory.add("ana", [turn("I play the cello.")])
        memory.flush("ana")
    in_milvus, in_store = rows_in_milvus_and_store(tmp_path / "data")
    assert in_milvus == in_store > 3


def test_the_small_spaces_of_a_released_folder_leave_milvus_lite(open_memory, tmp_path):
    with tarfile.open(FOLDERS / "format-1.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    assert (tmp_path / "data" / LITE_FOLDER).exists()
    assert open_memory().recall("ana", "豆腐脑").evidence[0].turn_id == "d1"
    assert not (tmp_path / "data" / LITE_FOLDER).exists()


def test_turns_that_come_one_by_one_are_cut_as_a_batch_is_once_a_few_have_gathered(open_memory):
    memory = open_memory(sweep_seconds=600, formation={"episode_tokens": 18})
    turns = [turn(f"I planted {n} trees.") for n in range(8)]
    for one in turns[:-1]:
        memory.wait(memory.add("live", [one]))
    assert (memory.status("live").episodes, memory.status("live").pending_turns) == (0, 7)
    memory.add("live", turns[-1:])
    eventually(lambda: memory.status("live").facts)
    memory.add("batch", turns)
    sizes = []
    for space in ("live", "batch"):
        memory.flush(space)
        sizes.append([len(episode.turn_ids) for episode in memory.export(space).episodes])
    assert sizes[0] == sizes[1] and len(sizes[0]) > 1


def test_a_closed_log_does_not_keep_the_size_of_its_backlog(open_memory, tmp_path):
    open_memory().close()
    empty = (tmp_path / "data" / LOG_FILE).stat().st_size
    with open_memory() as memory:
        memory.add("ana", [turn(f"I planted {n} trees.", metadata={"note": "x" * 2000}) for n in range(50)])
        memory.flush("ana")
    assert (tmp_path / "data" / LOG_FILE).stat().st_size == empty
    assert open_memory().status("ana").turns == 50
