"""Scores of detected events against a reference."""

from kae.scoring.evaluation import Evaluation, ScoreSettings, frame_scores, score
from kae.scoring.measures import Measure, Scores
from kae.scoring.mistakes import Mistake, find_mistakes
from kae.scoring.rules import SequenceErrors, boundary_scores, context_scores, sequence_errors
from kae.scoring.text import evaluation_text, scores_text, table_text, to_json

__all__ = [
    "Evaluation",
    "Measure",
    "Mistake",
    "ScoreSettings",
    "Scores",
    "SequenceErrors",
    "boundary_scores",
    "context_scores",
    "evaluation_text",
    "find_mistakes",
    "frame_scores",
    "score",
    "scores_text",
    "sequence_errors",
    "table_text",
    "to_json",
]
