"""Gaussian mixtures, and the HMMs whose states they are."""
