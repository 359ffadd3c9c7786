"""Pointing at something."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of, joint_index, role_joints
from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.assets.arrays import ORIGIN, as_direction
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.ecs.component import Placed
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.aim import AimRecord, PointerRecord, aim
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.targets import Aiming, Target


class Aim(Aiming):
    """Points an arm, or what it holds, at `target`. The spine turns first, and the shoulder does the rest.

    On its own it points the line from the shoulder to `joint`. With `prop`, an entity or Transform that is
    attached to `joint`, it points that one's `axis`, by default +Y. With `axis` alone, it points that axis of
    `joint`, which may be a weapon of the model's own. The limits count from where the character faces.
    `smoothing` is as for `LookAt`.
    """

    _RECORD = AimRecord
    _NEVER_NEGATIVE = ("hold", "nearness")
    _TARGETS = ("target", "prop")

    max_yaw = Setting(0, math.pi)
    max_pitch = Setting(0, math.pi / 2)
    smoothing = Setting(0)

    def __init__(
        self,
        target: Target = None,
        joint: Joint = "right_hand",
        *,
        prop: int | Placed | None = None,
        axis: ArrayLike | None = None,
        offset: ArrayLike = ORIGIN,
        max_yaw: float = math.radians(100),
        max_pitch: float = math.radians(75),
        smoothing: float = 0.08,
        weight: float = 1.0,
    ) -> None:
        self._joint, core = joint, self._core
        core.has_axis = axis is not None
        core.axis_x, core.axis_y, core.axis_z = as_direction((0, 1, 0) if axis is None else axis, "axis")
        self.target, self.prop, self.offset, self.weight = target, prop, offset, weight
        self.max_yaw, self.max_pitch, self.smoothing = max_yaw, max_pitch, smoothing

    @property
    def prop(self) -> Target:
        return self._aim("prop")

    @prop.setter
    def prop(self, prop: int | Placed | None) -> None:
        if not isinstance(prop, int | np.integer | Placed | None):
            raise TypeError(f"prop must be an entity, its Transform or None, not {prop!r:.80}")
        self._aim_at("prop", prop)

    def _arguments(self) -> dict[str, Any]:
        return {"joint": self._joint}

    def _prepare(self, context: LayerContext) -> Step:
        return Step(aim, derived(context.rig, (Aim, self._joint), lambda: _plan(context.rig, self._joint)))


def _plan(rig: Rig, given: Joint) -> PointerRecord:
    rig.humanoid.require("hips", user="Aim")
    roles, lineage = role_joints(rig), figure_of(rig).kinematics.lineage
    if given in ("left_hand", "right_hand") and given not in roles:  # A toy's arm ends sooner.
        side = str(given).removesuffix("hand")
        given = f"{side}lower_arm" if f"{side}lower_arm" in roles else f"{side}upper_arm"
    joint = joint_index(rig, given, "Aim")
    above_legs = {above for side in SIDES for above in lineage(roles.get(f"{side}_upper_leg", -1))}
    chain = [
        roles[role]
        for role in ("spine", "chest", "upper_chest", "neck", "head", "left_upper_arm", "right_upper_arm")
        if roles.get(role) in lineage(joint) and roles[role] not in above_legs
    ]
    if not chain:
        raise ValueError(f"Aim needs a joint that the spine or an arm carries, not {rig.names[joint]!r}")
    pointer = PointerRecord.of(
        joint=joint, last=chain[-1], spine_count=len(chain) - 1, spine=Buffer.of(chain[:-1], np.int64)
    )
    pointer.up_x, pointer.up_y, pointer.up_z = rig.humanoid.up
    pointer.forward_x, pointer.forward_y, pointer.forward_z = rig.humanoid.forward
    arms = [s for role, s in figure_of(rig).segments.items() if s.joint == joint and role.endswith("arm")]
    if arms:
        reach = arms[0].direction * arms[0].length
        pointer.tip_x, pointer.tip_y, pointer.tip_z = (
            np.linalg.pinv(rig.rest_pose.matrices[joint, :3, :3]) @ reach
        )
    elif joint == chain[-1]:  # A head or a chest points the way it faces.
        ahead = np.linalg.pinv(rig.rest_pose.matrices[joint, :3, :3]) @ rig.humanoid.forward
        pointer.tip_x, pointer.tip_y, pointer.tip_z = ahead
    return pointer
