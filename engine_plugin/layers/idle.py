"""A relaxed stance for a character that plays nothing."""

from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.stance import MOST_SWAY, IdleRecord, stand
from engine_plugin.kernels.runtime.compiling import Table
from engine_plugin.kernels.runtime.workers import thread_scratch
from engine_plugin.layers.breathing import Breather
from engine_plugin.layers.layer import Plan, Setting
from engine_plugin.layers.poser import Poser, PoseTable
from engine_plugin.layers.standing import Standing


class Stance(Breather):
    """A layer with a whole pose. On each joint it takes what tracks and earlier stances leave."""

    sway = Setting(0, MOST_SWAY)

    def __init__(
        self,
        *,
        rate: float = 1.0,
        depth: float = 1.0,
        phase: float | None = None,
        sway: float = 1.0,
        weight: float = 1.0,
    ) -> None:
        super().__init__(rate=rate, depth=depth, phase=phase, weight=weight)
        self.sway = sway


class Idle(Stance):
    """Stands at ease, breathes, and slowly shifts its weight over planted feet, wherever no track plays.

    `rate`, `depth` and `phase` are those of `Breathing`. `sway` multiplies the weight shift.
    """

    _RECORD = IdleRecord

    def _prepare(self, rig: Rig) -> Plan:
        return derived(rig, Idle, lambda: PoseTable(rig, Standing(Poser(rig, "Idle")).rows()))

    def _run(self, table: Table, dt: float) -> None:
        stand(table, dt, thread_scratch())
