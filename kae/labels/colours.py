"""The colour of a marker, by the family of its sound."""

import zlib
from typing import NamedTuple

from kae.events import Term, Vocabulary


class Colour(NamedTuple):
    name: str  # as OpenTimelineIO has it
    resolve: str
    premiere: int  # which takes only the values of its own palette
    rgb: str


BLUE = Colour("blue", "Blue", 4294741314, "428DFC")
_BY_FAMILY = {
    "key": Colour("red", "Red", 4281740498, "D22C36"),
    "people": Colour("yellow", "Yellow", 4281049552, "D0A12B"),
    "animals": Colour("orange", "Cocoa", 4280578025, "E96F24"),
    "home": Colour("purple", "Purple", 4289825711, "AF8BB1"),
    "street": Colour("cyan", "Cyan", 4292277273, "19F4D6"),
    "nature": Colour("green", "Green", 4281828977, "718637"),
    "action": Colour("white", "Cream", 4294967295, "FFFFFF"),
}


def family_of(label: str, vocabulary: Vocabulary) -> str:
    return vocabulary.get(label, Term()).family


def colour_of(label: str, vocabulary: Vocabulary) -> Colour:
    """A family of the user's own takes one of the same colours, by its name."""
    if not (family := family_of(label, vocabulary)):
        return BLUE
    colours = list(_BY_FAMILY.values())
    return _BY_FAMILY.get(family) or colours[zlib.crc32(family.encode(errors="replace")) % len(colours)]
