"""A second copy of a model's linear weights, laid out for passes of a few tokens on an x86 CPU.

A plain matrix product rearranges its weights on every call, which for a question takes as long as the
arithmetic. The copy is rearranged once. It is stored in 16 bits, like the caches, and multiplied in 32.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

_MOST_TOKENS = 128  # in one pass. Beyond this the plain product is as fast
_MOST_WEIGHTS = 2**29  # so that the copy takes at most 1 GiB


def packable(model: nn.Module) -> list[nn.Linear]:
    layers = [module for module in model.modules() if type(module) is nn.Linear]
    suits = (
        torch.backends.quantized.engine in ("x86", "fbgemm")
        and hasattr(torch.ops.quantized, "linear_prepack_fp16")
        and all(layer.weight.is_cpu and layer.weight.dtype == torch.float32 for layer in layers)
        and sum(layer.weight.numel() for layer in layers) <= _MOST_WEIGHTS
    )
    return layers if suits else []


def pack(layer: nn.Linear) -> None:
    packed = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)
    layer.forward = partial(_multiply, layer.weight, layer.bias, packed)  # type: ignore[method-assign]


def _multiply(weight: Tensor, bias: Tensor | None, packed: Any, inputs: Tensor) -> Tensor:
    if inputs.shape[-2] > _MOST_TOKENS:
        return nn.functional.linear(inputs, weight, bias)
    outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16.default(inputs, packed)
    return outputs
