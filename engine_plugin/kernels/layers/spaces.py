"""Joints in model space, in one walk up the hierarchy."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    Placement,
    Quaternion,
    Vector,
    cross,
    dot,
    frame,
    inverse,
    minus,
    multiply,
    place,
    unit_rotation,
    world_placement,
)
from engine_plugin.kernels.groups import find_group
from engine_plugin.kernels.joints import parent_of, read_local, write_local
from engine_plugin.kernels.layers.common import rotation_in, vector_in
from engine_plugin.kernels.records import ROTATION, TRANSLATION, SkeletonRecord, rig_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Address

ORIGIN: Vector = (0.0, 0.0, 0.0)

# What a layer aims at.
NOTHING, POINT, FOLLOWED = range(3)


@inlined
def placement_of(skeleton: SkeletonRecord, joint: int) -> Placement:
    """`local_placement` without a call."""
    blocks, block, lane = rig_at(skeleton.rig).blocks, joint >> 4, joint & 15
    rotations, rotation = find_group(skeleton, block)
    positions, position = find_group(skeleton, blocks + block)
    scales, scale = find_group(skeleton, 2 * blocks + block)
    return (
        vector_in(positions, position + lane),
        rotation_in(rotations, rotation + lane),
        vector_in(scales, scale + lane),
    )


@compiled
def locate(skeleton: Address, joint: int, point: Vector) -> tuple[Vector, Quaternion]:
    """A point of the joint's own space in model space, and the joint's rotation there. -1 is the model."""
    rotation, own = IDENTITY, True
    while joint >= 0:
        local = placement_of(skeleton_at(skeleton), joint)
        point, rotation = place(local, point), multiply(local[1] if own else frame(local), rotation)
        joint, own = parent_of(skeleton, joint), False
    return point, unit_rotation(rotation)


@compiled
def turn_in_model(skeleton: Address, joint: int, rotation: Quaternion, turn: Quaternion) -> None:
    """Turns a joint that has `rotation` in model space by a turn of that space."""
    own = multiply(inverse(rotation), multiply(turn, rotation))
    write_local(
        skeleton, ROTATION, joint, unit_rotation(multiply(read_local(skeleton, ROTATION, joint), own))
    )


@compiled
def move_in_model(skeleton: Address, joint: int, step: Vector) -> None:
    """Moves a joint. Nothing happens under a scale of zero, or for a step that is not finite."""
    parent = parent_of(skeleton, joint)
    origin = locate(skeleton, parent, ORIGIN)[0]
    a = minus(locate(skeleton, parent, (1.0, 0.0, 0.0))[0], origin)
    b = minus(locate(skeleton, parent, (0.0, 1.0, 0.0))[0], origin)
    c = minus(locate(skeleton, parent, (0.0, 0.0, 1.0))[0], origin)
    volume = dot(a, cross(b, c))
    x, y, z, _ = read_local(skeleton, TRANSLATION, joint)
    x += dot(step, cross(b, c)) / volume
    y += dot(step, cross(c, a)) / volume
    z += dot(step, cross(a, b)) / volume
    if abs(x) + abs(y) + abs(z) < 1e18:
        write_local(skeleton, TRANSLATION, joint, (x, y, z, 0.0))


@inlined
def aim_point(mode: int, followed: Address, point: Vector, offset: Vector) -> Vector:
    """Where a target is in the world. NaN, if there is none."""
    if mode == POINT:
        return point
    if mode == FOLLOWED and followed:
        return place(world_placement(followed), offset)
    return math.nan, math.nan, math.nan
