"""Reading and writing single joints.

Model space is never stored: a read walks up from the joint, so it sees every earlier write.
"""

import numpy as np

from engine_plugin.kernels.algebra import (
    IDENTITY,
    Placement,
    Quaternion,
    Vector,
    frame,
    inverse,
    multiply,
    place,
    unit_rotation,
    world_placement,
)
from engine_plugin.kernels.groups import find_group, own_group, placement_of, touch
from engine_plugin.kernels.records import ROTATION, rig_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import longs_at
from engine_plugin.kernels.runtime.types import LANES, Address, Doubles

JOINT_SPACE, PARENT_SPACE, MODEL_SPACE, WORLD_SPACE = range(4)


@inlined
def parent_of(skeleton: Address, joint: int) -> int:
    rig = rig_at(skeleton_at(skeleton).rig)
    return longs_at(rig.parents, rig.joint_count)[joint]  # type: ignore[no-any-return]


@inlined
def read_local(skeleton: Address, kind: int, index: int) -> Quaternion:
    """One property of a joint, or a morph weight in x. Only a rotation has a w."""
    state = skeleton_at(skeleton)
    pose, start = find_group(state, kind * rig_at(state.rig).blocks + (index >> 4))
    at = start + (index & 15)
    w = np.float64(pose[at + 3 * LANES]) if kind == ROTATION else 0.0
    return np.float64(pose[at]), np.float64(pose[at + LANES]), np.float64(pose[at + 2 * LANES]), w


@inlined
def write_local(skeleton: Address, kind: int, index: int, value: Quaternion) -> None:
    """Sets one property of a joint for this tick. A rotation must have length 1; others ignore w."""
    state = skeleton_at(skeleton)
    if state.held:
        return
    pose, start = own_group(state, kind * rig_at(state.rig).blocks + (index >> 4))
    at = start + (index & 15)
    pose[at], pose[at + LANES], pose[at + 2 * LANES] = value[0], value[1], value[2]
    if kind == ROTATION:
        pose[at + 3 * LANES] = value[3]
    touch(state)


@compiled
def local_placement(skeleton: Address, joint: int) -> Placement:
    """`placement_of`, as a call."""
    return placement_of(skeleton_at(skeleton), joint)


@compiled
def to_model(skeleton: Address, joint: int, point: Vector) -> Vector:
    """A point of the joint's own space in model space. Joint -1 is the model."""
    while joint >= 0:
        point = place(local_placement(skeleton, joint), point)
        joint = parent_of(skeleton, joint)
    return point


@compiled
def parent_frame(skeleton: Address, joint: int) -> Quaternion:
    """The rotation from the space of the joint's parent to model space, mirrors allowed for."""
    rotation = IDENTITY
    joint = parent_of(skeleton, joint)
    while joint >= 0:
        rotation = multiply(frame(local_placement(skeleton, joint)), rotation)
        joint = parent_of(skeleton, joint)
    return rotation


@compiled
def space_frame(skeleton: Address, transform: Address, joint: int, space: int) -> Quaternion:
    """The rotation from the space of the joint's parent to `space`."""
    if space == JOINT_SPACE:
        return inverse(local_placement(skeleton, joint)[1])
    if space == PARENT_SPACE:
        return IDENTITY
    rotation = parent_frame(skeleton, joint)
    return multiply(frame(world_placement(transform)), rotation) if space == WORLD_SPACE else rotation


@compiled
def turn(skeleton: Address, joint: int, rotation: Quaternion, outward: Quaternion) -> None:
    """Turns a joint about its own position. `outward` leads from its parent's space to that of `rotation`."""
    in_parent = multiply(multiply(inverse(outward), rotation), outward)
    turned = unit_rotation(multiply(in_parent, local_placement(skeleton, joint)[1]))
    write_local(skeleton, ROTATION, joint, turned)


@compiled
def read_placed(
    skeleton: Address, transform: Address, joint: int, space: int, axes: bool, out: Doubles, at: int
) -> None:
    """Writes the joint's origin in `space`, with `axes` the tips of its three axes, and then its rotation."""
    local = local_placement(skeleton, joint)
    for column in range(4 if axes else 1):
        point = place(local, (1.0 * (column == 1), 1.0 * (column == 2), 1.0 * (column == 3)))
        if space >= MODEL_SPACE:
            point = to_model(skeleton, parent_of(skeleton, joint), point)
        if space == WORLD_SPACE:
            point = place(world_placement(transform), point)
        out[at + 3 * column], out[at + 3 * column + 1], out[at + 3 * column + 2] = point
    rotation = multiply(space_frame(skeleton, transform, joint, space), local[1])
    out[at + 12], out[at + 13], out[at + 14], out[at + 15] = rotation
