"""Turns the makers' tflite file into an ONNX graph with the same 8-bit arithmetic, which takes many patches at once."""

import zipfile
from pathlib import Path

import numpy as np
import tflite
from onnx import NodeProto, TensorProto, helper, numpy_helper

from kae.arrays import Floats, Numbers, as_float32
from kae.encoders.yamnet.patches import BANDS, PATCH_FRAMES
from kae.errors import KaeError
from kae.files import checksum

CHECKSUM = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
# Places in the makers' file.
_CONVOLUTIONS, _CLASSIFIER = range(16, 43), 44
_NUMBER_TYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.INT32: "<i4", tflite.TensorType.INT8: "i1"}


def convert(path: Path) -> bytes:
    """From `patches` as [1, patch, frame, band] to `embeddings` and `logits` as [1, 1, patch, column]."""
    if not path.is_file() or checksum(path) != CHECKSUM:
        raise KaeError(f"{path}: is not YAMNet's tflite file, whose SHA-256 is {CHECKSUM}")
    file, constants = _Tflite(path), dict[str, Numbers]()
    nodes = _convolutions(file, constants) + _classifier(file, constants)
    graph = helper.make_graph(
        nodes,
        "yamnet",
        [helper.make_tensor_value_info("patches", TensorProto.FLOAT, [1, "patch", PATCH_FRAMES, BANDS])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("embeddings", "logits")],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    return bytes(model.SerializeToString())


def class_names(path: Path) -> list[str]:
    """AudioSet's, in the order of the logits."""
    with zipfile.ZipFile(path) as archive:
        return archive.read("yamnet_label_list.txt").decode().splitlines()


class _Tflite:
    def __init__(self, path: Path) -> None:
        self._model = tflite.Model.GetRootAs(path.read_bytes())
        self.graph = self._model.Subgraphs(0)

    def values(self, index: int) -> Numbers:
        tensor = self.graph.Tensors(index)
        content = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        return content.view(_NUMBER_TYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())

    def scales(self, index: int) -> Floats:
        return as_float32(self.graph.Tensors(index).Quantization().ScaleAsNumpy())

    def shape(self, index: int) -> list[int]:
        return list(self.graph.Tensors(index).ShapeAsNumpy().tolist())


def _convolutions(file: _Tflite, constants: dict[str, Numbers]) -> list[NodeProto]:
    def quantised(index: int) -> list[str]:
        constants[f"scale{index}"] = file.scales(index).reshape(())
        constants[f"zero{index}"] = np.array(file.graph.Tensors(index).Quantization().ZeroPoint(0) + 128, np.uint8)
        return [f"planes{index}", f"scale{index}", f"zero{index}"]

    first, *scaling = quantised(file.graph.Operators(_CONVOLUTIONS[0]).Inputs(0))
    constants["as_batch"] = np.array([-1, 1, PATCH_FRAMES, BANDS], np.int64)
    nodes = [
        helper.make_node("Reshape", ["patches", "as_batch"], ["batch"]),
        helper.make_node("QuantizeLinear", ["batch", *scaling], [first]),
    ]
    for operator in map(file.graph.Operators, _CONVOLUTIONS):
        (source, kernel, bias), target = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
        (_, height, _, channels), weights = file.shape(source), file.values(kernel)
        is_depthwise, stride, margin = len(weights) == 1, height // file.shape(target)[1], weights.shape[1] // 2
        constants[f"kernel{kernel}"] = weights.transpose((3, 0, 1, 2) if is_depthwise else (0, 3, 1, 2))
        constants[f"scale{kernel}"], constants[f"bias{bias}"] = file.scales(kernel), file.values(bias)
        constants[f"zero{kernel}"] = np.array(0, np.int8)
        output, *scaling = quantised(target)
        inputs = [*quantised(source), f"kernel{kernel}", f"scale{kernel}", f"zero{kernel}", *scaling, f"bias{bias}"]
        pads = [margin * (stride == 1)] * 2 + [margin] * 2
        group = channels if is_depthwise else 1
        nodes.append(helper.make_node("QLinearConv", inputs, [output], strides=[stride] * 2, pads=pads, group=group))
    return [*nodes, helper.make_node("DequantizeLinear", [output, *scaling], ["activations"])]


def _classifier(file: _Tflite, constants: dict[str, Numbers]) -> list[NodeProto]:
    """In floats, since the file's own probabilities come in steps of 1/256."""
    _, weights, biases = file.graph.Operators(_CLASSIFIER).InputsAsNumpy()
    constants["codes"], constants["code_scale"] = file.values(weights).T, file.scales(weights)
    constants["biases"] = as_float32(file.values(biases) * file.scales(biases))
    constants["as_rows"] = np.array([1, 1, -1, len(constants["codes"])], np.int64)
    return [
        helper.make_node("GlobalAveragePool", ["activations"], ["means"]),
        helper.make_node("Reshape", ["means", "as_rows"], ["embeddings"]),
        helper.make_node("Cast", ["codes"], ["unscaled"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["unscaled", "code_scale"], ["weights"]),
        helper.make_node("MatMul", ["embeddings", "weights"], ["products"]),
        helper.make_node("Add", ["products", "biases"], ["logits"]),
    ]
