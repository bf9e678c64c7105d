"""torch's graphs as ONNX, with 8-bit weights."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.helper import make_node
from torch import Tensor, nn

from treevec.errors import TreevecError
from treevec.networks.encoder import TorchGraph
from treevec.networks.graphs import OnnxGraph

OPSET, ONNXRUNTIME = 17, "com.microsoft"
LEAST_WEIGHTS = 4096  # a smaller tensor stays as it is


def exported_graphs(graphs: dict[str, Any], run: Callable[[], object]) -> dict[str, NDArray[Any]]:
    """Each graph's bytes, from the arguments that `run` gives it."""
    modules = {name: _Traceable(graph).eval() for name, graph in graphs.items()}
    run()
    try:
        return {name: _exported(module) for name, module in modules.items() if module.calls}
    except Exception as error:  # an encoder can fail in any way
        cause = str(error).partition("\n")[0]
        raise TreevecError(
            f"cannot export this network ({cause}): train with an encoder such as "
            "sentence-transformers/all-MiniLM-L6-v2, or with none"
        ) from error


class _Traceable(nn.Module):
    """Takes the place of a graph's function, and notes the arguments of its calls."""

    def __init__(self, graph: TorchGraph) -> None:
        super().__init__()
        self.network, self._function, graph.function = graph.network, graph.function, self
        self.calls: list[tuple[Tensor, ...]] = []

    def forward(self, *given: Tensor) -> tuple[Tensor, ...]:
        self.calls.append(given)
        return tuple(self._function(*given))


def _exported(module: _Traceable) -> NDArray[np.uint8]:
    """Trace the largest call. Then try the smallest, since a trace can fix a size by mistake."""
    calls = sorted(module.calls, key=lambda given: sum(map(torch.numel, given)))
    smallest, largest = calls[0], calls[-1]
    ranks = {f"in{place}": each.ndim for place, each in enumerate(largest)}
    axes = {name: {axis: f"{name}.{axis}" for axis in range(rank)} for name, rank in ranks.items()}
    options: dict[str, Any] = {"input_names": list(axes), "dynamic_axes": axes, "dynamo": False}
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of every check of a shape
        torch.onnx.export(module, largest, file, opset_version=OPSET, **options)
    data = _quantised(onnx.load_from_string(file.getvalue())).SerializeToString()
    found = OnnxGraph(data, "the result")(*(each.numpy() for each in smallest))[0]
    wanted = module(*smallest)[0].numpy(force=True)
    if np.linalg.norm(found - wanted) > np.linalg.norm(wanted) / 2 + 1:
        raise ValueError("in 8 bits, it gives other results")
    return np.frombuffer(data, np.uint8)


def _quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """Matrices multiply in 8 bits. Other weights are stored in 8, and widened as the file opens."""
    graph, nodes = model.graph, []
    tensors = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    large = {n: v for n, v in tensors.items() if v.dtype == np.float32 and v.size >= LEAST_WEIGHTS}
    tensors = {name: value for name, value in tensors.items() if name not in large}
    tensors |= {"step": np.array(1 / 127, np.float32), "zero": np.array(128, np.uint8)}
    tensors |= {"least": np.array(1e-20, np.float32)}
    for node in graph.node:
        node.doc_string = ""  # it names the files of this machine
        if node.op_type == "MatMul" and np.ndim(large.get(name := node.input[1], 0)) == 2:
            whole, scales = _rounded(large[name].T)
            tensors[f"{name}.columns"], tensors[f"{name}.column_scales"] = whole.T, scales[:, 0]
            nodes += _product(node.input[0], name, node.output[0])
        else:
            nodes.append(node)
    for name in sorted(large.keys() & {name for node in nodes for name in node.input}):
        tensors[f"{name}.whole"], tensors[f"{name}.scales"] = _rounded(large[name])
        nodes[:0] = [
            make_node("Cast", [f"{name}.whole"], [f"{name}.wide"], to=onnx.TensorProto.FLOAT),
            make_node("Mul", [f"{name}.wide", f"{name}.scales"], [name]),
        ]
    weights = [numpy_helper.from_array(tensor, name) for name, tensor in tensors.items()]
    small = helper.make_graph(nodes, "graph", graph.input, graph.output, weights)
    opsets = [*model.opset_import, helper.make_opsetid(ONNXRUNTIME, 1)]
    return helper.make_model(small, opset_imports=opsets, ir_version=model.ir_version)


def _product(rows: str, matrix: str, result: str) -> list[onnx.NodeProto]:
    """Each row is rounded at a scale of its own, so that a result does not depend on its batch.

    onnxruntime's `quantize_dynamic` takes one scale for them all.
    """
    size, most, scale, unit, whole, product = (f"{result}.{step}" for step in range(6))
    factors = [whole, f"{matrix}.columns", "step", f"{matrix}.column_scales", "zero"]
    return [
        make_node("Abs", [rows], [size]),
        make_node("ReduceMax", [size], [most], axes=[-1]),
        make_node("Max", [most, "least"], [scale]),
        make_node("Div", [rows, scale], [unit]),
        make_node("QuantizeLinear", [unit, "step", "zero"], [whole]),
        make_node("MatMulIntegerToFloat", factors, [product], domain=ONNXRUNTIME),
        make_node("Mul", [product, scale], [result]),
    ]


def _rounded(weights: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and the scale of each run along the last axis."""
    scales = np.maximum(np.abs(weights).max(-1, keepdims=True), 1e-20) / 127
    return np.round(weights / scales).astype(np.int8), scales.astype(np.float32)
