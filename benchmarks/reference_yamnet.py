"""YAMNet as its users run it: the makers' runtime, a patch every 0.48 s. As a script, it hears one WAV file."""

import sys
from pathlib import Path

import numpy as np
import soundfile
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

PATCH, HOP = 15600, 7680


class ReferenceYamnet:
    def __init__(self, file: Path) -> None:
        self._runtime = Interpreter(str(file), num_threads=1)
        self._runtime.allocate_tensors()
        self._input, self._output = self._runtime.get_input_details()[0], self._runtime.get_output_details()[0]

    def probabilities(self, samples: NDArray[np.floating]) -> NDArray[np.floating]:
        """As [patch, class]. The last patch is filled with silence."""
        padded, found = np.pad(samples, (0, max(PATCH - len(samples), -(len(samples) - PATCH) % HOP))), []
        for start in range(0, len(padded) - PATCH + 1, HOP):
            self._runtime.set_tensor(self._input["index"], padded[start : start + PATCH])
            self._runtime.invoke()
            found.append(self._runtime.get_tensor(self._output["index"])[0])
        return np.array(found)


if __name__ == "__main__":
    ReferenceYamnet(Path(sys.argv[1])).probabilities(soundfile.read(sys.argv[2], dtype="float32")[0])
