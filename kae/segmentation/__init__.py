"""Cuts a recording into homogeneous stretches, with no training."""
