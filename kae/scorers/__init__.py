"""Scorers turn samples into the frame scores that the search takes. A model can hold any that is imported here."""

from kae.scorers.base import EncoderScorer, Scorer
from kae.scorers.extended import ExtendedScorer
from kae.scorers.gmm import GmmScorer
from kae.scorers.mlp import MlpScorer
from kae.scorers.net import NetScorer
from kae.scorers.yamnet import YamnetScorer

__all__ = ["EncoderScorer", "ExtendedScorer", "GmmScorer", "MlpScorer", "NetScorer", "Scorer", "YamnetScorer"]
