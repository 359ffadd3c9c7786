"""Keeps a walker's feet where they stand.

The walk's table holds a foot still at a steady speed in a straight line. Whenever the speed or heading
changes, the foot gets an offset from the table, which its next swing closes. Lengths are in leg lengths,
and in the character's frame: x to its left, z ahead.
"""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    ORIGIN,
    Vector,
    about,
    cross,
    direction,
    dot,
    minus,
    norm,
    plus,
    rotate,
    swing,
)
from engine_plugin.kernels.layers.feet import LegsRecord, move_body, place_foot
from engine_plugin.kernels.layers.two_bone import limb_end, two_bone_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Address
from engine_plugin.kernels.spaces import locate, turn_in_model

FootOffset: TypeAlias = tuple[float, float, float, float]  # x, z, yaw, and the extra lift of its next swing
Spot: TypeAlias = tuple[float, float]  # x, z

NO_OFFSET: FootOffset = (0.0, 0.0, 0.0, 0.0)
_FARTHEST, _WIDEST_YAW, _HIGHEST_LIFT, _DEEPEST_DIP = 0.45, 0.9, 0.06, 0.15


@inlined
def body_axes(legs: LegsRecord) -> tuple[Vector, Vector, Vector]:
    up, forward = (legs.up_x, legs.up_y, legs.up_z), (legs.forward_x, legs.forward_y, legs.forward_z)
    return cross(up, forward), up, forward


@inlined
def lift_for(distance: float, yaw: float) -> float:
    return min(0.4 * distance + 0.1 * abs(yaw), _HIGHEST_LIFT)


@compiled
def stay(offset: FootOffset, was: Spot, now: Spot, moved: Vector) -> FootOffset:
    """A planted foot, which the table has taken from `was` to `now`. `moved` is the body's x, z and yaw."""
    sin, cos, x, z = math.sin(moved[2]), math.cos(moved[2]), offset[0] + was[0], offset[1] + was[1]
    x, z = x * cos - z * sin - moved[0] - now[0], x * sin + z * cos - moved[1] - now[1]
    yaw, distance = min(max(offset[2] - moved[2], -_WIDEST_YAW), _WIDEST_YAW), math.sqrt(x * x + z * z)
    kept = _FARTHEST / distance if distance > _FARTHEST else 1.0
    return x * kept, z * kept, yaw, lift_for(distance, yaw)


@compiled
def catch_up(offset: FootOffset, before: float, after: float, landing: FootOffset) -> FootOffset:
    """A foot in the air, whose swing has gone from `before` to `after` of 1."""
    left_before, left_after = 1 - before * before * (3 - 2 * before), 1 - after * after * (3 - 2 * after)
    closed = 1 - left_after / left_before if left_after < left_before else 0.0
    x, z, yaw = plus(offset[:3], minus(landing[:3], offset[:3]), closed)
    return x, z, yaw, max(offset[3], landing[3])


@compiled
def offset_ankle(
    skeleton: Address, legs: LegsRecord, limb: Address, home: Spot, offset: FootOffset
) -> Vector:
    """In model space. The foot turns about `home`, where the table has it stand."""
    (left, up, forward), ankle = body_axes(legs), limb_end(skeleton, two_bone_at(limb))[0]
    pivot = plus(plus(ORIGIN, left, home[0] * legs.length), forward, home[1] * legs.length)
    step = plus(plus(plus(ORIGIN, left, offset[0]), forward, offset[1]), up, offset[3])
    return plus(plus(pivot, rotate(about(up, offset[2]), minus(ankle, pivot)), 1.0), step, legs.length)


@compiled
def _dip(skeleton: Address, address: Address, up: Vector, target: Vector) -> float:
    """How far the hips must sink for a leg to reach."""
    limb = two_bone_at(address)
    hip, ankle = locate(skeleton, limb.upper, ORIGIN)[0], limb_end(skeleton, limb)[0]
    knee = locate(skeleton, limb.lower, ORIGIN)[0] if limb.lower >= 0 else hip
    longest = max(0.997 * (norm(minus(knee, hip)) + norm(minus(ankle, knee))), norm(minus(ankle, hip)))
    span = minus(hip, target)
    height = dot(span, up)
    return height - math.sqrt(max(longest * longest - dot(span, span) + height * height, 0.0))


@compiled
def _step_to(skeleton: Address, address: Address, target: Vector, up: Vector, yaw: float) -> None:
    limb = two_bone_at(address)
    if limb.lower >= 0:
        place_foot(skeleton, address, target, up, yaw)
        return
    hip, rotation = locate(skeleton, limb.upper, ORIGIN)
    leg = direction(minus(limb_end(skeleton, limb)[0], hip), up)
    turn_in_model(skeleton, limb.upper, rotation, swing(leg, direction(minus(target, hip), leg), up))


@compiled
def plant(skeleton: Address, legs: LegsRecord, ankles: tuple[Vector, Vector], yaws: Spot) -> None:
    """Takes the left and right ankle to these places, and turns the feet."""
    up = body_axes(legs)[1]
    dip = max(_dip(skeleton, legs.left, up, ankles[0]), _dip(skeleton, legs.right, up, ankles[1]))
    if dip > 0:
        move_body(skeleton, legs, plus(ORIGIN, up, -min(dip, _DEEPEST_DIP * legs.length)))
    _step_to(skeleton, legs.left, ankles[0], up, yaws[0])
    _step_to(skeleton, legs.right, ankles[1], up, yaws[1])
