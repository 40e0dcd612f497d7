"""Small real transformers with random weights, and engines round them. Nothing here needs a download."""

import random
import threading

import torch
import transformers

from memstream.agents.models.kv.engine import Engine
from memstream.agents.models.kv.folder import Folder, Key
from memstream.agents.models.kv.requests import Prefix, Read
from memstream.agents.models.kv.runner import Runner
from memstream.agents.models.kv.tiers import Tiers

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
DTYPE = torch.float32 if DEVICE.type == "cpu" else torch.bfloat16
NEAREST = "ram" if DEVICE.type == "cpu" else "device"
VOCABULARY = 200

_SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 32768,
    "initializer_range": 0.1,  # wide enough for the logits to depend on every token of the block
}
SHAPES = {
    "llama": lambda: transformers.LlamaConfig(**_SIZES),
    "qwen3": lambda: transformers.Qwen3Config(**_SIZES, head_dim=32),
    "sliding": lambda: transformers.MistralConfig(**_SIZES, sliding_window=24),
    "gpt2": lambda: transformers.GPT2Config(
        vocab_size=VOCABULARY,
        n_embd=64,
        n_layer=2,
        n_head=4,
        initializer_range=0.1,
        bos_token_id=0,
        eos_token_id=0,
    ),
}


def random_model(shape="llama", seed=0):
    torch.manual_seed(seed)
    return transformers.AutoModelForCausalLM.from_config(SHAPES[shape]()).to(DEVICE, DTYPE).eval()


def engine_for(model, root, *, device_bytes=2**30, ram_bytes=2**30, disk_bytes=2**30):
    runner = Runner(model)
    folder = Folder(root, disk_bytes)
    return Engine(runner, Tiers(folder, runner.fingerprint, device_bytes=device_bytes, ram_bytes=ram_bytes))


def tokens(count, seed):
    source = random.Random(seed)
    return tuple(source.randrange(VOCABULARY) for _ in range(count))


def read_of(block, length=60, question=7, alive=lambda: True, **options):
    prefix = Prefix(Key("space", block), tokens(length, block), alive)
    return Read(prefix, tokens(question, f"{block}?"), **options)


def run(engine, *reads):
    results = [future.result(120) for future in engine.submit(reads)]
    engine.tiers.settle()
    return results


def uncached_logits(model, read):
    """What transformers itself computes for the whole prompt."""
    with torch.no_grad():
        prompt = torch.tensor([[*read.prefix.tokens, *read.question]], device=DEVICE)
        return model(prompt, logits_to_keep=1).logits[0, -1].float().cpu()


def agree(ours, reference):
    return (ours - reference).norm() / reference.norm() < (2e-3 if torch.float32 == DTYPE else 5e-2)


class Steps:
    """Records the rows of each forward pass, and can hold the engine before its first."""

    def __init__(self, engine, held=False):
        self.lengths = []
        self.entered, self.released = threading.Event(), threading.Event()
        if not held:
            self.released.set()
        step = engine.runner.step

        def recording(rows, *more):
            self.entered.set()
            self.released.wait(60)
            self.lengths.append([len(row.tokens) for row in rows])
            return step(rows, *more)

        engine.runner.step = recording
