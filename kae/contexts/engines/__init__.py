"""The engines. Each gives the probability of every node of a scheme, from the evidence of a context."""
