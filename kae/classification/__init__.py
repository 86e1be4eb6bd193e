"""Gives a whole clip one label."""
