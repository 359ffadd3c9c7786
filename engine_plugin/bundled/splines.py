"""Smooth curves through a few points, for shapes and motions alike."""

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats


def ease(values: ArrayLike, start: ArrayLike, end: ArrayLike) -> Floats:
    """0 at `start`, 1 at `end` and level beyond both. `start` may be the greater."""
    t = np.clip(np.subtract(values, start) / np.subtract(end, start), 0.0, 1.0)
    return np.asarray(t * t * (3 - 2 * t))


def spline(knots: ArrayLike, points: ArrayLike, at: ArrayLike, ends: ArrayLike | None = None) -> Floats:
    """The natural cubic spline through (knots, width) `points`, or the one with the two slopes `ends`."""
    x, y = np.asarray(knots, dtype=np.float64), np.asarray(points, dtype=np.float64)
    gaps = np.diff(x)
    # Row i says that the curvature is the same on both sides of knot i.
    system = np.diag(1 / gaps, 1) + np.diag(1 / gaps, -1)
    system += np.diag(2 * system.sum(axis=1))
    pulls = np.pad(3 * np.diff(y, axis=0) / gaps[:, None] ** 2, ((1, 1), (0, 0)))
    targets = pulls[1:] + pulls[:-1]
    if ends is not None:
        system[[0, -1]], targets[[0, -1]] = np.eye(len(x))[[0, -1]], ends
    slopes = np.linalg.solve(system, targets)

    held = np.clip(np.asarray(at, dtype=np.float64), x[0], x[-1])
    span = np.clip(np.searchsorted(x, held) - 1, 0, len(gaps) - 1)
    t = ((held - x[span]) / gaps[span])[..., None]
    bulge = gaps[span][..., None] * t * (1 - t) * ((1 - t) * slopes[span] - t * slopes[span + 1])
    return np.asarray(y[span] + ease(t, 0, 1) * (y[span + 1] - y[span]) + bulge)


def resample(points: ArrayLike, count: int) -> Floats:
    """`count` points along the spline through evenly spaced `points`."""
    given = np.asarray(points, dtype=np.float64)
    return spline(np.linspace(0, 1, len(given)), given, np.linspace(0, 1, count))
