"""Passes root motion through the movers."""

from engine_plugin.components.root_motion import RootMotion
from engine_plugin.kernels.physics.moving import follow_root_motion
from engine_plugin.physics.level import level_of
from engine_plugin.physics.movers import Movers
from engine_plugin.world.system import System


class RootMovementSystem(System):
    """Has each `CharacterMover` walk the travel of its entity's `RootMotion`, so that a wall stops it."""

    _SERVES = (RootMotion,)

    def __init__(self) -> None:
        super().__init__()
        self._movers = Movers(level_of(self._tick))

    def _run(self, dt: float) -> None:
        table = self._world.shared(self._movers)
        if dt > 1e-12 and table.rows["root_motion"].any():
            self._movers.level.placed()
            follow_root_motion(table.rows, dt)
