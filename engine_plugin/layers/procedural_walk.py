"""Walking without a clip."""

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.walking import GaitRecord, WalkRecord, walk
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.kernels.runtime.workers import thread_scratch
from engine_plugin.layers.gait import Gait
from engine_plugin.layers.idle import Idle, Stance
from engine_plugin.layers.ik_chains import legs_of
from engine_plugin.layers.poser import Poser, pose_table
from engine_plugin.layers.standing import Standing
from engine_plugin.layers.step import LayerContext, Step


class ProceduralWalk(Stance):
    """Walks at `speed` wherever no track plays, and at no speed stands as `Idle` does.

    `speed` is in the world's units a second, and below 0 walks backwards. With None it keeps up with the
    entity's Transform. It never moves the Transform. The other arguments are those of `Idle`.
    """

    _RECORD = WalkRecord
    _AHEAD_OF = (Idle,)  # An idle would leave nothing for it.
    _NEVER_NEGATIVE = ("pace", "rough_pace")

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
        return self._core.speed if self._core.driven else None

    @speed.setter
    def speed(self, speed: float | None) -> None:
        self._core.speed = 0.0 if speed is None else finite(speed, "speed")
        self._core.driven = speed is not None

    def _prepare(self, context: LayerContext) -> Step:
        return self._step(context, _walk, derived(context.rig, ProceduralWalk, lambda: _plan(context.rig)))


def _walk(rows: Rows[LayerRow], dt: float) -> None:
    walk(rows, dt, thread_scratch())


def _plan(rig: Rig) -> GaitRecord:
    standing = Standing(Poser(rig, "ProceduralWalk"))
    gait = Gait(standing)
    left, right, inner = (
        ankle / rig.humanoid.leg_length
        for ankle in (standing.ankles["left"], standing.ankles["right"], gait.innermost("left"))
    )
    x, _, z = (left + right) / 2
    return GaitRecord.of(
        poses=pose_table(rig, np.concatenate([standing.rows(), gait.rows()])),
        legs=legs_of(rig, "ProceduralWalk"),
        centre=gait.centre,
        x=x,
        z=z,
        spread=left[0] - x,
        narrowing=left[0] - inner[0],
    )
