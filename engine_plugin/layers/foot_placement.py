"""Feet on uneven ground."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature, parts_of
from engine_plugin.ecs.component import Grounded, core_of, when_copied
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.feet import SAMPLES, FeetRecord, find_feet, place_feet
from engine_plugin.kernels.layers.locomotion.hinges import CHAIN_SIZE
from engine_plugin.kernels.layers.locomotion.paws import (
    PAW_SAMPLES,
    PAW_SIZE,
    PAWS_START,
    find_paws,
    place_paws,
)
from engine_plugin.kernels.layers.locomotion.records import LinkRecord
from engine_plugin.kernels.layers.locomotion.travel import GroundRecord
from engine_plugin.kernels.physics.moving import find_mover_ground
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.layers.ground import Ground, GroundFunction
from engine_plugin.layers.ik_chains import legs_of
from engine_plugin.layers.leg_plan import leg_plan
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.stepping import Stepping


class FootPlacement(Stepping):
    """Moves each foot by the height of the ground under it, tilts it to the slope, and lowers the pelvis.

    `ground(x, z)` gives heights in the world, or NaN where there is none. It gets arrays, for all the feet
    that use it; a function that can only take numbers is called for each. `max_step` is the farthest that a
    foot moves, in leg lengths. `smoothing`, in seconds, softens edges such as those of stairs.
    A copy of a layer that stands on a mover's `ground_height` takes that of its own entity's mover.
    """

    _RECORD = FeetRecord
    _SHARED = ("_ground", "_fit")

    max_step = Setting(0, 10)
    max_tilt = Setting(0, 1.3)
    smoothing = Setting(0)

    def __init__(
        self,
        ground: Ground,
        *,
        max_step: float = 0.6,
        max_tilt: float = math.radians(40),
        smoothing: float = 0.03,
        weight: float = 1.0,
    ) -> None:
        self.ground, self.weight = ground, weight
        self.max_step, self.max_tilt, self.smoothing = max_step, max_tilt, smoothing

    @property
    def ground(self) -> Ground:
        return self._ground

    @ground.setter
    def ground(self, ground: Ground) -> None:
        if not callable(ground):
            raise TypeError(f"ground must be a function from x and z to a height, not {ground!r}")
        self._ground, self._fit = ground, _Fit(GroundFunction(ground))
        self._is_copy = False
        self._watcher.notify()

    def _arguments(self) -> dict[str, Any]:
        return {"ground": self._ground}

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = super()._copy(memo)
        if mover := self._mover():
            twin._is_copy = True
            when_copied(mover, memo, lambda copied: setattr(twin, "_ground", copied.ground_height))
        return twin

    def _mover(self) -> Grounded | None:
        """The mover whose `ground_height` the ground is. Kernels ask such a one without Python."""
        holder = getattr(self._ground, "__self__", None)
        return holder if isinstance(holder, Grounded) and self._ground == holder.ground_height else None

    def _prepare(self, context: LayerContext) -> Step:
        mover = self._mover()
        if mover and self._is_copy:
            mover = context.components.get(type(mover)) or mover
            self._ground = mover.ground_height
        fit, core = (_Fit(None), core_of(mover)) if mover else (self._fit, None)
        if not (is_creature(context.rig) and parts_of(context.rig).legs):
            return Step(fit, legs_of(context.rig, "FootPlacement"), core, calls_game=not mover)
        plan = leg_plan(context.rig, context.model, "FootPlacement")
        self._make_room(PAWS_START + 8 * PAW_SAMPLES * len(plan.names))
        link = LinkRecord.of(ground=GroundRecord.of(mover=core), memory=self._memory)
        return Step(_FitPaws(fit.ground, len(plan.names)), plan, link, calls_game=not mover)


@dataclass(frozen=True)
class _Fit:
    """Fits feet to a game's function, or without one to the ground of the mover that each row links to."""

    ground: GroundFunction | None

    def __call__(self, rows: Rows[LayerRow], dt: float) -> None:
        chosen, points = np.empty(len(rows), np.int64), np.empty((2, 2 * SAMPLES * len(rows)))
        count = find_feet(rows, dt, chosen, points[0], points[1])
        if not count:
            return
        chosen, (xs, zs) = chosen[:count], points[:, : 2 * SAMPLES * count]
        if self.ground:
            xs = self.ground.heights(xs, zs)
        else:
            find_mover_ground(rows["link"][chosen], xs, zs)
        place_feet(rows, chosen, xs)


@dataclass(frozen=True)
class _FitPaws:
    """The same for creatures with this many legs."""

    ground: GroundFunction | None
    legs: int

    def __call__(self, rows: Rows[LayerRow], dt: float) -> None:
        movers, (xs, zs) = np.empty(len(rows), np.int64), np.empty((2, PAW_SAMPLES * self.legs * len(rows)))
        find_paws(rows, xs, zs, movers)
        if self.ground:
            xs = self.ground.heights(xs, zs)
        else:
            find_mover_ground(movers, xs, zs)
        place_paws(rows, dt, xs, np.empty(PAW_SIZE * self.legs + CHAIN_SIZE))
