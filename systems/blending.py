"""Mixes tracks into poses."""

from engine_plugin.kernels.playback.blending import blend_poses
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class BlendingSystem(System):
    """Sets every Skeleton to the mix of its tracks, or to the rest pose. Earlier edits are gone after it."""

    stage = Stage.BLENDING

    def _run(self, dt: float) -> None:
        self._world.workers.run(blend_poses, self._world.characters.rows)
