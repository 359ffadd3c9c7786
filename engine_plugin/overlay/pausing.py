"""Holds every processor of a world still, the game's own too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import esper

from engine_plugin.ecs.database import Database


class Gate(esper.Processor):
    """It runs first. While it is shut, it hides the `process` of every other processor."""

    def __init__(self) -> None:
        self.is_shut, self.passes = False, 0  # So many ticks get through all the same.
        self._database = Database()
        self._hidden: dict[int, tuple[esper.Processor, Callable[..., None] | None]] = {}

    def process(self, *args: Any, **kwargs: Any) -> None:
        if not self.is_shut or self.passes:
            self.passes = max(self.passes - 1, 0)
            self.open()
            return
        for processor in self._database.processors:
            if processor is not self and id(processor) not in self._hidden:
                self._hidden[id(processor)] = processor, vars(processor).get("process")
                vars(processor)["process"] = partial(self._elsewhere, processor.process)

    def _elsewhere(self, process: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        """A processor may serve in another world too, such as a menu's."""
        if not self._database.is_current():
            process(*args, **kwargs)

    def open(self) -> None:
        while self._hidden:
            processor, own = self._hidden.popitem()[1]
            del vars(processor)["process"]
            vars(processor).update({"process": own} if own else {})
