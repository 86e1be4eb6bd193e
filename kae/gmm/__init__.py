"""Gaussian mixtures, which scorers, classifiers and context engines share."""
