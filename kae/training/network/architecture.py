"""The network: convolutions over each spectrum, then dilated ones over time."""

from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn

from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.patches import OUTPUT_COLUMNS

# Rows that each temporal layer looks back and ahead; its three taps are evenly spaced between them.
TEMPORAL_REACH = ((1, 1), (2, 2), (4, 4), (13, 3), (32, 0), (64, 0))
SPECTRAL_REACH = 3
REACH = (
    SPECTRAL_REACH + sum(back for back, _ in TEMPORAL_REACH),
    SPECTRAL_REACH + sum(ahead for _, ahead in TEMPORAL_REACH),
)

Pair = tuple[int, int]


class Layer(nn.Module):
    """Convolution, batch normalisation and ReLU on [batch, channel, time, band]."""

    def __init__(
        self, inputs: int, outputs: int, kernel: Pair, stride: Pair = (1, 1), padding: Pair = (0, 0), dilation: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, (dilation, 1), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, planes: Tensor) -> Tensor:
        return torch.relu_(self.norm(self._convolved(planes)))

    def _convolved(self, planes: Tensor) -> Tensor:
        """Where one band is left, a processor learns twice as fast with time as the last axis."""
        conv = self.conv
        if self.training and planes.is_cpu and planes.shape[3] == conv.kernel_size[1] and conv.padding == (0, 0):
            return nn.functional.conv2d(planes.mT, conv.weight.mT, dilation=conv.dilation[::-1]).mT
        return cast(Tensor, conv(planes))


class Folding(nn.Module):
    """Makes channels of neighbouring bands, since a convolution over two channels is slow in 8 bits."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.bands = bands

    def forward(self, planes: Tensor) -> Tensor:
        batch, count, _, bands = planes.shape
        folded = planes.reshape(batch, count, -1, self.bands).transpose(1, 2)
        return folded.reshape(batch, -1, bands // self.bands, count * self.bands).permute(0, 3, 1, 2)


class ConvNet(nn.Module):
    def __init__(
        self, sounds: int, kinds: int, channels: int, width: int, dropout: float = 0.0, taught: bool = False
    ) -> None:
        super().__init__()
        half = channels // 2
        self.quick = nn.Sequential(
            Folding(2),
            Layer(4, channels, (5, 3), (3, 1), (1, 1)),
            Layer(channels, channels, (4, 3), (2, 2), (1, 1)),
            Layer(channels, channels, (3, 3), (1, 1), (1, 1)),
            Layer(channels, 2 * channels, (3, 3), (1, 2), (1, 1)),
            Layer(2 * channels, width, (1, NetworkFrontEnd.quick.bands // 8)),
        )
        self.sharp = nn.Sequential(
            Folding(2),
            Layer(4, half, (3, 3), (1, 1), (1, 1)),
            Layer(half, half, (1, 4), (1, 2), (0, 1)),
            Layer(half, channels, (1, 4), (1, 2), (0, 1)),
            Layer(channels, channels, (1, 4), (1, 4)),
            Layer(channels, width, (1, NetworkFrontEnd.sharp.bands // 32)),
        )
        self.temporal = nn.ModuleList(
            Layer(width, width, (3, 1), dilation=(back + ahead) // 2) for back, ahead in TEMPORAL_REACH
        )
        self.dropout = dropout
        self.sounds = nn.Conv2d(width, sounds, 1)
        nn.init.constant_(cast(Tensor, self.sounds.bias), -4)  # most sounds are absent at any time
        nn.init.zeros_(self.sounds.weight)
        # Naming what else is heard (a dog, a door) keeps the embeddings useful for sounds added later.
        self.kinds = nn.Conv2d(width, kinds, 1)
        if taught:
            # What the teacher would say of each sound, and all its outputs. Neither is a part of the exported graph.
            self.opinions, self.imitator = deepcopy(self.sounds), nn.Linear(width, sum(OUTPUT_COLUMNS))
            for parameter in self.imitator.parameters():
                nn.init.zeros_(parameter)

    def forward(self, quick: Tensor, sharp: Tensor) -> Tensor:
        """The inner activations as [batch, width, row, 1], from the inputs as [batch, 2, time, band]."""
        inner = self._drop(self.quick(quick)) + self._drop(self.sharp(sharp))
        for layer, reach in zip(self.temporal, TEMPORAL_REACH, strict=True):
            inner = inner + self._drop(layer(nn.functional.pad(inner, (0, 0, *reach))))
        return inner

    def _drop(self, planes: Tensor) -> Tensor:
        return nn.functional.dropout2d(planes, self.dropout, self.training)
