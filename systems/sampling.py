"""Advances playback."""

import esper
import numpy as np

from engine_plugin.kernels.playback.root_motion import apply_root_motion
from engine_plugin.kernels.playback.sampling import advance_players
from engine_plugin.kernels.records import ATTENTION, DUE
from engine_plugin.playback.events import EVENT_BITS
from engine_plugin.stage import Stage
from engine_plugin.systems.system import System
from engine_plugin.world.index import Actor


class SamplingSystem(System):
    """Moves every track's time, finds its keys, and applies root motion.

    Python runs only for a player whose fade ends, whose scheduled change or queued clip starts, or whose
    event has a handler.
    """

    stage = Stage.SAMPLING

    def __init__(self) -> None:
        super().__init__()
        self._travellers: set[int] = set()
        self._scene.subscribe(self)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        if actor and actor.root_motion:
            self._travellers.add(entity)
        else:
            self._travellers.discard(entity)

    def _run(self, dt: float) -> None:
        scene, wanted = self._scene, DUE
        if esper.event_registry:
            wanted |= sum(bit for name, bit in EVENT_BITS.items() if esper.event_registry.get(name))
        scene.eventful.clear()
        table, actors = scene.actors.table, scene.actors.members
        attention = scene.workers.run(advance_players, table, dt, False, wanted)
        while attention:
            rows = np.flatnonzero(table[:, ATTENTION])
            stopped = []
            for row, happened in zip(rows.tolist(), table[rows, ATTENTION].tolist(), strict=True):
                actor = actors[row]
                if happened & ~DUE:
                    scene.eventful[actor] = None
                if happened & DUE and actor.player:
                    actor.player._mixer.catch_up()
                    stopped.append(row)
            if not stopped:
                break
            table, actors = table[stopped], [actors[row] for row in stopped]
            attention = advance_players(table, dt, True, wanted)
        if self._travellers:
            apply_root_motion(scene.actors.table)
