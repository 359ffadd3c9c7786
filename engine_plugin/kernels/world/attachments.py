"""Placing entities at the joints of others."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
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
from engine_plugin.kernels.layers.spaces import ORIGIN, locate
from engine_plugin.kernels.records import SCALE, transform_at
from engine_plugin.kernels.runtime.compiling import Table, compiled, kernel
from engine_plugin.kernels.runtime.memory import Address, Record, accessor, record

# Columns of a table of attachments. JOINT is -1 for the parent's Transform. REST is a skeleton at rest.
SOCKET, CHILD, PARENT, SKELETON, REST, JOINT = range(6)
SOCKET_COLUMNS = 6


@record
class SocketRecord(Record):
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


socket_at = accessor(SocketRecord)


@compiled
def _volume(skeleton: Address, joint: int) -> float:
    volume = 1.0
    while joint >= 0:
        x, y, z, _ = read_local(skeleton, SCALE, joint)
        volume *= x * y * z
        joint = parent_of(skeleton, joint)
    return abs(volume)


@kernel
def place_attachments(sockets: Table) -> None:
    for row in range(len(sockets)):
        socket, joint = socket_at(sockets[row, SOCKET]), sockets[row, JOINT]
        world = world_placement(sockets[row, PARENT])
        position, rotation = locate(sockets[row, SKELETON], joint, ORIGIN)
        if socket.upright:
            rotation = multiply(rotation, inverse(locate(sockets[row, REST], joint, ORIGIN)[1]))
        rotation = multiply(frame(world), rotation)

        volume = world[2][0] * world[2][1] * world[2][2]
        sign, size = math.copysign(1.0, volume), 1.0
        if socket.scales:  # only by how far the joint is from its scale at rest, which may be 0.01
            at_rest = _volume(sockets[row, REST], joint)
            size = abs(volume * (_volume(sockets[row, SKELETON], joint) / at_rest if at_rest else 1.0)) ** (
                1 / 3
            )
        position = plus(place(world, position), rotate(rotation, (socket.x, socket.y, socket.z)), sign * size)
        if not norm(position) + size < math.inf:
            continue
        rotation = multiply(rotation, (socket.qx, socket.qy, socket.qz, socket.qw))
        # Under a mirror, all but the child's own x axis can point where they should.
        rotation = multiply(rotation, (1.0, 0.0, 0.0, 0.0) if sign < 0 else IDENTITY)
        child = transform_at(sockets[row, CHILD])
        child.x, child.y, child.z = position
        child.qx, child.qy, child.qz, child.qw = unit_rotation(rotation)
        if socket.scales:
            child.sx, child.sy, child.sz = (
                sign * size * socket.scale,
                size * socket.scale,
                size * socket.scale,
            )
