"""The start of a tick."""

from typing import Any

import esper

from engine_plugin.world.tick import Tick


class TickStartSystem(esper.Processor):
    """Notes that esper is running all systems, and not the game just one.

    esper skips the processor after one that removes itself. Nothing is lost if that is this one.
    """

    def __init__(self, tick: Tick) -> None:
        self._tick = tick

    def process(self, *args: Any, **kwargs: Any) -> None:
        self._tick.is_whole, self._tick.destination = True, None
