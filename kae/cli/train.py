"""`kae train`"""

import argparse
import os
from pathlib import Path
from typing import Any

from kae import storage
from kae.audio import media_files
from kae.classification.features import FEATURE_SETS
from kae.classification.rules import KINDS
from kae.cli import batch
from kae.cli.models import add_model_argument, load_for_editing, save_and_tell, tell_saved
from kae.cli.options import add_force_argument, label_list
from kae.contexts.settings import ContextSettings
from kae.corpus import DataSet
from kae.corpus.reading import read_training_data
from kae.corpus.splits import by_label
from kae.errors import UsageError
from kae.jobs import Runner, available_cores
from kae.labels.folders import CONTEXTS, EVENTS
from kae.messages import log
from kae.model import SHIPPED
from kae.model.folder import FOUNDATIONS
from kae.scoring import scores_text, table_text
from kae.settings import overlay, parse, read_toml
from kae.training.choices import named_backgrounds, needs_mixing
from kae.training.classifier import clips_of, train_classifier
from kae.training.contexts.recordings import train_contexts
from kae.training.detector import check_settings, train
from kae.training.trainers import TRAINERS

BEST = "best"

# Each option's type, its help, and the settings that it stands for.
CHOICES: dict[str, tuple[type, str, list[str]]] = {
    "rate": (int, "the sample rate in Hz", ["features.rate"]),
    "frame": (float, "the length of a frame in seconds", ["features.frame"]),
    "hop": (float, "the step between frames in seconds", ["features.hop"]),
    "states": (int, "the HMM states of an effect", ["mlp.states", "gmm.effects.states"]),
    "gaussians": (int, "the most Gaussians in a state of an effect, for gmm", ["gmm.effects.gaussians"]),
    "steps": (int, "the training steps, for mlp and net", ["mlp.perceptron.steps", "net.steps"]),
    "hold_out": (float, "the share of the sources to tune on; 0 for none", ["development.share"]),
    "seed": (int, "the seed", ["mlp.seed", "gmm.seed", "net.seed", "development.seed", "augmentation.seed"]),
}
_NOT_FOR_CONTEXTS = (
    "background",
    "acoustic",
    "skip_bad",
    "channel",
    "track",
    "min_duration",
    "from_scratch",
    "encoder",
    "closed_set",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder per sound, recordings with label files, or a Kaldi directory"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="where to save the model")
    add_force_argument(parser)
    parser.add_argument(
        "--background",
        type=label_list,
        action="extend",
        metavar="A,B",
        help="the sounds that are not to be reported (default: background, noise and silence)",
    )
    parser.add_argument(
        "--acoustic", choices=TRAINERS, default="mlp", help="a perceptron (default), mixtures, or a network (torch)"
    )
    parser.add_argument("--skip-bad", action="store_true", help="go on without unreadable audio and impossible labels")
    parser.add_argument("--allow-pipes", action="store_true", help="run the `command |` entries of a wav.scp")
    parser.add_argument("--nj", type=int, default=available_cores(), metavar="N", help="cores to use (default: all)")
    batch.add_audio_arguments(parser)
    group = parser.add_argument_group("chosen from the data, unless given")
    for name, (kind, summary, _) in CHOICES.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="N" if kind is int else "X", help=summary)
    group.add_argument("--min-duration", type=float, metavar="X", help="drop lone events of fewer seconds")
    group.add_argument("--from-scratch", action="store_true", help="make no use of the shipped network")
    group.add_argument("--encoder", choices=FOUNDATIONS, help="the model whose encoder to build on (default: shipped)")
    group.add_argument("--closed-set", action="store_true", help="do not reject sounds that are unlike all its own")
    group.add_argument("--settings", type=Path, metavar="FILE", help="any other setting, in TOML as for a recipe")
    parser.add_argument("--contexts-only", action="store_true", help=f"learn only DATA's {CONTEXTS}, for --model")
    add_model_argument(parser)
    group = parser.add_argument_group("clip classifiers")
    group.add_argument(
        "--classifier",
        nargs="?",
        const=BEST,
        choices=(*KINDS, BEST),
        type=str.lower,
        metavar="KIND",
        help=f"train a classifier: {', '.join(KINDS)} (default: the best by cross-validation)",
    )
    group.add_argument(
        "--features",
        choices=FEATURE_SETS,
        default="perceptual",
        help="MFCCs alone, or with the perceptual features (default: perceptual)",
    )
    group.add_argument("--per-class-d", action="store_true", help="let ebw-f tune a D for each class")
    parser.set_defaults(default_of=parser.get_default)


def run(args: argparse.Namespace) -> int:
    storage.check_destination(args.output, args.force)
    settings, runner = _settings(args), Runner(jobs=args.nj, forks=True)
    if args.contexts_only:
        return _train_contexts(args, parse(ContextSettings, settings.get("contexts", {}), "contexts"))
    if args.model != SHIPPED:
        raise UsageError("--model goes with --contexts-only; to teach a model a new sound, use `kae add`")
    data = read_training_data(
        args.data,
        args.background or named_backgrounds(settings),
        options=batch.audio_options(args),
        allow_pipes=args.allow_pipes,
        skip_bad=args.skip_bad,
        runner=runner,
    )
    log.info("%s", _findings(data))
    if args.classifier:
        return _train_classifier(args, data)
    if args.min_duration is not None:
        settings["min_durations"] = dict.fromkeys(data.effects, args.min_duration)
    trained = train(data, args.output, acoustic=args.acoustic, settings=settings, runner=runner, force=args.force)
    where = "held-out sources, on which the search was tuned" if trained.held_out else "the training data itself"
    print(f"Frame scores on {where}{', mixed into soundtracks' if needs_mixing(data) else ''}:\n")
    print(scores_text(trained.scores))
    tell_saved("the model", args.output, trained.model.non_commercial)
    return 0


def _train_classifier(args: argparse.Namespace, data: DataSet) -> int:
    kind = None if args.classifier == BEST else args.classifier
    classifier = train_classifier(
        clips_of(data),
        kind,
        features=args.features,
        per_class_d=args.per_class_d,
        from_scratch=args.from_scratch,
        encoder=args.encoder or "shipped",
        reject_unknown=not args.closed_set,
    )
    classifier.save(args.output, force=args.force)
    facts = classifier.facts
    for tried, accuracy in facts.held_out_accuracy.items():
        log.info("%-8s %5.1f%% of held-out clips right", tried, 100 * accuracy)
    tell_saved(f"the {facts.rule} classifier of {len(facts.labels)} classes", args.output, classifier.non_commercial)
    return 0


def _train_contexts(args: argparse.Namespace, settings: ContextSettings) -> int:
    for name in (*CHOICES, *_NOT_FOR_CONTEXTS):
        if getattr(args, name) != args.default_of(name):
            raise UsageError(f"--{name.replace('_', '-')} does not go with --contexts-only")
    model, events = load_for_editing(args), args.data if (args.data / EVENTS).is_file() else None
    recordings = {os.path.relpath(path, args.data): path for path in media_files(args.data)}
    model = train_contexts(recordings, args.data / CONTEXTS, model, settings, events)
    save_and_tell(model, args, "the model")
    return 0


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    settings = read_toml(args.settings) if args.settings else {}
    check_settings(settings, str(args.settings))
    for name, (_, _, places) in CHOICES.items():
        for place in places if getattr(args, name) is not None else ():
            table = getattr(args, name)
            for key in reversed(place.split(".")):
                table = {key: table}
            settings = overlay(settings, table)
    if args.from_scratch and not args.classifier:
        settings = overlay(settings, {"mlp": {"pretrained": False}})
    tries_net_svm = args.classifier == "net-svm" or (args.classifier == BEST and args.features == "perceptual")
    if args.encoder and (args.from_scratch or args.acoustic != "mlp" or (args.classifier and not tries_net_svm)):
        raise UsageError("--encoder is for a perceptron or net-svm, and does not go with --from-scratch")
    if args.encoder and not args.classifier:
        settings = overlay(settings, {"mlp": {"pretrained": True, "encoder": args.encoder}})
    if args.closed_set and not args.classifier:
        settings = overlay(settings, {"unknown": {"reject": False}})
    check_settings(settings, "the options")
    if args.classifier and (settings or args.min_duration is not None or args.acoustic != "mlp" or args.contexts_only):
        raise UsageError("--classifier chooses its own settings; those given are a detector's")
    if not args.classifier and (args.features != "perceptual" or args.per_class_d):
        raise UsageError("--features and --per-class-d go with --classifier")
    return settings


def _findings(data: DataSet) -> str:
    rows = [["sound", "clips" if all(recording.is_clip for recording in data.recordings) else "events", "minutes"]]
    for label, own in sorted(by_label(data.examples).items()):
        minutes = sum(example.event.duration for example in own) / 60
        rows.append([f"{label} (background)" if label in data.backgrounds else label, str(len(own)), f"{minutes:.2f}"])
    total = sum(recording.duration for recording in data.recordings) / 60
    return f"Found {len(rows) - 1} sounds in {len(data.recordings)} files of {total:.1f} minutes:\n{table_text(rows)}"
