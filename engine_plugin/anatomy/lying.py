"""A body that sits or lies rests on its trunk, whose thickness has nothing to do with its leg length."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from engine_plugin.anatomy.figure import TRUNK
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import length, shortest_turn
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply, rotate

Placed: TypeAlias = Mapping[int, tuple[Floats, Floats]]

# All in leg lengths.
_TRUNK_RADIUS, _LIMB_RADIUS = 0.14, 0.05  # where no mesh tells
_HEM = 0.3  # what hangs lower than this on a standing figure is a robe
_TOUCHING = 0.15, 0.4  # the trunk's clearance, over which it stops bearing the body
_FEET_AWAY = 0.3, 0.55  # from under the pelvis, over which a squat becomes a seat
_MOST_POINTS = 60  # for each joint


def trunk_clearance(t_pose: TPose, placed: Placed, leg: float) -> Floats:
    """How far the trunk's underside is above the ground, in leg lengths."""
    figure, up = t_pose.figure, t_pose.figure.up
    heights = []
    for joint in (figure.joints[role] for role in TRUNK if role in figure.joints):
        offsets = figure.skin_points[figure.skin_joints == joint] - figure.rest[joint]
        standing = (t_pose.positions[joint] + rotate(t_pose.turns[joint], offsets)) @ up - t_pose.ground
        if len(offsets := offsets[standing > _HEM * leg]) > 7:
            turn, position = placed[joint]
            spread = offsets[:: 1 + len(offsets) // _MOST_POINTS]
            heights.append(position @ up + (rotate(inverse(turn), up) @ spread.T).min(axis=-1))
    heights += [t_pose.middle(placed, part) @ up - _TRUNK_RADIUS * leg for part in ("upper_leg", "upper_arm")]
    return np.asarray((np.min(np.broadcast_arrays(*heights), axis=0) - t_pose.ground) / leg)


def trunk_length(t_pose: TPose, leg: float) -> float:
    """From the hips' sockets to the shoulders', in leg lengths."""
    figure = t_pose.figure
    return max(length(figure.middle("upper_arm") - figure.middle("upper_leg")) / leg, 0.1)


def lying_share(t_pose: TPose, placed: Placed, leg: float, clearance: Floats) -> Floats:
    """From 0 on its feet to 1 on its trunk, given that `clearance`."""
    up = t_pose.figure.up
    feet = np.mean([_points(t_pose, placed, side, "leg")[-1] for side in SIDES], axis=0)
    away = np.linalg.norm(np.cross(feet - t_pose.middle(placed, "upper_leg"), up), axis=-1) / leg
    return np.asarray(np.interp(clearance, _TOUCHING, (1, 0)) * np.interp(away, _FEET_AWAY, (0, 1)))


def limb_lifts(t_pose: TPose, placed: Placed, leg: float, share: Floats) -> dict[int, Floats]:
    """For each upper arm and leg, the least turn about its socket that takes the limb out of the ground."""
    figure, up, lifts = t_pose.figure, t_pose.figure.up, {}
    soles = [point + up * _LIMB_RADIUS * leg for point in t_pose.sole_points(placed)]  # they need no margin
    for side, sole in zip(SIDES, (soles[:3], soles[3:]), strict=True):
        for limb, parts in PARTS.items():
            socket, *points = _points(t_pose, placed, side, limb)
            points += sole if limb == "leg" else []
            floor = np.minimum(t_pose.ground + _LIMB_RADIUS * leg - socket @ up, 0)
            lift = np.broadcast_to(IDENTITY, (len(share), 4))
            for point in points * 2:  # lifting one point can lower another
                arm = rotate(lift, point - socket)
                height = arm @ up
                raised = height + share * np.maximum(floor - height, 0)
                level = arm - np.outer(height, up)
                reach = np.sqrt(np.maximum((arm * arm).sum(axis=1) - raised**2, 0))
                level *= (reach / np.maximum(np.linalg.norm(level, axis=1), 1e-9 * leg))[:, None]
                lift = multiply(shortest_turn(arm, level + np.outer(raised, up)), lift)
            lifts[figure.joints[f"{side}_{parts[0]}"]] = lift
    return lifts


def _points(t_pose: TPose, placed: Placed, side: str, limb: str) -> list[Floats]:
    """A limb's socket, and the far end of each of its segments."""
    figure = t_pose.figure
    segments = [
        figure.segments[role] for part in PARTS[limb] if (role := f"{side}_{part}") in figure.segments
    ]
    ends = [placed[s.joint][1] + rotate(placed[s.joint][0], s.direction * s.length) for s in segments]
    return [placed[segments[0].joint][1], *ends]
