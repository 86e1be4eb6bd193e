"""An index of an archive: each recording's events and embeddings, and searches in them."""
