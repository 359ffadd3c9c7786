"""One triangle against a ray, a moving sphere and an upright segment. Both of its sides count."""

import math
from typing import TypeAlias

import numpy as np

from engine_plugin.kernels.algebra import UP, Vector, cross, dot, minus, norm, plus, scaled
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Singles

Triangle: TypeAlias = tuple[Vector, Vector, Vector]

_OVERLAP = 1e-9  # A triangle counts as this much larger, so that no ray slips between two.


@inlined
def _corner(corners: Singles, at: int) -> Vector:
    return np.float64(corners[at]), np.float64(corners[at + 1]), np.float64(corners[at + 2])


@inlined
def own_triangle(triangles: Singles, item: int) -> Triangle:
    return _corner(triangles, 9 * item), _corner(triangles, 9 * item + 3), _corner(triangles, 9 * item + 6)


@inlined
def overlaps_box(triangle: Triangle, low: Vector, high: Vector) -> bool:
    """Whether both its bounds and its plane do."""
    (a, b, c), overlaps = triangle, True
    for axis in range(3):
        overlaps &= (min(a[axis], b[axis], c[axis]) <= high[axis]) & (
            max(a[axis], b[axis], c[axis]) >= low[axis]
        )
    if not overlaps:
        return False
    normal, size = normal_of(triangle), minus(high, low)
    reach = abs(normal[0]) * size[0] + abs(normal[1]) * size[1] + abs(normal[2]) * size[2]
    return abs(dot(normal, plus(minus(low, a), size, 0.5))) <= 0.5001 * reach


@inlined
def normal_of(triangle: Triangle) -> Vector:
    """It is as long as twice the area, and points to the front."""
    a, b, c = triangle
    return cross(minus(b, a), minus(c, a))


@inlined
def ray_to_triangle(triangle: Triangle, start: Vector, way: Vector) -> float:
    """The multiple of `way` that leads to the triangle, or infinity."""
    a, b, c = triangle
    ab, ac, offset = minus(b, a), minus(c, a), minus(start, a)
    across, along = cross(way, ac), cross(offset, ab)
    scale = 1 / dot(ab, across)
    u, v, distance = dot(offset, across) * scale, dot(way, along) * scale, dot(ac, along) * scale
    return (
        distance
        if (u >= -_OVERLAP) & (v >= -_OVERLAP) & (u + v <= 1 + _OVERLAP) & (distance >= 0)
        else math.inf
    )


@inlined
def drop_to_triangle(triangle: Triangle, start: Vector, scale_y: float) -> float:
    """`ray_to_triangle` for the way (0, 1 / scale_y, 0)."""
    a, b, c = triangle
    ab, ac, offset = minus(b, a), minus(c, a), minus(start, a)
    scale = 1 / (ab[0] * ac[2] - ab[2] * ac[0])
    u, v = (offset[0] * ac[2] - offset[2] * ac[0]) * scale, (ab[0] * offset[2] - ab[2] * offset[0]) * scale
    distance = (u * ab[1] + v * ac[1] - offset[1]) * scale_y
    is_met = (u >= -_OVERLAP) & (v >= -_OVERLAP) & (u + v <= 1 + _OVERLAP) & (distance >= 0)
    return distance if is_met else math.inf


@compiled
def _covers(triangle: Triangle, normal: Vector, point: Vector) -> bool:
    """Whether a point lies straight in front of the triangle, or behind it."""
    for corner in range(3):
        a, b = triangle[corner], triangle[(corner + 1) % 3]
        if dot(cross(minus(b, a), minus(point, a)), normal) < 0:
            return False
    return True


@inlined
def _clamped(value: float, most: float) -> float:
    return min(max(value, 0.0), most)


@compiled
def segment_gap(
    triangle: Triangle, bottom: Vector, length: float, within: float
) -> tuple[Vector, Vector, bool]:
    """The triangle's point nearest to an upright segment, the way from it to that, and whether it is no edge.

    The way is infinite if the triangle's plane is not `within` reach.
    """
    normal = normal_of(triangle)
    normal = scaled(normal, 1 / norm(normal))
    low = dot(minus(bottom, triangle[0]), normal)
    high = low + length * normal[1]
    point, gap, is_face, least = bottom, (math.inf, 0.0, 0.0), False, math.inf
    if not (min(low, high) < within and max(low, high) > -within):
        return point, gap, is_face
    rise = length * low / (low - high) if low * high < 0 else length * (abs(high) < abs(low))
    ahead, own = low + rise * normal[1], plus(bottom, UP, rise)
    if _covers(triangle, normal, own):
        return plus(own, normal, -ahead), scaled(normal, ahead), True
    for corner in range(3):
        start = minus(triangle[corner], bottom)
        edge = minus(triangle[(corner + 1) % 3], triangle[corner])
        level = edge[0] * edge[0] + edge[2] * edge[2]
        share = _clamped(-(start[0] * edge[0] + start[2] * edge[2]) / level, 1.0) if level > 0 else 0.0
        offset = plus(start, UP, -_clamped(start[1] + share * edge[1], length))
        near = plus(start, edge, _clamped(-dot(offset, edge) / dot(edge, edge), 1.0))
        way = -near[0], _clamped(near[1], length) - near[1], -near[2]
        if dot(way, way) < least:
            point, gap, least = plus(bottom, near, 1.0), way, dot(way, way)
    return point, gap, is_face


@inlined
def _entry(offset: Vector, way: Vector, radius: float) -> float:
    """When a point that starts at `offset` comes within `radius` of the origin, or infinity."""
    a, b = dot(way, way), dot(offset, way)
    miss = plus(offset, way, -b / a)
    room = radius * radius - dot(miss, miss)
    return max(-b / a - math.sqrt(room / a), 0.0) if b < 0 and room >= 0 else math.inf


@compiled
def sphere_to_triangle(triangle: Triangle, start: Vector, way: Vector, radius: float) -> tuple[float, Vector]:
    """How far a sphere that starts clear of it goes along a unit vector, and the normal where they meet."""
    normal = normal_of(triangle)
    normal = scaled(normal, 1 / norm(normal))
    ahead = dot(minus(start, triangle[0]), normal)
    facing, best, found = scaled(normal, math.copysign(1.0, ahead)), math.inf, UP
    if not abs(ahead) <= radius:
        distance = (radius - abs(ahead)) / dot(way, facing)
        if not 0 <= distance < math.inf:
            return best, found
        if _covers(triangle, normal, plus(start, way, distance)):
            return distance, facing
    for corner in range(3):
        offset, edge = minus(start, triangle[corner]), minus(triangle[(corner + 1) % 3], triangle[corner])
        distance = _entry(offset, way, radius)
        if distance < best:
            best, found = distance, plus(offset, way, distance)
        share, pace = dot(offset, edge) / dot(edge, edge), dot(way, edge) / dot(edge, edge)
        offset, across = plus(offset, edge, -share), plus(way, edge, -pace)
        distance = _entry(offset, across, radius)
        if distance < best and 0 <= share + pace * distance <= 1:
            best, found = distance, plus(offset, across, distance)
    return best, scaled(found, 1 / norm(found))
