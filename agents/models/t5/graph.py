"""Turns T5's weights into int8 ONNX graphs: the encoder, what the decoder reads of it, and one decoder step.

Positions and masks come in as attention biases, so the rows of one pass may belong to several prompts.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Weights = Callable[[str], NDArray[np.float32]]

_RUNTIME = "com.microsoft"  # ONNX Runtime's fused operators
_WEIGHT_RANGE = 63  # seven bits: with eight, the 16-bit sums overflow on CPUs that lack VNNI
# A few of T5's channels are far larger than the rest, which would round to nothing beside them. Turning
# inputs and weights by one Hadamard rotation keeps their product, and spreads those channels out.
GROUP = 32
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5).astype(np.float32) / np.float32(GROUP**0.5)


class _T5Graph:
    def __init__(self, weights: Weights, heads: int, epsilon: float) -> None:
        self._weights, self._heads, self._epsilon = weights, heads, epsilon
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}"))
        return self._constants[-1].name

    def ops(self, count: int, kind: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [f"v{len(self._nodes)}_{number}" for number in range(count)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(1, kind, *inputs, **attributes)[0]

    def linears(self, x: str, *names: str) -> list[str]:
        """Each token is scaled on its own, so that a large one costs the others no precision."""
        groups = self.op("Reshape", x, self.constant([-1, GROUP]))
        turned = self.op("Reshape", self.op("MatMul", groups, self.constant(_ROTATION)), self.op("Shape", x))
        largest = self.op("ReduceMax", self.op("Abs", turned), axes=[-1])
        largest = self.op("Add", largest, self.constant(np.float32(1e-9)))
        unit = self.op("Div", turned, largest)
        products = [
            self.op("DynamicQuantizeMatMul", unit, *self._quantised(name), domain=_RUNTIME) for name in names
        ]
        return [self.op("Mul", product, largest) for product in products]

    def _quantised(self, name: str) -> tuple[str, str]:
        matrix = self._weights(f"{name}.weight")
        turned = (matrix.reshape(-1, GROUP) @ _ROTATION).reshape(matrix.shape)
        scale = np.maximum(np.maximum(turned.max(1), -turned.min(1)), 1e-9) / _WEIGHT_RANGE
        turned /= scale[:, None]
        return self.constant(np.rint(turned, out=turned).astype(np.int8).T), self.constant(scale)

    def norm(self, x: str, name: str) -> str:
        gain = self.constant(self._weights(f"{name}.weight"))
        return self.op("SimplifiedLayerNormalization", x, gain, epsilon=self._epsilon, axis=-1)

    def by_head(self, x: str) -> str:
        split = self.op("Reshape", x, self.constant([0, 0, self._heads, -1]))
        return self.op("Transpose", split, perm=[0, 2, 1, 3])

    def attend(self, x: str, name: str, query: str, keys: str, values: str, bias: str) -> str:
        inputs = (query, keys, values, "", "", bias)
        mixed = self.op("MultiHeadAttention", *inputs, domain=_RUNTIME, num_heads=self._heads, scale=1.0)
        return self.op("Add", x, *self.linears(mixed, f"{name}.o"))

    def feed_forward(self, x: str, layer: str) -> str:
        name = f"{layer}.DenseReluDense"
        gate, wide = self.linears(self.norm(x, f"{layer}.layer_norm"), f"{name}.wi_0", f"{name}.wi_1")
        hidden = self.op("Mul", self.op("FastGelu", gate, domain=_RUNTIME), wide)
        return self.op("Add", x, *self.linears(hidden, f"{name}.wo"))

    def serialise(self, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
        given, made = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (inputs, outputs)
        )
        model = helper.make_model(
            helper.make_graph(self._nodes, "t5", given, made),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=8,
        )
        while self._constants:
            model.graph.initializer.append(self._constants.pop())
        return bytes(model.SerializeToString())


def encoder_graph(weights: Weights, config: dict[str, Any]) -> bytes:
    """From embeddings and their bias to each token's state."""
    graph, x = _T5Graph(weights, config["num_heads"], config["layer_norm_epsilon"]), "x"
    for number in range(config["num_layers"]):
        layer = f"encoder.block.{number}.layer"
        name, normed = f"{layer}.0.SelfAttention", graph.norm(x, f"{layer}.0.layer_norm")
        query, keys, values = graph.linears(normed, *(f"{name}.{part}" for part in "qkv"))
        x = graph.feed_forward(graph.attend(x, name, query, keys, values, "bias"), f"{layer}.1")
    return graph.serialise(["x", "bias"], [graph.norm(x, "encoder.final_layer_norm")])


def keys_graph(weights: Weights, config: dict[str, Any]) -> bytes:
    """From the encoder's states to the keys and values that each decoder layer reads."""
    graph = _T5Graph(weights, config["num_heads"], config["layer_norm_epsilon"])
    names = [
        f"decoder.block.{number}.layer.1.EncDecAttention.{part}"
        for number in range(config["num_decoder_layers"])
        for part in "kv"
    ]
    return graph.serialise(["x"], [graph.by_head(state) for state in graph.linears("x", *names)])


def decoder_graph(weights: Weights, config: dict[str, Any]) -> bytes:
    """From one token of each row to its logits, and every layer's own keys and values so far."""
    graph, x = _T5Graph(weights, config["num_heads"], config["layer_norm_epsilon"]), "x"
    count = 2 * config["num_decoder_layers"]
    read, past = ([f"{kind}{number}" for number in range(count)] for kind in ("read", "past"))
    present: list[str] = []
    for at in range(0, count, 2):
        layer = f"decoder.block.{at // 2}.layer"
        name, normed = f"{layer}.0.SelfAttention", graph.norm(x, f"{layer}.0.layer_norm")
        query, *fresh = graph.linears(normed, *(f"{name}.{part}" for part in "qkv"))
        for old, new in zip(past[at : at + 2], fresh, strict=True):
            present.append(graph.op("Concat", old, graph.by_head(new), axis=2))
        x = graph.attend(x, name, query, present[at], present[at + 1], "bias")
        name = f"{layer}.1.EncDecAttention"
        (query,) = graph.linears(graph.norm(x, f"{layer}.1.layer_norm"), f"{name}.q")
        x = graph.feed_forward(graph.attend(x, name, query, read[at], read[at + 1], "mask"), f"{layer}.2")
    (logits,) = graph.linears(graph.norm(x, "decoder.final_layer_norm"), "lm_head")
    return graph.serialise(["x", "bias", "mask", *read, *past], [logits, *present])
