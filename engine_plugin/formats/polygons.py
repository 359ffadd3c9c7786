"""Polygons to triangles. Polygons lie end to end in one list of corners."""

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.formats.source import Source


def triangulate(points: Floats, sizes: Ints, source: Source) -> tuple[Ints, Ints]:
    """Triangles of corner indices, and the polygon of each. `points` holds every corner's position."""
    counts = np.maximum(sizes - 2, 0)
    limits.check_limit(int(counts.sum()), limits.MAX_TRIANGLES, "triangles")
    starts, firsts = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    polygons = np.repeat(np.arange(len(sizes)), counts)
    second = starts[polygons] + np.arange(len(polygons)) - firsts[polygons] + 1
    triangles = np.stack([starts[polygons], second, second + 1], axis=1)
    if sizes.max(initial=0) <= 3:
        return triangles, polygons

    # A fan serves unless one of its triangles faces away from the polygon.
    a, b, c = points[triangles.T].astype(np.float64)
    areas = np.cross(b - a, c - a)
    normals = np.stack([np.bincount(polygons, axis, len(sizes)) for axis in areas.T], axis=1)
    facing = np.einsum("ij,ij->i", areas, normals[polygons])
    folded = np.unique(polygons[facing < -1e-9 * np.einsum("ij,ij->i", normals, normals)[polygons]])
    quads = folded[sizes[folded] == 4]
    triangles[firsts[quads]] = starts[quads, None] + np.array([1, 2, 3])
    triangles[firsts[quads] + 1] = starts[quads, None] + np.array([1, 3, 0])
    for polygon in folded[sizes[folded] > 4].tolist():
        start, size, normal = int(starts[polygon]), int(sizes[polygon]), normals[polygon]
        limits.check_limit(size, limits.MAX_CONCAVE_CORNERS, "corners in one concave polygon")
        source.claim(size * size, "concave polygons")  # stands for time, which grows with the square
        axis = int(np.abs(normal).argmax())
        plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
        x, y = points[start : start + size, plane].astype(np.float64).T
        triangles[firsts[polygon] : firsts[polygon] + size - 2] = start + np.array(_clip_ears(x + 1j * y))
    return triangles, polygons


def _clip_ears(outline: "np.typing.NDArray[np.complexfloating]") -> list[tuple[int, int, int]]:
    """Triangles for a counter-clockwise outline in the complex plane. It may touch itself, around holes."""
    size = len(outline)
    before, after = [size - 1, *range(size - 1)], [*range(1, size), 0]
    corners: list[complex] = outline.tolist()

    def turn(corner: int) -> float:
        here = corners[corner]
        return ((here - corners[before[corner]]).conjugate() * (corners[after[corner]] - here)).imag

    def is_ear(corner: int) -> bool:
        if turn(corner) <= 0:
            return False
        a, b, c = corners[before[corner]], corners[corner], corners[after[corner]]
        others = outline[is_reflex]
        for start, end in ((c, a), (a, b), (b, c)):
            others = others[((end - start).conjugate() * (others - start)).imag >= 0]
        return all(point in (a, b, c) for point in others.tolist())

    is_reflex = np.array([turn(corner) <= 0 for corner in range(size)])
    triangles: list[tuple[int, int, int]] = []
    corner = misses = 0
    tries = 50 * size  # an outline that crosses itself may have no ear, and is then cut anywhere
    while len(triangles) < size - 2:
        left, right = before[corner], after[corner]
        tries -= 1
        if tries < 0 or misses > size - len(triangles) or is_ear(corner):
            triangles.append((left, corner, right))
            after[left], before[right] = right, left
            is_reflex[[corner, left, right]] = False, turn(left) <= 0, turn(right) <= 0
            corner, misses = left, 0
        else:
            corner, misses = right, misses + 1
    return triangles
