"""The end of a tick."""

from typing import Any

from engine_plugin.systems.events import EventSystem
from engine_plugin.world.tick import Installed, Tick


class TickEndSystem(Installed):
    """Raises what went wrong during the tick. Every other character has had its whole tick by then."""

    def __init__(self, tick: Tick, plugin: Any) -> None:
        self.tick, self.plugin = tick, plugin

    def process(self, *args: Any, **kwargs: Any) -> None:
        tick, world = self.tick, self.tick.world
        tick.timings["EntityChanges"], world.refresh_seconds, tick.is_whole = (
            world.refresh_seconds,
            0.0,
            False,
        )
        if tick.events and not any(isinstance(found, EventSystem) for found in world.database.processors):
            tick.events.clear()
        if tick.destination is not None:
            tick.leave()
        tick.count += 1
        world.problems.excused.clear()
        if world.problems.errors:
            world.problems.raise_errors()
