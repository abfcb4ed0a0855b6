"""`proofs.network.Network.logits` as an ONNX graph in float64.

onnxruntime has no convolution in float64, so each offset of the filters is a matrix product. The
sums are then those of the definition, in another order, which `proofs.network.allowance` covers.
"""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from ...support.arrays import Array
from ..proofs.network import Network

# Old enough for older runtimes, and new enough for a ReLU in float64.
_OPSET = 17
_IR_VERSION = 8
_TO_THE_END = np.iinfo(np.int64).max


class _Builder:
    """Collects a graph's nodes and constants, and names their results."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def apply(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def layer(self, network: Network, layer: str, inputs: str, name: str = "") -> str:
        product = self.apply("MatMul", inputs, network.weight[layer].T)
        return self.apply("Add", product, network.bias[layer], name=name)


def onnx_model(network: Network) -> ModelProto:
    """From `rows` [tokens], one text's embedding rows, to `logits` [1, classes]."""
    build = _Builder()
    # The embedding keeps its stored precision in the file. Widening a row is exact.
    stored = build.apply("Gather", network.embedding, "rows")
    embedded = build.apply("Cast", stored, to=TensorProto.DOUBLE)
    vectors = build.apply("Relu", build.layer(network, "project", embedded))
    features = _pooled_features(build, network, vectors)
    hidden = build.apply("Relu", build.layer(network, "hidden", features))
    build.layer(network, "output", hidden, name="logits")

    classes = len(network.bias["output"])
    rows = helper.make_tensor_value_info("rows", TensorProto.INT64, ["tokens"])
    logits = helper.make_tensor_value_info("logits", TensorProto.DOUBLE, [1, classes])
    graph = helper.make_graph(build.nodes, "textcnn", [rows], [logits], build.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _pooled_features(build: _Builder, network: Network, vectors: str) -> str:
    """[1, features]. Row j of the filters reads the word at position + `back` - j."""
    reach, features, size = network.filters.shape
    before = np.zeros((reach - 1 - network.back, size))
    after = np.zeros((network.back, size))
    padded = build.apply("Concat", before, vectors, after, axis=0)
    shifted = []
    for row in range(reach):
        start = np.array([reach - 1 - row], np.int64)
        stop = np.array([-row or _TO_THE_END], np.int64)
        shifted.append(build.apply("Slice", padded, start, stop))

    pooled = []
    columns = np.split(np.arange(features), len(network.widths))
    for width, own in zip(network.widths, columns, strict=True):
        last = network.back + (width - 1) // 2
        rows = range(last - width + 1, last + 1)
        terms = [build.apply("MatMul", shifted[row], network.filters[row, own].T) for row in rows]
        sums = build.apply("Add", build.apply("Sum", *terms), network.bias["filters"][own])
        # A row of zeros is the ReLU, and what an empty text pools to.
        floored = build.apply("Concat", sums, np.zeros((1, len(own))), axis=0)
        pooled.append(build.apply("ReduceMax", floored, axes=[0]))
    return build.apply("Concat", *pooled, axis=1)
