"""Key audio effects: detection, auditory contexts, segmentation and classification."""

import os

import lazy_loader

__version__ = "0.2.0"

# onnxruntime reports to its maker unless it finds this when it loads. Here it precedes every module of kae.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The names of __init__.pyi are loaded on first use, so that `kae --help` waits for no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
