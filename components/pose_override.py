"""A pose that comes from elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engine_plugin.assets.arrays import float_array
from engine_plugin.assets.rig import Pose
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.overriding import OverrideRecord, override_poses
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.tables.rig_table import rig_table

_FADE = 0.08  # The seconds in which a ragdoll's pose takes over, and hands back.


class PoseOverride(Layer):
    """Shows a whole pose in place of tracks and layers, as for a ragdoll that another machine simulates.

    It glides to each new pose, about two thirds of the way in `smoothing` seconds. The face and springs still
    run after it. It is a component, and can also be a layer.
    """

    _RECORD = OverrideRecord

    smoothing = Setting(0, 1e6)

    def __init__(self, pose: Pose, *, smoothing: float = 0.04, weight: float = 1.0) -> None:
        self.smoothing, self.weight = smoothing, weight
        self._rig = _checked(pose).rig
        self._poses = Buffer.of([rig_table(self._rig).pack(pose)] * 2, np.float32)
        self._is_fallen = False  # Whether it shows a packet's ragdoll, and so is to fade when that stands.

    @locked
    def show(self, pose: Pose) -> None:
        """Glides to another pose of the same rig. While its weight is 0, it goes there at once."""
        if not fits(self, _checked(pose)):
            raise ValueError(f"pose is of {pose.rig!r}, but this PoseOverride is of {self._rig!r}")
        shown, wanted = self._poses.array.reshape(2, -1)
        wanted[:] = rig_table(self._rig).pack(pose)
        if self.weight == 0:
            shown[:] = wanted

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"poses": self._poses.array.tolist(), "fallen": self._is_fallen}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        self._load_record(state)
        poses = float_array(state.get("poses", ()), self._poses.array.shape, "the state's poses")
        super().set_state(state)
        self._poses.array[:], self._is_fallen = poses, bool(state.get("fallen"))

    def _arguments(self) -> dict[str, Any]:
        return {"pose": self._rig.rest_pose}

    def _prepare(self, context: LayerContext) -> Step:
        if not context.rig.matches(self._rig):
            raise ValueError(f"its PoseOverride is of {self._rig!r}, but its Skeleton is of {context.rig!r}")
        return Step(override_poses, link=self._poses)


def fits(override: PoseOverride, pose: Pose) -> bool:
    return pose.rig.matches(override._rig)


def show_fallen(override: PoseOverride, pose: Pose | None) -> None:
    """Shows a packet's ragdoll, or with None hands back. What the game has given it to show stays."""
    if pose:
        override.show(pose)
    if pose or override._is_fallen:
        override.fade(float(pose is not None), _FADE)
    override._is_fallen = pose is not None


def _checked(pose: Pose) -> Pose:
    if not isinstance(pose, Pose):
        raise TypeError(f"pose must be a Pose, such as skeleton.pose, not {pose!r:.80}")
    return pose
