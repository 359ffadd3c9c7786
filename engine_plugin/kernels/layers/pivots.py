"""Turning a joint about its own axes, while limbs that only hang from it by accident stay put."""

import ctypes

from engine_plugin.kernels.algebra import IDENTITY, Quaternion, frame, inverse, multiply, rotate
from engine_plugin.kernels.groups import own_group, rotation_cell, rotation_in
from engine_plugin.kernels.joints import local_placement, read_local, write_local
from engine_plugin.kernels.records import ROTATION, SCALE, TRANSLATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, longs_at, record
from engine_plugin.kernels.runtime.types import LANES, Address


@record
class PivotRecord(Record):
    """One of a run of joints, parents first."""

    joint: int
    amount: float  # how much it turns
    x: float  # the character's left, in the joint's own axes
    y: float
    z: float
    pin_count: int
    pins: Address  # int64: children that must not move with it, such as Biped's thighs under its spine
    left: int  # how many follow it in the run


PIVOT_BYTES = ctypes.sizeof(PivotRecord)
pivot_at = accessor(PivotRecord)


@compiled
def _hold_pins(skeleton: Address, pivot: PivotRecord, turn: Quaternion) -> None:
    sx, sy, sz, _ = read_local(skeleton, SCALE, pivot.joint)
    if sx * sy * sz == 0:
        return
    mirror = frame(((0.0, 0.0, 0.0), IDENTITY, (sx, sy, sz)))
    back = multiply(inverse(mirror), multiply(inverse(turn), mirror))
    pins = longs_at(pivot.pins, pivot.pin_count)
    for pin in range(pivot.pin_count):
        (x, y, z), rotation, _scale = local_placement(skeleton, pins[pin])
        x, y, z = rotate(inverse(turn), (x * sx, y * sy, z * sz))
        write_local(skeleton, TRANSLATION, pins[pin], (x / sx, y / sy, z / sz, 0.0))
        write_local(skeleton, ROTATION, pins[pin], multiply(back, rotation))


@inlined
def twist(skeleton: Address, pivot: PivotRecord, turn: Quaternion) -> None:
    """`turn` has length 1, and is in the joint's own axes."""
    pose, at = own_group(skeleton_at(skeleton), pivot.joint >> 4)[0], rotation_cell(pivot.joint)
    x, y, z, w = multiply(rotation_in(pose, at), turn)
    pose[at], pose[at + LANES], pose[at + 2 * LANES], pose[at + 3 * LANES] = x, y, z, w
    if pivot.pin_count:
        _hold_pins(skeleton, pivot, turn)
