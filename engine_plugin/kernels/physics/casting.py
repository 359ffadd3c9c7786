"""Rays and spheres through a level."""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Vector,
    direction,
    dot,
    norm,
    plus,
    rotate,
    scaled,
    unplace,
    vector_at,
)
from engine_plugin.kernels.physics.bodies import (
    FLOOR_LAYER,
    BodyRecord,
    Query,
    body_at,
    level_at,
    level_tree,
    mesh_at,
    open_mesh,
    placement_of_body,
    seen_body,
    world_triangle,
)
from engine_plugin.kernels.physics.boxes import ray_to_box, way_out
from engine_plugin.kernels.physics.columns import drop_in_column
from engine_plugin.kernels.physics.tree import (
    NOWHERE,
    leaf_items,
    next_in_box,
    next_on_ray,
    reciprocals,
    root_corners,
    tree_at,
)
from engine_plugin.kernels.physics.triangles import (
    normal_of,
    own_triangle,
    ray_to_triangle,
    segment_gap,
    sphere_to_triangle,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Singles

# How far it went or infinity, the normal, the body or 0 for the floor, and whether it met a triangle's back.
Hit: TypeAlias = tuple[float, Vector, Address, bool]

HIT_SIZE = 7  # `cast_rays` writes the distance, the point and the normal.
DOWN: Vector = (0.0, -1.0, 0.0)
_SLIVER = 1e-9  # Bounds count as this much larger for a ray, by the size of its coordinates.


@compiled
def ray_to_body(address: Address, origin: Vector, way: Vector, reach: float) -> Hit:
    """`way` is a unit vector, here and below."""
    body = body_at(address)
    world = placement_of_body(body)
    if body.is_box:
        distance, normal = ray_to_box(world, origin, way, 0.0)
        return distance if distance <= reach else math.inf, normal, address, False
    (tree, triangles), found = open_mesh(body), -1
    start, along = unplace(world, origin), unplace((ORIGIN, world[1], world[2]), way)
    inverses, sliver = reciprocals(along), _SLIVER * (abs(start[0]) + abs(start[1]) + abs(start[2])) + 1e-20
    leaf = next_on_ray(tree, 0, start, inverses, (sliver, sliver, sliver), reach)
    while leaf >= 0:
        for item in leaf_items(tree, leaf):
            distance = ray_to_triangle(own_triangle(triangles, item), start, along)
            if distance <= reach and distance < math.inf:
                reach, found = distance, item
        leaf = next_on_ray(tree, leaf + 1, start, inverses, (sliver, sliver, sliver), reach)
    return _hit(address, triangles, found, way, reach)


@inlined
def _hit(address: Address, triangles: Singles, item: int, way: Vector, distance: float) -> Hit:
    if item < 0:
        return math.inf, UP, address, False
    body, (x, y, z) = body_at(address), normal_of(own_triangle(triangles, item))
    normal = direction(rotate(placement_of_body(body)[1], (x / body.sx, y / body.sy, z / body.sz)), UP)
    is_back = dot(normal, way) > 0
    return distance, scaled(normal, -1.0 if is_back else 1.0), address, is_back


@inlined
def _drop_to_body(address: Address, origin: Vector, reach: float) -> Hit:
    """`ray_to_body` for a ray straight down."""
    body = body_at(address)
    if body.qx == 0 and body.qz == 0 and not body.is_box:
        start, triangles = unplace(placement_of_body(body), origin), open_mesh(body)[1]
        is_known, distance, item = drop_in_column(
            mesh_at(body.mesh).columns, triangles, start, -body.sy, reach
        )
        if is_known:
            return _hit(address, triangles, item, DOWN, distance)
    return ray_to_body(address, origin, DOWN, reach)


@compiled
def cast_ray(query: Query, origin: Vector, way: Vector, reach: float) -> Hit:
    """The first body within `reach`. The floor is left to the caller."""
    tree, inverses, best = level_tree(query[0]), reciprocals(way), (math.inf, UP, 0, False)
    leaf = next_on_ray(tree, 0, origin, inverses, ORIGIN, reach)
    while leaf >= 0:
        body = seen_body(query, leaf_items(tree, leaf).start)
        if body:
            hit = ray_to_body(body, origin, way, reach)
            if hit[0] < best[0]:
                best, reach = hit, hit[0]
        leaf = next_on_ray(tree, leaf + 1, origin, inverses, ORIGIN, reach)
    return best


@compiled
def _sphere_to_body(
    body: BodyRecord, origin: Vector, way: Vector, radius: float, reach: float, is_margin: bool
) -> tuple[float, Vector]:
    """A sphere that starts in touch stops at once if it would go deeper. A margin then goes by its ray."""
    world, best, normal = placement_of_body(body), math.inf, UP
    if body.is_box and (is_margin or way_out(world, origin)[1] >= 0):
        best, normal = ray_to_box(world, origin, way, radius)
        if best == math.inf:
            best, normal = ray_to_box(world, origin, way, 0.0)
            best = max(best - radius, 0.0)
        return best, normal
    tree, triangles = open_mesh(body)
    start, inverses = unplace(world, origin), reciprocals(unplace((ORIGIN, world[1], world[2]), way))
    margin = radius / abs(body.sx), radius / abs(body.sy), radius / abs(body.sz)
    leaf = next_on_ray(tree, 0, start, inverses, margin, reach)
    while leaf >= 0:
        for item in leaf_items(tree, leaf):
            triangle = world_triangle(world, triangles, item)
            gap = segment_gap(triangle, origin, 0.0, radius)[1]
            if not norm(gap) < radius:
                distance, facing = sphere_to_triangle(triangle, origin, way, radius)
            elif is_margin:
                distance, facing = (
                    max(ray_to_triangle(triangle, origin, way) - radius, 0.0),
                    direction(gap, UP),
                )
            else:
                distance, facing = 0.0 if dot(gap, way) < -1e-9 * radius else math.inf, direction(gap, UP)
            if distance < best:
                best, normal, reach = distance, facing, min(distance, reach)
        leaf = next_on_ray(tree, leaf + 1, start, inverses, margin, reach)
    return best, normal


@compiled
def _cast_sphere(
    query: Query, origin: Vector, way: Vector, radius: float, reach: float, is_margin: bool
) -> Hit:
    tree, inverses, best = level_tree(query[0]), reciprocals(way), (math.inf, UP, 0, False)
    margin = scaled((1.0, 1.0, 1.0), math.sqrt(3) * radius)  # The corner of a grown box reaches this far.
    leaf = next_on_ray(tree, 0, origin, inverses, margin, reach)
    while leaf >= 0:
        body = seen_body(query, leaf_items(tree, leaf).start)
        if body:
            distance, normal = _sphere_to_body(body_at(body), origin, way, radius, reach, is_margin)
            if distance < best[0] and distance <= reach:
                best, reach = (distance, normal, body, False), distance
        leaf = next_on_ray(tree, leaf + 1, origin, inverses, margin, reach)
    return best


@inlined
def floor_of(query: Query) -> float:
    return level_at(query[0]).floor if query[3] & FLOOR_LAYER else -math.inf


@compiled
def ground_under(query: Query, point: Vector, depth: float) -> tuple[float, Vector, Address]:
    """The first surface within `depth` below a point: its height or minus infinity, its normal and its body.

    The floor counts from below it too.
    """
    return _find_ground(query, point, depth)


@compiled
def height_under(query: Query, point: Vector, depth: float) -> tuple[float, Address]:
    """`ground_under`, without the time for the normal."""
    height, _, body = _find_ground(query, point, depth)
    return height, body


@inlined
def _find_ground(query: Query, point: Vector, depth: float) -> tuple[float, Vector, Address]:
    tree, low, distance, normal, body = (
        level_tree(query[0]),
        plus(point, DOWN, min(depth, NOWHERE)),
        math.inf,
        UP,
        0,
    )
    leaf = next_in_box(tree, 0, low, point)
    while leaf >= 0:
        address = seen_body(query, leaf_items(tree, leaf).start)
        if address:
            hit = _drop_to_body(address, point, min(depth, distance))
            if hit[0] < distance:
                distance, normal, body, _ = hit
        leaf = next_in_box(tree, leaf + 1, low, point)
    floor = floor_of(query)
    if floor >= max(point[1] - distance, point[1] - depth) and not (floor == point[1] - distance and body):
        return floor, UP, 0
    return point[1] - distance, normal, body


@kernel
def find_heights(level: Address, ignore: int, layers: int, xs: Doubles, ys: Doubles, zs: Doubles) -> None:
    """Replaces each y with the height of the ground under that point, or with NaN."""
    highest = root_corners(level_tree(level))[1][1] if tree_at(level_tree(level)).count else 0.0
    top = highest + 1.0 + 1e-6 * abs(highest)
    for at in range(len(xs)):
        height = height_under((level, ignore, 0, layers), (xs[at], min(ys[at], top), zs[at]), math.inf)[0]
        ys[at] = height if height > -math.inf else math.nan


@kernel
def cast_rays(
    level: Address,
    ignore: int,
    layers: int,
    rays: Doubles,
    radius: float,
    is_margin: bool,
    hits: Doubles,
    entities: Longs,
) -> None:
    """A ray is its origin, its unit direction and its reach. An entity is -1 for the floor, or for a miss."""
    query = level, ignore, 0, layers
    for index in range(len(entities)):
        origin, way, reach = vector_at(rays, 7 * index), vector_at(rays, 7 * index + 3), rays[7 * index + 6]
        if radius > 0:
            distance, normal, body, _ = _cast_sphere(query, origin, way, radius, reach, is_margin)
        else:
            distance, normal, body, _ = cast_ray(query, origin, way, reach)
        above = origin[1] - floor_of(query)
        to_floor = max(above - radius, 0.0) / -way[1] if way[1] < 0 and above >= 0 else math.inf
        if to_floor < distance and to_floor <= reach:
            distance, normal, body = to_floor, UP, 0
        at, point = HIT_SIZE * index, plus(plus(origin, way, distance), normal, -radius)
        hits[at], entities[index] = distance, body_at(body).entity if body else -1
        for axis in range(3):
            hits[at + 1 + axis] = point[axis] if distance < math.inf else math.nan
            hits[at + 4 + axis] = normal[axis] if distance < math.inf else math.nan
