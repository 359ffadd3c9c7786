"""A creature's leg, which has any number of hinges and a hip that can glide.

It is solved on a copy in `chain`: the hip, the rotations of the thigh, the shin and the foot's parent, and
then the bone and the axis of each hinge. All is in model space.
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
    put_quaternion,
    quaternion_at,
    rotate,
    scaled,
    swing,
    unit_rotation,
    vector_at,
)
from engine_plugin.kernels.joints import read_local, write_local
from engine_plugin.kernels.layers.common import closing, flat_length, within
from engine_plugin.kernels.layers.locomotion.legs import LegRecord, bend_about, rolled, turn_to
from engine_plugin.kernels.layers.two_bone import limb_end, orient_end, two_bone_at
from engine_plugin.kernels.records import ROTATION, TRANSLATION
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Doubles
from engine_plugin.kernels.spaces import move_in_model

_THIGH, _SHIN, _OUTER, _BONES = 3, 7, 11, 15
CHAIN_SIZE = _BONES + 6 * 8  # Numbers for the longest leg.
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
def _put(chain: Doubles, index: int, bone: Vector, axis: Vector) -> None:
    at = _BONES + 6 * index
    chain[at], chain[at + 1], chain[at + 2], chain[at + 3], chain[at + 4], chain[at + 5] = bone + axis


@inlined
def read_leg(skeleton: Address, leg: LegRecord, hip: Vector, rotation: Quaternion, chain: Doubles) -> None:
    """Fills `chain` from the hip's place and rotation."""
    chain[0], chain[1], chain[2] = hip
    put_quaternion(chain, _THIGH, rotation)
    for index in range(leg.hinge_count):
        hinge = hinge_at(leg.hinges + _HINGE_BYTES * index)
        if index:
            rotation = multiply(rotation, read_local(skeleton, ROTATION, hinge.joint))
        bone, axis = (hinge.bone_x, hinge.bone_y, hinge.bone_z), (hinge.axis_x, hinge.axis_y, hinge.axis_z)
        _put(chain, index, rotate(rotation, bone), rotate(rotation, axis))
        put_quaternion(chain, _SHIN, rotation)
        if hinge.mirror_w == 0:
            rotation = multiply(rotation, (hinge.mirror_x, hinge.mirror_y, hinge.mirror_z, 0.0))
    put_quaternion(chain, _OUTER, rotation)


@inlined
def _fold(
    skeleton: Address, leg: LegRecord, index: int, distance: float, chain: Doubles
) -> tuple[Quaternion, Vector]:
    """The knee puts the ankle at this distance from the hip. Another hinge only goes a part of the way.

    It gives the turn, at any length, and the new way from the hip to the ankle.
    """
    above = below = ORIGIN
    for bone in range(index):
        above = plus(above, vector_at(chain, _BONES + 6 * bone), 1.0)
    for bone in range(index, leg.hinge_count):
        below = plus(below, vector_at(chain, _BONES + 6 * bone), 1.0)
    axis, hinge = vector_at(chain, _BONES + 6 * index + 3), hinge_at(leg.hinges + _HINGE_BYTES * index)
    sin, cos, aside = bend_about(above, below, axis)
    length = flat_length(sin, cos)
    if index == leg.knee:
        wanted = (distance * distance - dot(above, above) - dot(below, below)) / 2 - aside
        straightest = max(math.cos(_LEAST_BEND) * length, cos)
        sin, cos = turn_to(sin, cos, min(max(wanted, math.cos(_MOST_BEND) * length), straightest))
        half, w = sin, 1 + cos
    else:
        angle, room = _GAIN * (norm(plus(above, below, 1.0)) - distance) / leg.taut, sin / (length + 1e-300)
        least, most = (-max(room - _LEAST_BEND, 0.0), 1.2) if cos > 0 else (-1.2, room - math.sin(_MOST_BEND))
        half, w = min(max(angle, least), most) / 2, 1.0
        share = 2 / (1 + half * half)
        sin, cos = half * share, share - 1
        for bone in range(index, leg.hinge_count):
            at = _BONES + 6 * bone
            _put(
                chain,
                bone,
                rolled(vector_at(chain, at), axis, sin, cos),
                rolled(vector_at(chain, at + 3), axis, sin, cos),
            )
    own = hinge.axis_x * half, hinge.axis_y * half, hinge.axis_z * half, w
    write_local(
        skeleton,
        ROTATION,
        hinge.joint,
        unit_rotation(multiply(read_local(skeleton, ROTATION, hinge.joint), own)),
    )
    return (axis[0] * half, axis[1] * half, axis[2] * half, w), plus(
        above, rolled(below, axis, sin, cos), 1.0
    )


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
    hip, first, limb = vector_at(chain, 0), quaternion_at(chain, _THIGH), two_bone_at(leg.limb)
    span = minus(ankle, hip)
    distance = whole = norm(span)
    if whole > leg.taut:
        distance = leg.taut + leg.slack * closing(whole - leg.taut, 3 * leg.slack)
    folds, have, turn = IDENTITY, span, IDENTITY
    for place in range(1, leg.hinge_count):  # The knee comes last.
        index = leg.knee if place == leg.hinge_count - 1 else place + (place >= leg.knee)
        fold, have = _fold(skeleton, leg, index, distance, chain)
        folds = multiply(fold, folds)
    reach, aimed = norm(have), have
    if leg.sprawls:  # It swings round first, so that its knee stays up.
        level, goal = plus(have, up, -dot(have, up)), plus(span, up, -dot(span, up))
        turn = swing(direction(level, up), direction(goal, up), up)
        aimed = rotate(turn, have)
    x, y, z = cross(aimed, span)
    turn = multiply(unit_rotation((x, y, z, reach * whole + dot(aimed, span))), turn)
    local, folds = read_local(skeleton, ROTATION, limb.upper), multiply(turn, folds)
    parent = multiply(first, inverse(local))
    write_local(
        skeleton, ROTATION, limb.upper, unit_rotation(multiply(inverse(parent), multiply(turn, first)))
    )
    glide = scaled(span, within(whole - reach, leg.glide) / (whole + 1e-300))
    if leg.softness:
        shin = unit_rotation(multiply(folds, quaternion_at(chain, _SHIN)))
        glide = plus(glide, up, _heel_dip(leg, up, rotation, shin))
    if dot(glide, glide) > (1e-5 * leg.glide) ** 2:
        x, y, z = plus(
            read_local(skeleton, TRANSLATION, limb.upper)[:3], rotate(inverse(parent), glide), leg.inward
        )
        write_local(skeleton, TRANSLATION, limb.upper, (x, y, z, 0.0))
    if limb.loose:
        reached = plus(plus(hip, glide, 1.0), rotate(turn, have), 1.0)
        orient_end(skeleton, limb, rotation)
        move_in_model(skeleton, limb.end, minus(reached, limb_end(skeleton, limb)[0]))
    elif limb.has_end:
        shin = multiply(folds, quaternion_at(chain, _OUTER))
        write_local(skeleton, ROTATION, limb.end, unit_rotation(multiply(inverse(shin), rotation)))
