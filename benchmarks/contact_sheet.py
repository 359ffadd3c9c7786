"""Every humanoid of the corpus on one picture: idling and walking, or in other retargeted motions.

Run `python -m benchmarks.contact_sheet sheet.png [--motions crouch sit]`, with ESPER_RIG_CORPUS set.
"""

import argparse
import math
import warnings
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import esper
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import engine_plugin as rig
from benchmarks.contestants.protocol import knight_path
from tests.support.corpus_humanoids import HUMANOIDS, MORE_HUMANOIDS

FILES = HUMANOIDS | MORE_HUMANOIDS
JOINTS_ONLY = "basic"  # its mesh does not line up with its skeleton
FRONT, SIDE = 0.0, math.pi / 2
PACE = 1.5  # leg lengths a second
WALK_VIEWS = (FRONT, SIDE, SIDE, SIDE, SIDE)  # an eighth of a cycle apart
HEADINGS = {"Idle()": 0, "ProceduralWalk()": 2, "retarget(Quaternius walk)": 2 + len(WALK_VIEWS)}  # columns
# For each: a clip of the Quaternius library, and for each cell the share of that clip and the heading.
MOTIONS = {
    "walk": ("Walk_Loop", [(0, FRONT), (0, SIDE), (0.12, SIDE), (0.3, SIDE)]),
    "crouch": ("Crouch_Fwd_Loop", [(0, FRONT), (0, SIDE), (0.25, SIDE)]),
    "kneel": ("Fixing_Kneeling", [(0.5, SIDE)]),
    "sit": ("Sitting_Enter", [(0.5, SIDE), (1, SIDE), (1, FRONT)]),
    "die": ("Death01", [(0.25, SIDE), (0.45, SIDE), (1, SIDE)]),
    "roll": ("Roll", [(0.25, SIDE), (0.4, SIDE)]),
    "fist": ("Punch_Cross", [(0.35, SIDE), (0.35, FRONT)]),
    "open": ("A_TPose", [(0, FRONT)]),
}
CLOSE_UPS = ("fist", "open")  # These show the right hand.
MARGIN = 24  # pixels
PAPER, INK = (0.87, 0.89, 0.92, 1.0), "#28303c"


def load(name: str) -> rig.Model:
    if (file := FILES[name]) is None:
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


def retargeted(entity: int, camera: int, library: rig.Model, motions: list[str]) -> Iterator[float]:
    """Like `poses`. The camera follows the body along the floor, or closes in on the hand."""
    skeleton, player = (esper.component_for_entity(entity, k) for k in (rig.Skeleton, rig.AnimationPlayer))
    body, place = skeleton.rig.humanoid, esper.component_for_entity(entity, rig.Transform)
    hand = next(role for role in ("right_hand", "right_lower_arm", "right_upper_arm") if role in body)
    for motion in motions:
        name, cells = MOTIONS[motion]
        track = player.play(rig.retarget(library.clips[name], skeleton.rig), loop=False)
        for share, heading in cells:
            track.time = library.clips[name].duration * share
            place.yaw = heading - math.atan2(body.forward[0], body.forward[2])
            esper.process(0)
            is_close = motion in CLOSE_UPS
            x, y, _ = skeleton.joint_position(hand if is_close else "hips", "world")
            if not is_close and len(points := rig.skinned_vertices(entity)):
                x = (points[:, 0].min() + points[:, 0].max()) / 2
            # Without a hand joint, it takes the whole arm to show the hand.
            height = 1.16 if not is_close else 0.3 if hand == "right_hand" else 0.9
            esper.add_component(camera, rig.Camera(height=height, near=0.1, far=10))
            esper.add_component(camera, rig.Transform((x, y if is_close else 0.5, 5), (0, 1, 0, 0)))
            esper.process(0)
            yield place.yaw


def row(name: str, library: rig.Model, motions: list[str], window: Any) -> Iterator[Image.Image]:
    from pyglet import gl

    esper.clear_database()
    plugin, model = rig.install(window), load(name)
    entity = rig.spawn(model, scale=1 / model.rig.humanoid.size)
    transform, skeleton = (esper.component_for_entity(entity, kind) for kind in (rig.Transform, rig.Skeleton))
    lens = rig.Camera(height=1.16, near=0.1, far=10)
    camera = esper.create_entity(lens, rig.Transform((0, 0.52, 5), (0, 1, 0, 0)))
    bones = [
        (model.rig.parents[j], j) for j in model.rig.bones if model.rig.parents[j] in model.rig.bones[1:]
    ]
    esper.process(0)
    walk = library.clips["Walk_Loop"]
    for transform.yaw in retargeted(entity, camera, library, motions) if motions else poses(entity, walk):
        gl.glClearColor(*PAPER)
        window.clear()
        plugin.draw()
        plugin.draw_lines([[(-3, 0, -1), (3, 0, -1)]], INK, width=1)
        if name == JOINTS_ONLY:
            plugin.draw_lines([[skeleton.joint_position(j, "world") for j in bone] for bone in bones], INK)
        yield rig.screenshot(window)
        transform.yaw = FRONT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the picture to write")
    parser.add_argument("--rigs", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--motions", nargs="+", choices=MOTIONS, default=[], help="in place of the walks")
    parser.add_argument("--height", type=int, default=240, help="of a row, in pixels")
    options = parser.parse_args()

    headings, columns = HEADINGS, 2 + 2 * len(WALK_VIEWS)
    if options.motions:
        *starts, columns = accumulate((len(MOTIONS[motion][1]) for motion in options.motions), initial=0)
        headings = dict(zip(options.motions, starts, strict=True))
    height = options.height
    width = height if {"die", "roll"} & set(options.motions) else height * 2 // 3
    window = rig.open_window(width, height, headless=True)
    library = rig.load_model(knight_path().parents[1] / str(HUMANOIDS["quaternius"]))
    size = columns * width, MARGIN + len(options.rigs) * height
    sheet, font = Image.new("RGB", size, "white"), ImageFont.load_default(14)
    pen = ImageDraw.Draw(sheet)
    for place, name in enumerate(options.rigs):
        for column, cell in enumerate(row(name, library, options.motions, window)):
            sheet.paste(cell, (column * width, MARGIN + place * height))
        pen.text((4, MARGIN + place * height + 2), name, INK, font)
    for heading, column in headings.items():
        pen.text((column * width + 4, 4), heading, INK, font)
        pen.line([(column * width, 0), (column * width, sheet.height)], "white", 2)
    sheet.save(options.output)


if __name__ == "__main__":
    main()
