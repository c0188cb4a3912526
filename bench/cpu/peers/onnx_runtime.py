"""ONNX Runtime's fused ops. Where it has no kernel for bf16, the graph casts to f32 and back."""

# It has no types, and the linter runs without it.
# mypy: disable-error-code="import-untyped, import-not-found"

import ctypes
import dataclasses
import functools
from typing import Any

import numpy as np
import onnxruntime as ort
from onnx import NodeProto, TensorProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidGraph
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

from ..cases import LAYER_NORM_EPS, RMS_NORM_EPS, Array, Case
from ..race import Contender, from_python

ELEMENT_TYPES = {"f32": TensorProto.FLOAT, "bf16": TensorProto.BFLOAT16}
OPSETS = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]


def version() -> str:
    return str(ort.__version__)


def nodes(op: str, inputs: list[str], outputs: list[str]) -> list[NodeProto]:
    node = helper.make_node
    if op == "layer_norm":
        return [node("LayerNormalization", inputs, outputs, epsilon=LAYER_NORM_EPS)]
    if op == "rms_norm":
        return [node("RMSNormalization", inputs, outputs, epsilon=RMS_NORM_EPS)]
    if op == "softmax":
        return [node("Softmax", inputs, outputs)]
    if op == "add_rms_norm":
        fused, slots = "SkipSimplifiedLayerNormalization", [outputs[0], "", "", outputs[1]]
        return [node(fused, inputs, slots, domain="com.microsoft", epsilon=RMS_NORM_EPS)]
    if op == "variance":
        return [
            node("Constant", [], ["axes"], value_ints=[-1]),
            node("ReduceMean", [inputs[0], "axes"], ["mean"]),
            node("Sub", [inputs[0], "mean"], ["centered"]),
            node("Mul", ["centered", "centered"], ["squares"]),
            node("ReduceMean", ["squares", "axes"], outputs),
        ]
    x, gate, weight = inputs
    return [
        node("Sigmoid", [gate], ["sigmoid"]),
        node("Mul", [gate, "sigmoid"], ["silu"]),
        node("Mul", [x, "silu"], ["gated"]),
        *nodes("rms_norm", ["gated", weight], outputs),
    ]


def through_f32(
    op: str, inputs: list[str], weights: list[str], outputs: list[str]
) -> list[NodeProto]:
    cast = functools.partial(helper.make_node, "Cast")
    return [
        *(cast([name], [f"wide_{name}"], to=TensorProto.FLOAT) for name in inputs),
        *nodes(
            op, [f"wide_{name}" for name in inputs] + weights, [f"wide_{name}" for name in outputs]
        ),
        *(cast([f"wide_{name}"], [name], to=TensorProto.BFLOAT16) for name in outputs),
    ]


def make_session(
    case: Case, threads: int, inputs: dict[str, Array], outputs: dict[str, Array]
) -> Any:
    def describe(arrays: dict[str, Array]) -> list[Any]:
        element = ELEMENT_TYPES[case.dtype]
        return [helper.make_tensor_value_info(n, element, a.shape) for n, a in arrays.items()]

    weights = [f"weight{i}" for i in range(len(case.inputs) - len(inputs))]

    def load(body: list[NodeProto], weight_dtype: str) -> Any:
        constants = list(map(numpy_helper.from_array, case.weights_in(weight_dtype), weights))
        graph = helper.make_graph(body, case.op, describe(inputs), describe(outputs), constants)
        model = helper.make_model(graph, opset_imports=OPSETS, ir_version=11)
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    try:
        return load(nodes(case.op, [*inputs, *weights], list(outputs)), case.dtype)
    except (NoKernel, InvalidGraph, Fail):
        if case.dtype == "f32":
            raise
        return load(through_f32(case.op, list(inputs), weights, list(outputs)), "f32")


def copy_out(value: Any, dtype: Any) -> Array:
    """An OrtValue's own `numpy()` refuses bf16."""
    data = (ctypes.c_char * value.tensor_size_in_bytes()).from_address(value.data_ptr())
    return np.frombuffer(data, dtype).reshape(value.shape()).copy()


def contenders(case: Case, threads: int) -> dict[str, Contender]:
    inputs = {f"input{i}": each for i, each in enumerate(case.full_inputs)}
    outputs = {f"output{i}": each for i, each in enumerate(case.outputs)}
    session, names = make_session(case, threads, inputs, outputs), list(outputs)
    element, pool = ELEMENT_TYPES[case.dtype], ("onnxruntime", threads)

    binding = session.io_binding()
    for bind, arrays in (binding.bind_input, inputs), (binding.bind_output, outputs):
        for name, array in arrays.items():
            bind(name, "cpu", 0, element, array.shape, array.ctypes.data)

    def run_bound() -> object:
        session.run_with_iobinding(binding)
        return case.outputs

    if case.dtype == "f32":
        new = from_python(functools.partial(session.run, names, inputs), pool)
    else:
        wrap = ort.OrtValue.ortvalue_from_numpy_with_onnx_type
        values = {name: wrap(array.view(np.uint16), element) for name, array in inputs.items()}
        run = functools.partial(session.run_with_ort_values, names, values)
        new = dataclasses.replace(
            from_python(run, pool),
            results=lambda: [copy_out(value, case.outputs[0].dtype) for value in run()],
        )
    return {"out": from_python(run_bound, pool), "new": new}
