"""Prepares limbs for kernels/layers/limbs.py."""

import numpy as np

from engine_plugin.assets.anatomy.limbs import PARTS, SIDES
from engine_plugin.assets.anatomy.vectors import cross, degrees_between, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.feet import LegsRecord
from engine_plugin.kernels.layers.limbs import LimbRecord
from engine_plugin.kernels.memory import Buffer, address_of
from engine_plugin.layers.pivots import rest_axis

LIMB_ROLES = [tuple(f"{side}_{part}" for part in parts) for parts in PARTS.values() for side in SIDES]
_KNOWN_SLACK, _GUESSED_SLACK = 0.3, 0.01


class Limb:
    """`lower` is -1 in a limb of one bone. With an `end` of -1 it ends at `tip`, in model space at rest."""

    def __init__(self, rig: Rig, upper: int, lower: int, end: int, tip: Floats | None = None) -> None:
        last = end if end >= 0 else max(upper, lower)
        own_tip = (
            np.zeros(3) if tip is None else (np.linalg.pinv(rig.rest_pose.matrices[last]) @ [*tip, 1])[:3]
        )
        hinge, slack = _hinge(rig, upper, lower, last)
        loose = lower >= 0 and lower not in rig.humanoid._figure.puppet.lineage(last)
        self._record = LimbRecord(
            upper, lower, last, *own_tip, *rest_axis(rig, upper, hinge), slack, end >= 0, loose
        )
        self.address = address_of(self._record)


def humanoid_limb(rig: Rig, roles: tuple[str, ...]) -> Limb:
    """An arm or leg, with whichever of its last two roles it has."""
    body = rig.humanoid
    upper, lower, end = (body._joints.get(role, -1) for role in roles)
    lineage = body._figure.puppet.lineage
    if lower >= 0 and upper not in lineage(lower):  # a shin that does not hang from its thigh cannot be bent
        lower = -1
    if end >= 0:
        return Limb(rig, upper, lower, end)
    last = body._segments.get(roles[1], body._segments[roles[0]])
    return Limb(rig, upper, lower, -1, body._figure.rest[last.joint] + last.direction * last.length)


def _hinge(rig: Rig, upper: int, lower: int, end: int) -> tuple[Floats, float]:
    body = rig.humanoid
    for role, segment in body._segments.items():
        if segment.joint == upper and "upper" in role:
            return segment.hinge, _KNOWN_SLACK
    rest = body._figure.rest
    near, far = rest[lower] - rest[upper], rest[end] - rest[lower]
    if 1 < degrees_between(near, far) < 179:
        return unit(cross(near, far)), _GUESSED_SLACK
    bulge = body.forward if 20 < degrees_between(near, body.forward) < 160 else body.up
    return unit(cross(bulge, near)), _GUESSED_SLACK


class Legs:
    def __init__(self, rig: Rig, user: str) -> None:
        body = rig.humanoid
        body.require("hips", "left_upper_leg", "right_upper_leg", user=user)
        stance, figure = body._stance, body._figure
        self._limbs = [humanoid_limb(rig, roles) for roles in LIMB_ROLES if roles[0].endswith("leg")]
        carried = {body._joints["hips"], *stance.puppet.leaders}
        roots = [joint for joint in carried if carried.isdisjoint(stance.puppet.lineage(joint)[1:])]
        self._roots = Buffer.of(roots, np.int64)
        foot = body._joints.get("left_foot")
        ankle = 0.0 if foot is None else float(stance.positions[foot] @ body.up) - stance.ground
        toe = 0.0
        if foot is not None and figure.whole:
            joint, offset = stance.soles[2]
            toe = float((stance.positions[joint] + offset - stance.positions[foot]) @ body.forward)
        self._record = LegsRecord(
            *(limb.address for limb in self._limbs),
            len(roots),
            self._roots.address,
            *body.up,
            *body.forward,
            stance.ground,
            max(ankle, 0.0),
            max(toe, 0.1 * body.leg_length),
            body.leg_length,
        )
        self.address = address_of(self._record)
