"""IK for a chain of any length, by damped least squares."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    about,
    along_axes,
    cross,
    direction,
    dot,
    inverse,
    minus,
    multiply,
    norm,
    partly,
    plus,
    quaternion_at,
    rotate,
    scaled,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.layers.common import LayerRow, advance_weight, closing, ease, within
from engine_plugin.kernels.layers.targets import Aims, main_target
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows
from engine_plugin.kernels.spaces import locate, turn_in_model

# The scratch holds these of each joint, in model space: its place and rotation in the pose, its own turn,
# and its place and its parent's whole turn as those turns leave them.
_POSED, _ROTATION, _TURN, _PLACE, _CARRIED, LINK_SIZE = 0, 3, 7, 11, 14, 18
_MOST_ROUNDS, _NEAR_ENOUGH = 60, 1e-4


@record
class ChainRecord(Record):
    count: int
    joints: Address  # int64, from the base to the tip.
    limits: Address  # float64: the radians that each may turn.
    scratch: Address


@record
class CurlRecord(Aims):
    axis_x: float  # The axis about which it curls, in model space, or zeros.
    axis_y: float
    axis_z: float
    waited: float  # The seconds since it last reached.
    is_short: bool  # Its limits then kept it from the target.


chain_at, curl_at = accessor(ChainRecord), accessor(CurlRecord)


@compiled
def _set_turn(work: Doubles, index: int, turn: Quaternion, limit: float) -> None:
    if abs(turn[3]) < math.cos(limit / 2):
        turn = about(direction(turn[:3], UP), math.copysign(limit, turn[3]))
    at = LINK_SIZE * index + _TURN
    work[at], work[at + 1], work[at + 2], work[at + 3] = turn


@compiled
def _lay_out(work: Doubles, count: int) -> Vector:
    """Gives the tip."""
    place, carried = vector_at(work, _POSED), IDENTITY
    for at in range(0, LINK_SIZE * (count - 1), LINK_SIZE):
        work[at + _PLACE], work[at + _PLACE + 1], work[at + _PLACE + 2] = place
        work[at + _CARRIED], work[at + _CARRIED + 1], work[at + _CARRIED + 2], work[at + _CARRIED + 3] = (
            carried
        )
        carried = multiply(carried, quaternion_at(work, at + _TURN))
        place = plus(place, rotate(carried, minus(vector_at(work, at + LINK_SIZE), vector_at(work, at))), 1.0)
    return place


@compiled
def _arc(chord: float, length: float) -> float:
    """About the angle through which an even arc of this length turns, for its ends to be `chord` apart."""
    return min(math.sqrt(24 * max(1 - chord / length, 0.0)), 4.5)


@compiled
def _curl(
    layer: CurlRecord, work: Doubles, limits: Doubles, chord: Vector, way: Vector, length: float
) -> Vector:
    """Starts from an even arc, and gives the way to reach along.

    The arc's side changes gradually, so a target that crosses the chain's line flips nothing.
    """
    along, normal = direction(chord, UP), cross(direction(chord, UP), direction(way, UP))
    wanted = direction(normal, direction(cross(along, UP), (1.0, 0.0, 0.0)))
    axis = layer.axis_x, layer.axis_y, layer.axis_z
    axis = direction(plus(axis, along, -dot(axis, along)), wanted)
    roll = math.atan2(dot(cross(axis, wanted), along), dot(axis, wanted))
    step = within(roll * closing(layer.waited * norm(normal), 0.04), 5 * layer.waited)
    layer.axis_x, layer.axis_y, layer.axis_z = axis = rotate(about(along, step), axis)
    bend = (_arc(norm(way), length) - _arc(norm(chord), length)) * (len(limits) > 2)
    aim = math.atan2(norm(normal), dot(along, direction(way, UP)))
    aim *= max(dot(axis, wanted), 1.0 * (aim > math.pi / 2))
    for index in range(len(limits) - 1):
        angle = bend / (len(limits) - 2) if index else aim - bend / 2
        _set_turn(work, index, about(axis, within(angle, math.pi)), limits[index])
    # What lies behind it and beyond its limits, it swings round to at that pace too.
    behind = layer.is_short * ease(-3 * dot(along, direction(way, UP)))
    return rotate(about(along, (step - roll) * behind), way)


@compiled
def _improve(work: Doubles, limits: Doubles, tip: Vector, miss: Vector, length: float) -> None:
    """Turns all joints at once, each about as far, to take the tip by `miss`."""
    damping = 0.5 * len(limits) * (dot(miss, miss) / length**2 + 1e-5)
    x, y, z = (damping, 0.0, 0.0), (0.0, damping, 0.0), (0.0, 0.0, damping)
    for index in range(len(limits) - 1):
        arm = minus(tip, vector_at(work, LINK_SIZE * index + _PLACE))
        share, square = (limits[index] > 0) / (dot(arm, arm) + 0.2 * length**2), dot(arm, arm)
        x = plus(x, plus((square, 0.0, 0.0), arm, -arm[0]), share)
        y = plus(y, plus((0.0, square, 0.0), arm, -arm[1]), share)
        z = plus(z, plus((0.0, 0.0, square), arm, -arm[2]), share)
    pull = along_axes((x, y, z), miss)
    for index in range(len(limits) - 1):
        at = LINK_SIZE * index
        arm = minus(tip, vector_at(work, at + _PLACE))
        step = scaled(cross(arm, pull), 1 / (dot(arm, arm) + 0.2 * length**2))
        step = rotate(inverse(quaternion_at(work, at + _CARRIED)), step)
        turn = multiply(about(direction(step, UP), norm(step)), quaternion_at(work, at + _TURN))
        _set_turn(work, index, turn, limits[index])


@compiled
def _reach(layer: CurlRecord, skeleton: Address, chain: ChainRecord, target: Vector) -> None:
    joints, limits = longs_at(chain.joints, chain.count), doubles_at(chain.limits, chain.count)
    work, length = doubles_at(chain.scratch, LINK_SIZE * chain.count), 0.0
    for index in range(chain.count):
        at, (place, rotation) = LINK_SIZE * index, locate(skeleton, joints[index], ORIGIN)
        work[at], work[at + 1], work[at + 2] = place
        work[at + _ROTATION], work[at + _ROTATION + 1], work[at + _ROTATION + 2], work[at + _ROTATION + 3] = (
            rotation
        )
        length += norm(minus(place, vector_at(work, max(at - LINK_SIZE, 0))))
    if not 1e-15 < length < 1e15:
        return
    base = vector_at(work, _POSED)
    way = minus(target, base)
    way = scaled(way, length / max(norm(way), length))
    way = _curl(layer, work, limits, minus(vector_at(work, LINK_SIZE * (chain.count - 1)), base), way, length)
    for _ in range(_MOST_ROUNDS):
        tip = _lay_out(work, chain.count)
        miss = minus(plus(base, way, 1.0), tip)
        layer.is_short = norm(miss) > 0.02 * length
        if norm(miss) < _NEAR_ENOUGH * length:
            break
        _improve(work, limits, tip, miss, length)
    for index in range(chain.count - 1):
        turn = partly(IDENTITY, quaternion_at(work, LINK_SIZE * index + _TURN), layer.weight)
        turn_in_model(skeleton, joints[index], quaternion_at(work, LINK_SIZE * index + _ROTATION), turn)


@kernel
def reach_chains(layers: Rows[LayerRow], dt: float) -> None:
    for index in range(len(layers)):
        row, layer = layers[index], curl_at(layers[index].layer)
        layer.waited += dt
        if advance_weight(row.layer, dt) > 0 and not skeleton_at(row.skeleton).held:
            target = unplace(world_placement(row.transform), main_target(row, layer))
            if norm(target) < math.inf:
                _reach(layer, row.skeleton, chain_at(row.plan), target)
                layer.waited = 0.0
