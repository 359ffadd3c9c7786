"""Debug shapes as line segments."""

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, in_xyzw_order

_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_EDGES = _CORNERS[[(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit]]


def as_rows(values: ArrayLike, shape: tuple[int, ...], what: str) -> Floats:
    """One item of this shape, or any array of them, as (n, *shape)."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be an array of numbers, not {values!r}") from None
    if array.size and array.shape[-len(shape) :] != shape:
        raise ValueError(f"{what} must have shape {shape}, or be a list of such, not {array.shape}")
    return array.reshape(-1, *shape)


def box_edges(centers: ArrayLike, half_extents: ArrayLike, rotations: ArrayLike) -> Floats:
    """(12 n, 2, 3). One value of an argument serves all boxes."""
    center, half = as_rows(centers, (3,), "centers"), as_rows(half_extents, (3,), "half_extents")
    turn = quaternions.unit_rotations(as_rows(in_xyzw_order(rotations), (4,), "rotations"))
    if len({len(center), len(half), len(turn)} - {1}) > 1:
        raise ValueError(
            f"{len(center)} centers, {len(half)} half_extents and {len(turn)} rotations do not match"
        )
    edges = quaternions.rotate(turn[:, None, None], half[:, None, None] * _EDGES) + center[:, None, None]
    return np.asarray(edges).reshape(-1, 2, 3)


def capsule_edges(starts: ArrayLike, ends: ArrayLike, radii: ArrayLike) -> Floats:
    """(lines, 2, 3): two outlines along each capsule, and a ring at each end."""
    start, end = as_rows(starts, (3,), "starts"), as_rows(ends, (3,), "ends")
    radius = as_rows(np.reshape(radii, (-1, 1)), (1,), "radii").reshape(-1, 1, 1, 1)
    if len({len(start), len(end), len(radius)} - {1}) > 1:
        raise ValueError(f"{len(start)} starts, {len(end)} ends and {len(radius)} radii do not match")
    line = end - start
    along = quaternions.normalize(np.where(line.any(axis=1, keepdims=True), line, (0, 1, 0)))
    one = quaternions.normalize(np.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)]))
    other, turn = np.cross(along, one), np.linspace(0, np.pi, 9)
    angles, is_far = np.concatenate([turn, turn + np.pi, [0]])[:, None], (np.arange(19) // 9 != 1)[:, None]
    firsts, seconds = np.stack([one, other, one, one], axis=1), np.stack([along, along, other, other], axis=1)
    shares = np.array([is_far, is_far, 0 * is_far, 0 * is_far + 1])
    loops = radius * (np.cos(angles) * firsts[:, :, None] + np.sin(angles) * seconds[:, :, None])
    loops = loops + start[:, None, None] + shares * line[:, None, None]
    return np.stack([loops[:, :, :-1], loops[:, :, 1:]], axis=3).reshape(-1, 2, 3)
