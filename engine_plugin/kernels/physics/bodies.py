"""A level as kernels see it. A *body* is one box, or one placed mesh, of a collider."""

import ctypes
import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    Placement,
    Quaternion,
    Vector,
    inverse,
    norm,
    place,
    rotate,
    world_placement,
)
from engine_plugin.kernels.physics.boxes import BOX_SIZE, axis_of, placed_box
from engine_plugin.kernels.physics.tree import (
    BOUNDS_SIZE,
    NOWHERE,
    build,
    refit,
    root_corners,
    tree_at,
)
from engine_plugin.kernels.physics.triangles import Triangle, own_triangle
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record, singles_at
from engine_plugin.kernels.runtime.types import Address, Doubles, Singles

ALL_LAYERS, FLOOR_LAYER = 2**32 - 1, 1
# What a query sees: a level, two entities that it leaves out or 0, and the layers that count.
Query: TypeAlias = tuple[Address, int, int, int]

_ROUNDING = 1e-6  # Bounds are padded by this share of their coordinates.
_FLATTEST = 1e-9  # A scale of 0 on one axis counts as this share of the largest.


@record
class ColliderRecord(Record):
    layers: int
    box_count: int  # It is 0 for a mesh.
    boxes: Address  # float64, in model space.


@record
class MeshRecord(Record):
    tree: Address
    triangles: Address  # float32: three corners each, in the order of the tree's items.
    columns: Address


@record
class ColliderRow(Record):
    collider: Address
    mesh: Address  # That of a unit cube, for boxes.
    transform: Address
    entity: int


@record
class BodyRecord(Record):
    # Its placement in the world, laid out as a Transform is.
    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float
    sx: float
    sy: float
    sz: float
    mesh: Address
    collider: Address
    entity: int
    row: int  # That of its collider.
    is_box: bool


@record
class BodiesRecord(Record):
    """All that is solid. It is replaced whole when a collider comes or goes."""

    row_count: int
    rows: Address  # ColliderRows
    transforms: Address  # Two TransformRecords a row: as last placed, and as of the movers' last tick.
    bodies: Address  # BodyRecords
    bounds: Address  # float32: the box around each body.
    tree: Address
    scratch: Address  # For building that.
    area: float  # That of the tree when it was built.
    is_placed: bool
    is_moving: bool  # Some collider has moved since the movers' last tick.


@record
class LevelRecord(Record):
    bodies: Address
    floor: float  # It is minus infinity if there is none.


collider_at, mesh_at, row_at = accessor(ColliderRecord), accessor(MeshRecord), accessor(ColliderRow)
body_at, bodies_at, level_at = accessor(BodyRecord), accessor(BodiesRecord), accessor(LevelRecord)
BODY_BYTES, TRANSFORM_SIZE = ctypes.sizeof(BodyRecord), 10
_ROW_BYTES = ctypes.sizeof(ColliderRow)


@inlined
def collider_row(level: Address, row: int) -> Address:
    return bodies_at(level_at(level).bodies).rows + _ROW_BYTES * row


@inlined
def transform_of_body(level: Address, body: Address) -> Address:
    """That of its entity. It is 0 for the body 0, which is the floor."""
    return row_at(collider_row(level, body_at(body).row)).transform if body else 0


@inlined
def former_transform(level: Address, row: int) -> Address:
    """Where a collider was in the movers' last tick."""
    return bodies_at(level_at(level).bodies).transforms + 8 * TRANSFORM_SIZE * (2 * row + 1)


@inlined
def level_tree(level: Address) -> Address:
    return bodies_at(level_at(level).bodies).tree


@inlined
def seen_body(query: Query, item: int) -> Address:
    """The body that is this item of the level's tree, or 0 if the query leaves it out."""
    bodies = bodies_at(level_at(query[0]).bodies)
    tree = tree_at(bodies.tree)
    address: Address = bodies.bodies + BODY_BYTES * longs_at(tree.order, tree.items)[item]
    body = body_at(address)
    is_seen = (
        body.entity != query[1]
        and body.entity != query[2]
        and collider_at(body.collider).layers & query[3] != 0
    )
    return address if is_seen and body.qw == body.qw else 0


@inlined
def placement_of_body(body: BodyRecord) -> Placement:
    return (body.x, body.y, body.z), (body.qx, body.qy, body.qz, body.qw), (body.sx, body.sy, body.sz)


@inlined
def open_mesh(body: BodyRecord) -> tuple[Address, Singles]:
    """Its tree and its triangles."""
    mesh = mesh_at(body.mesh)
    return mesh.tree, singles_at(mesh.triangles, 9 * tree_at(mesh.tree).items)


@inlined
def world_triangle(world: Placement, triangles: Singles, item: int) -> Triangle:
    a, b, c = own_triangle(triangles, item)
    return place(world, a), place(world, b), place(world, c)


@compiled
def turned_extents(rotation: Quaternion, half: Vector) -> Vector:
    """Those of the upright box around a turned one."""
    x = y = z = 0.0
    for axis in range(3):
        a, b, c = rotate(rotation, axis_of(axis))
        x, y, z = x + abs(a * half[axis]), y + abs(b * half[axis]), z + abs(c * half[axis])
    return x, y, z


@inlined
def own_extents(world: Placement, half: Vector) -> Vector:
    """Those of an upright box of the world, in a body's own space."""
    x, y, z = half if world[1][3] == 1 else turned_extents(inverse(world[1]), half)
    return x / abs(world[2][0]), y / abs(world[2][1]), z / abs(world[2][2])


@compiled
def _place_body(body: BodyRecord, world: Placement, bounds: Singles, at: int) -> None:
    """A body with a broken Transform gets a NaN in `qw`, and is nowhere."""
    sx, sy, sz = world[2]
    least = _FLATTEST * norm(world[2])
    scale = (
        sx if abs(sx) > least else least,
        sy if abs(sy) > least else least,
        sz if abs(sz) > least else least,
    )
    (body.x, body.y, body.z), (body.qx, body.qy, body.qz, body.qw) = world[0], world[1]
    body.sx, body.sy, body.sz = scale
    low, high = root_corners(open_mesh(body)[0])
    middle = place(world, ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (low[2] + high[2]) / 2))
    half = turned_extents(
        world[1], (sx * (high[0] - low[0]) / 2, sy * (high[1] - low[1]) / 2, sz * (high[2] - low[2]) / 2)
    )
    pad = _ROUNDING * (norm(middle) + norm(half))
    is_sound = pad < 1e12 and least > 0
    for axis in range(3):
        bounds[at + axis] = middle[axis] - half[axis] - pad if is_sound else NOWHERE
        bounds[at + 3 + axis] = middle[axis] + half[axis] + pad if is_sound else -NOWHERE
    if not is_sound:
        body.qw = math.nan


@inlined
def has_moved(transform: Address, copy: Address) -> bool:
    now, then, moved = doubles_at(transform, TRANSFORM_SIZE), doubles_at(copy, TRANSFORM_SIZE), False
    for cell in range(TRANSFORM_SIZE):
        moved |= now[cell] != then[cell]
    return moved


@compiled
def remember_transforms(level: Address) -> None:
    """Ends a tick of the movers."""
    bodies = bodies_at(level_at(level).bodies)
    transforms = doubles_at(bodies.transforms, 2 * TRANSFORM_SIZE * bodies.row_count)
    for at in range(0, len(transforms) * bodies.is_moving, 2 * TRANSFORM_SIZE):
        for cell in range(at, at + TRANSFORM_SIZE):
            transforms[cell + TRANSFORM_SIZE] = transforms[cell]
    bodies.is_moving = False


@compiled
def place_bodies(level: Address) -> None:
    """Brings each body to where its Transform is now. Every query of the level needs that first."""
    bodies = bodies_at(level_at(level).bodies)
    tree, index, is_new = tree_at(bodies.tree), 0, not bodies.is_placed
    bounds, moved = singles_at(bodies.bounds, BOUNDS_SIZE * tree.items), is_new
    for number in range(bodies.row_count):
        row = row_at(collider_row(level, number))
        collider = collider_at(row.collider)
        last = bodies.transforms + 16 * TRANSFORM_SIZE * number
        if is_new or (row.transform != 0 and has_moved(row.transform, last)):
            for cell in range(TRANSFORM_SIZE if row.transform else 0):
                doubles_at(last, TRANSFORM_SIZE)[cell] = doubles_at(row.transform, TRANSFORM_SIZE)[cell]
            moved, world = True, world_placement(row.transform)
            shapes = doubles_at(collider.boxes, BOX_SIZE * collider.box_count)
            for box in range(max(collider.box_count, 1)):
                body = body_at(bodies.bodies + BODY_BYTES * (index + box))
                body.mesh, body.collider, body.entity, body.row = row.mesh, row.collider, row.entity, number
                body.is_box = collider.box_count > 0
                own = placed_box(shapes, BOX_SIZE * box, world) if body.is_box else world
                _place_body(body, own, bounds, BOUNDS_SIZE * (index + box))
        index += max(collider.box_count, 1)
    if not moved:
        return
    order, sorted_bounds = longs_at(tree.order, tree.items), singles_at(tree.bounds, len(bounds))
    for item in range(tree.items):
        order[item] = item if is_new else order[item]
        for cell in range(BOUNDS_SIZE):
            sorted_bounds[BOUNDS_SIZE * item + cell] = bounds[BOUNDS_SIZE * order[item] + cell]
    if is_new or refit(tree) > 1.5 * bodies.area:
        bodies.area = build(tree, 1, bodies.scratch)
    bodies.is_placed = bodies.is_moving = True
    if is_new:
        remember_transforms(level)


@kernel
def place_level(level: Address) -> None:
    place_bodies(level)


@kernel
def read_solids(level: Address, rows: Doubles) -> None:
    """Writes each body's placement, and then its layers."""
    for index in range(len(rows) // (TRANSFORM_SIZE + 1)):
        address, at = (
            bodies_at(level_at(level).bodies).bodies + BODY_BYTES * index,
            (TRANSFORM_SIZE + 1) * index,
        )
        for cell in range(TRANSFORM_SIZE):
            rows[at + cell] = doubles_at(address, TRANSFORM_SIZE)[cell]
        rows[at + TRANSFORM_SIZE] = collider_at(body_at(address).collider).layers
