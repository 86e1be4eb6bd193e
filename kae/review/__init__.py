"""A page on which to accept, reject and correct events."""
