"""What a mover's capsule touches, and what its feet stand on."""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Vector,
    direction,
    dot,
    minus,
    norm,
    plus,
    scaled,
    unplace,
)
from engine_plugin.kernels.physics.bodies import (
    Query,
    body_at,
    level_tree,
    mesh_at,
    open_mesh,
    own_extents,
    placement_of_body,
    seen_body,
    world_triangle,
)
from engine_plugin.kernels.physics.boxes import way_out
from engine_plugin.kernels.physics.casting import ground_under
from engine_plugin.kernels.physics.columns import is_clear
from engine_plugin.kernels.physics.mover import MoverRecord
from engine_plugin.kernels.physics.tree import leaf_items, next_in_box
from engine_plugin.kernels.physics.triangles import (
    Triangle,
    normal_of,
    overlaps_box,
    own_triangle,
    segment_gap,
)
from engine_plugin.kernels.runtime.compiling import compiled
from engine_plugin.kernels.runtime.types import Address

# How deep the deepest thing is in the capsule, the move that frees the capsule of it, and whether any
# triangle is near. The move is level, or straight down under a ceiling, or straight up on a peak.
Contact: TypeAlias = tuple[float, Vector, bool]

_SKIN = 1.05  # A wall within this many radii is touched.
_CEILING = 0.3  # A face is a ceiling if the sine of its tilt is less.
_PROBE = 0.5  # The ground is felt for this many radii to the side.


@compiled
def _is_stair(query: Query, mover: MoverRecord, feet: Vector, point: Vector, gap: Vector) -> bool:
    """Whether a point belongs to a stair further up, which the feet will come to step by step."""
    level = math.hypot(gap[0], gap[2])
    if not (
        mover.grounded
        and point[1] - feet[1] <= mover.step_height + 1.1 * level * mover.steepest
        and level > 0
    ):
        return False
    before = plus(plus(point, (gap[0], 0.0, gap[2]), 0.2 * mover.radius / level), UP, 1e-3 * mover.height)
    ground, normal, _ = ground_under(query, before, mover.step_height + 2e-3 * mover.height)
    return ground > feet[1] + 1e-3 * mover.height and normal[1] >= mover.least_normal


@compiled
def _way_free(mover: MoverRecord, triangle: Triangle, gap: Vector, is_face: bool) -> Vector:
    (x, y, z), distance, radius = gap, norm(gap), mover.radius
    if distance < 1e-9 * radius:  # The triangle cuts right through.
        x, y, z = direction(normal_of(triangle), UP)
        return scaled(direction((x, 0.0, z), UP) if abs(y) < 0.9 else UP, radius)
    level = math.hypot(x, z)
    if level < (_CEILING if is_face else 0.05) * distance:
        return 0.0, (radius - distance) * distance / y, 0.0
    length = (radius - distance) * distance / level if is_face else math.sqrt(radius * radius - y * y) - level
    return x * length / level, 0.0, z * length / level


@compiled
def deepest_contact(query: Query, mover: MoverRecord, feet: Vector) -> Contact:
    """It also notes the wall: of the nearest ones that oppose the wish, that which does so most."""
    radius, wish = mover.radius, (mover.wish_x, 0.0, mover.wish_z)
    bottom, length = plus(feet, UP, mover.lift + radius), max(mover.height - 2 * radius - mover.lift, 0.0)
    middle, half = plus(bottom, UP, length / 2), (_SKIN * radius, length / 2 + _SKIN * radius, _SKIN * radius)
    depth, move, is_near, wall, wall_distance = 0.0, ORIGIN, False, ORIGIN, math.inf
    level, low, high = level_tree(query[0]), minus(middle, half), plus(middle, half, 1.0)
    place = next_in_box(level, 0, low, high)
    while place >= 0:
        address = seen_body(query, leaf_items(level, place).start)
        place = next_in_box(level, place + 1, low, high)
        if address == 0:
            continue
        body = body_at(address)
        world, (tree, triangles) = placement_of_body(body), open_mesh(body)
        if body.is_box:
            away, inside = way_out(world, middle)
            if 0 <= inside < math.inf:
                return radius + inside, scaled(away, radius + inside), False
        centre, extents = unplace(world, middle), own_extents(world, half)
        own_low, own_high = minus(centre, extents), plus(centre, extents, 1.0)
        if is_clear(mesh_at(body.mesh).columns, triangles, own_low, own_high):
            continue
        leaf = next_in_box(tree, 0, own_low, own_high)
        while leaf >= 0:
            for item in leaf_items(tree, leaf):
                if not overlaps_box(own_triangle(triangles, item), own_low, own_high):
                    continue
                triangle, is_near = world_triangle(world, triangles, item), True
                point, gap, is_face = segment_gap(triangle, bottom, length, _SKIN * radius)
                distance = norm(gap)
                if not distance < _SKIN * radius or (
                    gap[1] > 0 and _is_stair(query, mover, feet, point, gap)
                ):
                    continue
                if radius - distance > depth:
                    depth, move = radius - distance, _way_free(mover, triangle, gap, is_face)
                away = direction((gap[0], 0.0, gap[2]), ORIGIN)
                is_upright = abs(gap[1]) < (mover.least_normal if is_face and gap[1] > 0 else 0.95) * distance
                # The edges within a flat wall are further than the wall, and must not turn a walk along it.
                bar = 0.0 if distance < wall_distance - 1e-4 * radius else dot(wall, wish)
                if is_upright and distance < wall_distance + 1e-4 * radius and dot(away, wish) < bar:
                    wall, wall_distance = away, distance
            leaf = next_in_box(tree, leaf + 1, own_low, own_high)
    mover.wall_x, mover.wall_z = wall[0], wall[2]
    return depth, move, is_near


@compiled
def find_footing(
    query: Query, mover: MoverRecord, top: Vector, depth: float
) -> tuple[float, Vector, Address, bool]:
    """`ground_under`, and whether one can stand there.

    One also stands over a crack, on the bevel of a step, and at the bottom of a steep groove.
    """
    height, normal, body = ground_under(query, top, depth)
    if height > -math.inf and normal[1] >= mover.least_normal:
        return height, normal, body, True
    reach = _PROBE * mover.radius
    if height > -math.inf:
        downhill = direction((normal[0], 0.0, normal[2]), ORIGIN)
        for along in (-reach, -2 * reach, reach):
            other, slope, _ = ground_under(query, plus(top, downhill, along), depth)
            if other >= height + 1e-4 * reach and (along > 0 or slope[1] >= mover.least_normal):
                return height, UP, body, True
    elif mover.grounded or mover.climb <= 0:
        for side in ((reach, 0.0, 0.0), (0.0, 0.0, reach), (0.7 * reach, 0.0, 0.7 * reach)):
            one, slope, under = ground_under(query, plus(top, side, 1.0), depth)
            if one > -math.inf and slope[1] >= mover.least_normal:
                other, other_slope, _ = ground_under(query, minus(top, side), depth)
                if other > -math.inf and other_slope[1] >= mover.least_normal:
                    return (one + other) / 2, slope, under, True
    return height, normal, body, False
