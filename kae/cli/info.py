"""`kae info`"""

import argparse
import json
from pathlib import Path
from typing import Any

from kae import storage
from kae.classification import classifier
from kae.cli.models import add_model_argument
from kae.contexts.model import ContextModel
from kae.model import load_model
from kae.model.description import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    header = storage.read_header(args.model)
    is_classifier = header["kind"] == classifier.KIND
    facts = classifier.load_classifier(args.model).describe() if is_classifier else _detector(args.model)
    facts = {"kind": header["kind"], **facts, "version": storage.version_of(header)}
    facts["format_version"] = header["format_version"]
    if args.json:
        print(json.dumps(facts, indent=1, ensure_ascii=False))
    else:
        facts["licence"] = storage.NON_COMMERCIAL if facts.pop("non_commercial") else None
        print("\n".join(f"{name:<15} {_spell(value)}" for name, value in facts.items() if value not in ([], {}, None)))
    return 0


def _detector(folder: Path) -> dict[str, Any]:
    model = load_model(folder)
    return describe(model) | {"contexts": ContextModel.of(model).describe() if model.contexts else None}


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_spell(item)}" for name, item in value.items())
    return ", ".join(map(_spell, value)) if isinstance(value, list | tuple) else str(value)
