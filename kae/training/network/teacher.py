"""YAMNet as a teacher, which hears the same mixtures as the network does, and each of their parts alone."""

from itertools import chain
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn.functional import conv2d, linear, pad

from kae.arrays import Floats
from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.conversion import class_names, convert
from kae.encoders.yamnet.patches import FRAMING, PATCH_FRAMES, PATCHES_AT_ONCE, PatchListener, fits, loud_level
from kae.errors import KaeError, check_known
from kae.training.network.hardware import device
from kae.training.network.settings import NetSettings

# The teacher's probabilities are low even for plain sounds, so its logits are raised and steepened to serve as labels.
SHIFT, STEEPNESS = 0.5, 1.5
PATCHES_ON_GPU = 768  # at once, and never fewer, since each new shape costs a search for the fastest kernels


class Teacher:
    def __init__(self, settings: NetSettings, sounds: list[str], front_end: NetworkFrontEnd) -> None:
        path = Path(settings.teacher)
        graph, classes = convert(path), class_names(path)
        if not fits(front_end):
            raise KaeError(f"{path}: hears {FRAMING.rate} Hz, so it cannot teach a network of {front_end.rate} Hz")
        meanings = settings.teacher_classes
        check_known("the network's settings", "class of the teacher", chain(*meanings.values()), classes)
        columns = [[classes.index(name) for name in meanings.get(sound, ())] for sound in sounds]
        widest = max(1, *map(len, columns))
        self._columns = torch.tensor(np.array([np.resize(own, widest) for own in columns], int), device=device())
        self._is_known = torch.tensor(list(map(bool, columns)), device=device())
        self._listener, self._twin = PatchListener(graph), TorchYamnet(graph) if device().type == "cuda" else None
        self.front_end, self.patch_rows = front_end, PATCH_FRAMES // front_end.steps

    def spectra(self, powers: Floats) -> Floats:
        """What it hears as [patch, frame, band], from band powers as [row, column]. Silence fills the last patch."""
        quick = np.pad(powers[:, : self.front_end.quick_columns], ((0, -len(powers) % self.patch_rows), (0, 0)))
        return self._listener.spectra(quick, loud_level(self.front_end.row_powers(powers)))

    def hear(self, spectra: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The probability of each of the network's sounds, the embedding and the logits, each as [patch, column]."""
        if self._twin:
            filled = pad(spectra.to(device(), non_blocking=True), (0, 0, 0, 0, 0, -len(spectra) % PATCHES_ON_GPU))
            parts = [self._twin.hear(some) for some in filled.split(PATCHES_ON_GPU)]
        else:
            heard = (self._listener.hear_spectra(some.numpy()) for some in spectra.split(PATCHES_AT_ONCE))
            parts = [tuple(map(torch.from_numpy, outputs)) for outputs in heard]
        embeddings, logits = (torch.cat(outputs)[: len(spectra)] for outputs in zip(*parts, strict=True))
        opinions = torch.sigmoid(STEEPNESS * (logits[:, self._columns].amax(-1) + SHIFT)) * self._is_known
        return opinions, embeddings, logits


class TorchYamnet:
    """Runs the converted graph in floats, since a GPU has no 8-bit convolutions in torch."""

    def __init__(self, graph: bytes) -> None:
        model, self._layers = onnx.load_from_string(graph).graph, []
        self._type = torch.float16 if device().type == "cuda" else torch.float32
        values = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)).float() for each in model.initializer}
        for node in (node for node in model.node if node.op_type == "QLinearConv"):
            step, _, kernel, scales, _, output_step, zero, bias = (values[name] for name in node.input[1:])
            shape = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            kernel = (kernel * scales.view(-1, 1, 1, 1)).to(device(), self._type, memory_format=torch.channels_last)
            # The range of each output's 8 bits is also its ReLU.
            limits = float(-zero * output_step), float((255 - zero) * output_step)
            self._layers.append((kernel, (bias * scales * step).to(device(), self._type), shape, limits))
        self._classifier = (values["codes"] * values["code_scale"]).T.to(device()), values["biases"].to(device())

    def hear(self, spectra: Tensor) -> tuple[Tensor, ...]:
        planes = spectra[:, None].to(self._type)
        for kernel, bias, shape, limits in self._layers:
            before, _, after, _ = shape["pads"]
            planes = pad(planes, (0, after, 0, after)) if after > before else planes
            planes = conv2d(planes, kernel, bias, shape["strides"], before, groups=shape["group"]).clamp_(*limits)
            planes = planes.contiguous(memory_format=torch.channels_last)
        embeddings = planes.float().mean((2, 3))
        return embeddings, linear(embeddings, *self._classifier)
