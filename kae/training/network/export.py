"""Writes a trained network as an ONNX graph."""

import logging
import warnings
from typing import cast

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from kae.encoders.spectra import NetworkFrontEnd
from kae.training.network.architecture import ConvNet

OPSET = 18

logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # or it lists the optional packages that it misses


class _ByRow(nn.Module):
    """Takes its inputs as [1, 2, time, band], and gives `inner`, `sounds` and `kinds` as [1, 1, row, column]."""

    def __init__(self, network: ConvNet) -> None:
        super().__init__()
        self.network = network
        # As a product of matrices, it stays in floats when the convolutions turn to 8 bits, and can be blended.
        self.sound_weights = nn.Parameter(network.sounds.weight.flatten(1).T.contiguous())
        self.sound_biases = nn.Parameter(cast(Tensor, network.sounds.bias).clone())

    def forward(self, quick: Tensor, sharp: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        planes = self.network(quick, sharp)
        inner, kinds = (each.permute(0, 3, 2, 1) for each in (planes, self.network.kinds(planes)))
        return inner, inner @ self.sound_weights + self.sound_biases, kinds.log_softmax(-1)


def to_onnx(network: ConvNet, front_end: NetworkFrontEnd) -> bytes:
    inputs = front_end.network_inputs(torch.ones(10, front_end.columns).numpy())
    rows = torch.export.Dim("rows")
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch's, about its own code
        program = torch.onnx.export(
            _ByRow(network).cpu().eval(),
            tuple(torch.from_numpy(planes[None]) for planes in inputs),
            input_names=["quick", "sharp"],
            output_names=["inner", "sounds", "kinds"],
            dynamic_shapes=({2: front_end.steps * rows}, {2: rows}),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    ClearMetadataAndDocStringPass()(program.model)  # it names the folders of the machine that trained it
    return bytes(program.model_proto.SerializeToString())
