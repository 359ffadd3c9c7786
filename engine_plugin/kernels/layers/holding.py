"""Closes fingers, carries a prop before the chest, and brings the other hand to it."""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    direction,
    inverse,
    minus,
    multiply,
    norm,
    partly,
    plus,
    quaternion_at,
    rotate,
    swing,
    vector_at,
)
from engine_plugin.kernels.joints import read_local, write_local
from engine_plugin.kernels.layers.common import LayerRow, Weighted, advance_weight, closing, ease
from engine_plugin.kernels.layers.two_bone import limb_end, orient_end, solve, two_bone_at
from engine_plugin.kernels.records import ROTATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows
from engine_plugin.kernels.spaces import locate, turn_in_model

# The plan's places. The first two are a point and a rotation in the space of a joint, the poles are points,
# and the last is the rotation in model space that the carrying hand has when the body stands straight.
CARRIED, SUPPORT, MAIN_POLE, OTHER_POLE, UPRIGHT, PLACES_SIZE = 0, 7, 14, 17, 20, 24
_NEAR, _FAR = 0.35, 0.7  # In arm lengths: a clip's other hand that is this far off holds on, or does not.
_SETTLING = 0.12  # Seconds.
_STEADYING = 0.7  # The arms take out this share of the chest's sway, but follow it into a roll or a fall.


@record
class HoldRecord(Weighted):
    carry: float  # Below 0, it goes by where the pose has the other hand.
    carried: float  # How much of that shows. It is below 0 before the first tick.
    waited: float


@record
class HoldPlan(Record):
    finger_count: int
    fingers: Address  # float64: each joint, and its rotation.
    main: Address  # The two arms, as TwoBoneRecords. They are 0 for one hand.
    other: Address
    chest: int
    arm: float  # Its length.
    places: Address  # float64: the main arm's end by the chest, the other's by that, and the elbows' poles.


hold_at, hold_plan_at = accessor(HoldRecord), accessor(HoldPlan)


@compiled
def _placed(skeleton: Address, joint: int, places: Doubles, at: int) -> tuple[Vector, Quaternion]:
    point, rotation = locate(skeleton, joint, vector_at(places, at))
    return point, multiply(rotation, quaternion_at(places, at + 3))


@compiled
def _reach(
    skeleton: Address, arm: Address, goal: tuple[Vector, Quaternion], pole: Vector, share: float
) -> None:
    limb = two_bone_at(arm)
    end, rotation = limb_end(skeleton, limb)
    target = plus(end, minus(goal[0], end), share)
    if limb.lower >= 0:
        solve(skeleton, limb, end, target, pole, share)
    else:
        root, upper = locate(skeleton, limb.upper, ORIGIN)
        along = direction(minus(end, root), UP)
        turn_in_model(skeleton, limb.upper, upper, swing(along, direction(minus(target, root), along), UP))
    if limb.has_end:
        orient_end(skeleton, limb, partly(rotation, goal[1], share))
        return
    # An arm without a hand can only roll about its last bone.
    root, now = locate(skeleton, limb.end, ORIGIN)
    along = direction(minus(limb_end(skeleton, limb)[0], root), UP)
    turn = multiply(goal[1], inverse(now))
    roll = multiply(swing(rotate(turn, along), along, UP), turn)
    turn_in_model(skeleton, limb.end, now, partly((0.0, 0.0, 0.0, 1.0), roll, share))


@inlined
def _carry(skeleton: Address, hold: HoldRecord, plan: HoldPlan) -> None:
    places, hand = doubles_at(plan.places, PLACES_SIZE), two_bone_at(plan.main).end
    wanted = hold.carry
    if wanted < 0:
        gap = minus(
            _placed(skeleton, hand, places, SUPPORT)[0], limb_end(skeleton, two_bone_at(plan.other))[0]
        )
        apart = minus(
            limb_end(skeleton, two_bone_at(plan.main))[0], limb_end(skeleton, two_bone_at(plan.other))[0]
        )
        wanted = ease((min(norm(gap), norm(apart)) / plan.arm - _NEAR) / (_FAR - _NEAR))
    if not wanted < math.inf:
        return
    hold.carried += (wanted - hold.carried) * (1.0 if hold.carried < 0 else closing(hold.waited, _SETTLING))
    if hold.carried > 1e-4:
        pole = locate(skeleton, plan.chest, vector_at(places, MAIN_POLE))[0]
        (point, rotation), upright = (
            _placed(skeleton, plan.chest, places, CARRIED),
            quaternion_at(places, UPRIGHT),
        )
        nearness = ease((abs(multiply(inverse(upright), rotation)[3]) - 0.7) / 0.18)
        steadied = partly(rotation, upright, _STEADYING * nearness)
        _reach(skeleton, plan.main, (point, steadied), pole, hold.carried * hold.weight)


@kernel
def hold_props(layers: Rows[LayerRow], dt: float) -> None:
    for index in range(len(layers)):
        row = layers[index]
        hold, plan, skeleton = hold_at(row.layer), hold_plan_at(row.plan), row.skeleton
        weight = advance_weight(row.layer, dt)
        hold.waited += dt
        if weight == 0 or skeleton_at(skeleton).held:
            continue
        fingers = doubles_at(plan.fingers, 5 * plan.finger_count)
        for at in range(0, len(fingers), 5):
            posed = read_local(skeleton, ROTATION, int(fingers[at]))
            write_local(
                skeleton, ROTATION, int(fingers[at]), partly(posed, quaternion_at(fingers, at + 1), weight)
            )
        if plan.main:
            _carry(skeleton, hold, plan)
        hold.waited = 0.0


@kernel
def support_props(layers: Rows[LayerRow], dt: float) -> None:
    """Brings the other hand to the prop. A row's link is the record of its hold."""
    for index in range(len(layers)):
        row = layers[index]
        weight, plan = hold_at(row.link).weight, hold_plan_at(row.plan)
        if weight > 0 and not skeleton_at(row.skeleton).held:
            places, hand = doubles_at(plan.places, PLACES_SIZE), two_bone_at(plan.main).end
            pole = locate(row.skeleton, plan.chest, vector_at(places, OTHER_POLE))[0]
            _reach(row.skeleton, plan.other, _placed(row.skeleton, hand, places, SUPPORT), pole, weight)
