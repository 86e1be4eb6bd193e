"""Learns contexts from what a detector finds in labelled recordings."""
