"""Trains the convolutional network. Nothing else in kae imports torch."""
