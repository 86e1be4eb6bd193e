"""Runs independent jobs, on this machine's cores or on Slurm."""

from kae.jobs.machine import available_cores
from kae.jobs.runner import COMMANDS, Runner, balance

__all__ = ["COMMANDS", "Runner", "available_cores", "balance"]
