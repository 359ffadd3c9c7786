"""Where a layer's targets are."""

import math

from engine_plugin.kernels.algebra import Vector, place, world_placement
from engine_plugin.kernels.layers.common import LayerRow, Weighted
from engine_plugin.kernels.runtime.compiling import inlined
from engine_plugin.kernels.runtime.memory import longs_at

# What a target is.
NOTHING, POINT, FOLLOWED = range(3)


class Aims(Weighted):
    target_mode: int
    target_x: float  # in the world
    target_y: float
    target_z: float
    offset_x: float  # in the space of a followed Transform
    offset_y: float
    offset_z: float


@inlined
def target_point(row: LayerRow, index: int, mode: int, point: Vector, offset: Vector) -> Vector:
    """Where the row's target of this index is in the world. NaN, if there is none."""
    if mode == POINT:
        return point
    if mode == FOLLOWED and index < row.target_count:
        followed = longs_at(row.targets, row.target_count)[index]
        if followed:
            return place(world_placement(followed), offset)
    return math.nan, math.nan, math.nan


@inlined
def main_target(row: LayerRow, layer: Aims) -> Vector:
    """`target_point` for the target that every aiming layer has, which comes first."""
    point = layer.target_x, layer.target_y, layer.target_z
    return target_point(row, 0, layer.target_mode, point, (layer.offset_x, layer.offset_y, layer.offset_z))
