"""Compare the GPU's skinned vertices with the CPU's, to tell a fault of the driver from one of the asset.

It needs no display. The exit status is 1 if they differ by more than 1e-4 of the model's size.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import esper
import numpy as np

from engine_plugin.assets.clip import Clip
from engine_plugin.assets.model import Model
from engine_plugin.assets.skinning import find_vertex
from engine_plugin.commands.options import add_clip_option, add_loading_options, loading_options
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.ecs.database import scratch_world
from engine_plugin.entities import skinned_vertices, spawn
from engine_plugin.formats.loading import load_model
from engine_plugin.plugin import Plugin, install
from engine_plugin.render.canvas import driver_name, gpu_vertices
from engine_plugin.tables.style import Skinning
from engine_plugin.window import open_window

TOLERANCE = 1e-4  # of the model's size

_AGREED = (
    "OK: the GPU and the CPU agree. If the model looks wrong, the cause is in the asset: try esper-rig view."
)
_DISAGREED = (
    "FAILED: the GPU does not compute what the CPU does. The cause is the graphics driver, not the asset. "
    "Update the driver, and if that does not help, report this output."
)
_TOO_FAR = (
    "FAILED: the cause is the asset, not the driver. Its vertices are {reach:.3g} from the origin, "
    "where the GPU's single precision is too coarse for a model of this size. Export it nearer to the origin."
)
_ROUNDING = 16 * np.finfo(np.float32).eps  # what a right shader can lose, as a share of its largest number


class Miss(NamedTuple):
    distance: float
    pose: str
    vertex: int
    reach: float  # the largest coordinate that went into it


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a model in any format that esper-rig reads")
    add_clip_option(parser)
    parser.add_argument(
        "--samples", type=int, default=4, metavar="N", help="poses from each clip (default: %(default)s)"
    )
    parser.add_argument("--skinning", choices=get_args(Skinning), default="linear")
    add_loading_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.samples < 1:
        raise ValueError(f"--samples must be 1 or more, not {args.samples}")
    options = loading_options(args)
    model = load_model(args.file, **options).with_clips_from(*args.clip, **options)
    vertices = sum(len(mesh.positions) for mesh in model.meshes)
    if not vertices:
        raise ValueError(f"{args.file} has no mesh to skin. Name a model, and give this file with --clip")
    window = open_window(16, 16, headless=True, samples=0)
    try:
        with scratch_world():
            plugin = install(window)
            print(f"Driver: {driver_name(plugin)}")
            misses = list(_misses(plugin, model, args.samples, args.skinning))
    finally:
        window.close()
    worst, size = max(misses), model.size or 1.0
    print(
        f"{args.file}: {vertices:,} vertices, {len(model.clips)} clips, {len(misses)} poses, size {size:.4g}"
    )
    print(f"Largest error: {worst.distance / size:.2e} of the size (limit {TOLERANCE:.0e})", end=", ")
    print(f"at {_vertex_name(model, worst.vertex)} in {worst.pose}")
    if worst.distance <= TOLERANCE * size:
        print(_AGREED)
        return 0
    print(_TOO_FAR.format(reach=worst.reach) if worst.distance < _ROUNDING * worst.reach else _DISAGREED)
    return 1


def _misses(plugin: Plugin, model: Model, samples: int, skinning: Skinning) -> Iterator[Miss]:
    """The worst vertex of each pose."""
    mesh, player = SkinnedMesh(model, skinning=skinning), AnimationPlayer(model.clips)
    entity = spawn(model, mesh, player)

    def measure(pose: str) -> Miss:
        esper.process(0)
        wanted = skinned_vertices(entity)
        distances = np.linalg.norm(gpu_vertices(plugin, entity)[0] - wanted, axis=1)
        distances[np.isnan(distances)] = np.inf
        vertex = int(distances.argmax())
        return Miss(float(distances[vertex]), pose, vertex, float(np.abs(wanted[vertex]).max()))

    yield measure("the rest pose")
    for clip in model.clips:
        track = player.play(clip, loop=False)
        for time in _times(clip, samples):
            track.time = time
            yield measure(f"clip {clip.name!r} at {time:.3f} s")
    if model.rig.morphs:  # many files have morphs that no clip uses
        player.stop()
        for morph in range(len(model.rig.morphs)):
            mesh.set_morph(morph, 0.2 + 0.1 * (morph % 7))
        yield measure("the rest pose with every morph target")


def _times(clip: Clip, samples: int) -> list[float]:
    return sorted({clip.duration * (step + 0.5) / samples for step in range(samples)})


def _vertex_name(model: Model, vertex: int) -> str:
    mesh, index = find_vertex(model.meshes, vertex)
    return f"vertex {index} of part {mesh.name!r}"
