"""Tells a body's own skin from what it holds or wears, such as a weapon, a shield or a cape."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.assets.arrays import Floats, Ints

# All in shoulder heights.
_LONG, _HUGE = 0.5, 3.0
_FAR = 0.7  # From the body's nearest joint to the nearest point of a piece.
_THIN = 0.3  # This one is a piece's least extent over its greatest.


def prop_points(
    kinematics: Kinematics,
    roles: Mapping[str, int],
    stature: float,
    joints: Ints,
    parts: Ints,
    points: Floats,
) -> NDArray[np.bool_]:
    """Which `points` are a prop's. A piece is all that one joint carries of one part of the model."""
    is_prop = np.zeros(len(points), dtype=bool)
    body = kinematics.rest[list(roles.values())]
    # A toy's limb of one joint is long and thin too, and so is a clown's shoe.
    limbs = {joint for role, joint in roles.items() if role.endswith(("arm", "leg", "foot", "toes"))}
    pieces = joints.astype(np.int64) * (int(parts.max(initial=0)) + 1) + parts
    order = np.argsort(pieces, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(pieces[order])) + 1) if len(order) else ():
        piece = points[rows]
        if np.linalg.norm(piece[:, None] - body, axis=-1).min() > _FAR * stature:
            is_prop[rows] = True
        elif np.linalg.norm(np.ptp(piece, axis=0)) > _LONG * stature:
            piece = piece - piece.mean(axis=0)
            least, _, most = np.sort(np.ptp(piece @ np.linalg.eigh(piece.T @ piece)[1], axis=0)) / stature
            is_limb = joints[rows[0]] in limbs and most < 1.5
            is_prop[rows] = most > _HUGE or (most > _LONG and least < _THIN * most and not is_limb)
    return is_prop
