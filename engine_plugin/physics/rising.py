"""Starts a fallen body on its way up."""

import math

import numpy as np

from engine_plugin.assets.quaternions import from_axis_angle, multiply, to_matrix
from engine_plugin.kernels.layers.ragdoll import ANCHOR, LATEST, RISING, pose_segments
from engine_plugin.kernels.physics.bodies import TRANSFORM_SIZE
from engine_plugin.kernels.records import TransformRecord
from engine_plugin.layers.doll import Doll
from engine_plugin.physics.linkage import rest_turns
from engine_plugin.tables.rig_table import rig_table

# A clip is taken if the trace of the turn from its start to the body is above this, which is about 105°.
_ALIKE = 0.5


def start_rising(doll: Doll, transform: TransformRecord) -> None:
    """Chooses the motion that starts most as the body lies, and turns the Transform to it. The body stays."""
    link, record, trunk = doll.link, doll.record, [0, doll.body.chest]
    turns, places = doll.read(link.latest, 0)
    lying, options = to_matrix(multiply(turns, rest_turns(doll))[trunk]), []
    for number, rise in enumerate(rises := doll.rises()):
        for row in range(0, rise.last_start + 1, 3):
            match = np.einsum("sab,scb->ac", lying, rise.turns[row]) / 2
            sin, cos = match[0, 2] - match[2, 0], match[0, 0] + match[2, 2]
            miss = 4 * abs(places[0, 1] - rise.heights[row]) / doll.body.size + 0.02 * row
            likeness = match[1, 1] + math.hypot(sin, cos)
            merit = likeness - miss + (10 * math.copysign(1, likeness - _ALIKE) if rise.clip else 0)
            options.append((merit, number, row, math.atan2(sin, cos)))
    _, record.rise, row, yaw = max(options)
    rise, link.is_stale = rises[record.rise], False
    doll.capture(transform.address)

    rest, hand = doll.body.kinematics.rest[doll.body.segments[0].joint], np.sign(transform.sx * transform.sz)
    placement = np.frombuffer(memoryview(transform), np.float64)
    before = placement[3:7] / np.linalg.norm(placement[3:7])
    placement[3:7] = multiply(before, from_axis_angle((0, 1, 0), hand * yaw))
    placement[:3] += (to_matrix(before) - to_matrix(placement[3:7])) @ (rest * (1, 0, 1) * placement[7:])
    doll.memory.array[ANCHOR : ANCHOR + TRANSFORM_SIZE] = placement
    start, cells = doll.poses[2].array, rig_table(doll.rig).cells("rotation")
    start[:] = doll.poses[1].array
    pose_segments(link.address, link.start, transform.address)
    # With signs that agree from the start, the blend cannot change its way round.
    start[cells] *= np.where((start[cells] * rise.rows[row, cells]).sum(axis=1, keepdims=True) < 0, -1, 1)
    doll.poses[1].array[:], record.known = start, 1
    placed = doll.shapes.placed(link.start, 0)
    record.rise_floor = (np.minimum(placed[:, 1], placed[:, 4]) - placed[:, 6]).min(initial=0)
    record.phase, record.time, record.rise_start = (
        RISING,
        0.0,
        row / (rise.record.rows - 1) * rise.record.duration,
    )
    doll.memory.array[LATEST : LATEST + TRANSFORM_SIZE] = placement
    record.lift = 0.0
    link.point("rise", rise)
