"""Turned boxes in the world, and the rays and capsules that meet them."""

import ctypes
import math

from engine_plugin.kernels.algebra import (
    Vector,
    inverse,
    minus,
    multiply,
    norm,
    place,
    plus,
    rotate,
    scaled,
    unit_rotation,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs

BOX_SIZE = 10  # numbers: the centre, the half extents, and the rotation as x y z w

UP: Vector = (0.0, 1.0, 0.0)
_DOWN: Vector = (0.0, -1.0, 0.0)
_HALVINGS = 20


@record
class BoxRow(Record):
    boxes: Address  # float64: those of one collider, in model space.
    index: int  # Which of them this is.
    transform: Address
    entity: int


@record
class BoxesRecord(Record):
    """All boxes of a level. It is replaced whole when a collider comes or goes."""

    count: int
    rows: Address  # BoxRows
    placed: Address  # float64: each in the world, as of the latest `place_boxes`.
    near: Address  # int64: room for a list of them.


@record
class LevelRecord(Record):
    boxes: Address
    floor: float  # It is minus infinity if there is none.


box_row_at = accessor(BoxRow)
boxes_at = accessor(BoxesRecord)
level_at = accessor(LevelRecord)
_ROW_BYTES = ctypes.sizeof(BoxRow)


@inlined
def open_level(level: Address) -> tuple[Doubles, Longs]:
    """The placed boxes, and room for a list of them."""
    boxes = boxes_at(level_at(level).boxes)
    return doubles_at(boxes.placed, BOX_SIZE * boxes.count), longs_at(boxes.near, boxes.count)


@inlined
def owner_of(level: Address, box: int) -> int:
    return box_row_at(boxes_at(level_at(level).boxes).rows + _ROW_BYTES * box).entity


@compiled
def turned(boxes: Doubles, box: int, vector: Vector, inward: bool) -> Vector:
    """A direction taken into the box's own axes, or out of them."""
    at = box * BOX_SIZE + 6
    rotation = boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3]
    return rotate(inverse(rotation) if inward else rotation, vector)


@inlined
def _own(boxes: Doubles, box: int, point: Vector) -> Vector:
    return turned(boxes, box, minus(point, vector_at(boxes, box * BOX_SIZE)), True)


@inlined
def _axis(number: int) -> Vector:
    return 1.0 * (number == 0), 1.0 * (number == 1), 1.0 * (number == 2)


@compiled
def place_boxes(level: Address) -> None:
    """Brings each box into the world. One that its Transform would shear stays a box."""
    listed, boxes = boxes_at(level_at(level).boxes), open_level(level)[0]
    for box in range(listed.count):
        row = box_row_at(listed.rows + _ROW_BYTES * box)
        shape, world = (
            doubles_at(row.boxes + 8 * BOX_SIZE * row.index, BOX_SIZE),
            world_placement(row.transform),
        )
        (sx, sy, sz), at = world[2], box * BOX_SIZE
        boxes[at], boxes[at + 1], boxes[at + 2] = place(world, vector_at(shape, 0))
        for axis in range(3):
            x, y, z = turned(shape, 0, _axis(axis), False)
            boxes[at + 3 + axis] = shape[3 + axis] * norm((x * sx, y * sy, z * sz))
        # Seen in a mirror, a turn goes the other way about the axes that lie in the glass.
        x, y, z = math.copysign(1, sy * sz), math.copysign(1, sx * sz), math.copysign(1, sx * sy)
        own = shape[6] * x, shape[7] * y, shape[8] * z, shape[9]
        boxes[at + 6], boxes[at + 7], boxes[at + 8], boxes[at + 9] = unit_rotation(multiply(world[1], own))


@compiled
def cast(boxes: Doubles, box: int, origin: Vector, way: Vector, margin: float) -> tuple[float, Vector]:
    """How far a ray goes to a box grown by `margin`, and the normal there. From inside, it misses."""
    start, along = _own(boxes, box, origin), turned(boxes, box, way, True)
    enters, leaves, face = -math.inf, math.inf, UP
    for axis in range(3):
        half = boxes[box * BOX_SIZE + 3 + axis] + margin
        if abs(along[axis]) > 1e-12:
            side = -math.copysign(1, along[axis])
            near = (side * half - start[axis]) / along[axis]
            leaves = min(leaves, (-side * half - start[axis]) / along[axis])
            if near > enters:
                enters, face = near, scaled(_axis(axis), side)
        elif not abs(start[axis]) <= half:
            return math.inf, UP
    return (enters if 0 <= enters <= leaves else math.inf), turned(boxes, box, face, False)


@compiled
def ground_under(boxes: Doubles, chosen: Longs, point: Vector, floor: float) -> tuple[float, Vector]:
    """The height of the first surface below a point, and its normal. The floor counts from below it too."""
    height, normal = floor, UP
    for listed in range(len(chosen)):
        distance, face = cast(boxes, chosen[listed], point, _DOWN, 0.0)
        if point[1] - distance > height:
            height, normal = point[1] - distance, face
    return height, normal


@compiled
def _gap(boxes: Doubles, box: int, point: Vector) -> Vector:
    """From the nearest point of the box to this one."""
    (x, y, z), (a, b, c) = _own(boxes, box, point), vector_at(boxes, box * BOX_SIZE + 3)
    nearest = min(max(x, -a), a), min(max(y, -b), b), min(max(z, -c), c)
    return turned(boxes, box, minus((x, y, z), nearest), False)


@compiled
def capsule_gap(boxes: Doubles, box: int, bottom: Vector, length: float) -> tuple[Vector, Vector]:
    """The point of an upright segment that is nearest to the box, and the gap from the box to it."""
    low, high, point, gap = 0.0, length, bottom, UP
    for _ in range(_HALVINGS):  # the distance is convex, and the gap tells which way it falls
        point = plus(bottom, UP, (low + high) / 2)
        gap = _gap(boxes, box, point)
        if abs(gap[1]) <= 1e-9 * length:
            break
        low, high = (low, (low + high) / 2) if gap[1] > 0 else ((low + high) / 2, high)
    return point, gap


@compiled
def way_out(boxes: Doubles, box: int, point: Vector) -> tuple[Vector, float]:
    """For a point inside the box: the level direction to its nearest side, and how far that is."""
    own, best, way = _own(boxes, box, point), math.inf, _axis(0)
    for axis in range(3):
        x, _, z = turned(boxes, box, scaled(_axis(axis), math.copysign(1, own[axis])), False)
        level = math.hypot(x, z)
        distance = (boxes[box * BOX_SIZE + 3 + axis] - abs(own[axis])) / level
        if level > 0.1 and distance < best:
            best, way = distance, (x / level, 0.0, z / level)
    return way, best


@compiled
def boxes_but(level: Address, entity: int) -> int:
    """Lists the boxes that are not this entity's in the level's room for that, and counts them."""
    near, count = open_level(level)[1], 0
    for box in range(len(near)):
        if owner_of(level, box) != entity:
            near[count] = box
            count += 1
    return count


@compiled
def heights_below(level: Address, ignore: int, below: float, xs: Doubles, zs: Doubles) -> None:
    """Replaces each x with the height of the ground at (x, z), or with NaN. The boxes must be placed."""
    boxes, near = open_level(level)
    chosen = near[: boxes_but(level, ignore)]
    for at in range(len(xs)):
        height = ground_under(boxes, chosen, (xs[at], below, zs[at]), level_at(level).floor)[0]
        xs[at] = height if height > -math.inf else math.nan


@kernel
def place_level(level: Address) -> None:
    place_boxes(level)


@kernel
def find_heights(level: Address, ignore: int, below: float, xs: Doubles, zs: Doubles) -> None:
    heights_below(level, ignore, below, xs, zs)


@kernel
def first_hit(level: Address, ignore: int, ray: Doubles, margin: float) -> tuple[float, int]:
    """How far a ray (origin, unit direction) goes, and the entity whose box it meets or -1."""
    boxes, near = open_level(level)
    chosen = near[: boxes_but(level, ignore)]
    best, found = math.inf, -1
    for listed in range(len(chosen)):
        box, origin, way = chosen[listed], vector_at(ray, 0), vector_at(ray, 3)
        distance = cast(boxes, box, origin, way, margin)[0]
        if distance == math.inf and margin > 0:  # it may start within the margin
            distance = max(cast(boxes, box, origin, way, 0.0)[0] - margin, 0.0)
        if distance < best:
            best, found = distance, owner_of(level, box)
    return best, found
