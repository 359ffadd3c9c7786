"""The memory with which a player keeps its pose continuous."""

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.playback.flips import JOINT_SIZE, FlipsRecord
from engine_plugin.kernels.playback.inertia import OffsetRecord
from engine_plugin.kernels.runtime.memory import Buffer


class Offset:
    """That of an inertial transition. kernels/playback/inertia.py describes it."""

    __slots__ = ("address", "poses", "record")

    def __init__(self, pose_size: int, duration: float, end: float) -> None:
        self.poses = Buffer(2 * pose_size)
        self.record = OffsetRecord(end, duration, -1, self.poses.address)
        self.address = self.record.address


class Flips:
    """That of blends whose poses pass 180° apart. kernels/playback/flips.py describes it."""

    __slots__ = ("address", "joints", "record")

    def __init__(self, rig: Rig) -> None:
        self.joints = Buffer(JOINT_SIZE * len(rig), np.float64)
        self.record = FlipsRecord(joints=self.joints.address)
        self.address = self.record.address
