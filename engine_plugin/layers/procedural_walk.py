"""Walking without a clip."""

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.walking import GaitRecord, WalkRecord, walk
from engine_plugin.kernels.runtime.compiling import Table
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.kernels.runtime.workers import thread_scratch
from engine_plugin.layers.gait import Gait
from engine_plugin.layers.idle import Stance
from engine_plugin.layers.ik_chains import Legs
from engine_plugin.layers.layer import Plan
from engine_plugin.layers.poser import Poser, PoseTable
from engine_plugin.layers.standing import Standing


class ProceduralWalk(Stance):
    """Walks at `speed` wherever no track plays, and at no speed stands as `Idle` does.

    `speed` is in the world's units a second, and below 0 walks backwards. With None it keeps up with the
    entity's Transform. It never moves the Transform. The other arguments are those of `Idle`.
    """

    _RECORD = WalkRecord

    def __init__(
        self,
        speed: float | None = None,
        *,
        rate: float = 1.0,
        depth: float = 1.0,
        phase: float | None = None,
        sway: float = 1.0,
        weight: float = 1.0,
    ) -> None:
        super().__init__(rate=rate, depth=depth, phase=phase, sway=sway, weight=weight)
        self.speed = speed

    @property
    def speed(self) -> float | None:
        return self._record.speed if self._record.driven else None

    @speed.setter
    def speed(self, speed: float | None) -> None:
        self._record.speed = 0.0 if speed is None else finite(speed, "speed")
        self._record.driven = speed is not None

    def _prepare(self, rig: Rig) -> Plan:
        return derived(rig, ProceduralWalk, lambda: _Steps(rig))

    def _run(self, table: Table, dt: float) -> None:
        walk(table, dt, thread_scratch())


class _Steps:
    def __init__(self, rig: Rig) -> None:
        standing = Standing(Poser(rig, "ProceduralWalk"))
        gait = Gait(standing)
        self._poses = PoseTable(rig, np.concatenate([standing.rows(), gait.rows()]))
        self._legs = Legs(rig, "ProceduralWalk")
        left, right, inner = (
            ankle / rig.humanoid.leg_length
            for ankle in (standing.ankles["left"], standing.ankles["right"], gait.innermost("left"))
        )
        x, _, z = (left + right) / 2
        self._record = GaitRecord(
            self._poses.address, self._legs.address, gait.centre, x, z, left[0] - x, left[0] - inner[0]
        )
        self.address = address_of(self._record)
