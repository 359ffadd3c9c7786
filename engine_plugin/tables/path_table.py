"""A clip split for root motion: the path that it travels, and the clip that stays behind."""

import numpy as np

from engine_plugin.anatomy.travel import carrying_joint, keys_travel, split_travel
from engine_plugin.assets.clip import Clip, rekeyed
from engine_plugin.assets.immutable import derived
from engine_plugin.kernels.records import PathRecord
from engine_plugin.kernels.runtime.memory import Buffer


class PathTable:
    def __init__(self, clip: Clip, joint: int | None, yaw: bool, vertical: bool) -> None:
        carrier = carrying_joint(clip) if joint is None else joint
        travel = split_travel(clip, joint, yaw=yaw, vertical=vertical)
        self.remainder = travel and rekeyed(clip, clip.rig, travel.channels)
        times, places = travel[:2] if travel else ([0, clip.duration], np.zeros((2, 4)))
        self._record = PathRecord.of(
            rows=len(times),
            times=Buffer.of(times, np.float64),
            places=Buffer.of(places, np.float64),
            joint=carrier,
        )
        self.address = self._record.address if keys_travel(clip, carrier) else 0


def path_table(clip: Clip, joint: int | None, yaw: bool, vertical: bool) -> PathTable:
    return derived(clip, (PathTable, joint, yaw, vertical), lambda: PathTable(clip, joint, yaw, vertical))
