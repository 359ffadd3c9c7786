"""The triangles between a blend space's points."""

from functools import lru_cache
from itertools import combinations, pairwise

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.kernels.runtime.memory import Buffer

MAX_POINTS = 64


class SpaceTable:
    def __init__(self, points: tuple[tuple[float, ...], ...]) -> None:
        triangles = _triangulate(np.array(points))
        self.triangle_count = len(triangles)
        self.triangles = Buffer.of(triangles, np.int64)
        self.points = Buffer.of(points, np.float64)


@lru_cache(maxsize=256)
def space_table(points: tuple[tuple[float, ...], ...]) -> SpaceTable:
    return SpaceTable(points)


def _triangulate(points: Floats) -> Ints:
    """Delaunay triangles. Points on one line give its segments, as triangles with a corner repeated."""
    count = len(points)
    unit = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    triples = np.array(list(combinations(range(count), 3)), dtype=np.intp).reshape(-1, 3)
    corners = np.column_stack([unit, np.ones(count)])
    triples = triples[np.abs(np.linalg.det(corners[triples])) > 1e-9]
    if not len(triples):
        order = np.argsort(unit[:, np.ptp(unit, axis=0).argmax()]).tolist()
        return np.array([(a, b, b) for a, b in pairwise(order)] or [(0, 0, 0)])
    # Delaunay triangles are the underside of the points lifted onto a paraboloid. The nudge settles
    # which diagonal a square gets.
    heights = (unit**2).sum(axis=1) + 1e-6 * np.random.default_rng(0).random(count)
    planes = np.linalg.solve(corners[triples], heights[triples][..., None])[..., 0]
    return np.asarray(triples[(planes @ corners.T <= heights + 1e-12).all(axis=1)])
