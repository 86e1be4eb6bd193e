"""A detector's model: a scorer, the sounds that it scores, and the graph that joins them."""

from kae.model.detector_model import Calibration, Decoding, Model
from kae.model.folder import SHIPPED, load_model, save_model
from kae.scorers import Scorer

__all__ = ["SHIPPED", "Calibration", "Decoding", "Model", "Scorer", "load_model", "save_model"]
