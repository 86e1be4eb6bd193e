"""Runs a stored network with onnxruntime."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kae import _core
from kae.arrays import Floats

# ONNX names weights in another file under this key, which protobuf can only store as these very bytes.
EXTERNAL_DATA_KEY = b"location"
QUIET = 4


class Runtime:
    """Each call runs on its caller's thread alone, and several threads may call at once. Faults are ValueErrors."""

    def __init__(self, graph: bytes, may_overflow: bool = False) -> None:
        """`may_overflow` is for weights that take the whole range of 8 bits."""
        import onnxruntime  # takes 0.2 s, which a model of mixtures is spared

        # Where the program loaded onnxruntime before kae, its telemetry is running. This keeps our networks out of it.
        onnxruntime.disable_telemetry_events()
        if EXTERNAL_DATA_KEY in graph:
            raise ValueError("its network refers to other files")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = QUIET
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.add_session_config_entry("session.load_model_format", "ONNX")
        if may_overflow and not _core.sums_bytes_exactly():
            options.add_session_config_entry("session.x64quantprecision", "1")  # half as fast
        self._arguments = graph, may_overflow
        with _as_value_error():
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        """Lets jobs carry a network, though a session of onnxruntime cannot be copied."""
        return Runtime, self._arguments

    def run(self, outputs: Sequence[str], *inputs: Floats) -> list[Floats]:
        """The graph's inputs have a leading axis of length 1 more than these, and its outputs two."""
        with _as_value_error():
            named = {name: planes[None] for name, planes in zip(self._inputs, inputs, strict=True)}
            return [output[0, 0] for output in self._session.run(outputs, named)]


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ValueError(f"its network does not run: {' '.join(str(error).split())}") from error
