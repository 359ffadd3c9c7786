"""Options that several commands share, and their checks."""

import argparse
import re
from pathlib import Path
from typing import Any

from engine_plugin.formats.space import TURNS_TO_Y_UP

PICTURES = ".png", ".jpg", ".jpeg"


def add_clip_option(parser: argparse.ArgumentParser, more_help: str = "") -> None:
    parser.add_argument(
        "--clip",
        action="extend",
        nargs="+",
        default=[],
        metavar="OTHER",
        help=f"add the clips of these files{more_help}",
    )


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


def whole_number(text: str | None, flag: str, most: int = 10**9) -> int | None:
    if text is None:
        return None
    if not (re.fullmatch(r"[0-9]{1,12}", text) and 1 <= int(text) <= most):
        raise ValueError(f"{flag} must be a whole number from 1 to {most:,}, not {text!r}")
    return int(text)


def output_file(text: str | None, flag: str, *suffixes: str) -> Path | None:
    """Refuses now what could not be written after the work is done."""
    if text is None:
        return None
    path = Path(text)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{flag} needs a file name that ends in {' or '.join(suffixes)}, not {text!r}")
    if path.is_dir():
        raise ValueError(f"{flag}: {text} is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"{flag}: there is no folder {path.parent}")
    return path
