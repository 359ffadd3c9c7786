"""Lets clips move their entity."""

from typing import Any, NamedTuple, Self

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.ecs.component import Component
from engine_plugin.kernels.records import RootMotionRecord
from engine_plugin.playback.track_list import Extraction


class RootMotionCore(NamedTuple):
    record: RootMotionRecord
    joint: Joint | None
    yaw: bool
    vertical: bool

    def extraction(self, rig: Rig) -> Extraction:
        return None if self.joint is None else rig.index(self.joint), self.yaw, self.vertical


class RootMotion(Component[RootMotionCore]):
    """Takes the travel of `joint` out of the pose, and moves the entity's `Transform` by it.

    By default the joint is the one that carries the body, and clips that go nowhere are left alone. `yaw`
    and `vertical` say whether turning and height count as travel. With `apply=False` the Transform stays
    put, and the game reads `translation` and `turn` for its own physics.
    """

    __slots__ = ()

    def __init__(
        self, joint: Joint | None = None, *, apply: bool = True, yaw: bool = True, vertical: bool = False
    ) -> None:
        self._core = RootMotionCore(
            RootMotionRecord(apply=bool(apply), vertical=bool(vertical)), joint, bool(yaw), bool(vertical)
        )

    def _copy(self, memo: dict[Any, Any]) -> Self:
        _, joint, yaw, vertical = self._core
        return type(self)(joint, apply=self.apply, yaw=yaw, vertical=vertical)

    def _arguments(self) -> dict[str, Any]:
        return {"joint": self._core.joint, "yaw": self._core.yaw, "vertical": self._core.vertical}

    def _settings(self) -> dict[str, Any]:
        return {"apply": self.apply}

    @property
    def apply(self) -> bool:
        return self._core.record.apply

    @apply.setter
    def apply(self, apply: bool) -> None:
        self._core.record.apply = bool(apply)

    @property
    def translation(self) -> Floats:
        """How far the latest tick travelled, in the entity's model space as it was before that tick."""
        return np.array([self._core.record.x, self._core.record.y, self._core.record.z])

    @property
    def turn(self) -> float:
        """How far the latest tick turned about Y, in radians."""
        return self._core.record.yaw
