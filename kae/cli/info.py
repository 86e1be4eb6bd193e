"""`kae info`"""

import argparse
import json
from pathlib import Path
from typing import Any

from kae import storage
from kae.audio import find_recordings
from kae.classification import classifier
from kae.cli.models import add_model_argument
from kae.contexts.model import ContextModel
from kae.errors import KaeError, UsageError
from kae.labels.folders import is_model
from kae.messages import log
from kae.model import load_model
from kae.model.description import describe
from kae.model.folder import model_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="show the tracks of these recordings, and no model")
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    if args.files:
        return _show_recordings(args)
    header = storage.read_header(args.model)
    is_classifier = header["kind"] == classifier.KIND
    facts = classifier.load_classifier(args.model).describe() if is_classifier else _detector(args.model)
    facts = {"kind": header["kind"], **facts, "version": storage.version_of(header)}
    facts["format_version"] = header["format_version"]
    if args.json:
        print(json.dumps(facts, indent=1, ensure_ascii=False))
    else:
        facts["licence"] = storage.NON_COMMERCIAL if facts.pop("non_commercial") else None
        print(_listing(facts))
    return 0


def _show_recordings(args: argparse.Namespace) -> int:
    from kae.audio.description import describe_recording

    if models := [name for name in args.files if is_model(model_folder(name))]:
        raise UsageError(f"{models[0]}: is a model; give it as --model")
    recordings, described = find_recordings(args.files), []
    for recording in recordings:
        try:
            described.append(describe_recording(recording.source) | {"filename": recording.name})
        except KaeError as error:
            log.error("%s", error)
    if args.json and described:
        is_one = [recording.name for recording in recordings] == args.files[:1] == args.files
        print(json.dumps(described[0] if is_one else described, indent=1, ensure_ascii=False))
    elif described:
        print("\n\n".join(map(_recording_listing, described)))
    return int(len(described) < len(recordings))


def _recording_listing(facts: dict[str, Any]) -> str:
    return _listing(facts | {"tracks": None} | dict(map(_track, facts["tracks"])))


def _track(facts: dict[str, Any]) -> tuple[str, list[str]]:
    channels = facts["channels"] and f"{facts['channels']} channel{'s' * (facts['channels'] > 1)}"
    layout = facts["layout"] if facts["layout"] != f"{facts['channels']} channels" else None
    title = facts["title"] and repr(facts["title"])
    words = [facts["codec"], facts["rate"] and f"{facts['rate']} Hz", channels, layout, facts["language"], title]
    return f"track {facts['track']}", list(filter(None, [*words, facts["heard"] and "heard by default"]))


def _listing(facts: dict[str, Any]) -> str:
    return "\n".join(f"{name:<15} {_spell(value)}" for name, value in facts.items() if value not in ([], {}, None))


def _detector(folder: Path) -> dict[str, Any]:
    model = load_model(folder)
    return describe(model) | {"contexts": ContextModel.of(model).describe() if model.contexts else None}


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_spell(item)}" for name, item in value.items())
    return ", ".join(map(_spell, value)) if isinstance(value, list | tuple) else str(value)
