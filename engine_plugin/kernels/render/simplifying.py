"""Simplifies a mesh by moving one end of an edge onto the other, so that no vertex is ever made or changed.

A *point* is a place of the surface, and its *vertices* are what the triangles there show. Each vertex has a
quadric over its attributes, after Hoppe (1999). The first attributes are lengths, such as where poses put
it, and count by their mean over the area that a point stands for. The rest, such as colours, count by their
sum over that area, so that a small feature may go before a large one fades.
"""

import math

from engine_plugin.kernels.algebra import Vector, cross, direction, dot, minus, norm, plus, scaled, vector_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs

_LENGTHS, _LOOKS, _AREA, QUADRIC_START = 0, 10, 20, 21  # Then come four numbers for each attribute.
_BUSIEST = 48  # A point with more triangles stays, since the work grows with their square.
_STEEPEST = 0.25  # A triangle may turn until the cosine to what it was is this.
_UNKNOWN = -1.0


@record
class SurfaceRecord(Record):
    vertex_count: int
    width: int  # The attributes of a vertex.
    lengths: int  # How many of them are lengths.
    attributes: Address  # float64
    quadrics: Address  # float64
    point_of: Address  # int64, for each vertex.
    part_of: Address  # int64, likewise.
    point_count: int
    points: Address  # float64 triples
    first_vertices: Address  # int64 for each point, and then the number of vertices.
    first_corners: Address  # int64: the start of each point's list, or -1.
    costs: Address  # float64: the squared error of each point's best move.
    corner_count: int
    corners: Address  # int64: a vertex, or -1 in a triangle that has gone.
    next_corners: Address  # int64


surface_at = accessor(SurfaceRecord)


@inlined
def _open(mesh: SurfaceRecord, vertex: int) -> tuple[Doubles, Doubles]:
    """Its quadric and its attributes."""
    size = QUADRIC_START + 4 * mesh.width
    quadric = doubles_at(mesh.quadrics + 8 * size * vertex, size)
    return quadric, doubles_at(mesh.attributes + 8 * mesh.width * vertex, mesh.width)


@inlined
def _point_at(mesh: SurfaceRecord, corner: int) -> int:
    return longs_at(mesh.point_of, mesh.vertex_count)[longs_at(mesh.corners, mesh.corner_count)[corner]]  # type: ignore[no-any-return]


@inlined
def _place(mesh: SurfaceRecord, point: int) -> Vector:
    return vector_at(doubles_at(mesh.points, 3 * mesh.point_count), 3 * point)


@inlined
def _after(corner: int) -> int:
    return corner - 2 if corner % 3 == 2 else corner + 1


@compiled
def _add_square(quadric: Doubles, at: int, slope: Vector, offset: float, weight: float) -> None:
    """Adds weight * (slope . p + offset) ** 2."""
    terms = slope[0], slope[1], slope[2], offset
    for row in range(4):
        for column in range(row, 4):
            quadric[at] += weight * terms[row] * terms[column] * (1 if row == column else 2)
            at += 1


@inlined
def _square(q: Doubles, at: int, p: Vector) -> float:
    x, y, z = p
    rest = y * (q[at + 4] * y + q[at + 5] * z + q[at + 6]) + z * (q[at + 7] * z + q[at + 8]) + q[at + 9]
    return x * (q[at] * x + q[at + 1] * y + q[at + 2] * z + q[at + 3]) + rest  # type: ignore[no-any-return]


@kernel
def measure_surface(address: Address, is_rim: Longs) -> None:
    """Fills the quadrics and the lists. `is_rim` marks the corners whose edges must keep their line."""
    mesh = surface_at(address)
    corners, firsts = (
        longs_at(mesh.corners, mesh.corner_count),
        longs_at(mesh.first_corners, mesh.point_count),
    )
    for corner in range(mesh.corner_count):
        second, third, point = _after(corner), _after(_after(corner)), _point_at(mesh, corner)
        longs_at(mesh.next_corners, mesh.corner_count)[corner], firsts[point] = firsts[point], corner
        start = _place(mesh, point)
        ab, ac = (
            minus(_place(mesh, _point_at(mesh, second)), start),
            minus(_place(mesh, _point_at(mesh, third)), start),
        )
        normal, quadric = cross(ab, ac), _open(mesh, corners[corner])[0]
        if not norm(normal) > 1e-6 * (dot(ab, ab) + dot(ac, ac)):
            continue
        area, a = norm(normal) / 6, _open(mesh, corners[corner])[1]
        b, c = _open(mesh, corners[second])[1], _open(mesh, corners[third])[1]
        to_b, to_c = (
            scaled(cross(ac, normal), 1 / dot(normal, normal)),
            scaled(cross(normal, ab), 1 / dot(normal, normal)),
        )
        quadric[_AREA] += area
        for k in range(mesh.width):
            slope, at = plus(scaled(to_b, b[k] - a[k]), to_c, c[k] - a[k]), QUADRIC_START + 4 * k
            offset = a[k] - dot(slope, start)
            _add_square(quadric, _LENGTHS if k < mesh.lengths else _LOOKS, slope, offset, area)
            for axis in range(3):
                quadric[at + axis] += area * slope[axis]
            quadric[at + 3] += area * offset
        outward = direction(cross(ab, normal), normal)
        for end in (corner, second):
            if is_rim[corner]:
                _add_square(
                    _open(mesh, corners[end])[0],
                    _LENGTHS,
                    outward,
                    -dot(outward, start),
                    max(area, dot(ab, ab) / 6),
                )


@compiled
def _best_match(mesh: SurfaceRecord, vertex: int, goal: int, area: float) -> tuple[float, int]:
    """The least error of a vertex at another point, and the vertex there that gives it, or -1."""
    q, place, parts = _open(mesh, vertex)[0], _place(mesh, goal), longs_at(mesh.part_of, mesh.vertex_count)
    firsts, least, best = longs_at(mesh.first_vertices, mesh.point_count + 1), math.inf, -1
    base = _square(q, _LENGTHS, place) / area + _square(q, _LOOKS, place)
    for other in range(firsts[goal], min(firsts[goal + 1], firsts[goal] + _BUSIEST)):
        if parts[other] != parts[vertex]:
            continue
        values, lengths, looks = _open(mesh, other)[1], 0.0, 0.0
        for k in range(mesh.width):
            at = QUADRIC_START + 4 * k
            term = values[k] * (q[_AREA] * values[k] - 2 * (dot(vector_at(q, at), place) + q[at + 3]))
            lengths, looks = lengths + term * (k < mesh.lengths), looks + term * (k >= mesh.lengths)
        if base + lengths / area + looks < least:
            least, best = base + lengths / area + looks, other
    return max(least, 0.0), best


@inlined
def _vertices_of(mesh: SurfaceRecord, point: int) -> range:
    firsts = longs_at(mesh.first_vertices, mesh.point_count + 1)
    return range(firsts[point], firsts[point + 1])


@inlined
def _area_of(mesh: SurfaceRecord, point: int) -> float:
    area = 1e-30
    for vertex in _vertices_of(mesh, point):
        area += _open(mesh, vertex)[0][_AREA]
    return area


@compiled
def _tidy_list(mesh: SurfaceRecord, point: int) -> int:
    """Unlinks the corners that have gone, and counts the others."""
    firsts, nexts = (
        longs_at(mesh.first_corners, mesh.point_count),
        longs_at(mesh.next_corners, mesh.corner_count),
    )
    corner, count = firsts[point], 0
    firsts[point] = -1
    while corner >= 0:
        following = nexts[corner]
        if longs_at(mesh.corners, mesh.corner_count)[corner] >= 0:
            nexts[corner], firsts[point], count = firsts[point], corner, count + 1
        corner = following
    return count


@compiled
def _folds(mesh: SurfaceRecord, point: int, goal: int) -> bool:
    corner, old, new = (
        longs_at(mesh.first_corners, mesh.point_count)[point],
        _place(mesh, point),
        _place(mesh, goal),
    )
    while corner >= 0:
        second, third = _point_at(mesh, _after(corner)), _point_at(mesh, _after(_after(corner)))
        b, c = _place(mesh, second), _place(mesh, third)
        before, after = cross(minus(b, old), minus(c, old)), cross(minus(b, new), minus(c, new))
        if second != goal and third != goal and dot(before, after) < _STEEPEST * norm(before) * norm(after):
            return True
        corner = longs_at(mesh.next_corners, mesh.corner_count)[corner]
    return False


@compiled
def _best_move(mesh: SurfaceRecord, point: int) -> tuple[float, int]:
    least, best = math.inf, -1
    if max(_tidy_list(mesh, point), len(_vertices_of(mesh, point))) > _BUSIEST:
        return least, best
    corner, area = longs_at(mesh.first_corners, mesh.point_count)[point], _area_of(mesh, point)
    while corner >= 0:
        goal, cost = _point_at(mesh, _after(corner)), 0.0
        for vertex in _vertices_of(mesh, point):
            if cost < least:
                cost += _best_match(mesh, vertex, goal, area)[0]
        if cost < least and not _folds(mesh, point, goal):
            least, best = cost, goal
        corner = longs_at(mesh.next_corners, mesh.corner_count)[corner]
    return least, best


@compiled
def _move(mesh: SurfaceRecord, point: int, goal: int) -> None:
    firsts, nexts = (
        longs_at(mesh.first_corners, mesh.point_count),
        longs_at(mesh.next_corners, mesh.corner_count),
    )
    corners, costs = longs_at(mesh.corners, mesh.corner_count), doubles_at(mesh.costs, mesh.point_count)
    corner, area = firsts[point], _area_of(mesh, point)
    while corner >= 0:
        following = nexts[corner]
        second, third = _point_at(mesh, _after(corner)), _point_at(mesh, _after(_after(corner)))
        costs[second] = costs[third] = _UNKNOWN
        if second == goal or third == goal:
            corners[corner] = corners[_after(corner)] = corners[_after(_after(corner))] = -1
        else:
            corners[corner] = _best_match(mesh, corners[corner], goal, area)[1]
            nexts[corner], firsts[goal] = firsts[goal], corner
        corner = following
    for vertex in _vertices_of(mesh, point):
        own, kept = _open(mesh, vertex)[0], _open(mesh, _best_match(mesh, vertex, goal, area)[1])[0]
        for at in range(len(own)):
            kept[at] += own[at]
    firsts[point], costs[point] = -1, math.inf


@kernel
def collapse_edges(address: Address, error: float) -> int:
    """Makes the moves that stay within an error, in one pass over the points. Returns how many."""
    mesh, count = surface_at(address), 0
    costs = doubles_at(mesh.costs, mesh.point_count)
    for point in range(mesh.point_count):
        if costs[point] <= error * error:
            costs[point], goal = _best_move(mesh, point)
            if costs[point] <= error * error:
                _move(mesh, point, goal)
                count += 1
    return count
