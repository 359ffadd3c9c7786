"""Travel along a clip's path. A stride is x, y, z and yaw, in the frame where it starts."""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import multiply, place, world_placement
from engine_plugin.kernels.playback.keys import find_row
from engine_plugin.kernels.records import (
    LOOP,
    CharacterRow,
    TrackRecord,
    path_at,
    root_motion_at,
    transform_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import doubles_at
from engine_plugin.kernels.runtime.types import Rows

Stride: TypeAlias = tuple[float, float, float, float]


@compiled
def followed_by(a: Stride, b: Stride) -> Stride:
    cosine, sine = math.cos(a[3]), math.sin(a[3])
    return a[0] + cosine * b[0] + sine * b[2], a[1] + b[1], a[2] - sine * b[0] + cosine * b[2], a[3] + b[3]


@compiled
def _place_at(track: TrackRecord, time: float) -> Stride:
    path = path_at(track.path)
    row, u = find_row(doubles_at(path.times, path.rows), time, path.rows)
    p, at = doubles_at(path.places, 4 * path.rows), 4 * row
    return (
        p[at] + (p[at + 4] - p[at]) * u,
        p[at + 1] + (p[at + 5] - p[at + 1]) * u,
        p[at + 2] + (p[at + 6] - p[at + 2]) * u,
        p[at + 3] + (p[at + 7] - p[at + 3]) * u,
    )


@compiled
def between(track: TrackRecord, start: float, end: float) -> Stride:
    a, b = _place_at(track, start), _place_at(track, end)
    return followed_by((0.0, 0.0, 0.0, -a[3]), (b[0] - a[0], b[1] - a[1], b[2] - a[2], b[3]))


@compiled
def stride_of(track: TrackRecord, start: float, turns: int, forwards: bool) -> Stride:
    """From `start` to the track's time. Each loop carries on from where the last one ended."""
    if turns == 0 or track.mode != LOOP:
        return between(track, start, track.time)
    entry, end = (0.0, track.duration) if forwards else (track.duration, 0.0)
    total, lap, laps = between(track, start, end), between(track, entry, end), turns - 1
    while laps:
        if laps & 1:
            total = followed_by(total, lap)
        lap, laps = followed_by(lap, lap), laps >> 1
    return followed_by(total, between(track, entry, track.time))


@kernel
def apply_root_motion(characters: Rows[CharacterRow]) -> None:
    for row in range(len(characters)):
        if characters[row].root_motion == 0 or characters[row].transform == 0:
            continue
        motion, t = root_motion_at(characters[row].root_motion), transform_at(characters[row].transform)
        if motion.apply:
            placement = world_placement(characters[row].transform)
            t.x, t.y, t.z = place(placement, (motion.x, motion.y, motion.z))
            half = (
                motion.yaw / 2 if t.sx * t.sz >= 0 else -motion.yaw / 2
            )  # a mirror image turns the other way
            if half:
                t.qx, t.qy, t.qz, t.qw = multiply(placement[1], (0.0, math.sin(half), 0.0, math.cos(half)))
