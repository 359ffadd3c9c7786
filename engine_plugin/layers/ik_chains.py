"""Prepares limbs for kernels/layers/two_bone.py."""

import math

import numpy as np

from engine_plugin.anatomy.axes import rest_axis
from engine_plugin.anatomy.figure import body_roots
from engine_plugin.anatomy.humanoid import figure_of, role_joints, t_pose_of
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.vectors import cross, degrees_between, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.feet import LegsRecord
from engine_plugin.kernels.layers.two_bone import TwoBoneRecord
from engine_plugin.kernels.runtime.memory import Buffer

LIMB_ROLES = [tuple(f"{side}_{part}" for part in parts) for parts in PARTS.values() for side in SIDES]
_KNOWN_SLACK, _GUESSED_SLACK = 0.3, 0.01
_MOST_BEND = math.radians(150)


def ik_chain(rig: Rig, upper: int, lower: int, end: int, tip: Floats | None = None) -> TwoBoneRecord:
    """`lower` is -1 in a limb of one bone. With an `end` of -1 it ends at `tip`, in model space at rest."""
    last = end if end >= 0 else max(upper, lower)
    own_tip = np.zeros(3) if tip is None else (np.linalg.pinv(rig.rest_pose.matrices[last]) @ [*tip, 1])[:3]
    hinge, slack = _hinge(rig, upper, lower, last)
    loose = lower >= 0 and lower not in figure_of(rig).kinematics.lineage(last)
    rest = figure_of(rig).rest
    # A leg that rests bent backwards, like a bird's, is made so.
    bend = cross(unit(rest[lower] - rest[upper]), unit(rest[last] - rest[lower])) @ hinge
    most = _MOST_BEND if slack == _KNOWN_SLACK and bend > -slack else 0.0
    axis = rest_axis(rig, upper, hinge)
    return TwoBoneRecord(upper, lower, last, *own_tip, *axis, slack, end >= 0, loose, most)


def humanoid_chain(rig: Rig, roles: tuple[str, ...]) -> TwoBoneRecord:
    """An arm or leg, with whichever of its last two roles it has."""
    upper, lower, end = (role_joints(rig).get(role, -1) for role in roles)
    lineage = figure_of(rig).kinematics.lineage
    if lower >= 0 and upper not in lineage(lower):  # a shin that does not hang from its thigh cannot be bent
        lower = -1
    if end >= 0:
        return ik_chain(rig, upper, lower, end)
    last = figure_of(rig).segments.get(roles[1], figure_of(rig).segments[roles[0]])
    return ik_chain(rig, upper, lower, -1, figure_of(rig).rest[last.joint] + last.direction * last.length)


def _hinge(rig: Rig, upper: int, lower: int, end: int) -> tuple[Floats, float]:
    body = rig.humanoid
    for role, segment in figure_of(rig).segments.items():
        if segment.joint == upper and "upper" in role:
            return segment.hinge, _KNOWN_SLACK
    rest = figure_of(rig).rest
    near, far = rest[lower] - rest[upper], rest[end] - rest[lower]
    if 1 < degrees_between(near, far) < 179:
        return unit(cross(near, far)), _GUESSED_SLACK
    bulge = body.forward if 20 < degrees_between(near, body.forward) < 160 else body.up
    return unit(cross(bulge, near)), _GUESSED_SLACK


def legs_of(rig: Rig, user: str) -> LegsRecord:
    rig.humanoid.require("hips", "left_upper_leg", "right_upper_leg", user=user)
    return derived(rig, LegsRecord, lambda: _legs(rig))


def _legs(rig: Rig) -> LegsRecord:
    body, t_pose, figure = rig.humanoid, t_pose_of(rig), figure_of(rig)
    left, right = (humanoid_chain(rig, roles) for roles in LIMB_ROLES if roles[0].endswith("leg"))
    roots = body_roots(figure)
    foot = figure.joints.get("left_foot")
    ankle = 0.0 if foot is None else float(t_pose.positions[foot] @ body.up) - t_pose.ground
    toe = 0.0
    if foot is not None and figure.whole:
        joint, offset = t_pose.soles[2]
        toe = float((t_pose.positions[joint] + offset - t_pose.positions[foot]) @ body.forward)
    legs = LegsRecord.of(left=left, right=right, root_count=len(roots), roots=Buffer.of(roots, np.int64))
    legs.up_x, legs.up_y, legs.up_z = body.up
    legs.forward_x, legs.forward_y, legs.forward_z = body.forward
    legs.floor, legs.ankle, legs.length = t_pose.ground, max(ankle, 0.0), body.leg_length
    legs.toe = max(toe, 0.1 * body.leg_length)
    return legs
