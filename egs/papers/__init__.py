"""The papers' experiments, which the recipes' own stages run. `run.sh` puts `egs` on Python's path."""
