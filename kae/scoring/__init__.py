"""Scores of detected events against a reference."""

from kae.scoring.curves import PosteriorScores, score_posteriors
from kae.scoring.evaluation import Evaluation, ScoreSettings, frame_scores, score
from kae.scoring.measures import Measure, Scores
from kae.scoring.mistakes import Mistake, find_mistakes
from kae.scoring.rules import SequenceErrors, boundary_scores, context_scores, sequence_errors
from kae.scoring.text import (
    evaluation_text,
    posteriors_text,
    report_json,
    report_text,
    scores_text,
    table_text,
    to_json,
)

__all__ = [
    "Evaluation",
    "Measure",
    "Mistake",
    "PosteriorScores",
    "ScoreSettings",
    "Scores",
    "SequenceErrors",
    "boundary_scores",
    "context_scores",
    "evaluation_text",
    "find_mistakes",
    "frame_scores",
    "posteriors_text",
    "report_json",
    "report_text",
    "score",
    "score_posteriors",
    "scores_text",
    "sequence_errors",
    "table_text",
    "to_json",
]
