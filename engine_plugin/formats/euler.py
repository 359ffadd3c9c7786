"""Euler angles, as FBX and BVH files hold them."""

import numpy as np

from engine_plugin.assets.arrays import Floats


def from_euler(degrees: Floats, order: str = "XYZ") -> Floats:
    """Quaternions for (..., 3) angles about X, Y and Z. `order` names the fixed axes as they are applied."""
    i, j, k = ("XYZ".index(axis) for axis in order)
    half = np.moveaxis(degrees, -1, 0) * (np.pi / 360)
    sin, cos = np.sin(half), np.cos(half)
    hand = 1.0 if (j - i) % 3 == 1 else -1.0
    cc, cs, sc, ss = cos[i] * cos[j], cos[i] * sin[j], sin[i] * cos[j], sin[i] * sin[j]
    rotations = np.empty((*half.shape[1:], 4))
    rotations[..., i] = sc * cos[k] - hand * cs * sin[k]
    rotations[..., j] = cs * cos[k] + hand * sc * sin[k]
    rotations[..., k] = cc * sin[k] - hand * ss * cos[k]
    rotations[..., 3] = cc * cos[k] + hand * ss * sin[k]
    return rotations
