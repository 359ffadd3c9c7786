"""Capsules on joints, and rays against the bodies that they make up."""

import ctypes
import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    UP,
    Vector,
    direction,
    dot,
    minus,
    norm,
    place,
    plus,
    position_of,
    rotate,
    scaled,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.joints import to_model
from engine_plugin.kernels.physics.casting import HIT_SIZE
from engine_plugin.kernels.records import transform_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import CACHE_LINE, Record, accessor, doubles_at, prefetch, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows
from engine_plugin.kernels.spaces import locate_evenly

PLACED_SIZE = 7  # A placed capsule is its two ends and its radius.
_ROWS_AHEAD = 16


@record
class ShapeRecord(Record):
    joint: int  # It is -1 for the model.
    start_x: float  # The ends are in the joint's own space.
    start_y: float
    start_z: float
    end_x: float  # A plane's is one unit of the model along its normal.
    end_y: float
    end_z: float
    radius: float  # In the model's units. It is 0 for a plane.


@record
class ShapesRecord(Record):
    count: int
    shapes: Address  # ShapeRecords
    scratch: Address  # float64: room to place them all.


@record
class TargetRecord(Record):
    layers: int


@record
class TargetRow(Record):
    component: Address
    shapes: Address
    skeleton: Address
    transform: Address
    entity: int
    reach: float  # No pose takes a shape further from the origin, in the model's units,
    hub: int
    span: float  # nor further than this from the joint that carries them all.


shape_at, shapes_at, target_at = accessor(ShapeRecord), accessor(ShapesRecord), accessor(TargetRecord)
_SHAPE_BYTES = ctypes.sizeof(ShapeRecord)


@inlined
def shape_address(shapes: ShapesRecord, index: int) -> Address:
    return shapes.shapes + _SHAPE_BYTES * index


@compiled
def place_shapes(skeleton: Address, transform: Address, shapes: ShapesRecord, placed: Doubles) -> None:
    """In the world, or for the Transform 0 in model space."""
    world, joint, (origin, rotation, scale) = world_placement(transform), -1, (ORIGIN, IDENTITY, 1.0)
    for index in range(shapes.count):
        shape, at = shape_at(shape_address(shapes, index)), PLACED_SIZE * index
        start, end = (shape.start_x, shape.start_y, shape.start_z), (shape.end_x, shape.end_y, shape.end_z)
        if shape.joint != joint:
            joint, (origin, rotation, scale) = shape.joint, locate_evenly(skeleton, shape.joint)
        if scale:
            start, end = (
                plus(origin, rotate(rotation, start), scale),
                plus(origin, rotate(rotation, end), scale),
            )
        else:
            start, end = to_model(skeleton, joint, start), to_model(skeleton, joint, end)
        placed[at], placed[at + 1], placed[at + 2] = place(world, start)
        placed[at + 3], placed[at + 4], placed[at + 5] = place(world, end)
        placed[at + 6] = shape.radius * norm(world[2]) / math.sqrt(3)


@kernel
def read_shapes(skeleton: Address, transform: Address, shapes: Address, placed: Doubles) -> None:
    place_shapes(skeleton, transform, shapes_at(shapes), placed)


@inlined
def from_line(placed: Doubles, at: int, point: Vector) -> Vector:
    """From the nearest place on a placed capsule's line to a point."""
    start = vector_at(placed, at)
    line, way = minus(vector_at(placed, at + 3), start), minus(point, start)
    return plus(way, line, -min(max(dot(way, line) / (dot(line, line) + 1e-300), 0.0), 1.0))


@inlined
def _entry(offset: Vector, way: Vector, radius: float) -> float:
    """When a point that starts at `offset` and moves by `way` comes within `radius` of the origin."""
    speed, closing = dot(way, way), -dot(offset, way)
    square = closing * closing - speed * (dot(offset, offset) - radius * radius)
    return (closing - math.sqrt(square)) / speed if square >= 0 and closing > 0 else math.inf


@compiled
def _ray_to_capsule(placed: Doubles, at: int, origin: Vector, way: Vector, radius: float) -> float:
    """The ray starts outside it."""
    start, end = minus(origin, vector_at(placed, at)), minus(origin, vector_at(placed, at + 3))
    axis = direction(minus(start, end), UP)
    side = _entry(plus(start, axis, -dot(start, axis)), plus(way, axis, -dot(way, axis)), radius)
    if side >= 0 and 0 <= dot(plus(start, way, side), axis) <= norm(minus(start, end)):
        return side
    return min(_entry(start, way, radius), _entry(end, way, radius))


@compiled
def _cast(shapes: ShapesRecord, ray: Doubles, radius: float, is_margin: bool, hit: Doubles) -> int:
    """Improves on `hit`, and gives the shape that did so or -1."""
    placed, origin, way, found = (
        doubles_at(shapes.scratch, PLACED_SIZE * shapes.count),
        vector_at(ray, 0),
        vector_at(ray, 3),
        -1,
    )
    for index in range(shapes.count):
        at = PLACED_SIZE * index
        gap, whole = from_line(placed, at, origin), placed[at + 6] + radius
        if norm(gap) > whole:
            distance = _ray_to_capsule(placed, at, origin, way, whole)
        elif is_margin or radius == 0:
            distance = (
                0.0
                if norm(gap) > placed[at + 6]
                and _ray_to_capsule(placed, at, origin, way, placed[at + 6]) < math.inf
                else math.inf
            )
        else:
            distance = 0.0 if dot(gap, way) < 0 else math.inf
        if distance < hit[0] and distance <= ray[6]:
            centre = plus(origin, way, distance)
            normal = direction(from_line(placed, at, centre), scaled(way, -1.0))
            hit[0], found = distance, index
            hit[1], hit[2], hit[3] = plus(
                minus(centre, from_line(placed, at, centre)), normal, placed[at + 6]
            )
            hit[4], hit[5], hit[6] = normal
    return found


@inlined
def _passes(origin: Vector, way: Vector, length: float, centre: Vector, radius: float) -> bool:
    offset = minus(centre, origin)
    gap = plus(offset, way, -min(max(dot(offset, way), 0.0), length))
    return dot(gap, gap) <= radius * radius


@inlined
def _ray_at(rays: Doubles, hits: Doubles, index: int) -> tuple[Vector, Vector, float]:
    """Its origin and direction, and how far it gets by now."""
    length = min(rays[7 * index + 6], hits[HIT_SIZE * index])
    return vector_at(rays, 7 * index), vector_at(rays, 7 * index + 3), length


@inlined
def _scale_of(transform: Address) -> float:
    if transform == 0:
        return 1.0
    t = transform_at(transform)
    return max(abs(t.sx), abs(t.sy), abs(t.sz))


@compiled
def _cast_at_body(
    row: TargetRow,
    rays: Doubles,
    radius: float,
    is_margin: bool,
    hits: Doubles,
    entities: Longs,
    joints: Longs,
) -> None:
    shapes, centre, scale = shapes_at(row.shapes), position_of(row.transform), _scale_of(row.transform)
    hub = place(world_placement(row.transform), to_model(row.skeleton, row.hub, ORIGIN))
    is_placed = False
    for index in range(len(entities)):
        origin, way, length = _ray_at(rays, hits, index)
        if not _passes(origin, way, length, centre, row.reach * scale + radius):
            continue
        if not _passes(origin, way, length, hub, row.span * scale + radius):
            continue
        if not is_placed:
            placed = doubles_at(shapes.scratch, PLACED_SIZE * shapes.count)
            place_shapes(row.skeleton, row.transform, shapes, placed)
            is_placed = True
        found = _cast(shapes, rays[7 * index :], radius, is_margin, hits[HIT_SIZE * index :])
        if found >= 0:
            entities[index], joints[index] = row.entity, shape_at(shape_address(shapes, found)).joint


@kernel
def cast_at_bodies(
    rows: Rows[TargetRow],
    ignore: int,
    layers: int,
    rays: Doubles,
    radius: float,
    is_margin: bool,
    hits: Doubles,
    entities: Longs,
    joints: Longs,
) -> None:
    """Improves on what `cast_rays` has found. Only a body that some ray comes near is posed."""
    if len(entities) == 0:
        return
    # All rays stay within `spread` of the first, so one test rules most bodies out.
    (origin, way, length), spread = _ray_at(rays, hits, 0), 0.0
    for index in range(1, len(entities)):
        start, _, other_length = _ray_at(rays, hits, index)
        spread = max(spread, norm(minus(start, origin)) + other_length)
    for number in range(len(rows)):
        row, later = rows[number], rows[min(number + _ROWS_AHEAD, len(rows) - 1)].transform
        prefetch(later)
        prefetch(later + CACHE_LINE)
        reach = row.reach * _scale_of(row.transform) + radius + spread
        if (
            _passes(origin, way, length, position_of(row.transform), reach)
            and row.entity != ignore
            and target_at(row.component).layers & layers
        ):
            _cast_at_body(row, rays, radius, is_margin, hits, entities, joints)
            length = _ray_at(rays, hits, 0)[2]
