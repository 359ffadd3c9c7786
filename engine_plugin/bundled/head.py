"""The bundled character's head."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.splines import ease, spline
from engine_plugin.bundled.surfaces import Surface, chain, join, level_rings, linear_color, loft, pebble

# y, half width, front z, back z
_SKULL = np.array(
    [
        (1.453, 0.0, 0.066, 0.066),
        (1.458, 0.024, 0.09, 0.03),
        (1.473, 0.052, 0.102, -0.008),
        (1.495, 0.078, 0.11, -0.045),
        (1.521, 0.098, 0.115, -0.078),
        (1.55, 0.109, 0.116, -0.1),
        (1.58, 0.112, 0.115, -0.112),
        (1.615, 0.113, 0.115, -0.117),
        (1.655, 0.106, 0.108, -0.112),
        (1.695, 0.075, 0.075, -0.085),
        (1.715, 0.0, 0.0, 0.0),
    ]
)
_SQUARENESS = 2.2
_SHADOW = (0.8, 0.66, 0.6)


def head() -> Surface:
    skull = loft(level_rings(_SKULL, 24, _SQUARENESS), paint.SKIN, "head")
    x, y, z = skull.positions.T
    blush = linear_color(paint.BLUSH) / linear_color(paint.SKIN)
    skull = skull.shaded(
        0.9 * ease(np.hypot(np.abs(x) - 0.068, 1.4 * (y - 1.532)), 0.045, 0) * (z > 0), blush
    )
    skull = skull.shaded(ease(y, 1.595, 1.66), _SHADOW)  # under the fringe
    nose = pebble((0, 1.537, 0.113), (0.0115, 0.0115, 0.016), paint.SKIN, "head")
    nose = nose.shaded(0.6 * ease(nose.positions[:, 2], 0.112, 0.13), blush)
    ear = pebble((0.116, 1.558, -0.002), (0.009, 0.026, 0.02), paint.SKIN, "head", yaw=-38)
    ear = ear.shaded(
        ease(np.linalg.norm(ear.positions - (0.123, 1.557, 0.004), axis=1), 0.02, 0.0), blush * _SHADOW
    )
    column = [(1.4, 0.05, 0.038, -0.057), (1.46, 0.044, 0.038, -0.052), (1.52, 0.048, 0.045, -0.06)]
    neck = loft(level_rings(column, 10), paint.SKIN, _neck_weights)
    neck = neck.shaded(ease(neck.positions[:, 1], 1.4, 1.47), _SHADOW)
    return join(skull, nose, ear.with_mirror_image(), neck)


def _neck_weights(points: Floats) -> Floats:
    return chain(points[:, 1], "chest", ("neck", 1.39, 1.45), ("head", 1.45, 1.52))


def skull_depth(x: Floats, y: Floats) -> Floats:
    """The z of the front of the skull."""
    width, front, back = np.moveaxis(spline(_SKULL[2:-1, 0], _SKULL[2:-1, 1:], y), -1, 0)
    ahead = (1 - np.abs(x / width) ** _SQUARENESS) ** (1 / _SQUARENESS)
    return np.asarray((front + back) / 2 + (front - back) / 2 * ahead)
