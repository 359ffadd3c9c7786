"""Places what is to be drawn."""

from engine_plugin.render.drawables import drawables_of
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class RenderSystem(System):
    """Places every mesh in the world and in its batch, and keeps the default view around them.

    Culling and sorting depend on the camera, so `Plugin.draw` does them.
    """

    stage = Stage.RENDER

    def __init__(self) -> None:
        super().__init__()
        self._drawables = drawables_of(self._tick, self._name)

    def _run(self, dt: float) -> None:
        self._drawables.time += dt
        self._drawables.place()
