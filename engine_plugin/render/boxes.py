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
