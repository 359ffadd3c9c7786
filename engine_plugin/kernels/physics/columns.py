"""A grid over a mesh's map, which lists the triangles in each column.

Most queries ask for the ground, or find nothing near. A column answers those without a walk down the tree.
The columns at the rim reach outwards without end.
"""

import math

from engine_plugin.kernels.algebra import Vector
from engine_plugin.kernels.physics.tree import NOWHERE
from engine_plugin.kernels.physics.triangles import drop_to_triangle, overlaps_box, own_triangle
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, longs_at, record, singles_at
from engine_plugin.kernels.runtime.types import Address, Longs, Singles

_CROWDED = 48  # The tree is quicker than a column of more triangles.
_WIDEST = 4  # It is also quicker for a box that is more columns wide.
_STRIPS = 16  # A column has so many across and along. A mask has a bit for each.
_MASK_BITS = 2 * _STRIPS


@record
class ColumnsRecord(Record):
    x: float  # The lowest corner of the grid.
    z: float
    per_unit: float
    width: int
    depth: int
    cells: Address  # float32 pairs: a column's first entry, and its highest point. One more closes the last.
    entry_count: int
    entries: Address  # int64: a triangle's number, ascending within a column, above the mask of its bounds.


columns_at = accessor(ColumnsRecord)


@inlined
def _strips(grid: ColumnsRecord, x: float, z: float) -> tuple[int, int]:
    """Those that a point is in, across and along."""
    across, along = (x - grid.x) * grid.per_unit * _STRIPS, (z - grid.z) * grid.per_unit * _STRIPS
    return (
        int(min(across, _STRIPS * grid.width - 1.0)) if across > 0 else 0,
        int(min(along, _STRIPS * grid.depth - 1.0)) if along > 0 else 0,
    )


@inlined
def _bits(first: int, last: int, column: int) -> int:
    """Those of a column's strips that lie from `first` to `last`."""
    return (2 << min(last - _STRIPS * column, _STRIPS - 1)) - (1 << max(first - _STRIPS * column, 0))


@inlined
def _open(grid: ColumnsRecord) -> tuple[Singles, Longs]:
    """Its cells and its entries."""
    return singles_at(grid.cells, 2 * (grid.width * grid.depth + 1)), longs_at(grid.entries, grid.entry_count)


@inlined
def drop_in_column(
    address: Address, triangles: Singles, start: Vector, scale_y: float, reach: float
) -> tuple[bool, float, int]:
    """Whether a column could answer, and the least `drop_to_triangle` there, with its triangle or -1."""
    grid, found = columns_at(address), -1
    across, along = _strips(grid, start[0], start[2])
    (cells, entries), at = _open(grid), 2 * (along // _STRIPS * grid.width + across // _STRIPS)
    if cells[at + 2] - cells[at] > _CROWDED:
        return False, reach, found
    mask = 1 << across % _STRIPS | 1 << along % _STRIPS + _STRIPS
    for entry in entries[int(cells[at]) : int(cells[at + 2])]:
        if entry & mask == mask:
            distance = drop_to_triangle(own_triangle(triangles, entry >> _MASK_BITS), start, scale_y)
            is_nearer = (distance <= reach) & (distance < math.inf)
            reach, found = distance if is_nearer else reach, entry >> _MASK_BITS if is_nearer else found
    return True, reach, found


@inlined
def is_clear(address: Address, triangles: Singles, low: Vector, high: Vector) -> bool:
    """True only if no triangle overlaps the box."""
    grid = columns_at(address)
    (left, near), (right, far) = _strips(grid, low[0], low[2]), _strips(grid, high[0], high[2])
    if max(right - left, far - near) > _WIDEST * _STRIPS:
        return False
    cells, entries = _open(grid)
    for row in range(near // _STRIPS, far // _STRIPS + 1):
        for column in range(left // _STRIPS, right // _STRIPS + 1):
            at = 2 * (row * grid.width + column)
            if cells[at + 1] < low[1]:
                continue
            if cells[at + 2] - cells[at] > _CROWDED:
                return False
            across, along = _bits(left, right, column), _bits(near, far, row) << _STRIPS
            for entry in entries[int(cells[at]) : int(cells[at + 2])]:
                is_near = (entry & across != 0) & (entry & along != 0)
                if is_near and overlaps_box(own_triangle(triangles, entry >> _MASK_BITS), low, high):
                    return False
    return True


@inlined
def _covered(grid: ColumnsRecord, triangles: Singles, item: int) -> tuple[int, int, int, int, float]:
    """The first and last strip across, the same along, and the triangle's highest point."""
    (a, b, c), slack = own_triangle(triangles, item), 1e-6 / grid.per_unit
    left, near = _strips(grid, min(a[0], b[0], c[0]) - slack, min(a[2], b[2], c[2]) - slack)
    right, far = _strips(grid, max(a[0], b[0], c[0]) + slack, max(a[2], b[2], c[2]) + slack)
    return left, right, near, far, max(a[1], b[1], c[1])


@kernel
def count_entries(address: Address, triangles: Singles) -> int:
    count = 0
    for item in range(len(triangles) // 9):
        left, right, near, far, _ = _covered(columns_at(address), triangles, item)
        count += (right // _STRIPS + 1 - left // _STRIPS) * (far // _STRIPS + 1 - near // _STRIPS)
    return count


@kernel
def fill_columns(address: Address, triangles: Singles) -> None:
    """The cells must be zeros, and the entries as many as `count_entries` gave."""
    grid, count = columns_at(address), len(triangles) // 9
    cells, entries = _open(grid)
    for item in range(count):
        left, right, near, far, _ = _covered(grid, triangles, item)
        for row in range(near // _STRIPS, far // _STRIPS + 1):
            for column in range(left // _STRIPS, right // _STRIPS + 1):
                cells[2 * (row * grid.width + column)] += 1
    for at in range(0, len(cells), 2):  # Each column then fills from its end.
        cells[at], cells[at + 1] = cells[at] + (cells[at - 2] if at else 0.0), -NOWHERE
    for item in range(count - 1, -1, -1):
        left, right, near, far, top = _covered(grid, triangles, item)
        for row in range(near // _STRIPS, far // _STRIPS + 1):
            for column in range(left // _STRIPS, right // _STRIPS + 1):
                at, mask = (
                    2 * (row * grid.width + column),
                    _bits(left, right, column) | _bits(near, far, row) << _STRIPS,
                )
                cells[at], cells[at + 1] = cells[at] - 1, max(cells[at + 1], top)
                entries[int(cells[at])] = item << _MASK_BITS | mask
