"""Key audio effects: detection, auditory contexts, segmentation and classification."""

import os
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# onnxruntime reports to its maker unless it finds this when it loads. Here it precedes every module of kae.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Loaded on first use, so that `kae --help` waits for no numerical library.
_HOMES = {
    "Detector": "kae.detection.detector",
    "LiveStream": "kae.detection.detector",
    "train": "kae.recipe.standalone",
    "read_training_data": "kae.training.data",
    "ContextFinder": "kae.contexts.finder",
    "Context": "kae.contexts.context",
    "Reviser": "kae.contexts.revision",
    "ContextSettings": "kae.contexts.settings",
    "read_context_settings": "kae.contexts.settings",
    "train_contexts": "kae.contexts.recordings",
    "add_sound": "kae.training.editing",
    "remove_sound": "kae.training.editing",
    "load_model": "kae.model",
    "save_model": "kae.model",
    "Segmenter": "kae.segmentation.segmenter",
    "Classifier": "kae.classification.classifier",
    "load_classifier": "kae.classification.classifier",
    "train_classifier": "kae.classification.training",
    "Clip": "kae.augment",
    "read_labels": "kae.labels",
    "read_regions": "kae.labels",
    "write_labels": "kae.labels",
    "score": "kae.scoring",
    "Event": "kae.events",
    "KaeError": "kae.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kae' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
