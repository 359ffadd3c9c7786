"""Looking at something."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.anatomy import axes_of, is_creature, is_humanoid, parts_of
from engine_plugin.anatomy.axes import own_axis
from engine_plugin.anatomy.humanoid import figure_of, joint_index, role_joints, t_pose_of
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import ORIGIN, finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.look_at import GazeRecord, NeckRecord, look
from engine_plugin.kernels.runtime.workers import Threaded
from engine_plugin.layers.aim import Aim
from engine_plugin.layers.pivots import pinned_children, pivot_run
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.targets import Aiming, Target

_SHARES = {"spine": 0.08, "chest": 0.12, "upper_chest": 0.1, "neck": 0.25, "head": 0.45}
_WIDEST = math.radians(179)


class LookAt(Aiming):
    """Turns the face to `target`, with spine, neck and head each taking a share.

    `max_yaw` and `max_pitch` limit the turn from where the pose faces. `smoothing` is the seconds in which
    it closes about two thirds of the way. `joints` replaces the body's own with a chain of your own, each
    with its share or all alike. Its last joint looks, and faces the model's forward at rest.
    """

    _RECORD = GazeRecord
    _AHEAD_OF = (Aim,)  # It turns the chest, which would spoil the aim.
    _NEVER_NEGATIVE = ("yaw_limit", "rise_limit")

    smoothing = Setting(0)

    def __init__(
        self,
        target: Target = None,
        *,
        offset: ArrayLike = ORIGIN,
        max_yaw: float = math.radians(80),
        max_pitch: float = math.radians(50),
        smoothing: float = 0.12,
        joints: Mapping[Joint, float] | Sequence[Joint] | Joint | None = None,
        weight: float = 1.0,
    ) -> None:
        self.target, self.smoothing, self.weight = target, smoothing, weight
        self.max_yaw, self.max_pitch = max_yaw, max_pitch
        if offset is not ORIGIN:
            self.offset = offset
        self._shares: tuple[tuple[Joint, float], ...] | None = None
        if joints is not None:
            listed = [joints] if isinstance(joints, str | int) else joints
            shares = listed if isinstance(listed, Mapping) else dict.fromkeys(listed, 1.0)
            self._shares = tuple(
                (joint, finite(share, "a joint's share", 0)) for joint, share in shares.items()
            )
            if not sum(share for _, share in self._shares):
                raise ValueError(f"joints must give some joint a share above 0, not {joints!r}")

    @property
    def max_yaw(self) -> float:
        return 2 * math.atan(self._core.yaw_limit)

    @max_yaw.setter
    def max_yaw(self, angle: float) -> None:
        self._core.yaw_limit = math.tan(min(finite(angle, "max_yaw", 0, math.pi), _WIDEST) / 2)

    @property
    def max_pitch(self) -> float:
        return 2 * math.atan(self._core.rise_limit)

    @max_pitch.setter
    def max_pitch(self, angle: float) -> None:
        self._core.rise_limit = math.tan(min(finite(angle, "max_pitch", 0, math.pi), _WIDEST / 2) / 2)

    def _arguments(self) -> dict[str, Any]:
        return {"joints": self._shares and dict(self._shares)}

    def _prepare(self, context: LayerContext) -> Step:
        rig = context.rig
        plan = derived(rig, (LookAt, self._shares), lambda: _plan(rig, self._chosen(rig)))
        return Step(Threaded(look, context.workers), plan)

    def _chosen(self, rig: Rig) -> dict[int, float]:
        if self._shares is not None:
            return {joint_index(rig, joint, "LookAt"): share for joint, share in self._shares}
        body = rig.humanoid
        if "head" not in body and is_creature(rig) and (head := parts_of(rig).head) is not None:
            neck = [joint for joint in parts_of(rig).neck if joint in figure_of(rig).kinematics.lineage(head)]
            return dict.fromkeys(neck, 0.65 / max(len(neck), 1)) | {head: 0.35}
        try:
            body.require("head", user="LookAt")
        except ValueError as error:
            raise ValueError(f'{error}, or pass LookAt(joints=["...", "..."])') from None
        lineage = figure_of(rig).kinematics.lineage(role_joints(rig)["head"])
        found = {role_joints(rig)[role]: share for role, share in _SHARES.items() if role in body}
        return {
            j: share for j, share in found.items() if j in lineage and pinned_children(rig, j) is not None
        }


def _plan(rig: Rig, shares: dict[int, float]) -> NeckRecord:
    frame, head = axes_of(rig), max(shares)
    kinematics = figure_of(rig).kinematics
    chain = kinematics.lineage(head)[::-1]
    for outside in shares.keys() - chain:
        raise ValueError(
            f"LookAt needs one chain, but {rig.names[head]!r} is not under {rig.names[outside]!r}"
        )
    amounts = {joint: shares.get(joint, 0.0) / sum(shares.values()) for joint in chain}

    axes = np.column_stack([own_axis(rig, head, axis) for axis in frame.T])
    parent = rig.rest_pose.matrices[chain[-2], :3, :3] if len(chain) > 1 else np.eye(3)
    volume = float(np.linalg.det(parent)) or 1.0
    upright = t_pose_of(rig).positions if is_humanoid(rig) else kinematics.rest
    lever = sum(amount * (upright[head] - upright[joint]) for joint, amount in amounts.items())
    neck = NeckRecord.of(
        chain=pivot_run(rig, amounts), handedness=math.copysign(1, volume), first=chain.index(min(shares))
    )
    neck.qx, neck.qy, neck.qz, neck.qw = quaternions.from_matrix(axes)
    neck.x, neck.y, neck.z = lever @ frame / abs(volume) ** (1 / 3)
    return neck
