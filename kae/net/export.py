"""Writes a trained network as an ONNX graph, and reads its weights back."""

from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper

from kae.net.frontend import QUICK_BANDS, SHARP_BANDS
from kae.net.network import TEMPORAL_REACH, Layer, Network

OPSET = 17
IR_VERSION = 8


def to_onnx(network: Network) -> bytes:
    """A graph from the inputs `quick` and `sharp` to `inner`, `sounds` and `kinds`, each [1, 1, row, column]."""
    nodes: list[onnx.NodeProto] = []

    def node(operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"value{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], f"make_{output}", **attributes))
        return output

    def apply(name: str, layer: Layer, value: str, pads: tuple[Any, ...]) -> str:
        conv = layer.conv
        value = node("Conv", value, f"{name}.conv.weight", strides=conv.stride, dilations=conv.dilation, pads=pads)
        parts = (f"{name}.norm.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return node("Relu", node("BatchNormalization", value, *parts, epsilon=layer.norm.eps))

    branches = []
    for branch in ("quick", "sharp"):
        value = node("Transpose", branch, perm=(0, 1, 3, 2))
        for index, layer in enumerate(getattr(network, branch)):
            value = apply(f"{branch}.{index}", layer, value, layer.conv.padding * 2)
        branches.append(value)
    inner = node("Add", *branches)
    for index, (back, ahead) in enumerate(TEMPORAL_REACH):
        name = f"temporal.{index}"
        inner = node("Add", inner, apply(name, network.get_submodule(name), inner, (0, back, 0, ahead)))  # type: ignore[arg-type]
    node("Transpose", inner, output="inner", perm=(0, 2, 3, 1))
    for head in ("sounds", "kinds"):
        logits = node("Transpose", node("Conv", inner, f"{head}.weight", f"{head}.bias"), perm=(0, 2, 3, 1))
        node("LogSoftmax", logits, output=head)

    def port(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    widths = {
        "inner": network.sounds.in_channels,
        "sounds": network.sounds.out_channels,
        "kinds": network.kinds.out_channels,
    }
    graph = helper.make_graph(
        nodes,
        "kae",
        [port("quick", 1, 2, "steps", QUICK_BANDS), port("sharp", 1, 2, "rows", SHARP_BANDS)],
        [port(name, 1, 1, "rows", width) for name, width in widths.items()],
        [
            numpy_helper.from_array(value.cpu().contiguous().numpy(), name)
            for name, value in network.state_dict().items()
            if value.is_floating_point()
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bytes(model.SerializeToString())


def weights_of(graph: bytes) -> dict[str, torch.Tensor]:
    tensors = onnx.load_model_from_string(graph).graph.initializer
    return {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in tensors}
