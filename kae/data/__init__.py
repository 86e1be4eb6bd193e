"""Data in Kaldi's conventions. Archives are in `kae.data.archives`, which needs the `recipe` extra."""

from kae.data.directory import DataDir, Utterance, read_data_dir

__all__ = ["DataDir", "Utterance", "read_data_dir"]
