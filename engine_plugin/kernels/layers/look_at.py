"""Turning a head, and the joints under it, towards a point.

A *gaze* is a direction in the frame of the head as the pose has it: the tangents of half its yaw and half its
rise. Limits and smoothing are plain arithmetic on those, and a head never takes the way round the back.
"""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    Quaternion,
    Vector,
    cross,
    frame,
    inverse,
    multiply,
    plus,
    rotate,
    scaled,
    unplace,
    world_placement,
)
from engine_plugin.kernels.groups import placement_of, touch
from engine_plugin.kernels.layers.common import LayerRow, advance_weight, look_ahead, shows_detail
from engine_plugin.kernels.layers.pivots import PIVOT_BYTES, pivot_at, twist
from engine_plugin.kernels.layers.targets import Aims, main_target
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Rows


@record
class GazeRecord(Aims):
    yaw_limit: float  # as a gaze
    rise_limit: float
    smoothing: float  # seconds
    waited: float  # seconds since it last looked, which level of detail can make several ticks
    hold: float  # 1 while it has a target, easing to 0 after that
    x: float  # where it last looked, in model space
    y: float
    z: float


@record
class NeckRecord(Record):
    chain: Address  # pivots from the root to the head. Their amounts total 1
    handedness: float  # -1 if the head is under a mirror
    first: int  # the first of them that turns
    qx: float  # from the character's frame to the head's own
    qy: float
    qz: float
    qw: float
    x: float  # the head from the mean of the joints that turn: in the character's frame, the neck's units
    y: float
    z: float


gaze_at = accessor(GazeRecord)
neck_at = accessor(NeckRecord)


@inlined
def _gaze(towards: Vector, layer: GazeRecord) -> tuple[float, float]:
    x, y, z = towards
    squared = x * x + z * z + 1e-60
    level, length = math.sqrt(squared), math.sqrt(squared + y * y)
    yaw, rise = x / (level + z) if level + z > 0 else math.copysign(1e9, x), y / (length + level)
    return min(max(yaw, -layer.yaw_limit), layer.yaw_limit), min(
        max(rise, -layer.rise_limit), layer.rise_limit
    )


@inlined
def _turn(yaw: float, rise: float) -> Quaternion:
    """Not of length 1."""
    return -rise, yaw, yaw * rise, 1.0


@inlined
def _spread(skeleton: Address, neck: NeckRecord, axis: Vector, w: float, share: float) -> None:
    """Shares out a turn about an axis of the head's own, from the head down."""
    squared = axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2]
    left = share
    for step in range(pivot_at(neck.chain).left, neck.first - 1, -1):
        pivot = pivot_at(neck.chain + step * PIVOT_BYTES)
        local = placement_of(skeleton_at(skeleton), pivot.joint)
        if pivot.left:
            axis = rotate(frame(((0.0, 0.0, 0.0), IDENTITY, local[2])), axis)
        if pivot.amount:
            # The difference of two blends from no turn to all of it, so that the shares add up exactly.
            below = left - pivot.amount * share
            a, b = 1 - left + left * w, 1 - below + below * w
            sin, cos = left * b - below * a, a * b + left * below * squared
            unit = 1 / math.sqrt(sin * sin * squared + cos * cos)
            sin *= unit
            twist(skeleton, pivot, (axis[0] * sin, axis[1] * sin, axis[2] * sin, cos * unit))
            left = below
        axis = rotate(local[1], axis)


@inlined
def _look(layer: GazeRecord, skeleton: Address, neck: NeckRecord, target: Vector, kept: float) -> None:
    """`target` is in model space. `kept` is how much of the last tick's gaze stays."""
    head, last = IDENTITY, pivot_at(neck.chain).left
    for step in range(last + 1):
        local = placement_of(skeleton_at(skeleton), pivot_at(neck.chain + step * PIVOT_BYTES).joint)
        if step == last:
            local = local[0], local[1], (1.0, 1.0, 1.0)
        target, head = unplace(local, target), multiply(head, frame(local))
    face = neck.qx, neck.qy, neck.qz, neck.qw
    head, target = multiply(head, face), scaled(rotate(inverse(face), target), neck.handedness)

    yaw, rise = _gaze(rotate(inverse(head), (layer.x, layer.y, layer.z)), layer)
    reach = abs(target[0]) + abs(target[1]) + abs(target[2])
    if 0 < reach < 1e100:
        new_yaw, new_rise = _gaze(target, layer)
        # The head moves as the joints under it turn, which matters for a target nearby.
        x, y, z, _ = _turn(new_yaw, new_rise)
        sweep = cross((x, y, z), (neck.x, neck.y, neck.z))
        new_yaw, new_rise = _gaze(plus(target, sweep, -6 / (x * x + y * y + z * z + 3)), layer)
        yaw = new_yaw + (yaw * layer.hold - new_yaw) * kept
        rise = new_rise + (rise * layer.hold - new_rise) * kept
        level = 1 - rise * rise
        ahead = 2 * yaw * level, 2 * rise * (1 + yaw * yaw), (1 - yaw * yaw) * level
        layer.x, layer.y, layer.z = rotate(head, ahead)
        layer.hold = 1.0
    else:
        layer.hold = layer.hold * kept if layer.hold > 1e-4 else 0.0
        yaw, rise = yaw * layer.hold, rise * layer.hold
    x, y, z, w = _turn(yaw, rise)
    unit = 1 / math.sqrt(x * x + y * y + z * z + w * w)
    touch(skeleton_at(skeleton))
    _spread(skeleton, neck, rotate(face, (x * unit, y * unit, z * unit)), w * unit, layer.weight)


@kernel
def look(layers: Rows[LayerRow], dt: float) -> None:
    last_lag, kept = 0.0, 1.0
    for row in range(len(layers)):
        look_ahead(layers, row)
        layer, skeleton = gaze_at(layers[row].layer), layers[row].skeleton
        if advance_weight(layers[row].layer, dt) == 0:
            layer.hold = 0.0
            continue
        layer.waited += dt
        if not shows_detail(skeleton):
            continue
        target = main_target(layers[row], layer)
        if layer.hold or target[0] == target[0]:
            lag = layer.waited / layer.smoothing if layer.smoothing else math.inf
            if lag != last_lag:  # most rows share one
                last_lag, kept = lag, math.exp(-lag)
            target = unplace(world_placement(layers[row].transform), target)
            _look(layer, skeleton, neck_at(layers[row].plan), target, kept)
        layer.waited = 0.0
