"""The layer that a `Grip` gives to its holder."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.axes import rest_rotation
from engine_plugin.anatomy.hand import Grasp, grasp_of
from engine_plugin.anatomy.handle import Handle
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.limbs import PARTS
from engine_plugin.anatomy.vectors import basis, cross, length, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.quaternions import from_matrix, inverse, multiply, to_matrix
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.layers.holding import HoldPlan, HoldRecord, hold_props, support_props
from engine_plugin.kernels.layers.two_bone import TwoBoneRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.world.attachments import SocketRecord
from engine_plugin.layers.aim import Aim
from engine_plugin.layers.ik_chains import humanoid_chain
from engine_plugin.layers.layer import Layer, prepare_layer
from engine_plugin.layers.step import LayerContext, Step

_OTHER = {"left": "right", "right": "left"}
_REACH = 0.96  # Of an arm's length.


class Holding(NamedTuple):
    """All that decides how a rig holds a prop."""

    side: str
    handle: Handle
    scale: float  # From the prop's units to the rig's.
    closes: bool
    other_hand: bool | tuple[float, ...]  # A point is in the prop's space.
    offset: tuple[float, ...]  # The game's position and rotation of the prop.


class Hold(Layer):
    _RECORD = HoldRecord
    _AHEAD_OF = (Aim,)  # So that it is the carried prop which is aimed.

    def __init__(self) -> None:
        self._core.carry = self._core.carried = -1.0
        self._holding: Holding | None = None

    def take(self, rig: Rig, holding: Holding) -> tuple[int, SocketRecord, list[Layer]]:
        """Gives the joint that carries the prop, the prop's place on it, and the layers for the holder."""
        rig.humanoid.require(f"{holding.side}_upper_arm", user="Grip")
        if holding.other_hand is not False:
            rig.humanoid.require(f"{_OTHER[holding.side]}_upper_arm", "hips", user="A Grip of two hands")
        self._holding = holding
        layers = [self] if holding.other_hand is False else [self, _Support(self)]
        return *derived(rig, (SocketRecord, holding), lambda: _socket(rig, holding)), [*layers]

    def _prepare(self, context: LayerContext) -> Step:
        rig, holding = context.rig, self._holding
        assert holding is not None
        return Step(hold_props, derived(rig, (Hold, holding), lambda: _plan(rig, holding)))


class _Support(Layer):
    """It runs after an `Aim`, to find the prop where that has put it."""

    def __init__(self, hold: Hold) -> None:
        self._hold = hold

    def _prepare(self, context: LayerContext) -> Step:
        return Step(support_props, prepare_layer(self._hold, context).plan, core_of(self._hold))


def _grasp(rig: Rig, side: str, holding: Holding) -> Grasp:
    return grasp_of(rig, side, holding.handle.radius * holding.scale)


def _prop_axes(holding: Holding) -> Floats:
    """The prop's axes in the grip frame. A shield turns its face, which is +Z, to the back of the hand."""
    edge = np.array(holding.handle.edge)
    if holding.handle.is_flat and edge[0] and holding.side == "left":
        edge = -edge
    return np.array([cross(np.eye(3)[1], edge), (0, 1, 0), edge])


def _in_joint(rig: Rig, joint: int, point: Floats, axes: Floats) -> list[float]:
    """A point and axes of the rest pose, in the joint's own space."""
    place = (np.linalg.pinv(rig.rest_pose.matrices[joint]) @ [*point, 1])[:3]
    return [*place, *multiply(inverse(rest_rotation(rig, joint)), from_matrix(axes))]


def _socket(rig: Rig, holding: Holding) -> tuple[int, SocketRecord]:
    grasp = _grasp(rig, holding.side, holding)
    return grasp.joint, SocketRecord(
        *_in_joint(rig, grasp.joint, grasp.place, grasp.axes @ _prop_axes(holding))
    )


def _plan(rig: Rig, holding: Holding) -> HoldPlan:
    sides = [holding.side, *[_OTHER[holding.side]] * (holding.other_hand is not False)]
    grasps = [_grasp(rig, side, holding) for side in sides]
    fingers = [
        [joint, *turn] for grasp in grasps for joint, turn in grasp.rotations.items() if holding.closes
    ]
    closed = {"finger_count": len(fingers), "fingers": Buffer.of(fingers, np.float64)}
    if len(sides) == 1:
        return HoldPlan.of(**closed)
    main, other = (_Arm(rig, side, grasp) for side, grasp in zip(sides, grasps, strict=True))
    figure = figure_of(rig)
    chest = next(
        figure.joints[role] for role in ("upper_chest", "chest", "spine", "hips") if role in figure.joints
    )
    # The body's left, up and forward, as the chest has them at rest.
    body = to_matrix(t_pose_of(rig).turns[chest]).T @ figure.frame
    place, axes, (point, turn) = _carried(rig, holding, main, other, body)
    hand_point, hand_axes = main.end_for(place, axes)
    # The other hand follows the main one, so it is given as if that were at rest.
    to_rest = main.grasp.axes
    support = other.end_for(main.grasp.place + to_rest @ point, to_rest @ turn)
    poles = [arm.shoulder + arm.length * body @ (0.7 * arm.sign, -1, -0.35) for arm in (main, other)]
    places = [
        *_in_joint(rig, chest, hand_point, hand_axes),
        *_in_joint(rig, main.limb.end, *support),
        *(number for pole in poles for number in _in_joint(rig, chest, pole, body)[:3]),
        *from_matrix(figure.frame @ body.T @ hand_axes),
    ]
    return HoldPlan.of(
        **closed,
        main=main.limb,
        other=other.limb,
        chest=chest,
        arm=main.length,
        places=Buffer.of(places, np.float64),
    )


class _Arm:
    def __init__(self, rig: Rig, side: str, grasp: Grasp) -> None:
        self.limb: TwoBoneRecord = humanoid_chain(rig, tuple(f"{side}_{part}" for part in PARTS["arm"]))
        self.grasp, self.sign = grasp, 1.0 if side == "left" else -1.0
        limb, figure = self.limb, figure_of(rig)
        self.shoulder, self.elbow = figure.rest[[limb.upper, max(limb.upper, limb.lower)]]
        self.upper_length = length(self.elbow - self.shoulder)
        self.length = sum(
            one.length for role, one in figure.segments.items() if role.startswith(side) and "arm" in role
        )
        self._end = (rig.rest_pose.matrices[limb.end] @ (limb.tip_x, limb.tip_y, limb.tip_z, 1))[:3]
        self._axes = to_matrix(rest_rotation(rig, limb.end))

    def end_for(self, place: Floats, axes: Floats) -> tuple[Floats, Floats]:
        """Where its end is, and its axes, when its grip frame is here."""
        turn = axes @ self.grasp.axes.T
        return place + turn @ (self._end - self.grasp.place), turn @ self._axes

    def overreach(self, place: Floats, axes: Floats) -> Floats:
        """The step that brings such a grip within reach."""
        way = self.end_for(place, axes)[0] - self.shoulder
        return -unit(way) * max(length(way) - _REACH * self.length, 0)


def _carried(
    rig: Rig, holding: Holding, main: _Arm, other: _Arm, body: Floats
) -> tuple[Floats, Floats, tuple[Floats, Floats]]:
    """The grip frame's place and axes before the chest, and in that frame those of the other hand."""
    figure, handle, arm, inward = figure_of(rig), holding.handle, main.length, -main.sign
    middle = (main.shoulder + other.shoulder) / 2
    trunk = [
        figure.joints[role] for role in ("hips", "spine", "chest", "upper_chest") if role in figure.joints
    ]
    skin = (figure.skin_points[np.isin(figure.skin_joints, trunk) & ~figure.is_prop] - middle) @ body
    belly = float(np.percentile(skin[:, 2], 97)) if len(skin) > 7 else 0.2 * arm
    width = (main.grasp.width + other.grasp.width) / 2
    if handle.barrel:
        up, ahead = np.array([0.0, 1.0, 0.0]), np.array([0.4 * inward, 0.03, 1.0])
        aside = 0.55 * length(main.shoulder - middle)
        place = np.array([-inward * aside, -0.5 * arm, max(0.42 * arm, belly + width)])
    else:
        up, ahead = np.array([0.0, 1.0, 0.55]), np.array([0.55 * inward, -0.3, 1.0])
        place = np.array([0.0, -0.52 * arm, max(0.62 * arm, belly + 1.5 * width)])
    axes = body @ basis(up, ahead)[:, [2, 0, 1]]
    start, nearest = middle + body @ place, min(place[2], max(belly + width / 2, 0.25 * arm))
    if not main.limb.has_end:  # Without a wrist, the last bone must point the way of the knuckles.
        elbow = main.shoulder + main.upper_length * unit(body @ (0, -1, 0.6))
        return (
            elbow + axes[:, 2] * length(main.grasp.place - main.elbow),
            axes,
            _support(holding, inward, width, arm, 0.5),
        )
    for share in np.linspace(1, 0.2, 9):  # A short arm holds nearer to the other.
        place, support = start, _support(holding, inward, width, arm, share)
        for _ in range(8):
            place = place + other.overreach(place + axes @ support[0], axes @ support[1])
            place = place + main.overreach(place, axes)
        if (place - middle) @ body[:, 2] >= nearest - 0.01 * arm:
            break
    return place, axes, support


def _support(
    holding: Holding, inward: float, width: float, arm: float, share: float
) -> tuple[Floats, Floats]:
    """The other hand's grip frame, in that of the main hand. `inward` is the sign of x towards it."""
    handle = holding.handle
    if handle.barrel:  # The palm is under the barrel, and the thumb points to the muzzle.
        barrel = handle.barrel * holding.scale
        along = max(share * min(0.4 * barrel, 0.45 * arm), width)
        underside = np.interp(along, np.linspace(0, barrel, len(handle.underside)), handle.underside)
        point = np.array([0, underside * holding.scale + 0.15 * width, along])
        axes = basis(np.array([0.0, 0.0, 1.0]), np.array([-inward, 0.6, 0.0]))[:, [2, 0, 1]]
    else:  # It is below the main hand, or further down a staff.
        point = np.array([0, -max(share * min(0.5 * handle.butt * holding.scale, 0.45 * arm), width), 0])
        axes = basis(np.eye(3)[1], np.array([-inward * math.sin(1.1), 0, math.cos(1.1)]))[:, [2, 0, 1]]
    if not isinstance(holding.other_hand, bool):
        point = _prop_axes(holding) @ np.multiply(holding.other_hand, holding.scale)
    # The game's offset moves the prop along its own axes, and the other hand with it.
    own = _prop_axes(holding)
    turn = own @ to_matrix(holding.offset[3:]) @ own.T
    return own @ holding.offset[:3] + turn @ point, turn @ axes
