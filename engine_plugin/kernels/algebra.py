"""Single vectors and quaternions (x y z w) as tuples, for kernels."""

import math
from typing import TypeAlias

from engine_plugin.kernels.compiling import compiled, inlined
from engine_plugin.kernels.memory import Address
from engine_plugin.kernels.records import transform_at

Vector: TypeAlias = tuple[float, float, float]
Quaternion: TypeAlias = tuple[float, float, float, float]
Placement: TypeAlias = tuple[Vector, Quaternion, Vector]  # translation, rotation, scale

IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


@inlined
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation `b` followed by the rotation `a`."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


@inlined
def inverse(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


@inlined
def unit_rotation(q: Quaternion) -> Quaternion:
    """`q` at length 1. Zero, NaN and infinity give the identity."""
    x, y, z, w = q
    length = math.sqrt(x * x + y * y + z * z + w * w)
    if not 1e-30 < length < math.inf:
        return IDENTITY
    return x / length, y / length, z / length, w / length


@inlined
def rotate(q: Quaternion, v: Vector) -> Vector:
    x, y, z, w = q
    a, b, c = v
    i, j, k = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * i + y * k - z * j, b + w * j + z * i - x * k, c + w * k + x * j - y * i


@inlined
def place(placement: Placement, point: Vector) -> Vector:
    """The point scaled, rotated and translated."""
    (x, y, z), rotation, (sx, sy, sz) = placement
    a, b, c = rotate(rotation, (point[0] * sx, point[1] * sy, point[2] * sz))
    return x + a, y + b, z + c


@inlined
def frame(placement: Placement) -> Quaternion:
    """The rotation that carries turns out of a placement's inner space.

    A mirror is a half turn times -1, and the -1 leaves turns as they are.
    """
    x, y, z = placement[2][0] < 0, placement[2][1] < 0, placement[2][2] < 0
    if x == y == z:
        return placement[1]
    return multiply(placement[1], (1.0 * (y == z), 1.0 * (x == z), 1.0 * (x == y), 0.0))


@compiled
def world_placement(transform: Address) -> Placement:
    """What a Transform holds, or the identity for address 0."""
    if transform == 0:
        return (0.0, 0.0, 0.0), IDENTITY, (1.0, 1.0, 1.0)
    t = transform_at(transform)
    return (t.x, t.y, t.z), unit_rotation((t.qx, t.qy, t.qz, t.qw)), (t.sx, t.sy, t.sz)
