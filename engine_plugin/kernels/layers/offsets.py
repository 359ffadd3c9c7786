"""A turn, move or scale of one joint."""

from engine_plugin.kernels.algebra import ORIGIN, about, direction, rotate, scaled, unplace, world_placement
from engine_plugin.kernels.edits import blend_local
from engine_plugin.kernels.joints import (
    JOINT_SPACE,
    MODEL_SPACE,
    WORLD_SPACE,
    read_local,
    space_frame,
    turn,
    write_local,
)
from engine_plugin.kernels.layers.common import LayerRow, Weighted, advance_weight
from engine_plugin.kernels.records import ROTATION, SCALE, TRANSLATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Rows
from engine_plugin.kernels.spaces import move_in_model


@record
class OffsetRecord(Weighted):
    angle: float
    axis_x: float  # of any length
    axis_y: float
    axis_z: float
    position_x: float
    position_y: float
    position_z: float
    scale_x: float
    scale_y: float
    scale_z: float
    turns: bool  # which of the three it has been given
    moves: bool
    scales: bool
    override: bool


@record
class SpotRecord(Record):
    joint: int
    space: int
    rest: Address  # a skeleton
    qx: float  # from the layer's axes to those of `space`
    qy: float
    qz: float
    qw: float


offset_at = accessor(OffsetRecord)
spot_at = accessor(SpotRecord)


@compiled
def _move(layer: OffsetRecord, spot: SpotRecord, skeleton: Address, transform: Address) -> None:
    step = scaled((layer.position_x, layer.position_y, layer.position_z), layer.weight)
    step = rotate((spot.qx, spot.qy, spot.qz, spot.qw), step)
    if spot.space == WORLD_SPACE:
        world = world_placement(transform)
        step = unplace((ORIGIN, world[1], world[2]), step)
    if spot.space >= MODEL_SPACE:
        move_in_model(skeleton, spot.joint, step)
        return
    if spot.space == JOINT_SPACE:
        step = rotate(read_local(skeleton, ROTATION, spot.joint), step)
    x, y, z, _ = read_local(skeleton, TRANSLATION, spot.joint)
    write_local(skeleton, TRANSLATION, spot.joint, (x + step[0], y + step[1], z + step[2], 0.0))


@kernel
def offset_joints(layers: Rows[LayerRow], dt: float) -> None:
    for row in range(len(layers)):
        layer, skeleton, spot = (
            offset_at(layers[row].layer),
            layers[row].skeleton,
            spot_at(layers[row].plan),
        )
        weight, joint = advance_weight(layers[row].layer, dt), spot.joint
        if weight == 0 or skeleton_at(skeleton).held:
            continue
        for kind in range(3 if layer.override else 0):
            if layer.moves if kind == TRANSLATION else layer.scales if kind == SCALE else layer.turns:
                blend_local(skeleton, kind, joint, read_local(spot.rest, kind, joint), weight)
        if layer.moves:
            _move(layer, spot, skeleton, layers[row].transform)
        if layer.angle:
            axis = direction((layer.axis_x, layer.axis_y, layer.axis_z), ORIGIN)
            rotation = about(rotate((spot.qx, spot.qy, spot.qz, spot.qw), axis), layer.angle * weight)
            turn(skeleton, joint, rotation, space_frame(skeleton, layers[row].transform, joint, spot.space))
        if layer.scales:
            x, y, z, _ = read_local(skeleton, SCALE, joint)
            blend_local(
                skeleton, SCALE, joint, (x * layer.scale_x, y * layer.scale_y, z * layer.scale_z, 0.0), weight
            )
