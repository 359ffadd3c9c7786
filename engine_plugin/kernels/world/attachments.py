"""Placing entities at the joints of others."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    frame,
    inverse,
    multiply,
    norm,
    place,
    plus,
    rotate,
    unit_rotation,
    world_placement,
)
from engine_plugin.kernels.joints import parent_of, read_local
from engine_plugin.kernels.records import SCALE, transform_at
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Longs, Rows
from engine_plugin.kernels.spaces import locate


@record
class AttachmentRow(Record):
    attachment: Address
    transform: Address  # The child's.
    parent: Address  # The parent's Transform.
    parent_skeleton: Address
    parent_at_rest: Address  # A skeleton of the same rig.
    socket: Address  # For a Grip, the palm.
    joint: int  # -1 stands for the parent's Transform.
    depth: int  # How many entities the child hangs from.


@record
class AttachmentRecord(Record):
    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float
    scale: float
    scales: bool
    upright: bool  # its axes are the model's when the joint is at rest


@record
class SocketRecord(Record):
    """A place and a rotation in a joint's own space."""

    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float


attachment_at, socket_at = accessor(AttachmentRecord), accessor(SocketRecord)


@compiled
def _volume(skeleton: Address, joint: int) -> float:
    volume = 1.0
    while joint >= 0:
        x, y, z, _ = read_local(skeleton, SCALE, joint)
        volume *= x * y * z
        joint = parent_of(skeleton, joint)
    return abs(volume)


@kernel
def place_attachments(attachments: Rows[AttachmentRow], chosen: Longs) -> None:
    """Places the `chosen` rows, in that order."""
    for listed in range(len(chosen)):
        row = attachments[chosen[listed]]
        offset, joint = attachment_at(row.attachment), row.joint
        world = world_placement(row.parent)
        point, turn = ORIGIN, IDENTITY
        if row.socket:
            palm = socket_at(row.socket)
            point, turn = (palm.x, palm.y, palm.z), (palm.qx, palm.qy, palm.qz, palm.qw)
        position, rotation = locate(row.parent_skeleton, joint, point)
        rotation = multiply(rotation, turn)
        if offset.upright:
            rotation = multiply(rotation, inverse(locate(row.parent_at_rest, joint, ORIGIN)[1]))
        rotation = multiply(frame(world), rotation)

        volume = world[2][0] * world[2][1] * world[2][2]
        sign, size = math.copysign(1.0, volume), 1.0
        if offset.scales:  # only by how far the joint is from its scale at rest, which may be 0.01
            at_rest = _volume(row.parent_at_rest, joint)
            size = abs(volume * (_volume(row.parent_skeleton, joint) / at_rest if at_rest else 1.0)) ** (
                1 / 3
            )
        position = plus(place(world, position), rotate(rotation, (offset.x, offset.y, offset.z)), sign * size)
        if not norm(position) + size < math.inf:
            continue
        rotation = multiply(rotation, (offset.qx, offset.qy, offset.qz, offset.qw))
        # Under a mirror, all but the child's own x axis can point where they should.
        rotation = multiply(rotation, (1.0, 0.0, 0.0, 0.0) if sign < 0 else IDENTITY)
        child = transform_at(row.transform)
        child.x, child.y, child.z = position
        child.qx, child.qy, child.qz, child.qw = unit_rotation(rotation)
        if offset.scales:
            child.sx, child.sy, child.sz = (
                sign * size * offset.scale,
                size * offset.scale,
                size * offset.scale,
            )
