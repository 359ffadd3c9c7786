"""What an inertial transition adds to the pose while it dies away."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels import records
from engine_plugin.kernels.runtime.simd import LANES
from engine_plugin.tables.clip_table import ClipTable
from engine_plugin.tables.rig_table import rig_table

_PROGRESS = np.linspace(0, 1, 33)
# A cubic that starts with a given value and slope, and ends flat at zero.
_CURVES = np.column_stack([1 - _PROGRESS**2 * (3 - 2 * _PROGRESS), _PROGRESS * (1 - _PROGRESS) ** 2])


class Offset:
    """An additive track of the mixer's own. `gap` and `drift`, its change per second, are flat poses."""

    def __init__(self, rig: Rig, gap: Floats, drift: Floats, duration: float, end: float) -> None:
        self.gap, self.drift, self.end = gap, drift, end
        layout = rig_table(rig)
        identity = layout.identity()
        vary = np.zeros(layout.groups, dtype=bool)
        vary[layout.group_of[np.abs(gap) + np.abs(drift) * duration > 1e-6]] = True
        cells = vary[layout.group_of]
        rows = identity[cells] + _CURVES @ np.array([gap[cells], drift[cells] * duration])
        keyed = np.ones(layout.groups * LANES)
        self._table = ClipTable(
            layout, _PROGRESS * duration, rows, vary=vary, fixed=identity, keyed=keyed, moves=vary
        )
        self.record = records.TrackRecord(
            clip=self._table.address,
            duration=duration,
            speed=1,
            weight=1,
            share=1,
            enabled=True,
            additive=True,
        )
        self.address = self.record.address
