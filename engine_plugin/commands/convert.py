"""Bake a model, and the clips of other files, into one GLB.

A file with one motion gives a clip named after the file. Clips of another humanoid skeleton are retargeted.
"""

import argparse
import os
import sys
import threading
import time
from pathlib import Path

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.model import KEY_TOLERANCE
from engine_plugin.commands.options import add_clip_option, add_loading_options, loading_options
from engine_plugin.formats.loading import load_model
from engine_plugin.tables.simplified import with_baked_levels

_PATIENCE = 2.0  # seconds of silence before progress is shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a model in any format that esper-rig reads")
    add_clip_option(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.glb", help="default: FILE with the suffix .glb"
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        default=KEY_TOLERANCE,
        help="how far from its curve a dropped key may be; see docs/assets.md (default: %(default)s)",
    )
    parser.add_argument(
        "--fit",
        nargs="?",
        const=True,
        type=float,
        metavar="HEIGHT",
        help="stand it on its origin facing +Z, and with HEIGHT scale it to that many metres",
    )
    add_loading_options(parser)


def run(args: argparse.Namespace) -> int:
    from engine_plugin.formats.writer.glb import check_target, save_model

    output = args.output or args.file.with_suffix(".glb")
    for given in (args.file, *args.clip):
        if output.exists() and os.path.exists(given) and os.path.samefile(given, output):
            raise ValueError(f"{output} is an input and would be overwritten: name another file with -o")
    check_target(output)
    height = finite(args.fit, "--fit", 1e-6, 1e6) if isinstance(args.fit, float) else None
    options = loading_options(args)
    with _Progress() as progress:
        progress.doing = f"reading {args.file}"
        model = load_model(args.file, **options)
        for number, other in enumerate(args.clip, 1):
            progress.doing = f"adding {other} ({number} of {len(args.clip)})"
            model = model.with_clips_from(other, **options)
        if args.fit is not None:
            progress.doing = "fitting"
            model = model.fitted(height)
        progress.doing = "simplifying"
        model = with_baked_levels(model)

        def writing(done: int, total: int) -> None:
            progress.doing = f"writing {output} ({done} of {total} parts and clips)"

        progress.doing = f"writing {output}"
        save_model(model, output, args.tolerance, writing)
    counts = f"{len(model.rig)} joints, {len(model.meshes)} parts, {len(model.clips)} clips"
    print(f"{output}: {counts}, {output.stat().st_size / 1e6:.2f} MB")
    return 0


class _Progress:
    """Says what is being done, every two seconds. A short conversion stays silent."""

    def __enter__(self) -> "_Progress":
        self.doing = ""
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _report(self) -> None:
        start = time.monotonic()
        while not self._done.wait(_PATIENCE):
            print(f"{time.monotonic() - start:4.0f} s  {self.doing}", file=sys.stderr, flush=True)
