"""Walking without a clip."""

import ctypes
from dataclasses import dataclass

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature
from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clips
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.locomotion.records import (
    FEET_START,
    FOOT_BYTES,
    LinkRecord,
    LocomotionRecord,
)
from engine_plugin.kernels.layers.locomotion.tick import drive
from engine_plugin.kernels.layers.locomotion.travel import GroundRecord
from engine_plugin.kernels.layers.walking import GaitRecord, WalkRecord, walk
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.kernels.runtime.workers import thread_scratch
from engine_plugin.layers.gait import Gait
from engine_plugin.layers.idle import Idle, Stance
from engine_plugin.layers.ik_chains import legs_of
from engine_plugin.layers.leg_plan import leg_plan
from engine_plugin.layers.motion_set import Request, motion_set
from engine_plugin.layers.poser import Poser, pose_table
from engine_plugin.layers.standing import Standing
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.stepping import Stepper, Stepping

_NO_CLIPS = Clips()


class ProceduralWalk(Stance, Stepping):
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
        if is_creature(context.rig):
            plan = leg_plan(context.rig, context.model, "ProceduralWalk")
            self._make_room(FEET_START + FOOT_BYTES * len(plan.names) + ctypes.sizeof(LocomotionRecord))
            step = self._step(context, _CreatureWalk(plan.names), plan)
            motions = motion_set(plan, _NO_CLIPS, Request(), None)
            return step._replace(
                link=LinkRecord.of(
                    earlier=step.link, ground=GroundRecord(), motions=motions, memory=self._memory
                )
            )
        return self._step(context, _walk, derived(context.rig, ProceduralWalk, lambda: _plan(context.rig)))


@dataclass(frozen=True)
class _CreatureWalk:
    """Runs the kernels of `Locomotion`, on a record of theirs that lies at the end of the layer's memory."""

    feet: tuple[str, ...]

    def __call__(self, rows: Rows[LayerRow], dt: float) -> None:
        inner = rows.copy()
        drive(rows, inner, False)
        Stepper(None, self.feet)(inner, dt)
        drive(rows, inner, True)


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
