"""What happens to a mover between its ticks: platforms carry it, doors push it, and the game puts it down."""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    direction,
    dot,
    minus,
    norm,
    place,
    plus,
    rotate,
    scaled,
    unplace,
    world_placement,
)
from engine_plugin.kernels.layers.common import wrapped
from engine_plugin.kernels.physics.bodies import (
    bodies_at,
    body_at,
    collider_row,
    former_transform,
    has_moved,
    level_at,
    level_tree,
    row_at,
    seen_body,
    transform_of_body,
)
from engine_plugin.kernels.physics.casting import DOWN, cast_ray, ground_under, ray_to_body
from engine_plugin.kernels.physics.mover import MoverRecord, query_of
from engine_plugin.kernels.physics.stepping import FASTEST_FALL, sweep
from engine_plugin.kernels.physics.tree import leaf_items, next_in_box
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Address

_FARTHEST = 2.0  # A collider that moves more heights than this in a tick has been teleported.
_THICKEST = 1.2  # A closed shape that is thinner than this many heights is a wall, and not a room.


@inlined
def yaw_of(rotation: Quaternion) -> float:
    x, _, z = rotate(rotation, (0.0, 0.0, 1.0))
    return math.atan2(x, z)


@compiled
def collider_yaw(rotation: Quaternion) -> float:
    """How far a collider is turned about Y, whichever of its axes is upright."""
    x, y, z, w = rotation
    return 2 * math.atan2(y, w) if y * y + w * w > 0.01 else -2 * math.atan2(z, x)


@compiled
def _platform(mover: MoverRecord, feet: Vector) -> Address:
    """The Transform of the collider that it stood on, or 0."""
    count = bodies_at(level_at(mover.level).bodies).row_count
    if (
        mover.ground_entity == 0
    ):  # It has been restored, and takes what is under it if that has the anchor near.
        body = ground_under(query_of(mover), plus(feet, UP, mover.lift), 2 * mover.lift)[2]
        world = world_placement(transform_of_body(mover.level, body))
        if (
            body
            and norm(minus(place(world, (mover.anchor_x, mover.anchor_y, mover.anchor_z)), feet))
            < mover.height
        ):
            mover.ground_entity, mover.ground_row = body_at(body).entity, body_at(body).row
    for offset in range(count if mover.ground_entity else 0):
        row = row_at(collider_row(mover.level, (mover.ground_row + offset) % count))
        if row.entity == mover.ground_entity:
            return row.transform
    return 0


@compiled
def drop_anchor(mover: MoverRecord, feet: Vector) -> None:
    transform = _platform(mover, feet) if mover.ground_entity else 0
    world = world_placement(transform)
    anchor = unplace(world, feet)
    mover.is_riding = transform != 0 and norm(anchor) < 1e17
    if mover.is_riding:
        (mover.anchor_x, mover.anchor_y, mover.anchor_z), mover.anchor_yaw = anchor, collider_yaw(world[1])


@compiled
def ride(mover: MoverRecord, feet: Vector, dt: float) -> tuple[Vector, float]:
    """Where its platform has taken the feet, and how far it has turned them."""
    transform = _platform(mover, feet) if mover.is_riding else 0
    shift, turn, world = ORIGIN, 0.0, world_placement(transform)
    if transform:
        stood = mover.placed_x, mover.placed_y + mover.sunk, mover.placed_z
        shift = minus(place(world, (mover.anchor_x, mover.anchor_y, mover.anchor_z)), stood)
        turn = wrapped(collider_yaw(world[1]) - mover.anchor_yaw)
        if not 1e-12 * (norm(feet) + norm(world[0])) < norm(shift) < math.inf:
            shift = ORIGIN
    is_teleport = norm(shift) > _FARTHEST * mover.height + FASTEST_FALL * mover.height * dt
    mover.carry_x, mover.carry_y, mover.carry_z = ORIGIN if is_teleport else scaled(shift, 1 / dt)
    if is_teleport:
        return plus(feet, shift, 1.0), turn
    if shift == ORIGIN:
        return feet, turn
    # The platform's own walls are there already, and would be in the way.
    query = mover.level, mover.entity, mover.ground_entity, mover.collides_with
    return sweep(query, mover, plus(feet, UP, shift[1]), (shift[0], 0.0, shift[2])), turn


@compiled
def join_platform(mover: MoverRecord, feet: Vector, share: float) -> Vector:
    """For one that has just landed: the platform carries it for this share of the tick."""
    transform = _platform(mover, feet) if mover.ground_entity else 0
    if transform == 0 or not has_moved(transform, former_transform(mover.level, mover.ground_row)):
        return feet
    before = world_placement(former_transform(mover.level, mover.ground_row))
    x, _, z = minus(place(world_placement(transform), unplace(before, feet)), feet)
    if not math.hypot(x, z) < _FARTHEST * mover.height:
        return feet
    return sweep(query_of(mover), mover, feet, (share * x, 0.0, share * z))


@compiled
def meet_moving(mover: MoverRecord, feet: Vector) -> Vector:
    """A collider that has come too far for the capsule to notice takes the mover along."""
    query, farthest = (
        (mover.level, mover.entity, mover.ground_entity, mover.collides_with),
        _FARTHEST * mover.height,
    )
    tree, half = level_tree(mover.level), (farthest, farthest, farthest)
    low, high = minus(feet, half), plus(feet, half, 1.0)
    leaf = next_in_box(tree, 0, low, high)
    while leaf >= 0:
        body = seen_body(query, leaf_items(tree, leaf).start)
        leaf = next_in_box(tree, leaf + 1, low, high)
        transform = transform_of_body(mover.level, body)
        if transform == 0 or not has_moved(transform, former_transform(mover.level, body_at(body).row)):
            continue
        before, now = (
            world_placement(former_transform(mover.level, body_at(body).row)),
            world_placement(transform),
        )
        for height in (mover.lift, mover.lift + mover.radius, mover.height - mover.radius):
            point = plus(feet, UP, height)
            shift = minus(place(now, unplace(before, point)), point)
            length = norm(shift)
            if not 0 < length < farthest:
                continue
            # Seen from the collider, the point has come this way.
            distance = ray_to_body(body, plus(point, shift, 1.0), scaled(shift, -1 / length), length)[0]
            if distance < math.inf:
                is_lifted = shift[1] > 0.7 * length
                clear = min(distance, 1e-3 * mover.radius if is_lifted else mover.radius)
                others = mover.level, mover.entity, body_at(body).entity, mover.collides_with
                feet = sweep(others, mover, feet, scaled(shift, 1 - (distance - clear) / length))
    return feet


@compiled
def get_clear(mover: MoverRecord, feet: Vector) -> Vector:
    """For feet that the game has put down: onto ground that they are sunk in, or out of a thick wall."""
    query, middle = query_of(mover), plus(feet, UP, mover.height / 2)
    distance, normal, _, is_back = cast_ray(query, middle, DOWN, mover.height / 2 - mover.lift)
    if distance < math.inf and normal[1] >= mover.least_normal:
        return plus(middle, DOWN, distance)
    nearest, thinnest, exit_way, exit_normal = math.inf, math.inf, ORIGIN, ORIGIN
    for line in range(4):
        width = 0.0
        for side in range(2):
            angle = 0.1 + math.pi * (line / 4 + side)
            way = math.sin(angle), 0.0, math.cos(angle)
            distance, normal, _, is_back = cast_ray(query, middle, way, math.inf)
            if not (distance < math.inf and is_back):
                return feet
            width += distance
            if distance * -dot(way, normal) < nearest and abs(normal[1]) < 0.9:
                nearest, exit_way, exit_normal = distance * -dot(way, normal), scaled(way, distance), normal
        thinnest = min(thinnest, width)
    if thinnest > _THICKEST * mover.height or nearest == math.inf:
        return feet
    outward = direction((-exit_normal[0], 0.0, -exit_normal[2]), ORIGIN)
    return plus(feet, outward, dot(exit_way, outward) + mover.radius)
