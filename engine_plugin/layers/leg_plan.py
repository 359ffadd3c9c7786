"""Prepares a body for kernels/layers/locomotion/legs.py."""

import numpy as np

from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.soles import ankle_of, find_sole
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import Immutable, derived
from engine_plugin.assets.model import Model
from engine_plugin.assets.quaternions import IDENTITY, multiply
from engine_plugin.assets.rig import Pose, Rig
from engine_plugin.kernels.layers.locomotion.legs import BodyRecord, LegRecord
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray
from engine_plugin.layers.ik_chains import humanoid_chain, legs_of
from engine_plugin.layers.pivots import own_axis

_REACH, _REACH_BY_HEIGHT = (
    0.85,
    0.3,
)  # Ground is within these shares of a leg, or of the height for short legs.


class LegPlan(Immutable):
    """`names`, `limbs`, `soles` and `toes` have an entry for each leg."""

    def __init__(self, rig: Rig, model: Model | None, user: str) -> None:
        rig.humanoid.require("hips", *LIMB_ROOTS, user=user)
        self.rig, self.t_pose, self.names = rig, t_pose_of(rig), SIDES
        figure = self.figure = figure_of(rig)
        self.spot = self.t_pose.home + figure.up * self.t_pose.ground
        self.limbs = [humanoid_chain(rig, tuple(f"{side}_{part}" for part in PARTS["leg"])) for side in SIDES]
        self.soles = [find_sole(model, self.t_pose, side) for side in SIDES]
        for index, limb in enumerate(self.limbs):
            if limb.lower >= 0 and not limb.has_end:  # The end of a shin is a peg.
                self.soles[index] = self.soles[index]._replace(points=np.zeros((1, 3)))
        self.toes = [
            toes
            if limb.has_end and (toes := figure.joints.get(f"{side}_toes", -1)) in figure.below(limb.end)
            else -1
            for side, limb in zip(SIDES, self.limbs, strict=True)
        ]
        above_legs = {joint for limb in self.limbs for joint in figure.kinematics.lineage(limb.upper)}
        trunk = (figure.joints.get(role, -1) for role in ("spine", "chest", "upper_chest", "neck"))
        spine = [joint for joint in trunk if joint >= 0 and joint not in above_legs]
        self.record = BodyRecord.of(
            legs=legs_of(rig, user),
            leg_count=len(SIDES),
            each_leg=RecordArray([self._leg(index) for index in range(len(SIDES))]),
            reach=max(_REACH, _REACH_BY_HEIGHT * rig.humanoid.size / figure.leg_length),
            spine_count=len(spine),
            spine=Buffer.of(spine, np.int64),
        )
        self.record.spot_x, self.record.spot_y, self.record.spot_z = self.spot
        self.address = self.record.address

    def in_frame(self, points: Floats) -> Floats:
        """Points of model space in the character's frame, in leg lengths."""
        return np.asarray((points - self.spot) @ self.figure.frame / self.figure.leg_length)

    def _leg(self, index: int) -> LegRecord:
        limb, sole, toes, figure = self.limbs[index], self.soles[index], self.toes[index], self.figure
        leg = LegRecord.of(
            limb=limb, toes=toes, point_count=len(sole.points), points=Buffer.of(sole.points, np.float64)
        )
        leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w = _model_rotation(self.t_pose.pose, limb.end)
        if toes >= 0:
            leg.toes_x, leg.toes_y, leg.toes_z, leg.toes_w = self.t_pose.pose.rotations[toes]
            leg.bend_x, leg.bend_y, leg.bend_z = own_axis(self.rig, toes, figure.left)
        hip = self.t_pose.positions[limb.upper]
        leg.hip_x, leg.hip_y, leg.hip_z = self.in_frame(hip)
        rest = self.rig.rest_pose.matrices
        leg.shin_x, leg.shin_y, leg.shin_z, _ = np.linalg.pinv(rest[limb.lower]) @ rest[limb.end, :, 3]
        leg.hip_x = abs(leg.hip_x) * (1 - 2 * index) or 1e-9 * (1 - 2 * index)
        leg.length = np.linalg.norm(hip - ankle_of(self.t_pose, SIDES[index])) / figure.leg_length
        (leg.ball_y, leg.ball_z), leg.width = sole.ball, sole.width
        leg.heel, leg.tip = min(sole.points[:, 1].min(), -0.03), max(sole.points[:, 1].max(), 0.05)
        return leg


def leg_plan(rig: Rig, model: Model | None, user: str) -> LegPlan:
    model = model if model and model.rig == rig else None
    return derived(model or rig, LegPlan, lambda: LegPlan(rig, model, user))


def _model_rotation(pose: Pose, joint: int) -> Floats:
    """As kernels have it, where a mirror above the joint counts as a half turn."""
    rotation = pose.rotations[joint]
    while (joint := int(pose.rig.parents[joint])) >= 0:
        x, y, z = pose.scales[joint] < 0
        half_turn = IDENTITY if x == y == z else np.array([y == z, x == z, x == y, 0], float)
        rotation = multiply(multiply(pose.rotations[joint], half_turn), rotation)
    return np.asarray(rotation)
