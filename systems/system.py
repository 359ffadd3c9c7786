"""What our processors have in common."""

from time import perf_counter
from typing import Any, ClassVar

import esper

from engine_plugin.assets.arrays import finite
from engine_plugin.stage import Stage
from engine_plugin.systems.reporting import installed

MAX_DT = 1e9  # seconds


class System(esper.Processor):
    """Checks dt, catches up with the world, and times the work. Make one after `install`, in its world."""

    stage: ClassVar[Stage]

    def __init__(self) -> None:
        reporting = installed()
        if reporting is None:
            raise RuntimeError(f"call install() in this esper world before making a {type(self).__name__}")
        self._scene = reporting.scene
        self._name = type(self).__name__

    def process(self, dt: float, *args: Any, **kwargs: Any) -> None:
        dt = finite(dt, "dt", 0, MAX_DT)
        self._scene.refresh()
        started = perf_counter()
        self._run(dt)
        self._scene.timings[self._name] = perf_counter() - started

    def _run(self, dt: float) -> None:
        raise NotImplementedError
