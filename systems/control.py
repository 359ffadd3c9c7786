"""Runs state machines and blend spaces."""

import numpy as np

from engine_plugin.kernels.playback.control import SET_UP, ControllerRow, decide, mix_spaces
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.stage import Stage
from engine_plugin.world.controllers import CONTROLLER_TYPES, Controlled, controller_table
from engine_plugin.world.system import System


class ControlSystem(System):
    """Tries every machine's transitions in one kernel. Python runs only for a machine that takes one."""

    stage = Stage.CONTROL
    _SERVES = CONTROLLER_TYPES

    def _run(self, dt: float) -> None:
        table = self._world.shared(controller_table)
        if not table.members:
            return
        if decide(table.rows):
            fresh = self._act(table.rows, table.members)
            # One that has only just been set up gets its turn too, so that a restored game loses no tick.
            rows = table.rows[[table.place_of((one.info.entity, one.kind)) or 0 for one in fresh]]
            if fresh and decide(rows):
                self._act(rows, fresh)
        mix_spaces(table.rows)

    def _act(self, rows: Rows[ControllerRow], members: list[Controlled]) -> list[Controlled]:
        """Carries out the decisions. Returns the controllers that it has set up."""
        places, fresh = np.flatnonzero(rows["decision"]), []
        chosen = [members[place] for place in places.tolist()]
        for member, decision in zip(chosen, rows["decision"][places].tolist(), strict=True):
            info, kind, controller, mixer = member
            if decision != SET_UP:
                controller.take(mixer, decision - 1)
            elif self._world.problems.attempt(info, controller.set_up, mixer):
                controller.record.generation = mixer.record.generation
                fresh.append(member)
            else:
                self._world.shared(controller_table).drop((info.entity, kind))
        return fresh
