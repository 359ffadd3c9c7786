"""Tells a game that has left out `install_gameplay`."""

from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.follow_camera import FollowCamera
from engine_plugin.world.index import Actor, Scene

_KINDS = CharacterMover, FollowCamera


class GameplayReminder:
    def __init__(self, scene: Scene) -> None:
        self.needed = True
        self._scene = scene
        scene.subscribe(self, *_KINDS)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        for kind in _KINDS:
            if self.needed and actor and kind in actor.components:
                self._scene.warn(actor, f"has a {kind.__name__}, which does nothing until install_gameplay()")
