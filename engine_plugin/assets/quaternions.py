"""Quaternion and matrix arithmetic in numpy, over any leading axes. For preparing assets, not for ticks."""

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats, frozen

IDENTITY = frozen(np.array([0.0, 0.0, 0.0, 1.0]))


def normalize(vectors: ArrayLike) -> Floats:
    """Unit vectors along the last axis. A zero vector stays zero."""
    values = np.asarray(vectors, dtype=np.float64)
    length = np.sqrt(np.einsum("...i,...i->...", values, values))[..., None]
    unit: Floats = values / np.where(length > 1e-30, length, 1.0)
    return unit


def unit_rotations(quaternions: ArrayLike) -> Floats:
    """Unit quaternions. A zero, which exporters write for "no rotation", becomes the identity."""
    unit = normalize(quaternions)
    return np.where(np.abs(unit).sum(axis=-1, keepdims=True) > 0.5, unit, IDENTITY)


def multiply(a: ArrayLike, b: ArrayLike) -> Floats:
    """The rotation `b` followed by the rotation `a`."""
    ax, ay, az, aw = np.moveaxis(np.asarray(a), -1, 0)
    bx, by, bz, bw = np.moveaxis(np.asarray(b), -1, 0)
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by - ax * bz + ay * bw + az * bx
    z = aw * bz + ax * by - ay * bx + az * bw
    return np.stack([x, y, z, aw * bw - ax * bx - ay * by - az * bz], axis=-1)


def inverse(q: ArrayLike) -> Floats:
    return np.asarray(q, dtype=np.float64) * np.array([-1.0, -1.0, -1.0, 1.0], dtype=np.float64)


def rotate(q: ArrayLike, vectors: ArrayLike) -> Floats:
    q, vectors = np.asarray(q), np.asarray(vectors)
    twice = 2.0 * np.cross(q[..., :3], vectors)
    turned: Floats = vectors + q[..., 3:] * twice + np.cross(q[..., :3], twice)
    return turned


def from_axis_angle(axis: ArrayLike, angle: ArrayLike) -> Floats:
    """Quaternions, x y z w, that turn by `angle` radians about `axis`. Either may be an array of many."""
    half = np.asarray(angle, dtype=np.float64)[..., None] / 2
    vector = normalize(axis) * np.sin(half)
    return np.concatenate([vector, np.broadcast_to(np.cos(half), (*vector.shape[:-1], 1))], axis=-1)


def slerp(a: Floats, b: Floats, fraction: ArrayLike) -> Floats:
    """Constant-speed interpolation on the short arc. `fraction` has no quaternion axis."""
    cosine = np.einsum("...i,...i->...", a, b)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1.0)), 1e-9)
    from_a = np.sin((1 - np.asarray(fraction)) * angle)
    from_b = np.sin(np.asarray(fraction) * angle) * np.where(cosine < 0, -1.0, 1.0)
    return normalize(a * from_a[..., None] + b * from_b[..., None])


def align_signs(q: Floats) -> Floats:
    """Flips quaternions so that neighbours along the first axis are on the same side."""
    flips = np.where(np.einsum("...i,...i->...", q[1:], q[:-1]) < 0, -1.0, 1.0)
    aligned = np.array(q)
    aligned[1:] *= np.cumprod(flips, axis=0)[..., None]
    return aligned


def to_matrix(q: ArrayLike) -> Floats:
    """3x3 rotation matrices, for column vectors."""
    x, y, z, w = np.moveaxis(np.asarray(q, dtype=np.float64), -1, 0)
    cells = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(cells, axis=-1).reshape(*np.shape(x), 3, 3)


def from_matrix(matrix: ArrayLike) -> Floats:
    """The quaternions of 3x3 rotation matrices."""
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(np.asarray(matrix, dtype=np.float64), (-2, -1), (0, 1))
    rows = [
        [1 + a - e - i, b + d, c + g, h - f],
        [b + d, 1 - a + e - i, f + h, c - g],
        [c + g, f + h, 1 - a - e + i, d - b],
        [h - f, c - g, d - b, 1 + a + e + i],
    ]
    # Each row is a multiple of the answer. The one with the largest diagonal loses the least precision.
    candidates = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    best = np.argmax(np.diagonal(candidates, axis1=-2, axis2=-1), axis=-1)
    return normalize(np.take_along_axis(candidates, best[..., None, None], axis=-2)[..., 0, :])


def compose(translation: ArrayLike, rotation: ArrayLike, scale: ArrayLike) -> Floats:
    """4x4 matrices that scale, then rotate, then translate."""
    linear = to_matrix(rotation) * np.asarray(scale)[..., None, :]
    matrix = np.zeros((*np.broadcast_shapes(linear.shape[:-2], np.shape(translation)[:-1]), 4, 4))
    matrix[..., :3, :3] = linear
    matrix[..., :3, 3] = translation
    matrix[..., 3, 3] = 1
    return matrix


def decompose(matrix: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Translation, rotation and scale of 4x4 matrices. A mirror goes to the X scale, and shear is lost."""
    matrix = np.asarray(matrix, dtype=np.float64)
    linear = matrix[..., :3, :3]
    scale = np.linalg.norm(linear, axis=-2)
    scale[..., 0] *= np.where(np.linalg.det(linear) < 0, -1.0, 1.0)
    flat = np.abs(scale) < 1e-30
    axes = linear / np.where(flat, 1.0, scale)[..., None, :]
    for axis in range(3):  # an axis of zero scale has no direction of its own
        across = np.cross(axes[..., (axis + 1) % 3], axes[..., (axis + 2) % 3])
        axes[..., axis] = np.where(flat[..., axis, None], across, axes[..., axis])
    return matrix[..., :3, 3].copy(), from_matrix(axes), scale
