"""Reaching for a point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of, joint_index, role_joints
from engine_plugin.assets.arrays import ORIGIN
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.names import ROLES
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.kernels.layers.two_bone import ReachRecord, TwoBoneRecord, reach
from engine_plugin.layers.ik_chains import LIMB_ROLES, humanoid_chain, ik_chain
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.targets import Aiming, Target


class TwoBoneIK(Aiming):
    """Bends a chain of three joints so that its end is at `target`, or points there if that is too far.

    `chain` is the three joints, or only the end, such as "left_hand". The middle joint points to `pole`;
    without one it keeps to the side that the pose has. With `keep_rotation` the end does not turn. With
    `limits` a knee or elbow bends only its own way, and by at most 150°.
    """

    _RECORD = ReachRecord
    _ADDED = (
        "waited",
        *(f"posed_{axis}" for axis in "xyzw"),
        *(f"{v}_{axis}" for v in ("aim", "hinge") for axis in "xyz"),
    )
    _NEVER_NEGATIVE = ("waited",)
    _TARGETS = ("target", "pole")

    def __init__(
        self,
        chain: Joint | Sequence[Joint],
        target: Target = None,
        *,
        pole: Target = None,
        offset: ArrayLike = ORIGIN,
        keep_rotation: bool = False,
        limits: bool = True,
        weight: float = 1.0,
    ) -> None:
        self._chain = (chain,) if isinstance(chain, str | int | np.integer) else tuple(chain)
        if len(self._chain) not in (1, 3):
            raise ValueError(f"chain must be three joints, or the last of them, not {chain!r}")
        self._limits = bool(limits)
        self.target, self.pole, self.offset = target, pole, offset
        self.keep_rotation, self.weight = keep_rotation, weight

    @property
    def pole(self) -> Target:
        return self._aim("pole")

    @pole.setter
    def pole(self, pole: Target) -> None:
        self._aim_at("pole", pole)

    @property
    def keep_rotation(self) -> bool:
        return bool(self._core.keep_rotation)

    @keep_rotation.setter
    def keep_rotation(self, keep: bool) -> None:
        self._core.keep_rotation = bool(keep)

    def _arguments(self) -> dict[str, Any]:
        return {"chain": self._chain, "limits": self._limits}

    def _prepare(self, context: LayerContext) -> Step:
        rig, key = context.rig, (TwoBoneIK, self._chain, self._limits)
        return Step(reach, derived(rig, key, lambda: self._limited(_plan(rig, self._chain))))

    def _limited(self, plan: TwoBoneRecord) -> TwoBoneRecord:
        plan.most_bend *= self._limits
        return plan


def _plan(rig: Rig, chain: tuple[Joint, ...]) -> TwoBoneRecord:
    body = rig.humanoid
    # A role stays as it is, since a limb can reach without a hand or foot.
    parts = [part if part in ROLES and part not in rig.names else rig.index(part) for part in chain]
    for roles in LIMB_ROLES:
        pairs = zip(parts[::-1], roles[::-1], strict=False)
        if all(part in (role, role_joints(rig).get(role)) for part, role in pairs):
            if isinstance(parts[-1], int) and not all(role in body for role in roles):
                break
            body.require(*roles[:2], user="TwoBoneIK")
            if role_joints(rig)[roles[0]] in figure_of(rig).kinematics.lineage(role_joints(rig)[roles[1]]):
                return humanoid_chain(rig, roles)
    joints = [joint_index(rig, joint, "TwoBoneIK") for joint in chain]
    lineage = figure_of(rig).kinematics.lineage(joints[-1])
    if len(joints) == 1:
        joints = lineage[2::-1]
    if len(set(joints)) < 3 or joints != sorted(joints) or not set(joints) <= set(lineage):
        names = ", ".join(repr(rig.names[joint]) for joint in joints)
        raise ValueError(f"TwoBoneIK needs three joints, each under the one before, not {names}")
    upper, lower, end = joints
    return ik_chain(rig, upper, lower, end)
