import asyncio
import itertools
import os
import signal
import stat
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from memstream import AsyncMemory, ConfigurationError, FolderInUse, Memory
from memstream.streams.embedded.folder import FolderLock
from memstream.streams.embedded.sharing import owner as owner_module
from memstream.streams.embedded.sharing.address import socket_path
from tests.conftest import NO_GENERATION
from tests.support.process import Process, eventually, free_port


def owner_of(folder):
    with suppress(OSError, IndexError):
        return int((folder / "owner").read_text().split()[1])


def test_three_uvicorn_workers_lose_and_double_nothing_when_the_owner_is_killed(tmp_path, open_memory):
    folder, port = tmp_path / "data", free_port()
    command = [sys.executable, "-m", "uvicorn", "shared_app:app", "--workers", 3, "--port", port]
    command += ["--app-dir", Path(__file__).parent, "--timeout-worker-healthcheck", 120]
    server = Process(
        command, tmp_path / "log", env=os.environ | {"MEMSTREAM_DATA": str(folder)}, cwd=tmp_path
    )
    numbers, acknowledged, cut_off, stop = itertools.count(), {}, [], threading.Event()

    def talk():
        with httpx.Client(timeout=120, headers={"Connection": "close"}, trust_env=False) as client:
            while not stop.is_set():
                number = next(numbers)
                try:
                    reply = client.post(f"http://127.0.0.1:{port}/say/{number}").raise_for_status().json()
                except httpx.TransportError:  # it was with the worker that was killed
                    cut_off.append(number)
                    continue
                assert reply["texts"] == [f"Note number {number}."]
                acknowledged[number] = reply["worker"]

    def go_on_for(count):
        enough = len(acknowledged) + count
        eventually(lambda: len(acknowledged) >= enough or any(one.done() for one in talkers))

    with server, ThreadPoolExecutor(6) as pool:
        try:
            eventually(lambda: server.output().count("startup complete") == 3, what="three workers")
            talkers = [pool.submit(talk) for _ in range(6)]
            go_on_for(40)
            eventually(lambda: len(set(acknowledged.copy().values())) > 1, what="a second worker's reply")
            killed = owner_of(folder)
            os.kill(killed, signal.SIGKILL)
            go_on_for(40)
            assert owner_of(folder) not in (None, killed)
        finally:
            stop.set()
            workers = psutil.Process(server.pid).children()
            pool.shutdown()
            server.stop()
            assert not psutil.wait_procs(workers, 60)[1]
        for talker in talkers:
            talker.result()
    assert len(cut_off) <= len(talkers)
    memory = open_memory()
    memory.flush("ana")
    stored = Counter(turn.text for turn in memory.export("ana").turns)
    assert set(stored.values()) == {1}
    assert stored.keys() >= {f"Note number {number}." for number in acknowledged}


async def test_a_write_whose_reply_was_lost_with_the_owner_is_stored_once(tmp_path, monkeypatch):
    first = await AsyncMemory.open(tmp_path, share=True, answering=NO_GENERATION)
    written, answer = asyncio.Event(), owner_module.Owner._reply

    async def never_reply(self, frame):
        await answer(self, frame)
        written.set()
        await asyncio.Event().wait()

    async with AsyncMemory.open(tmp_path, share=True, answering=NO_GENERATION) as second:
        monkeypatch.setattr(owner_module.Owner, "_reply", never_reply)
        adding = asyncio.create_task(second.add("ana", ["yes", "yes"]))
        await written.wait()
        await first.close()
        await second.wait(await adding)
        assert [turn.text for turn in (await second.export("ana")).turns] == ["yes", "yes"]


def test_an_idle_client_takes_over_when_the_owner_closes(open_memory, tmp_path):
    first, _ = open_memory(share=True), open_memory(share=True)
    first.close()
    eventually(lambda: socket_path(tmp_path / "data").exists(), what="the takeover")
    assert owner_of(tmp_path / "data") == os.getpid()


def test_a_client_loads_no_store_and_no_model(open_memory, tmp_path):
    open_memory(share=True)
    script = """
import sys, memstream
with memstream.Memory.open(sys.argv[1], share=True) as memory:
    print(memory.recall("ana", "bees", after=memory.add("ana", "I keep bees.")).evidence[0].text)
print(*{"onnxruntime", "sqlalchemy", "pymilvus", "fastapi", "httpx", "dateparser"} & set(sys.modules))
"""
    command = [sys.executable, "-P", "-c", script, tmp_path / "data"]
    assert subprocess.check_output(command, text=True) == "I keep bees.\n\n"


@pytest.mark.parametrize("name", ["short", "long" * 40])
def test_the_socket_is_for_the_folders_owner_alone_and_goes_at_closing(open_memory, tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("d") / name
    folder.mkdir(mode=0o777)
    with open_memory(data=folder, share=True) as owner, open_memory(data=folder, share=True) as client:
        path = socket_path(folder)
        assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]
        assert owner.turns("ana", ["m1"], after=client.add("ana", {"id": "m1", "text": "Hello."}))
    assert not path.parent.exists()


def test_a_folder_that_is_not_shared_is_refused_with_the_way_out(open_memory, tmp_path):
    with FolderLock(tmp_path / "data"):
        for share in (False, True):
            with pytest.raises(FolderInUse, match="already open in this process"):
                open_memory(share=share)
        (tmp_path / "data" / "owner").write_text("process 1 on elsewhere")
        with pytest.raises(FolderInUse, match=r"process 1 on elsewhere.*share=True in every process"):
            open_memory()


def test_an_owner_of_an_older_version_is_refused(open_memory, tmp_path, monkeypatch):
    open_memory(share=True)
    monkeypatch.setattr(owner_module, "REVISION", 1)
    with pytest.raises(ConfigurationError, match="an older memstream owns"):
        Memory.open(tmp_path / "data", share=True)
