from kae.arrays import Floats, Ints

BANDS: int
CEPSTRA: int
GROUP: int

def instruction_sets() -> list[str]: ...
def sums_bytes_exactly() -> bool: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str) -> None: ...
def band_powers(samples: Floats, window: Floats, hop: int, filters: Floats) -> Floats: ...
def network_planes(
    powers: Floats,
    steps: int,
    quick_bands: int,
    memory: int,
    silent_power: float,
    floor: float,
    log_scale: float,
    log_offset: float,
) -> tuple[Floats, Floats]: ...
def byte_dots(rows: Ints, weights: Ints, scale: float, out: Floats) -> None: ...
def classic_features(
    samples: Floats,
    window: Floats,
    hop: int,
    filters: Floats,
    dct: Floats,
    share_edges: Ints,
    flux_edges: Ints,
    lag_gain: Floats,
    min_lag: int,
    bin_hz: float,
) -> Floats: ...
def mixture_scores(rows: Floats, members: Ints, first: Ints, frames: Floats, cells: Ints) -> Floats: ...
def best_gaussians(rows: Floats, frames: Floats) -> Ints: ...
def accumulate(rows: Floats, frames: Floats, weights: Floats) -> tuple[Floats, float]: ...
def forward_backward(
    scores: Floats, starts: Ints, initial: Floats, transitions: Floats
) -> tuple[Floats, Floats, float]: ...
def level_runs(values: Floats) -> Ints: ...

class Rivalry:
    def __init__(self, first_columns: Ints, owners: Ints, biases: Floats, rivals: Ints, scale: float) -> None: ...
    def add_posteriors(self, scores: Floats, out: Floats) -> None: ...
    def runs(
        self, path: Ints, scores: Floats, judged: Ints, repeats: Ints, offset: int
    ) -> list[tuple[int, int, int, float, float, int, int]]: ...

class Search:
    def __init__(
        self,
        first_row: Ints,
        source: Ints,
        weight: Floats,
        column: Ints,
        final: Floats,
        start: int,
        columns: int,
        scale: float,
        beam: float,
        max_delay: int,
        interval: int,
    ) -> None: ...
    @property
    def score(self) -> float: ...
    def finish(self) -> Ints: ...
    def guess(self, scores: Floats) -> Ints: ...

def advance(searches: list[Search], scores: Floats) -> list[Ints]: ...
