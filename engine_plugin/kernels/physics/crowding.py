"""Keeps movers out of each other."""

import math

from engine_plugin.kernels.algebra import Vector, direction, dot, minus, norm, plus, scaled
from engine_plugin.kernels.physics.mover import MoverRecord, MoverRow, longest_stride, mover_at, query_of
from engine_plugin.kernels.physics.moving import feet_of, put_down
from engine_plugin.kernels.physics.stepping import TOLERANCE, advance, sweep
from engine_plugin.kernels.physics.tree import (
    BOUNDS_SIZE,
    NOWHERE,
    build,
    leaf_items,
    next_in_box,
    tree_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import longs_at, singles_at
from engine_plugin.kernels.runtime.types import Address, Rows

_PASSES = 4
_GOLDEN_ANGLE = 2.39996  # Movers on the very same spot part in directions this far apart.


@compiled
def _shove(mover: MoverRecord, shift: Vector) -> Vector:
    """Walks it aside, and returns how far the level has let it."""
    start = feet_of(mover)
    feet = sweep(query_of(mover), mover, start, shift) if not mover.grounded else start
    count = math.ceil(norm(shift) / longest_stride(mover)) * mover.grounded
    for _ in range(min(count, 16)):
        feet = advance(mover, feet, scaled(shift, 1 / count), 0.0)
    put_down(mover, feet)
    return minus(feet, start)


@compiled
def _hinder(mover: MoverRecord, shift: Vector, dt: float) -> None:
    """One that walks into another does not get on, and its speed says so."""
    if mover.speed > 0:
        own = mover.velocity_x - mover.carry_x, 0.0, mover.velocity_z - mover.carry_z
        kept = min(max(1 + dot(shift, own) / (dt * mover.speed * mover.speed), 0.0), 1.0)
        mover.velocity_x, _, mover.velocity_z = plus((mover.carry_x, 0.0, mover.carry_z), own, kept)
        mover.speed *= kept


@compiled
def _part(one: MoverRecord, other: MoverRecord, dt: float) -> bool:
    """Each that keeps apart gives way by half. What a wall takes from one falls to the other."""
    x, y, z = minus(feet_of(one), feet_of(other))
    overlap = one.radius + other.radius - math.hypot(x, z)
    if not (overlap > TOLERANCE * one.radius and -one.height < y < other.height):
        return False
    before, other_before = feet_of(one), feet_of(other)
    angle = _GOLDEN_ANGLE * (one.entity + 2 * other.entity)
    away = direction((x, 0.0, z), (math.sin(angle), 0.0, math.cos(angle)))
    overlap -= dot(_shove(one, scaled(away, overlap / (1 + other.keep_apart))), away)
    if other.keep_apart:
        overlap += dot(_shove(other, scaled(away, -overlap)), away)
        if overlap > TOLERANCE * one.radius:
            _shove(one, scaled(away, overlap))
    _hinder(one, minus(feet_of(one), before), dt)
    _hinder(other, minus(feet_of(other), other_before), dt)
    return True


@kernel
def keep_apart(movers: Rows[MoverRow], address: Address, scratch: Address, dt: float) -> None:
    """`address` is a tree with room for all the movers."""
    tree = tree_at(address)
    bounds, order = singles_at(tree.bounds, BOUNDS_SIZE * tree.items), longs_at(tree.order, tree.items)
    for row in range(len(movers)):
        mover = mover_at(movers[row].component)
        feet, order[row], reach = feet_of(mover), row, 1.5 * mover.radius  # They move while the tree stands.
        for axis in range(3):
            low, high = (0.0, mover.height) if axis == 1 else (-reach, reach)
            is_sound = norm(feet) < 1e17 and mover.is_placed
            bounds[BOUNDS_SIZE * row + axis] = feet[axis] + low if is_sound else NOWHERE
            bounds[BOUNDS_SIZE * row + 3 + axis] = feet[axis] + high if is_sound else -NOWHERE
    build(tree, 4, scratch)
    for _ in range(_PASSES):
        has_parted = False
        for row in range(len(movers)):
            mover = mover_at(movers[row].component)
            if not (mover.keep_apart and mover.is_placed):
                continue
            feet, radius = feet_of(mover), mover.radius
            low_corner, high_corner = (
                minus(feet, (radius, 0.0, radius)),
                plus(feet, (radius, mover.height, radius), 1.0),
            )
            leaf = next_in_box(address, 0, low_corner, high_corner)
            while leaf >= 0:
                for item in leaf_items(address, leaf):
                    other = mover_at(movers[order[item]].component)
                    if order[item] > row or not other.keep_apart:
                        has_parted |= _part(mover, other, dt)
                leaf = next_in_box(address, leaf + 1, low_corner, high_corner)
        if not has_parted:
            break
