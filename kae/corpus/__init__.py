"""The one record of labelled audio, and the ways to read, split and store it."""

from kae.corpus.data_set import DataSet
from kae.corpus.recording import Clip, Example, LabelledRecording

__all__ = ["Clip", "DataSet", "Example", "LabelledRecording"]
