"""The converted graph and the shared front end, against the makers' own runtime."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from kae import _core
from kae.arrays import sigmoid
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.conversion import convert
from kae.encoders.yamnet.patches import PatchListener, loud_level

FRONT_END = NetworkFrontEnd(16000)
LOG_MEL, EMBEDDING, PROBABILITIES = 27, 115, 120  # tensors of the makers' file


@pytest.fixture(scope="module", params=[_core.sums_bytes_exactly(), False], ids=["as this processor", "without VNNI"])
def listener(request, yamnet_file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_core, "sums_bytes_exactly", lambda: request.param)
        return PatchListener(convert(yamnet_file))


@pytest.mark.parametrize("name", ["siren", "band", "claps"])
def test_it_hears_what_the_reference_runtime_hears(yamnet_file, listener, name):
    samples = SYNTHESISERS[name](Studio(16000, np.random.default_rng(1)))[16000:31600]
    samples *= 0.1 / samples.std()
    reference = Interpreter(str(yamnet_file), experimental_preserve_all_tensors=True)
    reference.allocate_tensors()
    reference.set_tensor(0, samples)
    reference.invoke()
    expected = reference.get_tensor(PROBABILITIES)[0]
    embeddings, logits = listener.hear_spectra(reference.get_tensor(LOG_MEL).reshape(1, 96, 64))
    assert sigmoid(logits[0]) == pytest.approx(expected, abs=0.12)  # the file's own logits come in steps of 0.35
    assert np.corrcoef(embeddings[0], reference.get_tensor(EMBEDDING).ravel())[0, 1] > 0.99

    powers = FRONT_END.extract(samples)[None, :16]
    _, logits = listener.hear(powers[..., : FRONT_END.quick_columns], loud_level(FRONT_END.row_powers(powers)))
    assert expected.argmax() in np.argsort(logits[0])[-3:]
