"""Lets clips move their entity."""

from typing import Any, Self

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.ecs.component import Component
from engine_plugin.kernels.records import RootMotionRecord
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.playback.track_list import Extraction


class RootMotion(Component):
    """Takes the travel of `joint` out of the pose, and moves the entity's `Transform` by it.

    By default the joint is the one that carries the body, and clips that go nowhere are left alone. `yaw`
    and `vertical` say whether turning and height count as travel. With `apply=False` the Transform stays
    put, and the game reads `translation` and `turn` for its own physics.
    """

    __slots__ = ("_address", "_options", "_record")

    def __init__(
        self, joint: Joint | None = None, *, apply: bool = True, yaw: bool = True, vertical: bool = False
    ) -> None:
        self._options = joint, bool(yaw), bool(vertical)
        self._record = RootMotionRecord(apply=bool(apply))
        self._address = address_of(self._record)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        joint, yaw, vertical = self._options
        return type(self)(joint, apply=self.apply, yaw=yaw, vertical=vertical)

    @property
    def apply(self) -> bool:
        return self._record.apply

    @apply.setter
    def apply(self, apply: bool) -> None:
        self._record.apply = bool(apply)

    @property
    def translation(self) -> Floats:
        """How far the latest tick travelled, in the entity's model space as it was before that tick."""
        return np.array([self._record.x, self._record.y, self._record.z])

    @property
    def turn(self) -> float:
        """How far the latest tick turned about Y, in radians."""
        return self._record.yaw

    def _extraction(self, rig: Rig) -> Extraction:
        joint, yaw, vertical = self._options
        return None if joint is None else rig.index(joint), yaw, vertical
