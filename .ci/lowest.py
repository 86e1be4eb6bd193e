"""Prints the lower bounds of a pyproject.toml as exact pins, with Python's on the first line."""

import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement


def lowest_pin(text: str) -> str:
    requirement = Requirement(text)
    for bound in requirement.specifier:
        if bound.operator == ">=":
            return f"{requirement.name}=={bound.version}"
    sys.exit(f"{sys.argv[1]}: {text} has no lower bound")


declared = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
project = declared["project"]
requirements = [
    f"python{project['requires-python']}",
    *declared["build-system"]["requires"],
    *project["dependencies"],
    *project["optional-dependencies"]["recipe"],
]
print(*map(lowest_pin, requirements), sep="\n")
