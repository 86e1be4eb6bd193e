"""The Grammar Network, and the search for the best paths through it."""
