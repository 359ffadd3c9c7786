"""Mixes the chosen motions into a pose."""

import math

from engine_plugin.kernels.groups import group_start
from engine_plugin.kernels.layers.common import fraction, within
from engine_plugin.kernels.layers.locomotion.inertia import add_matched
from engine_plugin.kernels.layers.locomotion.library import library_at, match_at
from engine_plugin.kernels.layers.locomotion.records import (
    CYCLE,
    JUMP,
    MATCHED,
    STANDING,
    LinkRecord,
    LocomotionRecord,
    motion_address,
    motion_at,
    set_at,
    weight_address,
)
from engine_plugin.kernels.layers.stance import MOST_SWAY, SWAY_ROWS, PosesRecord, poses_at
from engine_plugin.kernels.playback.blending import load_rotations, store_rotations, unit_lanes
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at, longs_at, singles_at
from engine_plugin.kernels.runtime.simd import load, splat, store
from engine_plugin.kernels.runtime.types import LANES, Singles


@inlined
def _add_rows(
    groups: PosesRecord,
    blocks: int,
    poses: PosesRecord,
    of_first: float,
    place: float,
    share: float,
    kept: bool,
    mixed: Singles,
) -> None:
    """Adds a share of a motion's first row, and one of its pose between two rows.

    Unless `kept`, it starts from 0.
    """
    row, size = min(max(int(place), 0), poses.rows - 2), poses.row_size
    data, first = singles_at(poses.data, poses.rows * size), row * size
    base, early, late = splat(of_first), splat(share * (1 + row - place)), splat(share * (place - row))
    for group in longs_at(groups.groups, groups.group_count):
        start = group_start(blocks, group)
        for at in range(start, start + (4 if group < blocks else 3) * LANES, LANES):
            added = (
                load(data, at) * base + load(data, first + at) * early + load(data, first + size + at) * late
            )
            store(mixed, at, load(mixed, at) + added if kept else added)


@compiled
def mix_motions(
    layer: LocomotionRecord, link: LinkRecord, blocks: int, breath: float, shift: float, mixed: Singles
) -> None:
    motions, total, kept = set_at(link.motions), 1e-12, False
    weights, groups = doubles_at(weight_address(link), motions.count), poses_at(motions.groups)
    for index in range(motions.count):
        total += weights[index]
    for index in range(motions.count):
        share = layer.air if index == 1 else weights[index]
        if share <= 0 and (kept or index < motions.count - 1):
            continue
        motion, share = (
            motion_at(motion_address(link, index)),
            share if index == 1 else share * (1 - layer.air) / total,
        )
        if motion.kind == MATCHED:
            frame = match_at(link.match).former if index else match_at(link.match).frame
            add_matched(link, library_at(motion.library), blocks, frame, share, kept, mixed)
            kept = True
            continue
        poses, of_first = poses_at(motion.poses), 0.0
        if motion.kind == STANDING:
            of_first, place = share * breath, 1 + (shift / MOST_SWAY + 1) / 2 * (SWAY_ROWS - 1)
        elif motion.kind == JUMP:
            place = (1 - within(layer.climb / 4, 1.0)) / 2 * (poses.rows - 1)
        elif motion.kind == CYCLE:
            of_first, place, share = (
                share * (1 - layer.vigour),
                1 + fraction(layer.step) * (poses.rows - 2),
                share * layer.vigour,
            )
        else:
            place = 1 + fraction(layer.clock / motion.duration + layer.phase / math.tau) * (poses.rows - 2)
        _add_rows(groups, blocks, poses, of_first, place, share, kept, mixed)
        kept = True
    for group in longs_at(groups.groups, groups.group_count):
        if group < blocks:
            at = group_start(blocks, group)
            store_rotations(mixed, at, unit_lanes(load_rotations(mixed, at)))
