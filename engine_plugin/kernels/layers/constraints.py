"""Joints that follow other joints, by the formulas of VRM's node constraints."""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    Quaternion,
    about,
    along_axes,
    direction,
    inverse,
    minus,
    multiply,
    norm,
    place,
    rotate,
    swing,
    unit_rotation,
)
from engine_plugin.kernels.joints import local_placement, parent_of, read_local, to_model, write_local
from engine_plugin.kernels.layers.common import LayerRow, advance_weight
from engine_plugin.kernels.records import ROTATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Rows
from engine_plugin.kernels.spaces import axes_in_model

TWIST, AIM, COPY = range(3)


@record
class ConstraintRecord(Record):
    kind: int
    joint: int
    source: int
    weight: float
    axis_x: float  # In the joint's space.
    axis_y: float
    axis_z: float
    rest_x: float  # The joint's rotation at rest.
    rest_y: float
    rest_z: float
    rest_w: float
    source_x: float  # The source's.
    source_y: float
    source_z: float
    source_w: float
    carry_x: float  # From the source's axes to the joint's.
    carry_y: float
    carry_z: float
    carry_w: float
    next: Address  # The constraint that is solved after this one.


constraint_at = accessor(ConstraintRecord)


@compiled
def slerp(start: Quaternion, end: Quaternion, share: float) -> Quaternion:
    if share == 1:
        return end
    x, y, z, w = multiply(inverse(start), end)
    angle = 2 * math.atan2(norm((x, y, z)), abs(w)) * math.copysign(share, w)
    return multiply(start, about(direction((x, y, z), ORIGIN), angle))


@inlined
def _constrained(skeleton: Address, one: ConstraintRecord, rest: Quaternion) -> Quaternion:
    axis = one.axis_x, one.axis_y, one.axis_z
    across = axis[1] - axis[2], axis[2] - axis[0], axis[0] - axis[1]
    if one.kind == AIM:
        way = minus(to_model(skeleton, one.source, ORIGIN), to_model(skeleton, one.joint, ORIGIN))
        way = along_axes(axes_in_model(skeleton, parent_of(skeleton, one.joint)), way)
        along = direction(place((ORIGIN, rest, local_placement(skeleton, one.joint)[2]), axis), axis)
        return multiply(swing(along, direction(way, along), rotate(rest, across)), rest)
    at_rest = one.source_x, one.source_y, one.source_z, one.source_w
    carry = one.carry_x, one.carry_y, one.carry_z, one.carry_w
    change = multiply(inverse(at_rest), read_local(skeleton, ROTATION, one.source))
    change = multiply(multiply(carry, change), inverse(carry))
    if one.kind == TWIST:
        change = multiply(inverse(swing(axis, rotate(change, axis), across)), change)
    return multiply(rest, change)


@compiled
def solve_constraints(skeleton: Address, address: Address, weight: float) -> None:
    while address:
        one = constraint_at(address)
        rest = one.rest_x, one.rest_y, one.rest_z, one.rest_w
        turned = slerp(rest, _constrained(skeleton, one, rest), one.weight)
        turned = slerp(read_local(skeleton, ROTATION, one.joint), turned, weight)
        write_local(skeleton, ROTATION, one.joint, unit_rotation(turned))
        address = one.next


@kernel
def constrain(layers: Rows[LayerRow], dt: float) -> None:
    for index in range(len(layers)):
        row = layers[index]
        weight = advance_weight(row.layer, dt)
        if weight > 0 and not skeleton_at(row.skeleton).held:
            solve_constraints(row.skeleton, row.plan, weight)
