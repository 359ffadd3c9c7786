"""Turns a blade's swing into casts of spheres."""

import math

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.runtime.types import Doubles

_MOST_POINTS, _MOST_TURN = 64, 0.2  # The second is the radians between two places of the blade.


def sweep_rays(before: Floats, after: Floats, radius: float) -> tuple[Doubles, float]:
    """(steps, points, 7) rays, and their radius. The base goes straight, and the tip round it on an arc."""
    blades = np.array([before[1] - before[0], after[1] - after[0]])
    lengths = np.linalg.norm(blades, axis=1)
    one, other = blades / np.maximum(lengths, 1e-30)[:, None]
    across = other - one * (one @ other)
    angle = math.atan2(np.linalg.norm(across), one @ other) * bool(lengths.all())
    times = np.linspace(0, 1, math.ceil(angle / _MOST_TURN + 1e-9) + 1)[:, None]
    if np.linalg.norm(across) > 1e-9 and angle:
        ways = one * np.cos(angle * times) + across / np.linalg.norm(across) * np.sin(angle * times)
        spans = ways * (lengths[0] + times * (lengths[1] - lengths[0]))
    else:
        spans = blades[0] + times * (blades[1] - blades[0])
    count = min(math.ceil(lengths.max() / (2 * radius)), _MOST_POINTS - 1) + 1
    points = (before[0] + times * (after[0] - before[0]))[:, None] + np.linspace(0, 1, count)[
        :, None
    ] * spans[:, None]
    moves = np.diff(points, axis=0)
    reach = np.linalg.norm(moves, axis=-1, keepdims=True)
    ways = np.where(reach > 0, moves / np.maximum(reach, 1e-300), (0, 1, 0))
    return np.concatenate([points[:-1], ways, reach], axis=-1), max(
        radius, lengths.max() / (2 * max(count - 1, 1))
    )
