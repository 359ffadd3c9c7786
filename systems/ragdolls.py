"""Runs the ragdolls."""

from typing import TYPE_CHECKING

from engine_plugin.components.ragdoll import Ragdoll
from engine_plugin.world.system import System

if TYPE_CHECKING:
    from engine_plugin.physics.ragdolls import Ragdolls


class RagdollSystem(System):
    """Starts and steps the rigid bodies of each `Ragdoll`, and moves its Transform along.

    It runs first of all, while a skeleton still has the last tick's pose. The pose follows among the layers.
    """

    _SERVES = (Ragdoll,)
    _ragdolls: "Ragdolls | None" = None

    def _run(self, dt: float) -> None:
        if self._ragdolls is None and Ragdoll in self._world.database.by_type:
            from engine_plugin.physics.ragdolls import Ragdolls  # A game without them need not have rapier3d.

            self._ragdolls = Ragdolls(self._tick)
        if self._ragdolls:
            self._ragdolls.run(dt)
