"""A creature's leg, which has any number of hinges and a hip that can glide.

It is solved on a copy in `chain`: for each hinge its place and rotation in model space, and then the ankle.
"""

import ctypes
import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    Quaternion,
    Vector,
    cross,
    direction,
    dot,
    inverse,
    minus,
    multiply,
    norm,
    plus,
    rotate,
    scaled,
    swing,
    unit_rotation,
    vector_at,
)
from engine_plugin.kernels.joints import read_local, write_local
from engine_plugin.kernels.layers.common import heading, within
from engine_plugin.kernels.layers.locomotion.legs import LegRecord
from engine_plugin.kernels.layers.two_bone import limb_end, orient_end, two_bone_at
from engine_plugin.kernels.records import ROTATION, TRANSLATION
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Doubles
from engine_plugin.kernels.spaces import move_in_model

CHAIN_SIZE = 7 * 9  # Numbers for the longest leg.
GLIDE = 0.16  # A hip moves by up to this share of its leg, as a shoulder blade does.
_LEAST_BEND, _MOST_BEND = 0.04, 2.6
_GAIN = 2.0  # A further hinge folds by this many radians for each length that the leg shortens.


@record
class HingeRecord(Record):
    """Vectors are along its own axes, in the model's units."""

    joint: int
    bone_x: float  # To the next hinge, or the ankle.
    bone_y: float
    bone_z: float
    axis_x: float  # A positive turn about it folds the leg.
    axis_y: float
    axis_z: float
    mirror_x: float  # The half turn that stands for its own negative scales, or no turn.
    mirror_y: float
    mirror_z: float
    mirror_w: float


hinge_at = accessor(HingeRecord)
_HINGE_BYTES = ctypes.sizeof(HingeRecord)


@inlined
def _rotation(chain: Doubles, index: int) -> Quaternion:
    return chain[7 * index + 3], chain[7 * index + 4], chain[7 * index + 5], chain[7 * index + 6]


@inlined
def _put(chain: Doubles, index: int, place: Vector, rotation: Quaternion) -> None:
    chain[7 * index], chain[7 * index + 1], chain[7 * index + 2] = place
    chain[7 * index + 3], chain[7 * index + 4], chain[7 * index + 5], chain[7 * index + 6] = rotation


@inlined
def read_leg(skeleton: Address, leg: LegRecord, hip: Vector, rotation: Quaternion, chain: Doubles) -> Vector:
    """Fills `chain` from the hip's place and rotation, and gives the ankle.

    Its rotation is that of the shin's space.
    """
    for index in range(leg.hinge_count):
        hinge = hinge_at(leg.hinges + _HINGE_BYTES * index)
        if index:
            rotation = multiply(rotation, read_local(skeleton, ROTATION, hinge.joint))
        _put(chain, index, hip, rotation)
        hip = plus(hip, rotate(rotation, (hinge.bone_x, hinge.bone_y, hinge.bone_z)), 1.0)
        rotation = multiply(rotation, (hinge.mirror_x, hinge.mirror_y, hinge.mirror_z, hinge.mirror_w))
    _put(chain, leg.hinge_count, hip, rotation)
    return hip


@inlined
def _turn_from(leg: LegRecord, first: int, turn: Quaternion, chain: Doubles) -> None:
    pivot = vector_at(chain, 7 * first)
    for index in range(first, leg.hinge_count + 1):
        place = plus(pivot, rotate(turn, minus(vector_at(chain, 7 * index), pivot)), 1.0)
        _put(chain, index, place, multiply(turn, _rotation(chain, index)))


@inlined
def _fold(skeleton: Address, leg: LegRecord, index: int, distance: float, chain: Doubles) -> None:
    """The knee puts the ankle at this distance from the hip. Another hinge only goes a part of the way."""
    hinge, pivot = hinge_at(leg.hinges + _HINGE_BYTES * index), vector_at(chain, 7 * index)
    own = hinge.axis_x, hinge.axis_y, hinge.axis_z
    axis = rotate(_rotation(chain, index), own)
    above, below = minus(pivot, vector_at(chain, 0)), minus(vector_at(chain, 7 * leg.hinge_count), pivot)
    aside = dot(above, axis) * dot(below, axis)
    sin, cos = dot(cross(above, below), axis), dot(above, below) - aside
    bend = math.atan2(sin, cos)
    if index == leg.knee:
        wanted = ((distance * distance - dot(above, above) - dot(below, below)) / 2 - aside) / math.hypot(
            sin, cos
        )
        goal = math.acos(min(max(wanted, -1.0), 1.0))
    else:
        goal = bend + _GAIN * (norm(plus(above, below, 1.0)) - distance) / (norm(above) + norm(below))
    angle = min(max(goal, min(bend, _LEAST_BEND)), _MOST_BEND) - bend
    if abs(angle) < math.tau:
        sin, _, cos = heading(angle / 2)
        _turn_from(leg, index, (axis[0] * sin, axis[1] * sin, axis[2] * sin, cos), chain)
        turned = multiply(
            read_local(skeleton, ROTATION, hinge.joint), (own[0] * sin, own[1] * sin, own[2] * sin, cos)
        )
        write_local(skeleton, ROTATION, hinge.joint, turned)


@inlined
def _heel_dip(leg: LegRecord, up: Vector, foot: Quaternion, shin: Quaternion) -> float:
    """How far a leaning shin drags the skin of the heel below the sole."""
    heel, flat = (leg.soft_x, leg.soft_y, leg.soft_z), (leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w)
    firm = dot(up, rotate(multiply(foot, inverse(flat)), heel))
    dragged = dot(up, rotate(shin, (leg.dragged_x, leg.dragged_y, leg.dragged_z)))
    return max(min(firm, dot(up, heel)) - firm - leg.softness * (dragged - firm), 0.0)


@compiled
def reach_paw(
    skeleton: Address, leg: LegRecord, up: Vector, ankle: Vector, rotation: Quaternion, chain: Doubles
) -> None:
    """Puts the foot of a leg that has been read there, in model space."""
    hip, first, limb = vector_at(chain, 0), _rotation(chain, 0), two_bone_at(leg.limb)
    span = minus(ankle, hip)
    excess = max(norm(span) - leg.taut, 0.0)
    distance = norm(span) - excess + leg.slack * (1 - math.exp(-excess / (3 * leg.slack)))
    for index in range(1, leg.hinge_count):
        if index != leg.knee:
            _fold(skeleton, leg, index, distance, chain)
    _fold(skeleton, leg, leg.knee, distance, chain)
    have = minus(vector_at(chain, 7 * leg.hinge_count), hip)
    turn = IDENTITY
    if leg.sprawls:  # It swings round first, so that its knee stays up.
        level, goal = plus(have, up, -dot(have, up)), plus(span, up, -dot(span, up))
        turn = swing(direction(level, up), direction(goal, up), up)
    turn = multiply(swing(direction(rotate(turn, have), up), direction(span, up), up), turn)
    local = read_local(skeleton, ROTATION, limb.upper)
    parent = multiply(first, inverse(local))
    write_local(
        skeleton, ROTATION, limb.upper, unit_rotation(multiply(inverse(parent), multiply(turn, first)))
    )
    glide = scaled(direction(span, ORIGIN), within(norm(span) - norm(have), leg.glide))
    if leg.softness:
        shin = multiply(turn, _rotation(chain, leg.hinge_count - 1))
        glide = plus(glide, up, _heel_dip(leg, up, rotation, shin))
    if norm(glide) > 1e-5 * leg.glide:
        x, y, z = plus(
            read_local(skeleton, TRANSLATION, limb.upper)[:3], rotate(inverse(parent), glide), leg.inward
        )
        write_local(skeleton, TRANSLATION, limb.upper, (x, y, z, 0.0))
    if limb.loose:
        reached = plus(plus(hip, glide, 1.0), rotate(turn, have), 1.0)
        orient_end(skeleton, limb, rotation)
        move_in_model(skeleton, limb.end, minus(reached, limb_end(skeleton, limb)[0]))
    elif limb.has_end:
        shin = multiply(turn, _rotation(chain, leg.hinge_count))
        write_local(skeleton, ROTATION, limb.end, unit_rotation(multiply(inverse(shin), rotation)))
