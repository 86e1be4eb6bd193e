from kae.arrays import Floats, Ints

MAX_N: int

class Lister:
    def __init__(
        self, first_arc: Ints, source: Ints, weight: Floats, column: Ints, effect: Ints, final: Floats, columns: int
    ) -> None: ...
    def search(self, scores: Floats, scale: float, n: int) -> tuple[Ints, Floats]: ...
