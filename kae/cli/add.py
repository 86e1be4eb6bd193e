"""`kae add`"""

import argparse
from pathlib import Path

from kae.audio import MEDIA_SUFFIXES
from kae.cli import batch
from kae.cli.models import add_editing_arguments, load_for_editing, save_and_tell
from kae.cli.options import label_list
from kae.errors import UsageError
from kae.training.editing import add_sound


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_editing_arguments(parser)
    parser.add_argument("clips", nargs="+", metavar="CLIP", help="files that hold the sound, or folders of them")
    parser.add_argument(
        "--group", type=label_list, action="extend", default=[], metavar="A,B", help="the Effect Groups to place it in"
    )
    parser.add_argument("--background", action="store_true", help="add a sound that is not to be reported")
    batch.add_audio_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if Path(args.label).suffix.lower() in MEDIA_SUFFIXES:  # as after `kae add *.wav`
        raise UsageError(f"{args.label}: is a clip's name; give the sound's name first, as in `kae add dog *.wav`")
    model, options = load_for_editing(args), batch.audio_options(args)
    model = add_sound(model, args.label, args.clips, groups=args.group, background=args.background, options=options)
    save_and_tell(model, args, f"the model with {model.sounds[-1].label!r}")
    return 0
