"""Runs the follow cameras."""

import math

import esper
import numpy as np

from engine_plugin.assets.arrays import LARGEST, Floats
from engine_plugin.components.follow_camera import FollowCamera
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.links import Link
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.systems.system import System
from engine_plugin.world.index import Actor


class _Boom:
    """What a camera remembers from tick to tick."""

    def __init__(self, camera: FollowCamera, transform: Transform) -> None:
        self.camera, self.transform = camera, transform
        self.link = Link(None)
        self.aim: Floats | None = None  # where it should look
        self.lag: Floats = np.zeros(3)  # from there to where it does
        self.length = camera.distance


class FollowCameraSystem(System):
    """Places each entity that has a `FollowCamera`, once everything else has moved."""

    def __init__(self) -> None:
        super().__init__()
        self._world = self._scene.shared(CollisionWorld)
        self._booms: dict[int, _Boom] = {}
        self._scene.subscribe(self, FollowCamera)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        old = self._booms.pop(entity, None)
        if actor and (camera := self._scene.claim(actor, FollowCamera)):
            if actor.transform is None:
                self._scene.note_missing(actor, FollowCamera, Transform)
            elif old and old.camera is camera and old.transform is actor.transform:
                self._booms[entity] = old
            else:
                self._booms[entity] = _Boom(camera, actor.transform)

    def _run(self, dt: float) -> None:
        for boom in list(self._booms.values()):
            aim = _aim(boom)
            if np.abs(aim).sum() < LARGEST:
                self._place(boom, aim, dt)

    def _place(self, boom: _Boom, aim: Floats, dt: float) -> None:
        camera = boom.camera
        time = dt / camera.smoothing if camera.smoothing else math.inf
        left = math.exp(-time)
        if boom.aim is not None:  # exact for a target that moves steadily, at any frame rate
            boom.lag = boom.lag * left + (boom.aim - aim) * ((1 - left) / time if time else 1.0)
        boom.aim = aim
        if (behind := math.hypot(*boom.lag)) > 1e-9:  # or else it could look from inside a wall
            boom.lag *= min(self._room(camera, aim, boom.lag) / behind, 1.0)
        level, pivot = math.cos(camera.pitch), aim + boom.lag
        back = np.array(
            [-level * math.sin(camera.yaw), math.sin(camera.pitch), -level * math.cos(camera.yaw)]
        )
        eased = camera.distance + (boom.length - camera.distance) * left
        boom.length = min(eased, self._room(camera, pivot, back))  # in at once, and out smoothly
        boom.transform.position[:] = pivot + boom.length * back
        (sy, cy), (sp, cp) = (
            (math.sin(angle / 2), math.cos(angle / 2)) for angle in (camera.yaw, camera.pitch)
        )
        boom.transform.rotation[:] = cy * sp, sy * cp, -sy * sp, cy * cp

    def _room(self, camera: FollowCamera, origin: Floats, direction: Floats) -> float:
        hit = self._world.raycast(origin, direction, margin=camera.radius, ignore=camera.target)
        return hit.distance if hit else math.inf


def _aim(boom: _Boom) -> Floats:
    camera = boom.camera
    if boom.link.to != camera.target:
        boom.link = Link(camera.target)
    if camera.target is not None and boom.link.entity() is None:
        camera.target, camera.offset = None, camera.offset if boom.aim is None else boom.aim
    followed = None if camera.target is None else esper.try_component(camera.target, Transform)
    return np.asarray(np.add(camera.offset, followed.position if followed else 0.0))
