"""A tick of the character movers."""

import ctypes
import math

import numpy as np

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Vector,
    direction,
    dot,
    minus,
    norm,
    plus,
    position_of,
    scaled,
    world_placement,
)
from engine_plugin.kernels.physics.bodies import bodies_at, level_at, place_bodies, remember_transforms
from engine_plugin.kernels.physics.casting import ground_under
from engine_plugin.kernels.physics.contacts import deepest_contact
from engine_plugin.kernels.physics.mover import (
    MoverRecord,
    MoverRow,
    longest_stride,
    measure,
    mover_at,
    query_of,
)
from engine_plugin.kernels.physics.riding import (
    drop_anchor,
    get_clear,
    join_platform,
    meet_moving,
    ride,
    yaw_of,
)
from engine_plugin.kernels.physics.steering import STEP, steer
from engine_plugin.kernels.physics.stepping import advance
from engine_plugin.kernels.records import root_motion_at, skeleton_at, transform_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import prefetch, prefetch_bytes
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows

_STEP = 1 / 60  # A step takes at most this many seconds.
_MOST_STEPS = 4096  # The time beyond this many in one call is dropped.
_STILL = 1e-9  # A lower speed is rounding.
_MOVER_BYTES = ctypes.sizeof(MoverRecord)


@inlined
def feet_of(mover: MoverRecord) -> Vector:
    return plus(position_of(mover.transform), UP, mover.sunk)


@compiled
def put_down(mover: MoverRecord, feet: Vector) -> None:
    transform = transform_at(mover.transform)
    transform.x, transform.y, transform.z = plus(feet, UP, -mover.sunk)
    mover.placed_x, mover.placed_y, mover.placed_z, mover.is_placed = (
        transform.x,
        transform.y,
        transform.z,
        True,
    )
    drop_anchor(mover, feet)


@inlined
def _start_tick(mover: MoverRecord, dt: float) -> tuple[Vector, float]:
    """Where the feet are after all that has happened since the last tick, and how far they were turned."""
    x, y, z = position_of(mover.transform)
    measure(mover)
    mover.landing_speed = 0.0
    is_teleport = (
        not mover.is_placed
        or norm((x - mover.placed_x, y - mover.placed_y, z - mover.placed_z)) > mover.radius
    )
    if y != mover.placed_y:  # The game has moved it.
        mover.sunk, mover.grounded, mover.is_riding = 0.0, False, False
    if is_teleport:
        mover.is_riding, mover.carry_x, mover.carry_y, mover.carry_z = False, 0.0, 0.0, 0.0
    feet, turn = feet_of(mover), 0.0
    if mover.is_riding or mover.grounded:
        feet, turn = ride(mover, feet, dt)
        if not mover.grounded:  # It has just jumped, and the flight does the carrying.
            feet, mover.climb = feet_of(mover), mover.climb + mover.carry_y
    if is_teleport:
        feet = get_clear(mover, feet)
    elif bodies_at(level_at(mover.level).bodies).is_moving:
        feet = meet_moving(mover, feet)
    if is_teleport or (
        mover.wall_x == mover.wall_z == 0 and mover.pace == 0 and (mover.wish_x or mover.wish_z)
    ):
        deepest_contact(query_of(mover), mover, feet)  # This finds the wall.
    return feet, turn


@inlined
def _step_time(mover: MoverRecord, left: float) -> float:
    """An even share of the time that is left."""
    own = mover.pace + math.hypot(mover.side_x, mover.side_z)
    own = min(max(own, math.hypot(mover.wish_x, mover.wish_z)), own + mover.acceleration * _STEP)
    fastest = own + math.hypot(mover.push_x, mover.push_z)
    if not mover.grounded:
        fastest += math.hypot(mover.carry_x, mover.carry_z) + abs(mover.climb) + mover.gravity * _STEP
    longest = min(_STEP, longest_stride(mover) / fastest)
    return left / max(np.ceil(left / longest - 1e-6), 1.0)


@compiled
def _walk(mover: MoverRecord, feet: Vector, yaw: float, dt: float) -> tuple[Vector, float]:
    whole = dt
    for _ in range(_MOST_STEPS):
        step, start, sunk, was_grounded = _step_time(mover, dt), feet, mover.sunk, mover.grounded
        yaw, stride, speed = steer(mover, yaw, step, STEP)
        flight = ORIGIN if was_grounded else (mover.carry_x * step, 0.0, mover.carry_z * step)
        feet = advance(mover, start, plus(stride, flight, 1.0), step)
        x, y, z = minus(feet, start)
        walked = minus((x, 0.0, z), flight)
        lost = minus(stride, walked)
        if norm(lost) > 1e-3 * norm(stride):  # A wall takes the part of a push that goes into it.
            into, push = direction(lost, ORIGIN), (mover.push_x, 0.0, mover.push_z)
            mover.push_x, _, mover.push_z = plus(push, into, -max(dot(push, into), 0.0))
            speed *= min(norm(walked) / norm(stride), 1.0) if norm(stride) > 0 else 0.0
        mover.speed = speed if speed > _STILL else 0.0
        mover.velocity_x, _, mover.velocity_z = plus(
            (mover.carry_x, 0.0, mover.carry_z), direction(walked, ORIGIN), speed
        )
        rising = (y - mover.sunk + sunk) / step + mover.carry_y if was_grounded else 0.0
        mover.velocity_y = rising if mover.grounded else mover.climb
        dt -= step
        if mover.grounded and not was_grounded:
            mover.carry_x = mover.carry_y = mover.carry_z = 0.0
            feet = join_platform(mover, feet, dt / whole)
        if dt <= 1e-6 * step:
            break
    return feet, yaw


@inlined
def _stand_aside(mover: MoverRecord) -> None:
    """It starts from rest, wherever the Transform is by then."""
    mover.pace = mover.side_x = mover.side_z = mover.push_x = mover.push_z = mover.climb = mover.sunk = 0.0
    mover.speed = mover.velocity_x = mover.velocity_y = mover.velocity_z = mover.landing_speed = 0.0
    mover.carry_x = mover.carry_y = mover.carry_z = 0.0
    mover.is_placed = mover.is_riding = False


@kernel
def move_characters(movers: Rows[MoverRow], dt: float, whole: float) -> bool:
    """Plays `dt` seconds. With the `whole` tick's length above 0, they start it. True if any has landed."""
    has_landed = False
    for row in range(len(movers)):
        prefetch_bytes(movers[min(row + 4, len(movers) - 1)].component, _MOVER_BYTES)
        prefetch(movers[min(row + 4, len(movers) - 1)].transform)
        prefetch(movers[min(row + 4, len(movers) - 1)].skeleton)
        mover = mover_at(movers[row].component)
        if movers[row].skeleton and skeleton_at(movers[row].skeleton).is_down:
            _stand_aside(mover)
            continue
        if not norm(position_of(mover.transform)) < 1e17:
            continue
        feet, turn = _start_tick(mover, whole) if whole else (feet_of(mover), 0.0)
        feet, yaw = _walk(mover, feet, yaw_of(world_placement(mover.transform)[1]) + turn, dt)
        put_down(mover, feet)
        transform = transform_at(mover.transform)
        transform.qx, transform.qy, transform.qz, transform.qw = (
            0.0,
            math.sin(yaw / 2),
            0.0,
            math.cos(yaw / 2),
        )
        has_landed |= mover.landing_speed > 0
    return has_landed


@kernel
def finish_moving(level: Address) -> None:
    remember_transforms(level)


@kernel
def any_apart(movers: Rows[MoverRow]) -> bool:
    found = False
    for row in range(len(movers)):
        found |= mover_at(movers[row].component).keep_apart
    return found


@kernel
def read_landings(movers: Rows[MoverRow], speeds: Doubles) -> None:
    for row in range(len(movers)):
        speeds[row] = mover_at(movers[row].component).landing_speed


@kernel
def follow_root_motion(movers: Rows[MoverRow], dt: float) -> None:
    """Takes back the move that root motion has just made, and walks it."""
    for row in range(len(movers)):
        mover = mover_at(movers[row].component)
        if movers[row].root_motion == 0 or not (
            root_motion_at(movers[row].root_motion).apply and mover.is_placed
        ):
            continue
        motion, start = (
            root_motion_at(movers[row].root_motion),
            (mover.placed_x, mover.placed_y, mover.placed_z),
        )
        shift = minus(position_of(mover.transform), start)
        strides = norm(shift) / longest_stride(mover)
        if (motion.x == 0 and motion.y == 0 and motion.z == 0) or not 0 < strides < _MOST_STEPS:
            continue
        feet, count = plus(start, UP, mover.sunk), math.ceil(strides)
        if motion.y:  # A clip that climbs holds off gravity.
            mover.climb = 0.0
        for _ in range(count):
            feet = advance(
                mover, feet, scaled((shift[0], shift[1] * (motion.y != 0), shift[2]), 1 / count), 0.0
            )
        put_down(mover, feet)
        x, y, z = (
            (mover.placed_x - start[0]) / dt,
            (mover.placed_y - start[1]) / dt,
            (mover.placed_z - start[2]) / dt,
        )
        mover.velocity_x, mover.velocity_y, mover.velocity_z = (
            mover.velocity_x + x,
            mover.velocity_y + y,
            mover.velocity_z + z,
        )
        mover.speed = math.hypot(mover.velocity_x - mover.carry_x, mover.velocity_z - mover.carry_z)


@kernel
def find_mover_ground(movers: Longs, xs: Doubles, zs: Doubles) -> None:
    """Replaces each x with the height of the ground that a mover could step on there, or with NaN.

    `movers` are addresses, and the points are shared equally among them.
    """
    each, placed = len(xs) // len(movers), 0
    for index in range(len(movers)):
        mover = mover_at(movers[index])
        if mover.level not in (0, placed):
            placed = mover.level
            place_bodies(placed)
        for at in range(index * each, (index + 1) * each):
            height = -math.inf
            if mover.level:  # A foot may be a stair ahead of the body.
                top = feet_of(mover)[1] + 1.5 * mover.step_height + 1e-4 * mover.height
                height = ground_under(query_of(mover), (xs[at], top, zs[at]), math.inf)[0]
            xs[at] = height if height > -math.inf else math.nan
