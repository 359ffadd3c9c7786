"""Takes a mover one short step through the level."""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import ORIGIN, UP, Vector, dot, minus, norm, plus, scaled
from engine_plugin.kernels.physics.bodies import Query, body_at
from engine_plugin.kernels.physics.casting import cast_ray
from engine_plugin.kernels.physics.contacts import deepest_contact, find_footing
from engine_plugin.kernels.physics.mover import MoverRecord, longest_stride, query_of
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Address

# Where the feet are, how deep the capsule is still stuck or infinity if the way is barred, the normal of the
# ground that they are on or zeros, its body, and whether they can stand on it.
Outcome: TypeAlias = tuple[Vector, float, Vector, Address, bool]

FASTEST_FALL = 50.0  # This is in heights a second.
TOLERANCE = 1e-3  # The capsule may be this many radii deep in something.
_MOST_PUSHES = 6
_MOST_STRIDES = 256  # A longer `sweep` is a teleport.
_SOFT_LANDING = 0.02  # A fall of less than this share of the height is no landing.
# The body follows the feet over a stair within about this many seconds, or this many step heights of travel.
_EASING, _EASING_RUN = 0.08, 1.4


@compiled
def _is_barred(query: Query, mover: MoverRecord, start: Vector, end: Vector, height: float) -> bool:
    way = minus(end, start)
    length = norm(way)
    if length < 1e-9 * mover.radius:
        return False
    hit = cast_ray(query, plus(start, UP, height), scaled(way, 1 / length), length + 0.02 * mover.radius)
    return 1e-9 * mover.radius < hit[0] < math.inf  # From right in a sheet, either side is a way out.


@inlined
def _along(last: Vector, push: Vector, most: float) -> Vector:
    """In a narrowing gap, the push that frees the capsule of this wall without going back into the last."""
    if not dot(last, push) < 0:
        return push
    tangent = plus(push, last, -dot(push, last) / dot(last, last))
    if norm(tangent) < 0.02 * norm(push):  # The walls are parallel, and the middle is the best place.
        return scaled(push, 0.5)
    return scaled(
        tangent, min(dot(push, push) / max(dot(tangent, tangent), 1e-300), most / max(norm(tangent), 1e-300))
    )


@compiled
def _try_step(query: Query, mover: MoverRecord, start: Vector, step: Vector, snap: float) -> Outcome:
    """`snap` is how far down the feet follow the ground. Below 0, they take no notice of the ground."""
    goal, last, pushed, was_near = plus(start, step, 1.0), ORIGIN, 0.0, False
    feet, depth, normal, body, is_firm = goal, math.inf, ORIGIN, 0, False
    for _ in range(_MOST_PUSHES):
        feet, normal, body, is_firm = goal, ORIGIN, 0, False
        if snap >= 0:
            top = goal[0], max(start[1], goal[1]) + mover.lift, goal[2]
            ground, slope, under, firm = find_footing(
                query, mover, top, top[1] - goal[1] + snap + 1e-9 * mover.height
            )
            if firm:
                feet, normal, body, is_firm = (goal[0], ground, goal[2]), slope, under, True
            elif ground > goal[1] + TOLERANCE * mover.radius:
                level = slope[0] * slope[0] + slope[2] * slope[2]
                push = _along(
                    last,
                    scaled((slope[0], 0.0, slope[2]), (ground - goal[1]) * slope[1] / level),
                    mover.radius,
                )
                goal, last, pushed, depth, was_near = (
                    plus(goal, push, 1.0),
                    push,
                    pushed + norm(push),
                    math.inf,
                    True,
                )
                continue
            elif ground > goal[1] - TOLERANCE * mover.radius:
                normal = slope
        depth, push, is_near = deepest_contact(query, mover, feet)
        was_near |= is_near
        if depth <= TOLERANCE * mover.radius:
            break
        if push[1] == 0:
            if depth > mover.radius and not is_near:  # It is inside a box, and just leaves.
                start, goal = plus(start, push, 1.0), plus(goal, push, 1.0)
                continue
            push = _along(last, push, mover.radius)
            goal, last, pushed = plus(goal, push, 1.0), push, pushed + norm(push)
        elif push[1] < 0 and goal[1] + push[1] >= start[1] - TOLERANCE * mover.radius and not is_firm:
            goal = plus(goal, push, 1.0)
        else:
            break
    if is_firm and mover.step_height < feet[1] - max(start[1], goal[1]) - 1e-4 * mover.height:
        run = math.hypot(feet[0] - start[0], feet[2] - start[2])
        if feet[1] - start[1] > mover.step_height + run * mover.steepest and body != 0:
            depth = math.inf
    if was_near and depth < math.inf:
        end = feet[0], max(start[1], feet[1]), feet[2]
        if _is_barred(query, mover, start, end, mover.lift) or (
            pushed > mover.radius / 2 and _is_barred(query, mover, start, end, mover.lift + mover.radius)
        ):
            depth = math.inf
    return feet, depth, normal, body, is_firm


@compiled
def take_step(query: Query, mover: MoverRecord, start: Vector, step: Vector, snap: float) -> Outcome:
    """The whole step if it is free, or else the first that is of: level, aslant, upright, and none at all."""
    x, y, z = step
    allowed, outcome = TOLERANCE * mover.radius, (start, math.inf, ORIGIN, 0, False)
    for attempt in range(5):
        if attempt == 1:  # One that is stuck already may move, as long as it gets no deeper.
            allowed = max(allowed, deepest_contact(query, mover, start)[0] * (1 + 1e-6))
            if outcome[1] <= allowed:
                break
            step = x, 0.0, z
        elif attempt in (2, 3):
            turn = math.sqrt(3) * (5 - 2 * attempt)
            step = (x + turn * z) / 4, y, (z - turn * x) / 4
        elif attempt == 4:
            step = 0.0, y, 0.0
        if attempt == 0 or (y != 0 if attempt == 1 else x != 0 or z != 0):
            outcome = _try_step(query, mover, start, step, snap)
            if outcome[1] <= allowed:
                break
    if outcome[1] <= allowed:
        return outcome
    return start, allowed, ORIGIN, 0, False


@compiled
def sweep(query: Query, mover: MoverRecord, feet: Vector, shift: Vector) -> Vector:
    """Moves the capsule as far as walls and ceilings let it, with no regard for the ground."""
    strides = norm(shift) / longest_stride(mover)
    if not strides < _MOST_STRIDES:
        return plus(feet, shift, 1.0)
    count = math.ceil(strides)
    for _ in range(count):
        feet = take_step(query, mover, feet, scaled(shift, 1 / count), -1.0)[0]
    return feet


@inlined
def _stand(mover: MoverRecord, start: Vector, feet: Vector, normal: Vector, fall: float) -> None:
    """What the slopes before and after do not explain of the rise is a stair, which the body eases over."""
    step, before = (
        (feet[0] - start[0], 0.0, feet[2] - start[2]),
        (mover.normal_x, mover.normal_y, mover.normal_z),
    )
    rise, new = feet[1] - start[1], -dot(normal, step) / normal[1]
    old = -dot(before, step) / before[1] if mover.grounded and before[1] > 0 else fall
    stair = rise - min(max(rise, min(old, new)), max(old, new))
    if mover.is_placed and 1e-4 * mover.height < abs(stair) <= 1.01 * mover.lift:
        mover.sunk = min(max(mover.sunk + stair, -1.5 * mover.step_height), 1.5 * mover.step_height)


@compiled
def advance(mover: MoverRecord, start: Vector, stride: Vector, dt: float) -> Vector:
    """Walks a stride over stairs and slopes, or else falls. One that rises or sinks holds off gravity."""
    before, snap, fall = mover.climb, mover.lift, stride[1]
    if not mover.grounded or fall > 0:
        # On a steep slope, only a part of gravity pulls down along it.
        pull = mover.gravity * dt * (1 - mover.normal_y**2 if mover.normal_y < mover.least_normal else 1.0)
        mover.climb = 0.0 if fall else max(before - pull, -FASTEST_FALL * mover.height)
        snap, fall = 0.0, fall or dt * (before + mover.climb) / 2
    elif fall < 0:
        fall = 0.0
    feet, _, normal, body, is_firm = take_step(
        query_of(mover), mover, start, (stride[0], fall, stride[2]), snap
    )
    missed = feet[1] - start[1] - fall
    if fall > 0 and missed < -1e-6 * fall:  # The head has met a ceiling.
        mover.climb = min(mover.climb, 0.0)
    is_wedged = (
        not is_firm
        and feet[1] == start[1]
        and (fall < 0 or (mover.grounded and feet == start and norm(stride) > 0))
    )
    stands = is_wedged or (is_firm and mover.climb <= 0)
    if is_firm:
        _stand(mover, start, feet, normal, fall)
    if stands:
        if not mover.grounded and before * before > 2 * _SOFT_LANDING * mover.gravity * mover.height:
            mover.landing_speed = max(mover.landing_speed, abs(before + mover.climb) / 2)
        mover.climb = 0.0
    if is_wedged:
        normal = UP
    else:
        mover.ground_entity, mover.ground_row = (
            (body_at(body).entity, body_at(body).row) if body and stands else (0, 0)
        )
    mover.grounded = stands
    mover.normal_x, mover.normal_y, mover.normal_z = normal if normal[1] > 0 else UP
    if mover.sunk:
        passed = dt / _EASING + norm(stride) / (_EASING_RUN * mover.lift)
        mover.sunk = mover.sunk * math.exp(-passed) if abs(mover.sunk) > 1e-12 * mover.height else 0.0
    return feet
