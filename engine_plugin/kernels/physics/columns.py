"""A grid over a mesh's map, which lists the triangles in each column.

Most queries ask for the ground, or find nothing near. A column answers those without a walk down the tree.
The columns at the rim reach outwards without end.
"""

import math

from engine_plugin.kernels.algebra import Vector
from engine_plugin.kernels.physics.tree import NOWHERE
from engine_plugin.kernels.physics.triangles import drop_to_triangle, overlaps_box, own_triangle
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record, singles_at
from engine_plugin.kernels.runtime.types import Address, Singles

_CROWDED = 48  # The tree is quicker than a column of more triangles.
_WIDEST = 16  # It is also quicker for a box that covers more columns.


@record
class ColumnsRecord(Record):
    x: float  # The lowest corner of the grid.
    z: float
    per_unit: float
    width: int
    depth: int
    cells: Address  # float32 pairs: a column's first entry, and its highest point. One more closes the last.
    entry_count: int
    entries: Address  # float32: the numbers of triangles, ascending within a column.


columns_at = accessor(ColumnsRecord)


@inlined
def _place(grid: ColumnsRecord, x: float, z: float) -> tuple[int, int]:
    across, along = (x - grid.x) * grid.per_unit, (z - grid.z) * grid.per_unit
    return (
        int(min(across, grid.width - 1.0)) if across > 0 else 0,
        int(min(along, grid.depth - 1.0)) if along > 0 else 0,
    )


@inlined
def _open(grid: ColumnsRecord) -> tuple[Singles, Singles]:
    """Its cells and its entries."""
    return singles_at(grid.cells, 2 * (grid.width * grid.depth + 1)), singles_at(
        grid.entries, grid.entry_count
    )


@inlined
def drop_in_column(
    address: Address, triangles: Singles, start: Vector, rise: float, reach: float
) -> tuple[bool, float, int]:
    """Whether a column could answer an upright ray, how many `rise` it goes, and its triangle or -1."""
    grid, found = columns_at(address), -1
    across, along = _place(grid, start[0], start[2])
    (cells, entries), at = _open(grid), 2 * (along * grid.width + across)
    if cells[at + 2] - cells[at] > _CROWDED:
        return False, reach, found
    for entry in range(int(cells[at]), int(cells[at + 2])):
        distance = drop_to_triangle(own_triangle(triangles, int(entries[entry])), start, rise)
        is_nearer = (distance <= reach) & (distance < math.inf)
        reach, found = distance if is_nearer else reach, int(entries[entry]) if is_nearer else found
    return True, reach, found


@inlined
def is_clear(address: Address, triangles: Singles, low: Vector, high: Vector) -> bool:
    """True only if no triangle's bounds overlap the box."""
    grid = columns_at(address)
    (left, near), (right, far) = _place(grid, low[0], low[2]), _place(grid, high[0], high[2])
    if (right + 1 - left) * (far + 1 - near) > _WIDEST:
        return False
    cells, entries = _open(grid)
    for row in range(near * grid.width, far * grid.width + 1, grid.width):
        for at in range(2 * (row + left), 2 * (row + right) + 1, 2):
            if cells[at + 1] < low[1]:
                continue
            if cells[at + 2] - cells[at] > _CROWDED:
                return False
            for entry in range(int(cells[at]), int(cells[at + 2])):
                if overlaps_box(own_triangle(triangles, int(entries[entry])), low, high):
                    return False
    return True


@inlined
def _covered(grid: ColumnsRecord, triangles: Singles, item: int) -> tuple[int, int, int, int, float]:
    """The first and last column across, the same along, and the triangle's highest point."""
    (a, b, c), slack = own_triangle(triangles, item), 1e-6 / grid.per_unit
    left, near = _place(grid, min(a[0], b[0], c[0]) - slack, min(a[2], b[2], c[2]) - slack)
    right, far = _place(grid, max(a[0], b[0], c[0]) + slack, max(a[2], b[2], c[2]) + slack)
    return left, right, near, far, max(a[1], b[1], c[1])


@kernel
def count_entries(address: Address, triangles: Singles) -> int:
    count = 0
    for item in range(len(triangles) // 9):
        left, right, near, far, _ = _covered(columns_at(address), triangles, item)
        count += (right + 1 - left) * (far + 1 - near)
    return count


@kernel
def fill_columns(address: Address, triangles: Singles) -> None:
    """The cells must be zeros, and the entries as many as `count_entries` gave."""
    grid, count = columns_at(address), len(triangles) // 9
    cells, entries = _open(grid)
    for item in range(count):
        left, right, near, far, _ = _covered(grid, triangles, item)
        for row in range(near * grid.width, far * grid.width + 1, grid.width):
            for cell in range(row + left, row + right + 1):
                cells[2 * cell] += 1
    for at in range(0, len(cells), 2):  # Each column then fills from its end.
        cells[at], cells[at + 1] = cells[at] + (cells[at - 2] if at else 0.0), -NOWHERE
    for item in range(count - 1, -1, -1):
        left, right, near, far, top = _covered(grid, triangles, item)
        for row in range(near * grid.width, far * grid.width + 1, grid.width):
            for at in range(2 * (row + left), 2 * (row + right) + 1, 2):
                cells[at], cells[at + 1] = cells[at] - 1, max(cells[at + 1], top)
                entries[int(cells[at])] = item
