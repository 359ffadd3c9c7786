"""Advances playback."""

from collections.abc import Iterable

import numpy as np

from engine_plugin.components.root_motion import RootMotion
from engine_plugin.kernels.playback.root_motion import apply_root_motion
from engine_plugin.kernels.playback.sampling import advance_players
from engine_plugin.kernels.playback.warping import warp_root_motion
from engine_plugin.kernels.records import DUE
from engine_plugin.playback.events import EVENT_BITS
from engine_plugin.stage import Stage
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.system import System


class SamplingSystem(System):
    """Moves every track's time, finds its keys, and applies root motion.

    Python runs only for a player whose fade ends, whose scheduled change or queued clip starts, or whose
    event has a handler.
    """

    stage = Stage.SAMPLING

    _is_unfinished = False  # It stays set if Ctrl-C ends `_run`.

    def _run(self, dt: float) -> None:
        world, wanted = self._world, DUE
        if self._is_unfinished:
            players = [info for info in world.characters.members if info.player]
            self._attend(players, [DUE] * len(players), {})
            self._queue_events(players)
        if handlers := world.database.handlers:
            wanted |= sum(bit for name, bit in EVENT_BITS.items() if handlers.get(name))
        self._is_unfinished = True
        if world.workers.run(advance_players, world.characters.rows, dt, False, wanted):
            self._finish(dt, wanted)
        self._is_unfinished = False
        if world.database.by_type.get(RootMotion):
            warp_root_motion(world.characters.rows)
            apply_root_motion(world.characters.rows)

    def _finish(self, dt: float, wanted: int) -> None:
        """Acts for each player that the kernel has stopped, and has it play the rest of its tick."""
        rows, infos = self._world.characters.rows, self._world.characters.members
        eventful: dict[EntityInfo, None] = {}
        while True:
            places = np.flatnonzero(rows["attention"])
            bits, infos = rows["attention"][places], [infos[place] for place in places.tolist()]
            stopped = self._attend(infos, bits.tolist(), eventful)
            rows, infos = rows[places[stopped]], [infos[place] for place in stopped]
            if not (stopped and advance_players(rows, dt, True, wanted)):
                break
        self._queue_events(eventful)

    @staticmethod
    def _attend(infos: list[EntityInfo], bits: list[int], eventful: dict[EntityInfo, None]) -> list[int]:
        """Notes who has events, and does what is due. Returns the places of those for which something was."""
        stopped = []
        for place, (info, happened) in enumerate(zip(infos, bits, strict=True)):
            if happened & ~DUE:
                eventful[info] = None
            if happened & DUE and info.player:
                info.player.catch_up()
                stopped.append(place)
        return stopped

    def _queue_events(self, eventful: Iterable[EntityInfo]) -> None:
        numbering, queue = self._world.database.numbering(), self._tick.events
        for info in eventful:
            if mixer := info.player:
                mixer.collect_events()
                for event in mixer.undelivered:
                    queue.append((info.entity, numbering, mixer, event))
                mixer.undelivered = ()
