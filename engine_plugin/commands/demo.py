"""Play a demo scene, with the bundled character or a model of your own.

Without a display, a scripted tour is recorded as a GIF.
"""

import argparse
import itertools
import re
from pathlib import Path

from engine_plugin import bundled_character, has_display, load_model
from engine_plugin.commands.options import (
    PICTURES,
    add_clip_option,
    add_loading_options,
    loading_options,
    output_file,
    whole_number,
)
from engine_plugin.demos import SCENES

_MOST_CHARACTERS = 100_000
_GAITS = ("idle", "walk", "run")
# The scenes to which each option means something.
_ONLY_FOR = {
    "count": ("crowd",),
    "level": ("walk",),
    "model": ("walk", "crowd", "procedural", "custom", "creatures", "ragdoll", "avatar", "dungeon"),
    "motion": ("walk",),
    "speech": ("avatar",),
    **dict.fromkeys(("idle_clip", "walk_clip", "run_clip", "clip"), ("walk", "crowd")),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a model file, in place of our character")
    parser.add_argument("--scene", default="walk", help=f"one of {', '.join(SCENES)} (default: walk)")
    parser.add_argument("--level", metavar="FILE", help="a model to walk in, in place of our village")
    parser.add_argument("--motion", nargs="+", metavar="FILE", help="takes to play by motion matching")
    parser.add_argument("--speech", metavar="WAV", help="a sound for the avatar to say")
    parser.add_argument("--count", metavar="N", help="how many characters the crowd has (default: 2000)")
    for gait in _GAITS:
        parser.add_argument(
            f"--{gait}", dest=f"{gait}_clip", metavar="CLIP", help=f"the name or index of the {gait} clip"
        )
    add_clip_option(parser)
    parser.add_argument("--headless", action="store_true", help="show no window, and play the scene's tour")
    parser.add_argument("--frames", metavar="N", help="stop after N frames; headless, 25 make a second")
    parser.add_argument("--screenshot", metavar="OUT.png", help="save the last frame")
    parser.add_argument("--record", metavar="OUT.gif", help="save the frames as a GIF")
    parser.add_argument("--size", metavar="WxH", help="in pixels (default: 1280x720, or 640x360 for a GIF)")
    add_loading_options(parser)


def run(args: argparse.Namespace) -> int:
    from engine_plugin.demos.support.options import Options
    from engine_plugin.demos.support.runner import Setup, play

    if args.scene not in SCENES:
        raise ValueError(f"--scene must be one of {', '.join(SCENES)}, not {args.scene!r}")
    for name, scenes in _ONLY_FOR.items():
        if getattr(args, name) not in (None, []) and args.scene not in scenes:
            given = "MODEL" if name == "model" else f"--{name.removesuffix('_clip')}"
            raise ValueError(f"{given} does not apply to --scene {args.scene}, only to {', '.join(scenes)}")
    count = whole_number(args.count, "--count", _MOST_CHARACTERS)
    frames = whole_number(args.frames, "--frames")
    screenshot = output_file(args.screenshot, "--screenshot", *PICTURES)
    record = output_file(args.record, "--record", ".gif")
    stranded = not args.headless and not has_display()
    if stranded and not (screenshot or record):
        record = _unused_gif(f"esper-rig-{args.scene}")
    size = _size(args.size) or ((640, 360) if record and (args.headless or stranded) else (1280, 720))

    model = bundled_character() if args.model is None else load_model(args.model, **loading_options(args))
    if args.clip:
        model = model.with_clips_from(*args.clip, **loading_options(args))
    level = None if args.level is None else load_model(args.level)
    clips = {gait: name for gait in _GAITS if (name := getattr(args, f"{gait}_clip")) is not None}
    if clips and args.motion:
        raise ValueError(f"--motion takes the place of --{next(iter(clips))}")
    takes = [load_model(path, **loading_options(args)) for path in args.motion or ()]
    if stranded:
        print(f"There is no display, so a tour of the scene goes to {record or screenshot} ...", flush=True)
    setup = Setup(size, args.headless or stranded, frames, screenshot, record)
    for path in play(args.scene, Options(model, clips, count, level, args.speech, takes), setup):
        print(f"Saved {path.resolve()}")
    return 0


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{2,4})[xX]([0-9]{2,4})", text)
    if not found or not all(16 <= int(side) <= 4096 for side in found.groups()):
        raise ValueError(f"--size must be like 1280x720, with sides from 16 to 4096, not {text!r}")
    return int(found[1]), int(found[2])


def _unused_gif(stem: str) -> Path:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path(f"{name}.gif")).exists())
