"""Look at a model, its clips, its skeleton and its weights. Press H in the window for the keys."""

import argparse
from pathlib import Path

from engine_plugin.assets.clip import Clip
from engine_plugin.assets.model import Model
from engine_plugin.bundled import bundled_character
from engine_plugin.commands.options import (
    PICTURES,
    add_clip_option,
    add_loading_options,
    loading_options,
    output_file,
    whole_number,
)
from engine_plugin.ecs.database import scratch_world
from engine_plugin.formats.loading import load_model
from engine_plugin.window import has_display, open_window, screenshot

_SIZE = 1280, 720
_OVERLAYS = "skeleton", "bounds", "weights"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="a model (default: the bundled character)"
    )
    add_clip_option(parser, ", or name one of the model's own to start with")
    parser.add_argument(
        "--show", action="extend", nargs="+", default=[], choices=_OVERLAYS, help="start with these overlays"
    )
    parser.add_argument("--headless", action="store_true", help="show no window")
    parser.add_argument("--frames", metavar="N", help="stop after so many frames")
    parser.add_argument("--screenshot", metavar="OUT.png", help="save the last frame")
    add_loading_options(parser)


def run(args: argparse.Namespace) -> int:
    from engine_plugin.demos.support.recording import save_image

    frames = whole_number(args.frames, "--frames")
    picture = output_file(args.screenshot, "--screenshot", *PICTURES)
    model, clip = _load(args)
    headless = args.headless or not has_display()
    if headless and not (args.headless or picture):
        raise OSError(
            "there is no display to show a window on. Use --screenshot OUT.png, or esper-rig inspect"
        )
    window = open_window(*_SIZE, headless=headless, file_drops=not headless)
    try:
        from engine_plugin.viewer.app import Viewer
        from engine_plugin.viewer.loop import run_headless, run_in_window

        with scratch_world():
            viewer = Viewer(
                window, model, args.file.name if args.file else model.name, clip, loading_options(args)
            )
            viewer.overlays.skeleton |= "skeleton" in args.show
            viewer.overlays.bounds, viewer.subject.shows_weights = (
                "bounds" in args.show,
                "weights" in args.show,
            )
            if headless:
                run_headless(viewer, frames or 1)
            else:
                run_in_window(viewer, frames)
            if picture:
                window.switch_to()
                viewer.draw()
                save_image(screenshot(window), picture)
            print(viewer.playing(), " | ".join(viewer.status()), sep="\n")
    finally:
        window.close()
    return 0


def _load(args: argparse.Namespace) -> tuple[Model, Clip | None]:
    """The model with all clips, and the clip to start with."""
    options = loading_options(args)
    model = load_model(args.file, **options) if args.file else bundled_character()
    first = None
    for other in args.clip:
        if not Path(other).exists() and (other in model.clips.names or not Path(other).suffix):
            name = model.clips[other].name
        else:
            known, model = model.clips.names, model.with_clips_from(Path(other), **options)
            name = next((n for n in model.clips.names if n not in known or n == Path(other).stem), "")
        first = first or name
    return model, model.clips[first] if first else None
