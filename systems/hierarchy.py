"""Turns poses into palettes."""

from engine_plugin.kernels.hierarchy import update_palettes
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class HierarchySystem(System):
    """Multiplies each changed pose down its hierarchy, into the palette of the entity's SkinnedMesh."""

    stage = Stage.HIERARCHY

    def _run(self, dt: float) -> None:
        self._world.workers.run(update_palettes, self._world.characters.rows)
