"""Turns a mover's wish into a stride."""

import math

from engine_plugin.kernels.algebra import ORIGIN, Vector, direction, dot, minus, norm, plus, scaled
from engine_plugin.kernels.layers.common import wrapped
from engine_plugin.kernels.physics.mover import MoverRecord
from engine_plugin.kernels.runtime.compiling import compiled, inlined

STEP = 1 / 240  # A turn is followed in steps of at most this many seconds.
_HEAD_ON = 0.2  # Within the angle of this sine, a wall stops a walk and does not turn it.


@inlined
def _approach(velocity: Vector, goal: Vector, acceleration: float, dt: float) -> tuple[Vector, Vector]:
    """The velocity after `dt` of speeding towards a goal, and the way covered."""
    gap = minus(goal, velocity)
    time = min(norm(gap) / acceleration, dt)
    reached = plus(velocity, gap, time * acceleration / norm(gap)) if time == dt else goal
    return reached, plus(scaled(plus(velocity, reached, 1.0), time / 2), reached, dt - time)


@inlined
def _turn(mover: MoverRecord, error: float, dt: float) -> float:
    return error * (1 - math.exp(-dt / mover.turn_time)) if mover.turn_time > 0 else error


@compiled
def _walk_ahead(
    mover: MoverRecord, goal: Vector, speed: float, yaw: float, dt: float, step: float
) -> tuple[float, Vector]:
    """It turns to the goal, and moves the way it faces."""
    error = wrapped(math.atan2(goal[0], goal[2]) - yaw) if norm(goal) > 0 else 0.0
    steps, stride = math.ceil(dt / step - 1e-6) if abs(error) > 1e-4 else 1, ORIGIN
    share = _turn(mover, 1.0, dt / max(steps, 1))
    if share == 1:  # It turns at once.
        yaw, error = yaw + error, 0.0
    for _ in range(max(steps, 1)):
        turn = error * share
        wanted = speed * (1 + math.cos(error - turn)) / 2  # It slows for a sharp turn.
        pace, way = _approach(
            (mover.pace, 0.0, 0.0), (wanted, 0.0, 0.0), mover.acceleration, dt / max(steps, 1)
        )
        stride = plus(stride, (math.sin(yaw + turn / 2), 0.0, math.cos(yaw + turn / 2)), way[0])
        mover.pace, yaw, error = pace[0], yaw + turn, error - turn
    return yaw, stride


@compiled
def steer(mover: MoverRecord, yaw: float, dt: float, step: float) -> tuple[float, Vector, float]:
    """Follows the wish, or the wall. Gives the new yaw, the stride, and the speed at the end of that."""
    wish, wall = (mover.wish_x, 0.0, mover.wish_z), (mover.wall_x, 0.0, mover.wall_z)
    goal, side = plus(wish, wall, -min(dot(wish, wall), 0.0)), (mover.side_x, 0.0, mover.side_z)
    is_stopped = norm(goal) < _HEAD_ON * norm(wish)
    if mover.has_face:
        if mover.pace:
            side, mover.pace = plus(side, (math.sin(yaw), 0.0, math.cos(yaw)), mover.pace), 0.0
        side = plus(side, wall, -min(dot(side, wall), 0.0))
        side, stride = _approach(side, ORIGIN if is_stopped else goal, mover.acceleration, dt)
        yaw += _turn(mover, wrapped(mover.face - yaw), dt)
    else:
        slid = ORIGIN
        if side != ORIGIN:  # It has had a `face`, and keeps its momentum.
            ahead = math.sin(yaw), 0.0, math.cos(yaw)
            along = max(dot(side, ahead), 0.0)
            mover.pace += along
            side, slid = _approach(plus(side, ahead, -along), ORIGIN, mover.acceleration, dt)
        yaw, stride = _walk_ahead(
            mover, wish if is_stopped else goal, 0.0 if is_stopped else norm(goal), yaw, dt, step
        )
        stride = plus(stride, slid, 1.0)
    mover.side_x, mover.side_z = side[0], side[2]
    push = mover.push_x, 0.0, mover.push_z
    if push != ORIGIN:  # Only the ground slows a push.
        push, slid = _approach(push, ORIGIN if mover.grounded else push, mover.acceleration, dt)
        stride, mover.push_x, mover.push_z = plus(stride, slid, 1.0), push[0], push[2]
    own = plus(side, push, 1.0)
    return (
        yaw,
        stride,
        norm(plus(own, direction(stride, ORIGIN), mover.pace)) if own != ORIGIN else mover.pace,
    )
