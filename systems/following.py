"""Runs the follow cameras."""

from engine_plugin.components.follow_camera import FollowCamera
from engine_plugin.physics.boom import Booms
from engine_plugin.physics.collision_world import collision_world_of
from engine_plugin.world.system import System


class FollowCameraSystem(System):
    """Places each entity that has a `FollowCamera`, once everything else has moved."""

    _SERVES = (FollowCamera,)

    def __init__(self) -> None:
        super().__init__()
        self._booms = Booms(collision_world_of(self._tick))

    def _run(self, dt: float) -> None:
        for boom in self._world.shared(self._booms).values():
            boom.advance(self._world.database, dt)
