"""What the two drawing systems have in common."""

from engine_plugin.render.drawables import Drawables
from engine_plugin.systems.reporting import installed
from engine_plugin.systems.system import System


class DrawingSystem(System):
    """Makes no GL call: during a tick, any context may be current. `Plugin.draw` submits its results."""

    def __init__(self) -> None:
        super().__init__()
        reporting = installed()
        showing: Drawables | None = reporting.plugin._drawables if reporting else None
        if showing is None:
            raise RuntimeError(f"call install(window) before making a {type(self).__name__}")
        self._drawables = showing
