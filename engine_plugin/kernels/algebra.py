"""Single vectors and quaternions (x y z w) as tuples, for kernels."""

import math
from typing import TypeAlias

from engine_plugin.kernels.records import transform_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Address, Doubles

Vector: TypeAlias = tuple[float, float, float]
Quaternion: TypeAlias = tuple[float, float, float, float]
Axes: TypeAlias = tuple[Vector, Vector, Vector]  # the columns of a 3x3 matrix
Placement: TypeAlias = tuple[Vector, Quaternion, Vector]  # translation, rotation, scale

ORIGIN: Vector = (0.0, 0.0, 0.0)
UP: Vector = (0.0, 1.0, 0.0)
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


@inlined
def vector_at(numbers: Doubles, at: int) -> Vector:
    return numbers[at], numbers[at + 1], numbers[at + 2]


@inlined
def quaternion_at(numbers: Doubles, at: int) -> Quaternion:
    return numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3]


@inlined
def put_quaternion(numbers: Doubles, at: int, rotation: Quaternion) -> None:
    numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3] = rotation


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
    square = x * x + y * y + z * z + w * w
    if abs(square - 1) < 1e-6:  # One step of Newton's is then exact to 1e-12, and needs no root.
        share = 1.5 - 0.5 * square
    elif 1e-60 < square < math.inf:
        share = 1 / math.sqrt(square)
    else:
        return IDENTITY
    return x * share, y * share, z * share, w * share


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


@inlined
def position_of(transform: Address) -> Vector:
    """Where a Transform stands, or the origin for address 0."""
    if transform == 0:
        return ORIGIN
    t = transform_at(transform)
    return t.x, t.y, t.z


@compiled
def world_placement(transform: Address) -> Placement:
    """What a Transform holds, or the identity for address 0."""
    if transform == 0:
        return (0.0, 0.0, 0.0), IDENTITY, (1.0, 1.0, 1.0)
    t = transform_at(transform)
    return (t.x, t.y, t.z), unit_rotation((t.qx, t.qy, t.qz, t.qw)), (t.sx, t.sy, t.sz)


@inlined
def plus(a: Vector, b: Vector, times: float) -> Vector:
    """`a` plus a multiple of `b`."""
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scaled(v: Vector, times: float) -> Vector:
    return v[0] * times, v[1] * times, v[2] * times


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def norm(v: Vector) -> float:
    return math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])


@compiled
def direction(v: Vector, otherwise: Vector) -> Vector:
    """`v` at length 1. Zero, NaN and infinity give `otherwise`."""
    length = norm(v)
    return scaled(v, 1 / length) if 1e-30 < length < math.inf else otherwise


@compiled
def about(axis: Vector, angle: float) -> Quaternion:
    """The turn about a unit axis."""
    sin = math.sin(angle / 2)
    return axis[0] * sin, axis[1] * sin, axis[2] * sin, math.cos(angle / 2)


@inlined
def by_vector(turn: Vector) -> Quaternion:
    """The turn about a vector by its length, which must be under 2 radians. It is exact to 1e-6."""
    s = dot(turn, turn) / 4
    sin = 0.5 * (1 - s * (1 / 6 - s * (1 / 120 - s * (1 / 5040 - s * (1 / 362880)))))
    return (
        turn[0] * sin,
        turn[1] * sin,
        turn[2] * sin,
        1 - s * (0.5 - s * (1 / 24 - s * (1 / 720 - s * (1 / 40320)))),
    )


@compiled
def swing(start: Vector, end: Vector, axis: Vector) -> Quaternion:
    """The shortest turn from one unit vector to another. If they are opposite, it is about `axis`."""
    x, y, z = cross(start, end)
    w = 1 + dot(start, end)
    if w < 1e-12:
        x, y, z = plus(axis, start, -dot(axis, start))
    return unit_rotation((x, y, z, w))


@compiled
def partly(start: Quaternion, end: Quaternion, share: float) -> Quaternion:
    """A share of the way from one rotation to another, by the short arc."""
    x, y, z, w = start
    a, b, c, d = end
    kept = math.copysign(1 - share, x * a + y * b + z * c + w * d)
    return unit_rotation(
        (x * kept + a * share, y * kept + b * share, z * kept + c * share, w * kept + d * share)
    )


@inlined
def unplace(placement: Placement, point: Vector) -> Vector:
    """The reverse of `place`. A scale of zero gives infinity or NaN."""
    x, y, z = rotate(inverse(placement[1]), minus(point, placement[0]))
    sx, sy, sz = placement[2]
    if sx == 1 and sy == 1 and sz == 1:
        return x, y, z
    return x / sx, y / sy, z / sz


@compiled
def along_axes(axes: Axes, vector: Vector) -> Vector:
    """The multiples of three axes that add up to `vector`. Axes in one plane give infinity or NaN."""
    a, b, c = axes
    volume = dot(a, cross(b, c))
    return (
        dot(vector, cross(b, c)) / volume,
        dot(vector, cross(c, a)) / volume,
        dot(vector, cross(a, b)) / volume,
    )


@compiled
def rotation_of(axes: Axes) -> Quaternion:
    """The turn that takes X to the first axis, and the XY plane to the plane of the first two."""
    x, z = axes[0], cross(axes[0], axes[1])
    if not norm(z) > 1e-30:
        return IDENTITY
    (a, d, g), (c, f, i) = scaled(x, 1 / norm(x)), scaled(z, 1 / norm(z))
    b, e, h = cross((c, f, i), (a, d, g))
    if a + e + i > 0:
        return unit_rotation((h - f, c - g, d - b, 1 + a + e + i))
    if a > e and a > i:
        return unit_rotation((1 + a - e - i, b + d, c + g, h - f))
    if e > i:
        return unit_rotation((b + d, 1 - a + e - i, f + h, c - g))
    return unit_rotation((c + g, f + h, 1 - a - e + i, d - b))
