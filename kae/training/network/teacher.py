"""YAMNet (M. Plakal and D. Ellis) as a teacher, which hears the same mixtures as the network does."""

import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import tflite
import torch
from onnx import TensorProto, helper, numpy_helper

from kae.arrays import Floats, Numbers, as_float32
from kae.encoders.spectra import NetworkFrontEnd
from kae.errors import KaeError
from kae.features.spectrum import Framing, mel_filters
from kae.files import checksum

CHECKSUM = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
FRAMING = Framing(16000, 400, 160)
BAND = (125.0, 7500.0)  # the network's quick bands are the same, since YAMNet mishears any that are interpolated
PATCH_FRAMES = 96
LOG_FLOOR = 0.001
LOUD_POWER = 10 ** (-18 / 10)  # its answer depends on the level, so the louder rows are brought to this
# Places in the makers' file.
_CONVOLUTIONS, _CLASSIFIER = range(16, 43), 44
_NUMBER_TYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.INT32: "<i4", tflite.TensorType.INT8: "i1"}


class Teacher:
    def __init__(self, path: Path, front_end: NetworkFrontEnd) -> None:
        if not path.is_file() or checksum(path) != CHECKSUM:
            raise KaeError(f"{path}: is not YAMNet's tflite file, whose SHA-256 is {CHECKSUM}")
        if front_end.rate != FRAMING.rate:
            raise KaeError(f"{path}: hears {FRAMING.rate} Hz, so it cannot teach a network of {front_end.rate} Hz")
        with zipfile.ZipFile(path) as archive:
            self.classes = archive.read("yamnet_label_list.txt").decode().splitlines()
        self.front_end, file = front_end, _Tflite(path)
        self.patch_rows = PATCH_FRAMES // front_end.steps
        self._band_gains = _band_gains(front_end.quick.bands)
        _, weights, biases = file.graph.Operators(_CLASSIFIER).InputsAsNumpy()
        self._weights, self._biases = (file.values(each) * file.scales(each) for each in (weights, biases))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if not torch.cpu._is_vnni_supported():
            options.add_session_config_entry("session.x64quantprecision", "1")  # slower, but the sums cannot overflow
        self._session = onnxruntime.InferenceSession(_convolutions(file), options)

    def hear(self, powers: Floats) -> tuple[Floats, Floats]:
        """The embeddings and the logits of each whole patch, from the network's band powers as [row, column]."""
        front_end, levels = self.front_end, self.front_end.row_powers(powers)
        gain = LOUD_POWER / (np.quantile(levels, 0.9) + levels.max() / 20 + 1e-12)
        whole = len(powers) // self.patch_rows * self.patch_rows
        quick = powers[:whole, : front_end.quick_columns].reshape(-1, PATCH_FRAMES, front_end.quick.bands)
        return self.hear_patches(np.log(np.sqrt(quick * np.float32(gain)) * self._band_gains + LOG_FLOOR))

    def hear_patches(self, patches: Floats) -> tuple[Floats, Floats]:
        """From its own log mel spectra, as [patch, frame, band]."""
        embeddings = self._session.run(None, {"patches": as_float32(patches[:, None])})[0].mean((2, 3))
        return embeddings, as_float32(embeddings @ self._weights.T + self._biases)


def _band_gains(bands: int) -> Floats:
    """From the root of a band's power to YAMNet's sum of magnitudes. It is exact for a flat noise."""
    widths = mel_filters(FRAMING, bands, *BAND).sum(1)
    window_gain = 1 / FRAMING.taper.max()
    mean_magnitude = np.sqrt(np.pi) / 2  # of a complex Gaussian, against its root mean square
    return as_float32(np.sqrt(widths) * window_gain * mean_magnitude)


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


def _convolutions(file: _Tflite) -> bytes:
    """The same 8-bit arithmetic as an ONNX graph, which takes any number of patches at once."""
    constants: dict[str, Numbers] = {}

    def quantised(index: int) -> list[str]:
        constants[f"scale{index}"] = file.scales(index).reshape(())
        constants[f"zero{index}"] = np.array(file.graph.Tensors(index).Quantization().ZeroPoint(0) + 128, np.uint8)
        return [f"planes{index}", f"scale{index}", f"zero{index}"]

    first, *scaling = quantised(file.graph.Operators(_CONVOLUTIONS[0]).Inputs(0))
    nodes = [helper.make_node("QuantizeLinear", ["patches", *scaling], [first])]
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
    nodes.append(helper.make_node("DequantizeLinear", [output, *scaling], ["activations"]))
    graph = helper.make_graph(
        nodes,
        "yamnet",
        [helper.make_tensor_value_info("patches", TensorProto.FLOAT, ["patch", 1, PATCH_FRAMES, 64])],
        [helper.make_tensor_value_info("activations", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()
    )
