from dataclasses import dataclass, field
from typing import Literal

import pytest

from kae.settings import Count, SettingsError, parse, require


@dataclass(frozen=True)
class Inner:
    share: float = 0.5

    def __post_init__(self):
        require(self.share <= 1, "share is at most 1")


@dataclass(frozen=True)
class Outer:
    pair: tuple[int, str] = (0, "")
    either: int | str | None = None
    kind: Literal["groups", "counted"] = "groups"
    inners: list[Inner] = field(default_factory=list)
    counts: dict[str, Count] = field(default_factory=dict)


def test_every_argument_of_a_type_counts():
    table = {"pair": [1, "a"], "either": "b", "inners": [{"share": 1}]}
    assert parse(Outer, table, "file") == Outer((1, "a"), "b", inners=[Inner(1.0)])


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"pair": [1, 2]}, "file.pair[1]: expected text in quotes, got a whole number"),
        ({"pair": [True, "a"]}, "file.pair[0]: expected a whole number, got true or false"),
        ({"kind": "grups"}, "file.kind: unknown choice 'grups'; the nearest is 'groups'"),
        ({"counts": {"a": 1, "b": "x"}}, "file.counts.b: expected a whole number, got text in quotes"),
        ({"counts": {"a": 0}}, "file.counts.a: expected a whole number >= 1"),
        ({"inners": [{"share": 2, "shar": 1}]}, "file.inners: unknown setting 'shar'; the nearest is 'share'"),
        ({"inners": [{"shar": 1}]}, "file.inners: unknown setting 'shar'; the nearest is 'share'"),
        ({"inners": [{"share": 2}]}, "file.inners[0]: share is at most 1"),
        ({"inners": [{"share": float("-inf")}]}, "file.inners.share: expected a number, got -inf"),
    ],
)
def test_a_wrong_value_is_named_with_its_place(table, complaint):
    with pytest.raises(SettingsError) as raised:
        parse(Outer, table, "file")
    assert str(raised.value) == complaint
