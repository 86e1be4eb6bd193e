"""Mixtures in Kaldi's text form."""

from collections.abc import Iterator

import numpy as np

from kae.arrays import Floats
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import Mixture


def acoustic_model(bank: MixtureBank) -> Iterator[str]:
    """Each column is a phone with one state and one transition, so that transition id, less 1, is the column."""
    phones = range(1, len(bank) + 1)
    yield "<TransitionModel> <Topology> <TopologyEntry>"
    yield f"<ForPhones> {' '.join(map(str, phones))} </ForPhones>"
    yield "<State> 0 <PdfClass> 0 <Transition> 1 1 </State> <State> 1 </State>"
    yield f"</TopologyEntry> </Topology> <Triples> {len(bank)}"
    yield from (f"{phone} 0 {phone - 1}" for phone in phones)
    yield f"</Triples> <LogProbs> {_bracketed(np.zeros(len(bank) + 1))} </LogProbs> </TransitionModel>"
    yield f"<DIMENSION> {bank.gaussians.means.shape[1]} <NUMPDFS> {len(bank)}"
    yield from map(mixture_text, bank.mixtures)


def mixture_text(mixture: Mixture) -> str:
    return (
        f"<DiagGMM> <WEIGHTS> {_bracketed(mixture.weights)}\n"
        f"<MEANS_INVVARS> {_bracketed(mixture.means / mixture.variances)}\n"
        f"<INV_VARS> {_bracketed(1 / mixture.variances)} </DiagGMM>\n"
    )


def _bracketed(values: Floats) -> str:
    return "[ " + "\n".join(" ".join(map("{:.8g}".format, row)) for row in np.atleast_2d(values).tolist()) + " ]"
