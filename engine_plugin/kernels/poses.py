"""A game's reads and weighted edits of whole poses, for any number of skeletons of one rig."""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    Axes,
    Placement,
    Vector,
    along_axes,
    cross,
    dot,
    minus,
    norm,
    place,
    plus,
    rotation_of,
    scaled,
    vector_at,
)
from engine_plugin.kernels.edits import PoseRow, blend_local
from engine_plugin.kernels.joints import local_placement, parent_of, read_local
from engine_plugin.kernels.records import ROTATION, SCALE, TRANSLATION
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.types import Doubles, Rows


@kernel
def read_channels(rows: Rows[PoseRow], kind: int, count: int, width: int, out: Doubles) -> None:
    """Fills (rows, count, width) with one property of all joints, or with all morph weights."""
    for row in range(len(rows)):
        for index in range(count):
            value = read_local(rows[row].skeleton, kind, index)
            for cell in range(width):
                out[(row * count + index) * width + cell] = value[cell]


@kernel
def write_channels(
    rows: Rows[PoseRow], kind: int, count: int, width: int, values: Doubles, weights: Doubles
) -> None:
    """The reverse of `read_channels`. The values of a single row serve all rows."""
    for row in range(len(rows)):
        for index in range(count if weights[row] else 0):
            at = (row * count + index) * width % len(values)
            x, y, z = (values[at], 0.0, 0.0) if width == 1 else vector_at(values, at)
            blend_local(rows[row].skeleton, kind, index, (x, y, z, values[at + width - 1]), weights[row])


@inlined
def _column(matrices: Doubles, at: int) -> Vector:
    return matrices[at], matrices[at + 4], matrices[at + 8]


@compiled
def _open_matrix(matrices: Doubles, first: int, joint: int) -> tuple[Axes, Vector]:
    """The axes and origin of a joint, among the matrices that start at `first`. Joint -1 is the model."""
    if joint < 0:
        return ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)), ORIGIN
    at = first + 16 * joint
    return (_column(matrices, at), _column(matrices, at + 1), _column(matrices, at + 2)), _column(
        matrices, at + 3
    )


@compiled
def _compose(matrices: Doubles, first: int, joint: int, parent: int, local: Placement) -> None:
    """Sets a joint's matrix from that of its parent."""
    (a, b, c), origin = _open_matrix(matrices, first, parent)
    for column in range(4):
        x, y, z = local[0]
        if column < 3:
            x, y, z = place(
                (ORIGIN, local[1], local[2]), (1.0 * (column == 0), 1.0 * (column == 1), 1.0 * (column == 2))
            )
        at = first + 16 * joint + column
        turned = plus(plus(plus(origin if column == 3 else ORIGIN, a, x), b, y), c, z)
        matrices[at], matrices[at + 4], matrices[at + 8] = turned
        matrices[at + 12] = 1.0 * (column == 3)


@kernel
def read_matrices(rows: Rows[PoseRow], count: int, out: Doubles) -> None:
    """Fills (rows, count, 4, 4) with every joint in model space."""
    for row in range(len(rows)):
        skeleton = rows[row].skeleton
        for joint in range(count):
            _compose(
                out, 16 * count * row, joint, parent_of(skeleton, joint), local_placement(skeleton, joint)
            )


@compiled
def _decompose(axes: Axes, origin: Vector, present: Placement) -> Placement:
    """Shear is lost. The scale keeps the signs that it has at present, but for X if it must mirror."""
    sx, sy, sz = present[2]
    sy, sz = math.copysign(norm(axes[1]), sy), math.copysign(norm(axes[2]), sz)
    volume = dot(axes[0], cross(axes[1], axes[2]))
    sx = math.copysign(norm(axes[0]), volume * sy * sz if volume else sx)
    if not norm(origin) + abs(sx) + abs(sy) + abs(sz) < 1e18:  # The parent has a scale of zero.
        return present
    x, y, z = scaled(axes[0], 1 / sx), scaled(axes[1], 1 / sy), scaled(axes[2], 1 / sz)
    if (sx == 0) + (sy == 0) + (sz == 0) > 1:
        return origin, present[1], (sx, sy, sz)
    return origin, rotation_of((x if sx else cross(y, z), y if sy else cross(z, x), z)), (sx, sy, sz)


@kernel
def write_matrices(rows: Rows[PoseRow], count: int, matrices: Doubles, weights: Doubles) -> None:
    """The reverse of `read_matrices`. It overwrites `matrices` with the nearest that have no shear."""
    for row in range(len(rows)):
        skeleton, first = rows[row].skeleton, 16 * count * row
        for joint in range(count if weights[row] else 0):
            parent = parent_of(skeleton, joint)
            above, above_origin = _open_matrix(matrices, first, parent)
            (a, b, c), origin = _open_matrix(matrices, first, joint)
            axes = along_axes(above, a), along_axes(above, b), along_axes(above, c)
            local = _decompose(
                axes, along_axes(above, minus(origin, above_origin)), local_placement(skeleton, joint)
            )
            _compose(matrices, first, joint, parent, local)
            (x, y, z), rotation, (sx, sy, sz) = local
            blend_local(skeleton, TRANSLATION, joint, (x, y, z, 0.0), weights[row])
            blend_local(skeleton, ROTATION, joint, rotation, weights[row])
            blend_local(skeleton, SCALE, joint, (sx, sy, sz, 0.0), weights[row])
