"""The end of a tick."""

from typing import Any

import esper

from engine_plugin.world.index import Scene


class ReportingSystem(esper.Processor):
    """Raises what went wrong during the tick. Every other character has had its whole tick by then.

    It also holds the world's scene, since a processor is the only thing that esper keeps per world.
    """

    def __init__(self, scene: Scene, plugin: Any) -> None:
        self.scene = scene
        self.plugin = plugin

    def process(self, *args: Any, **kwargs: Any) -> None:
        self.scene.timings["EntityChanges"], self.scene.refresh_seconds = self.scene.refresh_seconds, 0.0
        if self.scene.problems:
            (first, *others), self.scene.problems = self.scene.problems, []
            for other in others:
                first.add_note(f"Also in this tick: {type(other).__name__}: {other}")
            raise first


def installed() -> ReportingSystem | None:
    """That of the current world."""
    found = esper.get_processor(ReportingSystem)
    return found if isinstance(found, ReportingSystem) else None
