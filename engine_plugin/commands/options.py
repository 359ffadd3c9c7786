"""The options that every command which loads a model can share."""

import argparse
from typing import Any

from engine_plugin.formats.space import TURNS_TO_Y_UP


def add_loading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the size that the file gives")
    parser.add_argument(
        "--up",
        "--up-axis",
        type=str.lower,
        choices=list(TURNS_TO_Y_UP),
        help="the file's axis that points up, whatever it declares; write a negative one as --up=-z",
    )
    parser.add_argument(
        "--allow-folder",
        action="append",
        default=[],
        metavar="FOLDER",
        help="also read textures and buffers from this folder, not only from the model's own",
    )


def loading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `load_model` and `Model.with_clips_from`."""
    return {"scale": args.scale, "up": args.up, "allow_folders": args.allow_folder}
