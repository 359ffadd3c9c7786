"""Turned boxes. A box is a placement, whose scale is its half extents."""

import math

from engine_plugin.kernels.algebra import (
    UP,
    Placement,
    Vector,
    inverse,
    minus,
    multiply,
    norm,
    place,
    rotate,
    scaled,
    unit_rotation,
    vector_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Doubles

BOX_SIZE = 10  # A collider stores the centre, the half extents, and the rotation as x y z w.


@inlined
def axis_of(number: int) -> Vector:
    return 1.0 * (number == 0), 1.0 * (number == 1), 1.0 * (number == 2)


@compiled
def placed_box(shapes: Doubles, at: int, world: Placement) -> Placement:
    """A collider's box in the world. One that its Transform would shear stays a box."""
    (sx, sy, sz), turn = world[2], (shapes[at + 6], shapes[at + 7], shapes[at + 8], shapes[at + 9])
    (a, b, c), (d, e, f), (g, h, i) = (
        rotate(turn, axis_of(0)),
        rotate(turn, axis_of(1)),
        rotate(turn, axis_of(2)),
    )
    half = (
        shapes[at + 3] * norm((a * sx, b * sy, c * sz)),
        shapes[at + 4] * norm((d * sx, e * sy, f * sz)),
        shapes[at + 5] * norm((g * sx, h * sy, i * sz)),
    )
    # Seen in a mirror, a turn goes the other way about the axes that lie in the glass.
    x, y, z = math.copysign(1, sy * sz), math.copysign(1, sx * sz), math.copysign(1, sx * sy)
    own = turn[0] * x, turn[1] * y, turn[2] * z, turn[3]
    return place(world, vector_at(shapes, at)), unit_rotation(multiply(world[1], own)), half


@compiled
def ray_to_box(box: Placement, origin: Vector, way: Vector, margin: float) -> tuple[float, Vector]:
    """How far a ray goes to a box grown by `margin`, and the normal there. From inside, it misses."""
    start, along = rotate(inverse(box[1]), minus(origin, box[0])), rotate(inverse(box[1]), way)
    enters, leaves, face = -math.inf, math.inf, UP
    for axis in range(3):
        half = box[2][axis] + margin
        if abs(along[axis]) > 1e-12:
            side = -math.copysign(1, along[axis])
            near = (side * half - start[axis]) / along[axis]
            leaves = min(leaves, (-side * half - start[axis]) / along[axis])
            if near > enters:
                enters, face = near, scaled(axis_of(axis), side)
        elif not abs(start[axis]) <= half:
            return math.inf, UP
    return (enters if 0 <= enters <= leaves else math.inf), rotate(box[1], face)


@compiled
def way_out(box: Placement, point: Vector) -> tuple[Vector, float]:
    """For a point inside the box: the level direction to its nearest side, and how far that is. Else -1."""
    own, best, way = rotate(inverse(box[1]), minus(point, box[0])), math.inf, axis_of(0)
    for axis in range(3):
        if not abs(own[axis]) <= box[2][axis]:
            return way, -1.0
        x, _, z = rotate(box[1], scaled(axis_of(axis), math.copysign(1, own[axis])))
        level = math.hypot(x, z)
        distance = (box[2][axis] - abs(own[axis])) / level
        if level > 0.1 and distance < best:
            best, way = distance, (x / level, 0.0, z / level)
    return way, best
