"""Boxes that follow the pose. A skinned vertex lies between the places where each joint would put it."""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import Vector, minus, plus, rotate, scaled, world_placement
from engine_plugin.kernels.groups import find_group
from engine_plugin.kernels.records import PaletteRecord, palette_at, rig_at, skeleton_at
from engine_plugin.kernels.render.records import PART_FLOATS, LookRecord, look_at, shape_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import longs_at, singles_at
from engine_plugin.kernels.runtime.simd import lane_of, load, load_row, maximum, minimum, shuffler, splat
from engine_plugin.kernels.runtime.types import LANES, Address, Doubles, Singles

Row: TypeAlias = tuple[float, float, float, float]
Matrix: TypeAlias = tuple[Row, Row, Row]

UNMOVED: Matrix = ((1.0, 0.0, 0.0, 0.0), (0.0, 1.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0))
# Within each four lanes: two of the first value's, and then two of the second's.
_evens, _odds = (
    shuffler([lane // 4 * 4 + lane % 2 * 2 + k + lane % 4 // 2 * LANES for lane in range(LANES)])
    for k in (0, 1)
)
_swapped = shuffler([lane ^ 1 for lane in range(LANES)])


@compiled
def world_matrix(transform: Address) -> Matrix:
    at, rotation, (sx, sy, sz) = world_placement(transform)
    x = rotate(rotation, (sx, 0.0, 0.0))
    y = rotate(rotation, (0.0, sy, 0.0))
    z = rotate(rotation, (0.0, 0.0, sz))
    return (x[0], y[0], z[0], at[0]), (x[1], y[1], z[1], at[1]), (x[2], y[2], z[2], at[2])


@inlined
def _row(values: Singles, at: int) -> Row:
    return 1.0 * values[at], 1.0 * values[at + 1], 1.0 * values[at + 2], 1.0 * values[at + 3]


@inlined
def matrix_at(values: Singles, at: int) -> Matrix:
    return _row(values, at), _row(values, at + 4), _row(values, at + 8)


@inlined
def determinant(m: Matrix) -> float:
    a, b, c = m
    return (
        a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
    )


@inlined
def _row_times(r: Row, m: Matrix) -> Row:
    a, b, c = m
    return (
        r[0] * a[0] + r[1] * b[0] + r[2] * c[0],
        r[0] * a[1] + r[1] * b[1] + r[2] * c[1],
        r[0] * a[2] + r[1] * b[2] + r[2] * c[2],
        r[0] * a[3] + r[1] * b[3] + r[2] * c[3] + r[3],
    )


@inlined
def span(row: Row, center: Vector, half: Vector) -> tuple[float, float]:
    """The middle and half the range of a matrix row, or of the distance from a plane, over a box."""
    middle = row[0] * center[0] + row[1] * center[1] + row[2] * center[2] + row[3]
    return middle, abs(row[0]) * half[0] + abs(row[1]) * half[1] + abs(row[2]) * half[2]


@inlined
def _ball_span(row: Row, half: Vector) -> float:
    return math.sqrt((row[0] ** 2 + row[1] ** 2 + row[2] ** 2) * (half[0] ** 2 + half[1] ** 2 + half[2] ** 2))


@compiled
def morph_weight(look: LookRecord, skeleton: Address, morph: int) -> float:
    if look.morphs:
        given = singles_at(look.morphs, shape_at(look.shape).morph_count)[morph]
        if not math.isnan(given):
            return float(given)
    posed = skeleton_at(skeleton)
    pose, at = find_group(posed, 3 * rig_at(posed.rig).blocks + morph // LANES)
    return float(pose[at + morph % LANES])


@inlined
def part_alpha(look: LookRecord, skeleton: Address, part: int) -> float:
    """That of its own tint, and 0 if it is hidden or switched off."""
    shape = shape_at(look.shape)
    if shape.switch_count:
        firsts = longs_at(shape.first_switches, shape.part_count + 1)
        for at in range(firsts[part], firsts[part + 1]):
            if morph_weight(look, skeleton, longs_at(shape.switches, shape.switch_count)[at]) < 0.5:
                return 0.0
    return 1.0 * singles_at(look.parts, PART_FLOATS * shape.part_count)[PART_FLOATS * part + 3]  # type: ignore[no-any-return]


@inlined
def _box_between(low: Vector, high: Vector, otherwise: Vector) -> tuple[Vector, Vector]:
    x, y, z = minus(high, low)
    if not 0 <= x + y + z < math.inf:
        return otherwise, (-1.0, -1.0, -1.0)
    return scaled(plus(low, high, 1.0), 0.5), (x / 2, y / 2, z / 2)


@compiled
def enclose(
    look_address: Address, palette_address: Address, first: int, end: int, outer: Matrix
) -> tuple[Vector, Vector]:
    """The centre and half extents of the box around a range of parts, as far as shown, after `outer`."""
    look, palette = look_at(look_address), palette_at(palette_address)
    shape = shape_at(look.shape)
    matrices = singles_at(palette.matrices, 12 * shape.entry_count)
    first_boxes = longs_at(shape.first_boxes, shape.part_count + 1)
    links, boxes = (
        longs_at(shape.box_links, 3 * shape.box_count),
        singles_at(shape.boxes, 8 * shape.box_count),
    )
    reaches = singles_at(shape.reaches, 9 * shape.reach_count)
    moved = outer != UNMOVED
    x0 = y0 = z0 = math.inf
    x1 = y1 = z1 = -math.inf
    for part in range(first, end):
        if part_alpha(look, palette.skeleton, part) <= 0:
            continue
        for box in range(first_boxes[part], first_boxes[part + 1]):
            (x, y, z, _), (i, j, k, _) = _row(boxes, 8 * box), _row(boxes, 8 * box + 4)
            for at in range(9 * links[3 * box + 1], 9 * links[3 * box + 2], 9):
                weight = morph_weight(look, palette.skeleton, int(reaches[at + 8]))
                x, y, z = plus((x, y, z), _row(reaches, at)[:3], weight)
                i, j, k = plus((i, j, k), _row(reaches, at + 4)[:3], abs(weight))
            m = matrix_at(matrices, 12 * links[3 * box])
            if moved:
                m = _row_times(outer[0], m), _row_times(outer[1], m), _row_times(outer[2], m)
            center, half = (x, y, z), (i, j, k)
            (x, i), (y, j), (z, k) = (
                span(m[0], center, half),
                span(m[1], center, half),
                span(m[2], center, half),
            )
            if look.dual and first_boxes[part + 1] - first_boxes[part] > 1:  # these blend along arcs
                i, j, k = _ball_span(m[0], half), _ball_span(m[1], half), _ball_span(m[2], half)
            x0, y0, z0 = min(x0, x - i), min(y0, y - j), min(z0, z - k)
            x1, y1, z1 = max(x1, x + i), max(y1, y + j), max(z1, z + k)
    return _box_between((x0, y0, z0), (x1, y1, z1), (outer[0][3], outer[1][3], outer[2][3]))


@inlined
def enclose_linear(look: LookRecord, palette: PaletteRecord) -> tuple[Vector, Vector]:
    """`enclose` for all parts in model space, where they are skinned linearly."""
    shape, zero, least = shape_at(look.shape), splat(0.0), splat(math.inf)
    matrices = singles_at(palette.matrices, 12 * shape.entry_count + 4)
    first_boxes = longs_at(shape.first_boxes, shape.part_count + 1)
    links, boxes = (
        longs_at(shape.box_links, 3 * shape.box_count),
        singles_at(shape.boxes, 8 * shape.box_count),
    )
    for part in range(shape.part_count):
        if part_alpha(look, palette.skeleton, part) <= 0:
            continue
        for box in range(first_boxes[part], first_boxes[part + 1]):
            center, half = load_row(boxes, 8 * box), load_row(boxes, 8 * box + 4)
            for reach in range(links[3 * box + 1], links[3 * box + 2]):
                own = singles_at(shape.reaches + 36 * reach, 9)
                weight = morph_weight(look, palette.skeleton, int(own[8]))
                center, half = (
                    center + load_row(own, 0) * splat(weight),
                    half + load_row(own, 4) * splat(abs(weight)),
                )
            m = load(matrices, 12 * links[3 * box])
            middle, radius = m * center, maximum(m, zero - m) * half
            low, high = middle - radius, (zero - middle) - radius
            pairs = _evens(low, high) + _odds(low, high)
            least = minimum(pairs + _swapped(pairs, pairs), least)
    # Each row's four lanes have its lowest value twice, and then its highest, negated.
    x0, y0, z0 = lane_of(least, 0), lane_of(least, 4), lane_of(least, 8)
    x1, y1, z1 = -lane_of(least, 2), -lane_of(least, 6), -lane_of(least, 10)
    return _box_between((x0, y0, z0), (x1, y1, z1), (0.0, 0.0, 0.0))


@kernel
def read_bounds(look: int, palette: int, transform: int, out: Doubles) -> None:
    """Writes the lowest and highest corner in the world. With nothing shown, both are the entity's place."""
    center, half = enclose(
        look, palette, 0, shape_at(look_at(look).shape).part_count, world_matrix(transform)
    )
    for axis in range(3):
        out[axis], out[3 + axis] = center[axis] - max(half[axis], 0.0), center[axis] + max(half[axis], 0.0)
