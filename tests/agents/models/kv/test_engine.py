import time
from dataclasses import replace

import pytest
import torch
import transformers

from memstream.agents.models.kv import engine as engine_module
from memstream.agents.models.kv.runner import Runner
from tests.support.kv import (
    DEVICE,
    DTYPE,
    NEAREST,
    SHAPES,
    Steps,
    agree,
    random_model,
    read_of,
    run,
    tokens,
    uncached_logits,
)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setitem(engine_module._CHUNK_TOKENS, DEVICE.type, 40)


@pytest.mark.parametrize("shape", SHAPES)
def test_second_read_after_a_restart_encodes_only_the_question_and_agrees_with_no_cache(start, shape):
    model, read = random_model(shape), read_of("a", length=100)
    (cold,) = run(start(model), read)
    restarted = start(model)
    steps = Steps(restarted)
    (warm,) = run(restarted, read)

    assert (cold.tier, cold.encoded, warm.tier, warm.encoded) == ("miss", 107, "disk", 7)
    assert steps.lengths == [[7]]
    assert torch.equal(cold.logits, warm.logits)
    assert agree(warm.logits, uncached_logits(model, read))
    other_block = replace(read, prefix=read_of("b", length=100).prefix)
    assert not agree(warm.logits, uncached_logits(model, other_block))


@pytest.mark.parametrize("shape", SHAPES)
def test_batched_and_single_reads_agree(start, shape):
    engine = start(random_model(shape))
    options = {"heads": {1: [0, 3]}, "max_new_tokens": 4}
    reads = [read_of(name, 30 + 17 * at, 3 + 2 * at, **options) for at, name in enumerate("abc")]
    singles = [run(engine, read)[0] for read in reads]
    steps = Steps(engine)
    batched = run(engine, *reads)

    assert steps.lengths[0] == [3, 5, 7]
    for one, together in zip(singles, batched, strict=True):
        assert agree(together.logits, one.logits)
        assert agree(together.attention, one.attention)
        assert together.generated == one.generated or torch.float32 != DTYPE


def test_reads_of_concurrent_queries_share_a_batch(start):
    engine = start()
    reads = [read_of(name) for name in "abc"]
    run(engine, *reads)
    steps = Steps(engine, held=True)
    futures = engine.submit(reads[:1])
    steps.entered.wait()
    futures += engine.submit(reads[1:2]) + engine.submit(reads[2:])
    steps.released.set()

    assert [future.result(60).tier for future in futures] == [NEAREST] * 3
    assert steps.lengths == [[7], [7, 7]]


def test_two_reads_of_one_cold_block_compute_it_once(start):
    assert sorted(result.encoded for result in run(start(), read_of("a"), read_of("a"))) == [7, 67]


def test_generation_follows_the_model_and_leaves_the_shared_cache_alone(start, model):
    engine, read = start(), read_of("a", max_new_tokens=6)
    run(engine, replace(read, max_new_tokens=0))
    shared = getattr(engine.tiers, NEAREST).get(read.prefix.key).states
    before = shared.clone()
    (result,) = run(engine, read)

    assert len(result.generated) == 6
    for at, token in enumerate(result.generated):
        logits = uncached_logits(model, replace(read, question=[*read.question, *result.generated[:at]]))
        assert logits[token] > logits.max() - (1e-2 if torch.float32 == DTYPE else 0.15)
    assert torch.equal(getattr(engine.tiers, NEAREST).get(read.prefix.key).states, before)
    assert run(engine, replace(read, stop=frozenset(result.generated[:1])))[0].generated == []


def test_attention_of_watched_heads_is_the_models_own(start, model):
    read = read_of("a", heads={0: [1], 2: [0, 2]}, watched=slice(2, 5))
    (result,) = run(start(), read)
    model.set_attn_implementation("eager")
    with torch.no_grad():
        prompt = torch.tensor([[*read.prefix.tokens, *read.question]], device=DEVICE)
        layers = model(prompt, output_attentions=True).attentions
    expected = torch.stack([layers[0][0, 1], layers[2][0, 0], layers[2][0, 2]])[:, 62:65, :60].mean(1)

    assert agree(result.attention, expected.float().cpu())


@pytest.mark.parametrize("restart", [False, True])
def test_open_block_grows_by_its_new_tokens_only(start, model, restart):
    engine = start()
    run(engine, read_of("a", length=60))
    grown = read_of("a", length=75)
    (result,) = run(start() if restart else engine, grown)

    assert result.encoded == 15 + 7
    assert agree(result.logits, uncached_logits(model, grown))
    assert run(start(), grown)[0].encoded == 7


def test_cache_is_used_only_as_far_as_its_tokens_match(start, model):
    engine, read = start(), read_of("a")
    run(engine, read)
    changed = replace(read, prefix=replace(read.prefix, tokens=read.prefix.tokens[:20] + tokens(40, "new")))
    (result,) = run(engine, changed)

    assert result.encoded == 40 + 7
    assert agree(result.logits, uncached_logits(model, changed))


def test_read_overtakes_a_prefill_between_its_chunks(start):
    engine, warm, long = start(), read_of("warm"), read_of("long", length=120)
    run(engine, warm)
    steps = Steps(engine, held=True)
    engine.prefill(long.prefix)
    steps.entered.wait()
    (future,) = engine.submit([warm])
    steps.released.set()
    future.result(60)
    while not engine.tiers.folder.path(long.prefix.key).exists():
        time.sleep(0.01)

    assert steps.lengths == [[40], [7], [40], [40]]
    assert run(engine, long)[0].encoded == 7


def test_abandoned_read_is_not_computed(start):
    engine = start()
    steps = Steps(engine, held=True)
    (abandoned,) = engine.submit([read_of("a", length=400)])
    steps.entered.wait()
    abandoned.cancel()
    steps.released.set()
    run(engine, read_of("b", length=30))

    assert steps.lengths == [[40], [30], [7]]


def test_running_out_of_memory_splits_the_batch_and_fails_only_what_cannot_fit(start):
    engine = start()
    reads = [read_of("a"), read_of("b"), read_of("c", question=9)]
    expected = run(engine, *reads)
    step = engine.runner.step

    def cramped(rows, *more):
        if sum(len(row.tokens) for row in rows) > 8:
            raise torch.OutOfMemoryError
        return step(rows, *more)

    engine.runner.step = cramped
    futures = engine.submit(reads)

    assert all(agree(futures[at].result(60).logits, expected[at].logits) for at in (0, 1))
    assert isinstance(futures[2].exception(60), torch.OutOfMemoryError)


def test_block_longer_than_the_models_context_is_refused_alone(start):
    too_long, fine = start().submit([read_of("a", length=33000), read_of("b")])

    assert "the model takes 32768" in str(too_long.exception(60))
    assert fine.result(60).encoded == 67


def test_model_with_a_recurrent_state_is_refused():
    config = transformers.MambaConfig(vocab_size=20, hidden_size=8, num_hidden_layers=1)
    with pytest.raises(ValueError, match="plain attention"):
        Runner(transformers.MambaForCausalLM(config))
