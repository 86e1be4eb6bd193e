"""Pages to see and hear results on. Each is one HTML file that works offline."""

from kae.report.scores import write_scores
from kae.report.timeline import Findings, write_timeline

__all__ = ["Findings", "write_scores", "write_timeline"]
