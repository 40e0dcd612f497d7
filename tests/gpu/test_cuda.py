"""What only a CUDA device shows. `python tests/gpu/run.py` runs these, and the engine's own tests, on it."""

import pytest
import torch

from tests.support.kv import agree, engine_for, random_model, read_of, run, uncached_logits

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]


def test_blocks_from_every_tier_agree_in_one_batch(tmp_path):
    model = random_model("qwen3")
    engine = engine_for(model, tmp_path)
    reads = [read_of(name, length=5000) for name in "abcd"]
    run(engine, *reads[:3])
    engine.tiers.device.remove(reads[1].prefix.key)
    engine.tiers.device.remove(reads[2].prefix.key)
    engine.tiers.ram.remove(reads[2].prefix.key)
    assert engine.tiers.ram.get(reads[1].prefix.key).states.is_pinned()
    results = run(engine, *reads)

    assert [result.tier for result in results] == ["device", "ram", "disk", "miss"]
    assert all(agree(r.logits, uncached_logits(model, read)) for r, read in zip(results, reads, strict=True))
    assert [result.tier for result in run(engine, *reads)] == ["device"] * 4
    engine.close()


def test_layer_waits_for_its_cache_when_copies_are_slow(tmp_path):
    model = random_model("qwen3")
    engine = engine_for(model, tmp_path, device_bytes=0)
    reads = [read_of(name, length=3000) for name in "ab"]
    expected = [run(engine, read)[0] for read in reads]
    for read, wanted in zip(reads, expected, strict=True):  # each lands in memory that the other has left
        with torch.cuda.stream(engine.runner._copies):
            torch.cuda._sleep(500_000_000)
        (result,) = run(engine, read)

        assert result.tier == "ram"
        assert torch.equal(result.logits, wanted.logits)
    engine.close()


def test_running_out_of_device_memory_evicts_and_retries(tmp_path):
    model = random_model("qwen3")
    engine = engine_for(model, tmp_path, device_bytes=2**40, disk_bytes=0)
    reads = [read_of(f"b{at}", length=30000) for at in range(24)]  # 23 MB each
    run(engine, reads[0])
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 250e6) / total)
    failures = torch.cuda.memory_stats()["num_ooms"]
    try:
        results = [run(engine, read)[0] for read in reads]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)

    assert torch.cuda.memory_stats()["num_ooms"] > failures
    assert 0 < len(engine.tiers.device.keys()) < len(reads)
    assert agree(results[-1].logits, uncached_logits(model, reads[-1]))
    engine.close()
