"""The arm that holds a follow camera clear of walls."""

import math
from dataclasses import dataclass

import numpy as np

from engine_plugin.assets.arrays import LARGEST, Floats
from engine_plugin.components.follow_camera import FollowCamera, target_link
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.database import Database
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.world.component_table import usable_component
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo


class Boom:
    """What a camera remembers from tick to tick."""

    def __init__(self, camera: FollowCamera, transform: Transform, level: CollisionWorld) -> None:
        self.camera, self.transform, self._level = camera, transform, level
        self.aim: Floats | None = None  # Where it should look.
        self.lag: Floats = np.zeros(3)  # From there to where it does.
        self.length = camera.distance

    def advance(self, database: Database, dt: float) -> None:
        camera = self.camera
        target = target_link(camera).resolve(database)
        if target is None and camera.target is not None:
            camera.target, camera.offset = None, camera.offset if self.aim is None else self.aim
        followed = None if target is None else database.entities[target].get(Transform)
        aim = np.add(camera.offset, followed.position if followed else 0.0)
        if np.abs(aim).sum() < LARGEST:
            self._place(aim, dt)

    def _place(self, aim: Floats, dt: float) -> None:
        camera = self.camera
        time = dt / camera.smoothing if camera.smoothing else math.inf
        left = math.exp(-time)
        if self.aim is not None:  # exact for a target that moves steadily, at any frame rate
            self.lag = self.lag * left + (self.aim - aim) * ((1 - left) / time if time else 1.0)
        self.aim = aim
        if (behind := math.hypot(*self.lag)) > 1e-9:  # or else it could look from inside a wall
            self.lag *= min(self._room(aim, self.lag, behind) / behind, 1.0)
        level, pivot = math.cos(camera.pitch), aim + self.lag
        back = np.array(
            [-level * math.sin(camera.yaw), math.sin(camera.pitch), -level * math.cos(camera.yaw)]
        )
        eased = camera.distance + (self.length - camera.distance) * left
        self.length = min(eased, self._room(pivot, back, eased))  # in at once, and out smoothly
        self.transform.position[:] = pivot + self.length * back
        (sy, cy), (sp, cp) = (
            (math.sin(angle / 2), math.cos(angle / 2)) for angle in (camera.yaw, camera.pitch)
        )
        self.transform.rotation[:] = cy * sp, sy * cp, -sy * sp, cy * cp

    def _room(self, origin: Floats, direction: Floats, reach: float) -> float:
        camera = self.camera
        hit = self._level.raycast(
            origin,
            direction,
            margin=camera.radius,
            ignore=camera.target,
            layers=camera.collides_with,
            max_distance=reach,
            bodies=False,
        )
        return hit.distance if hit else math.inf


@dataclass(frozen=True)
class Booms:
    """Declares a dict of them by entity."""

    level: CollisionWorld

    def __call__(self, world: WorldIndex) -> dict[int, Boom]:
        booms: dict[int, Boom] = {}

        def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
            former = booms.pop(entity, None)
            if info and (camera := usable_component(world, info, FollowCamera, Transform)):
                transform = info.components[Transform]
                same = former is not None and former.camera is camera and former.transform is transform
                booms[entity] = former if former and same else Boom(camera, transform, self.level)

        world.subscribe(entity_changed, FollowCamera)
        return booms
