"""Gathers palettes for the GPU."""

from engine_plugin.stage import Stage
from engine_plugin.systems.drawing_system import DrawingSystem


class PaletteUploadSystem(DrawingSystem):
    """Packs each changed palette, with its colours and morph weights, into the texels of one texture."""

    stage = Stage.PALETTE_UPLOAD

    def _run(self, dt: float) -> None:
        self._drawables.pack()
