import itertools
import os
import pickle
import resource
import signal

import pytest
import torch
from safetensors.torch import save_file

from memstream.agents.models.kv.cache import Cache, load, save
from memstream.agents.models.kv.costs import Costs
from memstream.agents.models.kv.folder import Key
from tests.support.kv import NEAREST, agree, random_model, read_of, run, uncached_logits


def files(root):
    return sorted(path.name for path in root.rglob("*") if path.is_file())


def flip(data, at, bit=0):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "a bit of the states": lambda data: flip(data, len(data) // 2),
    "a bit of the header": lambda data: flip(data, 20),
    "a bit of the tokens": lambda data: flip(data, 8 + int.from_bytes(data[:8], "little")),
    "a lost page": lambda data: data[:4096] + bytes(4096) + data[8192:],
    "a header longer than the file": lambda data: b"\xff" * 8 + data[8:],
    "a header that is no object": lambda data: (2).to_bytes(8, "little") + b"[]",
    "a header nested too deep": lambda data: (10**5).to_bytes(8, "little") + b"[" * 10**5,
    "a pickle": lambda data: pickle.dumps({"states": torch.zeros(2)}),
}


@pytest.mark.parametrize("damage", [*DAMAGE, "other tensors"])
def test_damaged_cache_is_recomputed_and_replaced(start, damage):
    engine, read = start(), read_of("a")
    (sound,) = run(engine, read)
    path = engine.tiers.folder.path(read.prefix.key)
    if damage in DAMAGE:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    else:
        save_file({"tokens": torch.zeros(1), "states": torch.zeros(3), "seal": torch.zeros(1)}, path)
    (result,) = run(start(), read)

    assert (result.tier, result.encoded) == ("miss", 67)
    assert torch.equal(result.logits, sound.logits)
    assert run(start(), read)[0].tier == "disk"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_no_flipped_bit_changes_what_a_file_loads_as(tmp_path, dtype):
    path, sound = tmp_path / "a.safetensors", Cache((5, 6, 7), torch.randn(1, 2, 1, 3, 4).to(dtype))
    save(sound, path, "model")
    data = path.read_bytes()
    assert torch.equal(load(path, "model").states, sound.states)
    for at, bit in itertools.product(range(len(data)), range(8)):
        path.write_bytes(flip(data, at, bit))
        if found := load(path, "model"):  # the header's padding means nothing
            assert found.tokens == sound.tokens
            assert torch.equal(found.states, sound.states)


def test_cache_from_other_weights_of_the_same_shape_is_not_used(start):
    read, other = read_of("a"), random_model(seed=1)
    run(start(), read)
    (result,) = run(start(other), read)

    assert result.tier == "miss"
    assert agree(result.logits, uncached_logits(other, read))


def test_full_disk_costs_the_file_and_not_the_read(start, model, tmp_path, caplog):
    engine, read = start(), read_of("a")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, limits[1]))  # the kernel now fails a write partway
    try:
        (result,) = run(engine, read)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)

    assert agree(result.logits, uncached_logits(model, read))
    assert files(tmp_path) == []
    assert "was not saved" in caplog.text
    assert run(engine, read)[0].tier == NEAREST


def test_each_tier_keeps_to_its_budget_and_evicts_the_least_recently_used(start, tmp_path):
    size = start().runner.allocate(60).nbytes
    engine = start(device_bytes=2 * size, ram_bytes=2 * size, disk_bytes=int(3.5 * size))
    for at, name in enumerate("abacd"):
        run(engine, read_of(name))
        os.utime(engine.tiers.folder.path(Key("space", name)), (at, at))

    assert {key.block for key in getattr(engine.tiers, NEAREST).keys()} == {"c", "d"}  # noqa: SIM118
    assert max(engine.tiers.device.size, engine.tiers.ram.size) == 2 * size
    assert files(tmp_path) == ["a.safetensors", "c.safetensors", "d.safetensors"]
    assert [run(engine, read_of(name))[0].tier for name in "dab"] == [NEAREST, "disk", "miss"]


def test_reads_work_with_no_room_in_any_tier(start, model, tmp_path):
    engine, read = start(device_bytes=0, ram_bytes=0, disk_bytes=0), read_of("a")

    assert agree(run(engine, read)[0].logits, uncached_logits(model, read))
    assert (engine.tiers.keys(), files(tmp_path)) == (set(), [])


@pytest.mark.parametrize("checks_passed", [0, 1])
def test_cache_of_a_block_erased_meanwhile_does_not_stay(start, tmp_path, checks_passed):
    engine, answers = start(), iter([True] * checks_passed)
    run(engine, read_of("a", alive=lambda: next(answers, False)))

    assert (engine.tiers.keys(), files(tmp_path)) == (set(), [])


def test_cache_is_dropped_when_the_store_cannot_say_that_its_block_lives(start, tmp_path):
    def unreachable():
        raise ConnectionError

    engine = start()

    assert run(engine, read_of("a", alive=unreachable))[0].encoded == 67
    assert (engine.tiers.keys(), files(tmp_path)) == (set(), [])


def test_removal_takes_a_half_written_file_too(start, tmp_path):
    engine, read = start(), read_of("a")
    run(engine, read)
    (tmp_path / "space" / "a.0123.part").write_bytes(b"left by a crash")
    engine.tiers.remove(read.prefix.key)

    assert (engine.tiers.keys(), list(tmp_path.iterdir())) == (set(), [])


def test_block_is_recomputed_where_that_was_measured_to_beat_the_disk(start):
    run(start(), read_of("a"))
    engine = start()
    engine.tiers.costs.disk.record(seconds=10, tokens=100)
    engine.tiers.costs.compute.record(seconds=1, tokens=100)

    assert run(engine, read_of("a"))[0].tier == "miss"


def test_slow_disk_is_tried_again_now_and_then():
    costs = Costs()
    costs.disk.record(seconds=10, tokens=100)
    costs.compute.record(seconds=1, tokens=100)

    assert sum(costs.choose_disk() for _ in range(64)) == 2
