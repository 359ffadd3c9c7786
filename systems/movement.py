"""Runs the character movers."""

from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.kernels.physics.moving import move_characters
from engine_plugin.physics.level import level_of
from engine_plugin.physics.movers import Movers
from engine_plugin.world.system import System


class MovementSystem(System):
    """Moves each entity that has a `CharacterMover`, ahead of the animation, so that feet meet the ground."""

    _SERVES = (CharacterMover,)

    def __init__(self) -> None:
        super().__init__()
        self._movers = Movers(level_of(self._tick))

    def _run(self, dt: float) -> None:
        table = self._world.shared(self._movers)
        if table.members and dt > 1e-12:
            move_characters(table.rows, self._movers.level.record.address, dt)
