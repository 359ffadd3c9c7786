"""Feet that stay where they land."""

from dataclasses import dataclass

import numpy as np

from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.locomotion.hinges import CHAIN_SIZE
from engine_plugin.kernels.layers.locomotion.locking import PIN_BYTES, PINS_START, LockRecord, lock_feet
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.layers.foot_placement import FootPlacement
from engine_plugin.layers.leg_plan import leg_plan
from engine_plugin.layers.step import Events, LayerContext, Step
from engine_plugin.layers.stepping import FOOTSTEP, Stepping, footsteps


class FootLock(Stepping):
    """Pins each foot of whatever plays while it is down, and lifts it clear of the ground while it is not.

    A foot that has drifted `max_drift` leg lengths from the pose takes a step back to it. It dispatches
    "footstep" as `Locomotion` does. For uneven ground, add a `FootPlacement` too.
    """

    _RECORD = LockRecord
    _AHEAD_OF = (FootPlacement,)
    _NEVER_NEGATIVE = ("unposed",)

    max_drift = Setting(0.01, 1)

    def __init__(self, *, max_drift: float = 0.3, weight: float = 1.0) -> None:
        self.max_drift, self.weight = max_drift, weight

    def _prepare(self, context: LayerContext) -> Step:
        plan = leg_plan(context.rig, context.model, "FootLock")
        if not plan.names:
            raise ValueError("FootLock needs legs, and this creature has none")
        self._make_room(PINS_START + PIN_BYTES * len(plan.names))
        return Step(_Lock(plan.names), plan, self._link(context))


@dataclass(frozen=True)
class _Lock:
    feet: tuple[str, ...]

    def __call__(self, rows: Rows[LayerRow], dt: float) -> Events | None:
        places = np.full((len(rows), len(self.feet), 3), np.nan)
        has_stepped = lock_feet(rows, dt, np.empty(11 * len(self.feet) + CHAIN_SIZE), places.ravel())
        return Events(FOOTSTEP, footsteps(rows, self.feet, places)) if has_stepped else None
