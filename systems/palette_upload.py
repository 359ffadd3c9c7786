"""Gathers palettes for the GPU."""

from engine_plugin.render.drawables import drawables_of
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class PaletteUploadSystem(System):
    """Packs each changed palette, with its colours and morph weights, into the texels of one texture."""

    stage = Stage.PALETTE_UPLOAD

    def __init__(self) -> None:
        super().__init__()
        self._drawables = drawables_of(self._tick, self._name)

    def _run(self, dt: float) -> None:
        self._drawables.pack()
