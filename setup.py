"""Builds the C core. The rest of the packaging is in pyproject.toml."""

from setuptools import setup

setup()
