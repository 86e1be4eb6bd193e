"""Speed and memory, measured beside the peers in one run: `python -m benchmarks --help`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "egs"))  # for its `papers`
