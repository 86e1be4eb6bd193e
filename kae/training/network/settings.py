"""The `[net]` section of a recipe."""

from dataclasses import dataclass, field

from kae.augment.soundtrack import require_pattern
from kae.encoders.spectra import HIGHEST_RATE, LOWEST_RATE
from kae.settings import require


@dataclass(frozen=True)
class NetSettings:
    rate: int = 16000
    seed: int = 0
    channels: int = 32  # of the convolutions over the spectra
    width: int = 128  # of the convolutions over time, and so of the embeddings
    steps: int = 4000
    further_steps: int = 1000  # on all the sources, after those without the held-out ones
    start_from: str = ""  # the folder of a model whose network's weights the training begins with
    batch: int = 16  # examples of 11.5 s
    learning_rate: float = 0.004
    weight_decay: float = 0.1
    dropout: float = 0.1
    threads: int = 1  # fixed, since the result depends on it
    checkpoint_steps: int = 500
    sample_rows: int = 12000  # of embeddings, kept in the model for adding sounds
    variants: int = 400  # copies at other speeds and in other rooms, per sound
    snr_db: tuple[float, float] = (0.0, 18.0)
    speed: float = 1.25  # effects play up to this much faster or slower
    reverberation: float = 0.3  # share of examples in a room
    distractors: str = ""  # pattern for the names of background clips that are short sounds; its group is their kind
    # For a sound, how many variants each synthesiser of kae.augment.synthesis adds, relative to the real ones.
    synthesised: dict[str, dict[str, float]] = field(default_factory=dict)
    # Effects that tend to follow each other.
    groups: tuple[tuple[str, ...], ...] = ()

    def __post_init__(self) -> None:
        counts = ("width", "steps", "further_steps", "batch", "threads", "checkpoint_steps", "sample_rows", "variants")
        for name in (*counts, "speed"):
            require(getattr(self, name) >= 1, f"{name} must be at least 1")
        require(LOWEST_RATE <= self.rate <= HIGHEST_RATE, f"rate must lie between {LOWEST_RATE} and {HIGHEST_RATE}")
        require(self.channels >= 2, "channels must be at least 2")
        require(self.learning_rate > 0, "learning_rate must be above 0")
        require(self.seed >= 0 and self.weight_decay >= 0, "seed and weight_decay cannot be negative")
        require(0 <= self.dropout < 1, "dropout must be at least 0 and under 1")
        require(0 <= self.reverberation <= 1, "reverberation must lie between 0 and 1")
        require(self.snr_db[0] <= self.snr_db[1], "snr_db must run from low to high")
        require_pattern("distractors", self.distractors)
        require(all(self.groups), "a group cannot be empty")
        for shares in self.synthesised.values():
            require(
                all(0 <= share <= 100 for share in shares.values()), "synthesised shares must lie between 0 and 100"
            )
