"""Loads a causal model once, however many roles use it."""

import sys
import threading
from functools import cache
from typing import Any

from memstream.core.errors import ModelError

_LOADING = threading.Lock()


def load_causal(name: str, threads: int | None = None) -> tuple[Any, Any]:
    """The transformers model, on the best device in a dtype that suits it, and its tokenizer."""
    import torch

    if threads:
        torch.set_num_threads(threads)
    with _LOADING:
        try:
            return _load(name)
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"cannot load the model {name}: {cause}", "load_failed") from error


@cache
def _load(name: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from transformers.utils import logging

    if not sys.stderr.isatty():  # a progress bar would break a worker's JSON log
        logging.disable_progress_bar()
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    dtype = torch.float32 if device.type == "cpu" else "auto"
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_safetensors=True)
    return model.to(device).eval(), AutoTokenizer.from_pretrained(name)
