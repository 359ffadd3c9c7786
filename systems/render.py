"""Places what is to be drawn."""

from engine_plugin.stage import Stage
from engine_plugin.systems.drawing_system import DrawingSystem


class RenderSystem(DrawingSystem):
    """Places every mesh in the world and in its batch, and keeps the default view around them.

    Culling and sorting depend on the camera, so `Plugin.draw` does them.
    """

    stage = Stage.RENDER

    def _run(self, dt: float) -> None:
        self._drawables.place()
