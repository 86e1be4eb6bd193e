"""Encoders turn samples into rows of embeddings, on which heads and classifiers are trained."""

from kae.encoders.base import Encoder, Encoding
from kae.encoders.network import Network
from kae.encoders.yamnet.encoder import Yamnet
from kae.storage import Stored

__all__ = ["Encoder", "Encoding", "restore_encoder"]

# Those that other models can hold a copy of.
_KINDS: dict[str, type[Network | Yamnet]] = {"network": Network, "yamnet": Yamnet}


def restore_encoder(stored: Stored) -> Encoder:
    return _KINDS[stored.header["encoder_kind"]].restore(stored)
