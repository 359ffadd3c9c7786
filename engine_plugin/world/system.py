"""What our processors have in common."""

from time import perf_counter
from typing import Any, ClassVar

import esper

from engine_plugin.assets.arrays import finite
from engine_plugin.ecs.database import NO_STAMP, current_stamp
from engine_plugin.ecs.lock import LOCK
from engine_plugin.stage import Stage
from engine_plugin.world.tick import current_tick

MAX_DT = 1e9  # seconds


class System(esper.Processor):
    """Checks dt, catches up with the world, and times the work. Make one after `install`, in its world."""

    stage: ClassVar[Stage]
    _SERVES: ClassVar[tuple[type, ...]] = ()  # If it names any, it sleeps while no entity has one of them.

    def __init__(self) -> None:
        self._name = type(self).__name__
        self._tick = current_tick(f"making a {self._name}")
        self._world = self._tick.world
        self._asleep_since: object = NO_STAMP

    def process(self, dt: float, *args: Any, **kwargs: Any) -> None:
        if type(dt) is not float or not 0 <= dt <= MAX_DT:
            dt = finite(dt, "dt", 0, MAX_DT)
        if current_stamp() is self._asleep_since:
            return
        tick, world = self._tick, self._world
        with LOCK:
            try:
                if current_stamp() is world.tracker.stamp or tick.enter():
                    stamp, started = world.tracker.stamp, perf_counter()
                    self._run(dt)
                    tick.timings[self._name] = perf_counter() - started
                    if self._SERVES and world.database.by_type.keys().isdisjoint(self._SERVES):
                        self._asleep_since, tick.timings[self._name] = stamp, 0.0
            except BaseException:
                tick.abandon()
                raise
            # A handler that removes a processor makes esper skip the next, so the last ones cannot wait.
            if tick.destination is not None and (self.priority <= Stage.EVENTS or not tick.is_whole):
                tick.leave()

    def _run(self, dt: float) -> None:
        raise NotImplementedError
