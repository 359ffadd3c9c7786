"""Every humanoid of the corpus idling, walking procedurally and walking retargeted, on one picture.

Run `python -m benchmarks.contact_sheet sheet.png`, with ESPER_RIG_CORPUS set.
"""

import argparse
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import esper
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import engine_plugin as rig
from benchmarks.contestants.protocol import knight_path
from tests.support.corpus_humanoids import HUMANOIDS

JOINTS_ONLY = "basic"  # its mesh does not line up with its skeleton
FRONT, SIDE = 0.0, math.pi / 2
PACE = 1.5  # leg lengths a second
WALK_VIEWS = (FRONT, SIDE, SIDE, SIDE, SIDE)  # an eighth of a cycle apart
HEADINGS = {"Idle()": 0, "ProceduralWalk()": 2, "retarget(Quaternius walk)": 2 + len(WALK_VIEWS)}  # columns
MARGIN = 24  # pixels
PAPER, INK = (0.87, 0.89, 0.92, 1.0), "#28303c"


def load(name: str) -> rig.Model:
    if (file := HUMANOIDS[name]) is None:
        return rig.bundled_character()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rig.ModelWarning)
        model = rig.load_model(knight_path().parents[1] / file)
    unarmed = [m for m in model.meshes if not m.name.endswith(("Shield", "Sword", "Offhand"))]
    return rig.Model(model.rig, [] if name == JOINTS_ONLY else unarmed)


def poses(entity: int, walk: rig.Clip) -> Iterator[float]:
    """Puts the character in each pose of its row, and gives the heading to show it at."""
    skeleton = esper.component_for_entity(entity, rig.Skeleton)
    esper.add_component(entity, rig.ProceduralPose(rig.Idle(phase=0)))
    esper.process(0)
    yield from (FRONT, SIDE)

    speed = PACE * skeleton.rig.humanoid.leg_length / skeleton.rig.humanoid.size
    esper.add_component(entity, rig.ProceduralPose(rig.ProceduralWalk(speed, phase=0)))
    cycle = ticks_per_cycle(skeleton)
    for heading in WALK_VIEWS:
        yield heading
        for _ in range(round(cycle / 8)):
            esper.process(1 / 240)

    esper.remove_component(entity, rig.ProceduralPose)
    track = esper.component_for_entity(entity, rig.AnimationPlayer).play(rig.retarget(walk, skeleton.rig))
    for eighths, heading in enumerate(WALK_VIEWS):
        track.time = walk.duration * eighths / 8
        esper.process(0)
        yield heading


def ticks_per_cycle(skeleton: rig.Skeleton) -> int:
    """Walks on until the left thigh has twice swung forward."""
    body, ahead, passes = skeleton.rig.humanoid, [], list[int]()
    hanging = np.linalg.solve(skeleton.joint_matrix("left_upper_leg")[:3, :3], -body.up)
    while len(passes) < 2:
        esper.process(1 / 240)
        ahead.append(skeleton.joint_matrix("left_upper_leg")[:3, :3] @ hanging @ body.forward > 0)
        if ahead[-2:] == [False, True]:
            passes.append(len(ahead))
    return passes[1] - passes[0]


def row(name: str, walk: rig.Clip, window: Any) -> Iterator[Image.Image]:
    from pyglet import gl

    esper.clear_database()
    plugin, model = rig.install(window), load(name)
    entity = rig.spawn(model, scale=1 / model.rig.humanoid.size)
    transform, skeleton = (esper.component_for_entity(entity, kind) for kind in (rig.Transform, rig.Skeleton))
    esper.create_entity(rig.Camera(height=1.16, near=0.1, far=10), rig.Transform((0, 0.52, 5), (0, 1, 0, 0)))
    bones = [
        (model.rig.parents[j], j) for j in model.rig.bones if model.rig.parents[j] in model.rig.bones[1:]
    ]
    esper.process(0)
    for transform.yaw in poses(entity, walk):
        gl.glClearColor(*PAPER)
        window.clear()
        plugin.draw()
        plugin.draw_lines([[(-1, 0, -1), (1, 0, -1)]], INK, width=1)
        if name == JOINTS_ONLY:
            plugin.draw_lines([[skeleton.joint_position(j, "world") for j in bone] for bone in bones], INK)
        yield rig.screenshot(window)
        transform.yaw = FRONT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the picture to write")
    parser.add_argument("--rigs", nargs="+", choices=HUMANOIDS, default=list(HUMANOIDS))
    parser.add_argument("--height", type=int, default=240, help="of a row, in pixels")
    options = parser.parse_args()

    width, height = options.height * 2 // 3, options.height
    window = rig.open_window(width, height, headless=True)
    walk = rig.load_model(knight_path().parents[1] / str(HUMANOIDS["quaternius"])).clips["Walk_Loop"]
    size = (2 + 2 * len(WALK_VIEWS)) * width, MARGIN + len(options.rigs) * height
    sheet, font = Image.new("RGB", size, "white"), ImageFont.load_default(14)
    pen = ImageDraw.Draw(sheet)
    for place, name in enumerate(options.rigs):
        for column, cell in enumerate(row(name, walk, window)):
            sheet.paste(cell, (column * width, MARGIN + place * height))
        pen.text((4, MARGIN + place * height + 2), name, INK, font)
    for heading, column in HEADINGS.items():
        pen.text((column * width + 4, 4), heading, INK, font)
        pen.line([(column * width, 0), (column * width, sheet.height)], "white", 2)
    sheet.save(options.output)


if __name__ == "__main__":
    main()
