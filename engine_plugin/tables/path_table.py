"""A clip split for root motion: the path that it travels, and the clip that stays behind."""

import numpy as np

from engine_plugin.anatomy.travel import carrying_joint, keys_travel, split_travel
from engine_plugin.assets.clip import Clip, rekeyed
from engine_plugin.assets.immutable import derived
from engine_plugin.kernels.records import PathRecord
from engine_plugin.kernels.runtime.memory import Buffer

# A clip that ends this near its start only sways. As a share of the joint's own motion.
_SWAY = 0.1


class PathTable:
    """With no `joint` given, a clip that goes nowhere keeps its sway in the pose."""

    def __init__(self, clip: Clip, joint: int | None, yaw: bool, vertical: bool) -> None:
        carrier = carrying_joint(clip) if joint is None else joint
        times, places, channels = split_travel(clip, carrier, yaw=yaw, vertical=vertical)
        net, reach = np.abs(places[-1] - places[0]), np.ptp(places, axis=0)
        goes_nowhere = net[:3].max() <= _SWAY * reach[:3].max() + 1e-9 and net[3] <= _SWAY * reach[3] + 1e-3
        stays = not places.any() or (joint is None and goes_nowhere)
        self.remainder = None if stays else rekeyed(clip, clip.rig, channels)
        self._times = Buffer.of(times, np.float64)
        self._places = Buffer.of(places * (not stays), np.float64)
        self._record = PathRecord(len(times), self._times.address, self._places.address, carrier)
        self.address = self._record.address if keys_travel(clip, carrier) else 0


def path_table(clip: Clip, joint: int | None, yaw: bool, vertical: bool) -> PathTable:
    return derived(clip, (PathTable, joint, yaw, vertical), lambda: PathTable(clip, joint, yaw, vertical))
