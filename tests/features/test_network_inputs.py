from dataclasses import replace

import numpy as np
import pytest

from kae.encoders.spectra import NetworkFrontEnd

FRONT_END = NetworkFrontEnd(16000)


@pytest.mark.parametrize(("quick", "sharp", "steps", "memory"), [(64, 128, 6, 128), (19, 3, 2, 1), (1, 33, 1, 8)])
def test_inputs_equal_a_plain_reference(every_instruction_set, quick, sharp, steps, memory):
    spectra = {
        "quick": replace(FRONT_END.quick, bands=quick),
        "sharp": replace(FRONT_END.sharp, bands=sharp),
    }
    front_end = replace(FRONT_END, steps=steps, memory=memory, **spectra)
    powers = np.random.default_rng(0).lognormal(-8, 2, (200, front_end.columns)).astype(np.float32)
    powers[20:22] = powers[40:55] = 0
    parts = np.split(powers.astype(float), [steps * quick], 1)
    parts = parts[0].reshape(200, steps, -1), parts[1][:, None]
    for planes, part in zip(front_end.network_inputs(powers), parts, strict=True):
        for row in (0, 19, 22, 60, 199):
            past = [past for past in range(max(0, row + 1 - memory), row + 1) if powers[past].any()]
            floor = front_end.floor * np.mean(parts[0][past].mean(1).sum(1) ** 0.25) ** 4
            timbre = np.log1p(part[row] / floor) / 4
            usual = np.log1p(np.mean(part[past].mean(1) ** 0.25, 0) ** 4 / floor) / 4
            np.testing.assert_allclose(planes.reshape(2, *part.shape)[:, row], [timbre - 2, timbre - usual], atol=1e-4)


def test_a_tone_lands_in_the_columns_of_its_frequency_and_transposes():
    row = FRONT_END.extract(np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000).astype(np.float32))[8]
    assert FRONT_END.row_powers(row) == pytest.approx(0.5, rel=0.02)
    for ratio in (1, 1.2):
        quick, sharp = FRONT_END.transposition(ratio)
        for part, bands in ((slice(0, 64), quick), (slice(320, 384), quick), (slice(384, None), sharp)):
            assert FRONT_END.frequencies[part][row[part][bands].argmax()] == pytest.approx(1000 * ratio, rel=0.05)
