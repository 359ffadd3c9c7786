"""Pointing an arm, or what it holds, at a target."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    Quaternion,
    Vector,
    about,
    cross,
    direction,
    dot,
    inverse,
    minus,
    multiply,
    norm,
    partly,
    plus,
    rotate,
    scaled,
    swing,
    unplace,
    world_placement,
)
from engine_plugin.kernels.layers.common import LayerRow, advance_weight, closing, ease, look_ahead, within
from engine_plugin.kernels.layers.targets import FOLLOWED, Aims, main_target, target_point
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Rows
from engine_plugin.kernels.spaces import locate, turn_in_model

_ARM_ALONE = 0.45  # The share of a turn that the spine leaves to an arm which is not pointing yet.


@record
class AimRecord(Aims):
    prop_mode: int
    prop_x: float
    prop_y: float
    prop_z: float
    has_axis: bool
    axis_x: float
    axis_y: float
    axis_z: float
    max_yaw: float
    max_pitch: float
    smoothing: float
    waited: float
    hold: float  # It eases to 1 while there is a target, and to 0 after that.
    yaw: float  # Where it aims, from the shoulder and in the character's frame.
    pitch: float
    nearness: float  # One over the distance.


@record
class PointerRecord(Record):
    """In model space."""

    joint: int  # It carries what points.
    tip_x: float  # Where an arm ends, in the space of that joint.
    tip_y: float
    tip_z: float
    last: int  # The shoulder, which finishes the turn.
    spine_count: int
    spine: Address  # int64, from the hips up.
    up_x: float
    up_y: float
    up_z: float
    forward_x: float
    forward_y: float
    forward_z: float


aim_at, pointer_at = accessor(AimRecord), accessor(PointerRecord)


@compiled
def _ray(row: LayerRow, layer: AimRecord, pointer: PointerRecord) -> tuple[Vector, Vector]:
    """A point of what points and its direction, in model space."""
    axis, world = (layer.axis_x, layer.axis_y, layer.axis_z), world_placement(row.transform)
    start = unplace(world, target_point(row, 1, FOLLOWED * (layer.prop_mode == FOLLOWED), ORIGIN, ORIGIN))
    if start[0] == start[0]:
        end = unplace(world, target_point(row, 1, FOLLOWED, ORIGIN, axis))
    elif layer.has_axis and layer.prop_mode != FOLLOWED:
        start, end = (
            locate(row.skeleton, pointer.joint, ORIGIN)[0],
            locate(row.skeleton, pointer.joint, axis)[0],
        )
    else:
        start, end = (
            locate(row.skeleton, pointer.last, ORIGIN)[0],
            locate(row.skeleton, pointer.joint, (pointer.tip_x, pointer.tip_y, pointer.tip_z))[0],
        )
    return start, direction(minus(end, start), (pointer.forward_x, pointer.forward_y, pointer.forward_z))


@compiled
def _sighted(pivot: Vector, start: Vector, way: Vector, target: Vector) -> Vector:
    """The direction from the pivot to the point of the ray that a turn can bring onto the target."""
    arm, distance = minus(start, pivot), norm(minus(target, pivot))
    along = math.sqrt(max(distance * distance - dot(arm, arm) + dot(arm, way) ** 2, 0.0)) - dot(arm, way)
    return direction(plus(arm, way, max(along, 0.0)), way)


@compiled
def _upright_turn(start: Vector, end: Vector, up: Vector) -> Quaternion:
    """From one direction to another by a yaw and a pitch, so that the trunk does not roll."""
    level, other = plus(start, up, -dot(start, up)), plus(end, up, -dot(end, up))
    yaw = about(up, math.atan2(dot(cross(level, other), up), dot(level, other)) * ease(3 * norm(level)))
    return multiply(swing(rotate(yaw, start), end, up), yaw)


@compiled
def _follow(layer: AimRecord, pointer: PointerRecord, towards: Vector) -> Vector:
    """Smooths and limits the way from the shoulder to the target, which is NaN if there is none."""
    up, forward = (
        (pointer.up_x, pointer.up_y, pointer.up_z),
        (pointer.forward_x, pointer.forward_y, pointer.forward_z),
    )
    left, share = cross(up, forward), closing(layer.waited, layer.smoothing) if layer.smoothing else 1.0
    is_there = 0 < norm(towards) < 1e100
    if is_there:
        x, y, z, follows = (
            dot(towards, left),
            dot(towards, up),
            dot(towards, forward),
            share if layer.hold else 1.0,
        )
        layer.yaw += (within(math.atan2(x, z), layer.max_yaw) - layer.yaw) * follows
        layer.pitch += (within(math.atan2(y, math.hypot(x, z)), layer.max_pitch) - layer.pitch) * follows
        layer.nearness += (1 / norm(towards) - layer.nearness) * follows
    layer.hold += (is_there - layer.hold) * share
    layer.hold *= is_there or layer.hold > 1e-4
    level = plus(scaled(left, math.sin(layer.yaw)), forward, math.cos(layer.yaw))
    return scaled(
        plus(scaled(level, math.cos(layer.pitch)), up, math.sin(layer.pitch)), 1 / max(layer.nearness, 1e-12)
    )


@compiled
def _point(row: LayerRow, layer: AimRecord, pointer: PointerRecord) -> None:
    skeleton, up = row.skeleton, (pointer.up_x, pointer.up_y, pointer.up_z)
    forward, shoulder = (
        (pointer.forward_x, pointer.forward_y, pointer.forward_z),
        locate(skeleton, pointer.last, ORIGIN)[0],
    )
    target = unplace(world_placement(row.transform), main_target(row, layer))
    target, weight = (
        plus(shoulder, _follow(layer, pointer, minus(target, shoulder)), 1.0),
        layer.weight * layer.hold,
    )
    if not (weight > 0 and norm(target) < math.inf):
        return
    start, way = _ray(row, layer, pointer)
    # A pose that points ahead already is turned by the spine alone, so both hands stay on what they hold.
    ready, facing = ease((dot(way, forward) - 0.3) / 0.45), forward
    spine, goal = longs_at(pointer.spine, pointer.spine_count), target
    for index in range(len(spine) + 1):
        joint = spine[index] if index < len(spine) else pointer.last
        pivot, rotation = locate(skeleton, joint, ORIGIN)
        sighted, wanted = _sighted(pivot, start, way, goal), direction(minus(goal, pivot), forward)
        if index < len(spine):
            whole = _upright_turn(sighted, wanted, up)
            twist = partly(
                IDENTITY, _upright_turn(facing, direction(minus(goal, shoulder), forward), up), 1 - _ARM_ALONE
            )
            turn = partly(IDENTITY, partly(twist, whole, ready), 1 / (len(spine) - index))
        else:
            turn = swing(sighted, wanted, cross(up, forward))
        # The later joints reckon with the whole turn of this one, so that the weight scales the result
        # evenly.
        shown = partly(IDENTITY, turn, weight)
        turn_in_model(skeleton, joint, rotation, shown)
        lacking = multiply(shown, inverse(turn))
        start, way = plus(pivot, rotate(shown, minus(start, pivot)), 1.0), rotate(shown, way)
        goal, facing = plus(pivot, rotate(lacking, minus(goal, pivot)), 1.0), rotate(shown, facing)


@kernel
def aim(layers: Rows[LayerRow], dt: float) -> None:
    for row in range(len(layers)):
        look_ahead(layers, row)
        layer = aim_at(layers[row].layer)
        layer.waited += dt
        if advance_weight(layers[row].layer, dt) == 0:
            layer.hold = layer.waited = 0.0
        elif not skeleton_at(layers[row].skeleton).held:
            _point(layers[row], layer, pointer_at(layers[row].plan))
            layer.waited = 0.0
