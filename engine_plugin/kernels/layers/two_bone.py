"""Two-bone IK."""

import math
from typing import TypeAlias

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
    plus,
    rotate,
    scaled,
    swing,
    unplace,
    world_placement,
)
from engine_plugin.kernels.joints import local_placement, parent_frame
from engine_plugin.kernels.layers.common import LayerRow, advance_weight, heading, sine, within
from engine_plugin.kernels.layers.targets import Aims, main_target, target_point
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Rows
from engine_plugin.kernels.spaces import locate, move_in_model, turn_in_model

Located: TypeAlias = tuple[Vector, Quaternion]

NO_POLE: Vector = (math.nan, math.nan, math.nan)
_MOST_TRIES = 12  # one is exact, unless a scale on the way differs between axes
_LEAST_BEND = 0.1  # sine
# Without a pole, the limb may roll by _ROLL times what its pose and its aim have turned, and by _ROLL_SPEED
# radians a second more.
_ROLL, _ROLL_SPEED = 3.0, 3.0


@record
class TwoBoneRecord(Record):
    upper: int
    lower: int  # -1 in a limb of one bone
    end: int  # without a hand or foot, the last bone
    tip_x: float  # where the limb ends, in the space of `end`
    tip_y: float
    tip_z: float
    hinge_x: float  # in the axes of `upper`: a positive turn about it bends the limb
    hinge_y: float
    hinge_z: float
    slack: float  # the sine of the largest backward bend that counts as a straight limb
    has_end: bool
    loose: bool  # `end` does not hang from `lower`, and is carried along
    most_bend: float  # A knee or elbow folds up to this many radians, and only forwards. It is 0 for others.


@record
class ReachRecord(Aims):
    pole_mode: int
    pole_x: float
    pole_y: float
    pole_z: float
    keep_rotation: bool
    waited: float  # The seconds since it last reached.
    posed_x: float  # Then, the rotation of `upper` in its parent's space as the pose had it, or zeros.
    posed_y: float
    posed_z: float
    posed_w: float
    aim_x: float  # The direction of the limb in that space.
    aim_y: float
    aim_z: float
    hinge_x: float  # The axis of its bend in that space.
    hinge_y: float
    hinge_z: float


two_bone_at = accessor(TwoBoneRecord)
reach_at = accessor(ReachRecord)


@compiled
def limb_end(skeleton: Address, limb: TwoBoneRecord) -> tuple[Vector, Quaternion]:
    return locate(skeleton, limb.end, (limb.tip_x, limb.tip_y, limb.tip_z))


@inlined
def _roll_between(start: Vector, end: Vector, axis: Vector) -> float:
    return math.atan2(dot(cross(start, end), axis), dot(start, end))


@compiled
def bend(
    skeleton: Address,
    limb: TwoBoneRecord,
    first: Located,
    second: Located,
    end: Vector,
    target: Vector,
    pole: Vector,
    pull: float,
) -> tuple[Vector, float, Quaternion]:
    """Gives where the end should now be, the limb's length, and the lower bone's whole turn.

    `first` and `second` are its upper and lower joint in model space. `pull` is the pole's, from 0 to 1.
    """
    (root, upper_rotation), (middle, lower_rotation) = first, second
    near, far = norm(minus(middle, root)), norm(minus(end, middle))
    if not 1e-30 < near * far < math.inf:
        return end, 0.0, IDENTITY
    upper, lower = scaled(minus(middle, root), 1 / near), scaled(minus(end, middle), 1 / far)
    usual = rotate(upper_rotation, (limb.hinge_x, limb.hinge_y, limb.hinge_z))
    hinge = cross(upper, lower)
    # It is too straight to show which way it bends, or a knee or elbow that the pose has bent backwards.
    if norm(hinge) < limb.slack or (limb.most_bend > 0 and dot(hinge, usual) < -0.5 * norm(hinge)):
        hinge = plus(hinge, usual, max(min(_LEAST_BEND, limb.slack) - dot(hinge, usual), 0.0))
    hinge = direction(plus(hinge, upper, -dot(hinge, upper)), usual)

    chord = direction(minus(end, root), upper)
    towards = direction(minus(target, root), chord)
    least = abs(near - far)
    if limb.most_bend:  # A pose that is folded further may stay so.
        folded = math.sqrt(near * near + far * far + 2 * near * far * sine(limb.most_bend + math.pi / 2))
        least = min(folded, norm(minus(end, root)))
    distance = min(max(norm(minus(target, root)), least, 1e-9 * near), near + far)
    cos = within((near * near + distance * distance - far * far) / (2 * near * distance), 1.0)
    opened = plus(scaled(upper, cos), cross(hinge, upper), math.sqrt(1 - cos * cos))
    turn = multiply(swing(chord, towards, hinge), swing(opened, chord, hinge))
    wanted = cross(minus(pole, root), towards)
    if 1e-6 * near < norm(wanted) < math.inf:
        have = rotate(turn, hinge)
        sin, _, cos = heading(pull * _roll_between(have, wanted, towards) / 2)
        turn = multiply((towards[0] * sin, towards[1] * sin, towards[2] * sin, cos), turn)

    reached = plus(root, towards, distance)
    lower = rotate(turn, lower)
    fold = swing(
        lower, direction(minus(reached, plus(root, rotate(turn, upper), near)), lower), rotate(turn, hinge)
    )
    turn_in_model(skeleton, limb.upper, upper_rotation, turn)
    turn_in_model(skeleton, limb.lower, multiply(turn, lower_rotation), fold)
    return reached, near + far, multiply(fold, turn)


@compiled
def solve(
    skeleton: Address, limb: TwoBoneRecord, end: Vector, target: Vector, pole: Vector, pull: float
) -> None:
    """Takes the end of a limb from `end` to `target`, or as near as it gets. All is in model space."""
    for attempt in range(_MOST_TRIES):
        first, second = locate(skeleton, limb.upper, ORIGIN), locate(skeleton, limb.lower, ORIGIN)
        share = pull if attempt == 0 or pull == 1 else 0.0
        reached, length, _ = bend(skeleton, limb, first, second, end, target, pole, share)
        if limb.loose:
            move_in_model(skeleton, limb.end, minus(reached, end))
            return
        end = limb_end(skeleton, limb)[0]
        if not norm(minus(end, reached)) > 1e-5 * length:
            return


@compiled
def orient_end(skeleton: Address, limb: TwoBoneRecord, rotation: Quaternion) -> None:
    """Gives the hand or foot this rotation in model space."""
    if limb.has_end:
        now = limb_end(skeleton, limb)[1]
        turn_in_model(skeleton, limb.end, now, multiply(rotation, inverse(now)))


@compiled
def _steady(
    skeleton: Address, limb: TwoBoneRecord, layer: ReachRecord, posed: Quaternion, pull: float
) -> None:
    """Holds back a roll of the solved limb that nothing explains. `pull` is how much that shows, up to 1.

    The shortest swing from the pose whirls round where the target lies opposite to it. Any rule without a
    memory has such a place.
    """
    root, rotation = locate(skeleton, limb.upper, ORIGIN)
    outward = parent_frame(skeleton, limb.upper)
    end = limb_end(skeleton, limb)[0]
    aim = direction(rotate(inverse(outward), minus(end, root)), ORIGIN)
    hinge = rotate(local_placement(skeleton, limb.upper)[1], (limb.hinge_x, limb.hinge_y, limb.hinge_z))
    hinge = direction(plus(hinge, aim, -dot(hinge, aim)), ORIGIN)
    old_aim, old_hinge = (
        (layer.aim_x, layer.aim_y, layer.aim_z),
        (layer.hinge_x, layer.hinge_y, layer.hinge_z),
    )
    likeness = multiply(inverse(posed), (layer.posed_x, layer.posed_y, layer.posed_z, layer.posed_w))[3]
    turned = 2 * math.acos(min(abs(likeness), 1.0)) + math.acos(min(max(dot(aim, old_aim), -1.0), 1.0))
    roll = _roll_between(hinge, rotate(swing(old_aim, aim, old_hinge), old_hinge), aim)
    excess = abs(roll) - _ROLL * turned - _ROLL_SPEED * layer.waited
    if excess > 0:
        held = math.copysign(excess, roll)
        hinge = rotate(about(aim, held), hinge)
        turn_in_model(skeleton, limb.upper, rotation, about(direction(minus(end, root), ORIGIN), held * pull))
    layer.posed_x, layer.posed_y, layer.posed_z, layer.posed_w = posed
    layer.aim_x, layer.aim_y, layer.aim_z = aim
    layer.hinge_x, layer.hinge_y, layer.hinge_z = hinge


@kernel
def reach(layers: Rows[LayerRow], dt: float) -> None:
    for row in range(len(layers)):
        layer, skeleton = reach_at(layers[row].layer), layers[row].skeleton
        weight = advance_weight(layers[row].layer, dt)
        layer.waited += dt
        if weight == 0 or skeleton_at(skeleton).held:
            continue
        world, limb = world_placement(layers[row].transform), two_bone_at(layers[row].plan)
        target = unplace(world, main_target(layers[row], layer))
        if not norm(target) < math.inf:
            continue
        point = layer.pole_x, layer.pole_y, layer.pole_z
        pole = unplace(world, target_point(layers[row], 1, layer.pole_mode, point, ORIGIN))
        (end, rotation), posed = limb_end(skeleton, limb), local_placement(skeleton, limb.upper)[1]
        solve(skeleton, limb, end, plus(end, minus(target, end), weight), pole, weight)
        if limb.lower >= 0 and not norm(pole) < math.inf:
            _steady(skeleton, limb, layer, posed, min(2 * weight, 1.0))
            layer.waited = 0.0
        if layer.keep_rotation:
            orient_end(skeleton, limb, rotation)
