"""Runs independent jobs, on this machine's cores or on Slurm."""

from kae.jobs.runner import COMMANDS, Runner, available_cores, balance

__all__ = ["COMMANDS", "Runner", "available_cores", "balance"]
