"""Turns a network's convolutions to 8-bit arithmetic, which runs about twice as fast."""

import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from kae.arrays import Bools, Floats
from kae.encoders.runtime import Runtime
from kae.messages import log
from kae.training.network.examples import Batch

LEAST_AGREEMENT = 0.95
PERCENTILE = 99.999  # of each layer's values that 8 bits span; rare peaks would make the steps coarse


class _CalibrationInputs(quantization.CalibrationDataReader):
    def __init__(self, batch: Batch) -> None:
        self._inputs = zip(batch.quick[:, None], batch.sharp[:, None], strict=True)

    def get_next(self) -> dict[str, Floats] | None:
        inputs = next(self._inputs, None)
        return {"quick": inputs[0], "sharp": inputs[1]} if inputs else None


def in_eight_bits(graph: bytes, calibration: Batch, trial: Batch) -> bytes:
    """The faster graph if it hears nearly the same in `trial`, and otherwise `graph` itself."""
    quantised = _quantise(graph, calibration)
    before, after = _heard_sounds(graph, trial), _heard_sounds(quantised, trial)
    agreement = (before & after).sum() / max(1, int((before | after).sum()))
    log.info("In 8 bits and in floats, the network agrees on %.1f%% of what it hears", 100 * agreement)
    return quantised if agreement >= LEAST_AGREEMENT else graph


def _heard_sounds(graph: bytes, batch: Batch) -> Bools:
    runtime = Runtime(graph)
    return np.array([runtime.run(["sounds"], *inputs)[0] > 0 for inputs in zip(batch.quick, batch.sharp, strict=True)])


def _quantise(graph: bytes, calibration: Batch) -> bytes:
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):  # the calibration prints
        plain, folded, quantised = (Path(scratch, f"{name}.onnx") for name in ("plain", "folded", "quantised"))
        plain.write_bytes(graph)
        quantization.quant_pre_process(plain, folded, skip_symbolic_shape=True)
        head = [node.name for node in onnx.load(folded).graph.node if "sounds" in node.output]
        quantization.quantize_static(
            folded,
            quantised,
            _CalibrationInputs(calibration),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Add", "Relu"],
            nodes_to_exclude=head,
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": PERCENTILE, "CalibTensorRangeSymmetric": False},
            per_channel=True,
            reduce_range=True,  # without it, sums overflow on x86 processors that lack VNNI
            activation_type=quantization.QuantType.QUInt8,
        )
        return quantised.read_bytes()
