"""A network for all the sounds of the vocabulary."""
