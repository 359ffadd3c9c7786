"""Mixes tracks into poses."""

import numpy as np

from engine_plugin.kernels.playback.blending import blend_poses
from engine_plugin.kernels.playback.correcting import correct_poses
from engine_plugin.stage import Stage
from engine_plugin.world.system import System


class BlendingSystem(System):
    """Sets every Skeleton to the mix of its tracks, or to the rest pose. Earlier edits are gone after it."""

    stage = Stage.BLENDING

    def _run(self, dt: float) -> None:
        characters, run = self._world.characters, self._world.workers.run
        if run(blend_poses, characters.rows, dt) and run(correct_poses, characters.rows):
            for place in np.flatnonzero(characters.rows["attention"]).tolist():
                if mixer := characters.members[place].player:
                    mixer.remember_flips()
            run(correct_poses, characters.rows)
