"""Making a network's 8-bit copy.

Each token's vector is rounded on a scale of its own. ONNX Runtime's own quantiser uses one scale
for a whole batch, which is less exact and makes a post's score depend on its neighbours.
"""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx.helper import make_empty_tensor_value_info, make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array
from torch import Tensor, nn

from symptomlab.posts.int8 import onnx_session
from symptomlab.posts.network import MAIN, Network

_WEIGHT_STEPS = 63  # with 127, sums of products overflow on processors that lack VNNI
_SMALLEST = 64  # a narrower matrix, such as a head's, costs too little to be worth rounding


class _Probabilities(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        hidden = self.network.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
        present = torch.ones_like(tokens) if mask is None else mask
        return self.network.read_out(hidden, present[..., None] > 0)[MAIN].sigmoid()


def export(network: Network, masked: bool = False) -> onnx.ModelProto:
    """The network in ONNX, at full precision: from `tokens` (and a `mask`) to probabilities."""
    tokens = torch.full((2, 5), 4, device=network.encoder.device)
    inputs = {"tokens": tokens} | ({"mask": torch.ones_like(tokens).tril(2)} if masked else {})
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Probabilities(network).eval(),
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: {0: "posts", 1: "length"} for name in inputs},
            opset_version=20,
            dynamo=False,
        )
    return onnx.load_from_string(stream.getvalue())


def quantise(model: onnx.ModelProto, examples: Sequence[list[int]]) -> onnx.ModelProto:
    """Turn each large product with a weight matrix into one of 8-bit integers, in place."""
    graph = model.graph
    weights = {
        w.name: w for w in graph.initializer if len(w.dims) == 2 and min(w.dims) >= _SMALLEST
    }
    products = {
        n.output[0]: n for n in graph.node if n.op_type == "MatMul" and n.input[1] in weights
    }
    ranges = _channel_ranges(model, sorted({n.input[0] for n in products.values()}), examples)
    constants = {"zero": np.uint8(128), "step": np.float32(1 / 127), "last": np.array([-1])}
    constants["tiny"] = np.float32(1e-12)
    nodes, unused = [], set()
    for node in graph.node:
        if not products.keys() & set(node.output):
            nodes.append(node)
            continue
        (source, name), out = node.input, node.output[0]
        # A few channels are far larger than the rest. Moving half of that difference, on a log
        # scale, into the weights leaves both sides easier to round (Xiao et al. 2023).
        spread = np.sqrt(ranges[source])
        if f"{source}:spread" not in constants:
            constants[f"{source}:spread"] = 1 / spread
            nodes += _rounding(source)
        matrix = to_array(weights[name]) * spread[:, None]
        steps = np.abs(matrix).max(axis=0).clip(1e-12) / _WEIGHT_STEPS
        constants |= {
            f"{out}:weights": (matrix / steps).round().astype(np.int8),
            f"{out}:steps": steps,
        }
        operands = [f"{source}:int8", f"{out}:weights", "step", f"{out}:steps", "zero"]
        nodes += [
            make_node("MatMulIntegerToFloat", operands, [f"{out}:unit"], domain="com.microsoft"),
            make_node("Mul", [f"{out}:unit", f"{source}:scale"], [out]),
        ]
        unused.add(name)
    for name in unused - {name for node in nodes for name in node.input}:
        graph.initializer.remove(weights[name])
    graph.initializer.extend(from_array(np.asarray(v), name) for name, v in constants.items())
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(make_opsetid("com.microsoft", 1))
    return model


def _rounding(source: str) -> list[onnx.NodeProto]:
    """Nodes that give `source:int8`, and `source:scale`, the largest value in each token."""
    steps = [
        ("Mul", [source, f"{source}:spread"], "even"),
        ("Abs", [f"{source}:even"], "size"),
        ("ReduceMax", [f"{source}:size", "last"], "largest"),
        ("Add", [f"{source}:largest", "tiny"], "scale"),
        ("Div", [f"{source}:even", f"{source}:scale"], "scaled"),
        ("QuantizeLinear", [f"{source}:scaled", "step", "zero"], "int8"),
    ]
    return [make_node(operation, inputs, [f"{source}:{name}"]) for operation, inputs, name in steps]


def _channel_ranges(
    model: onnx.ModelProto, names: list[str], examples: Sequence[list[int]]
) -> dict[str, np.ndarray]:
    """The largest size that each channel of each named tensor reaches on the examples."""
    model.graph.output.extend(map(make_empty_tensor_value_info, names))
    session = onnx_session(model.SerializeToString(), threads=0)
    del model.graph.output[1:]
    ranges = dict.fromkeys(names, np.float32(1))
    for tokens in examples:
        values = session.run(names, {"tokens": np.array([tokens])}) if names else []
        for name, value in zip(names, values, strict=True):
            sizes = np.abs(value).reshape(-1, value.shape[-1]).max(axis=0)
            ranges[name] = np.maximum(ranges[name], sizes)
    return {name: np.asarray(sizes) for name, sizes in ranges.items()}
