"""The solid parts of a world."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import LARGEST, Floats, as_direction, as_vector, finite, sample_points
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import entity_or_none
from engine_plugin.kernels.physics.boxes import BOX_SIZE, find_heights, first_hit
from engine_plugin.physics.level import Level, level_of
from engine_plugin.world.tick import Tick


class RayHit(NamedTuple):
    distance: float
    entity: int | None  # None for the floor


class CollisionWorld:
    """Every `BoxCollider` of one esper world, where it is now, and the floor. `install_gameplay` gives it."""

    def __init__(self, level: Level) -> None:
        self._level = level

    @property
    def floor(self) -> float | None:
        """The height of an endless level ground, or None."""
        return None if self._level.record.floor == -math.inf else self._level.record.floor

    @floor.setter
    def floor(self, height: float | None) -> None:
        self._level.record.floor = -math.inf if height is None else finite(height, "floor")

    @property
    @locked
    def boxes(self) -> tuple[Floats, Floats, Floats]:
        """Centres, half extents and rotations in the world: `plugin.draw_boxes(*world.boxes)`."""
        rows = self._level.placed().reshape(-1, BOX_SIZE).copy()
        return rows[:, :3], rows[:, 3:6], rows[:, 6:]

    @locked
    def ground_height(
        self, x: ArrayLike, z: ArrayLike, *, below: float | None = None, ignore: int | None = None
    ) -> Floats:
        """The highest surface at each (x, z), or NaN. With `below`, the first one down from that height.

        `ignore` is an entity whose boxes do not count.
        """
        boxes = self._level.placed()
        if below is None:
            tops = boxes[1::BOX_SIZE] + boxes.reshape(-1, BOX_SIZE)[:, 3:6].sum(axis=1)
            below = float(tops[np.abs(tops) < LARGEST].max(initial=0)) + 1
        xs, zs = sample_points(x, z)
        find_heights(
            self._level.record.address, _entity(ignore), finite(below, "below"), xs.ravel(), zs.ravel()
        )
        return xs[()]

    @locked
    def raycast(
        self, origin: ArrayLike, direction: ArrayLike, *, margin: float = 0.0, ignore: int | None = None
    ) -> RayHit | None:
        """The first thing in a ray's way, with every surface moved out by `margin`.

        A box that the ray starts in does not count, nor do those of the entity `ignore`.
        """
        start, way = as_vector(origin, "origin"), as_direction(direction, "direction")
        margin = finite(margin, "margin", 0)
        self._level.placed()
        distance, entity = first_hit(
            self._level.record.address, _entity(ignore), np.array([*start, *way]), margin
        )
        if way[1] < 0 and start[1] >= self._level.record.floor:
            to_floor = max(start[1] - self._level.record.floor - margin, 0.0) / -way[1]
            if to_floor < distance:
                return RayHit(to_floor, None)
        return RayHit(distance, entity) if entity >= 0 else None


def _entity(ignore: int | None) -> int:
    return entity_or_none(ignore, "ignore") or -1


def collision_world_of(tick: Tick) -> CollisionWorld:
    found: CollisionWorld = tick.kept.setdefault(CollisionWorld, CollisionWorld(level_of(tick)))
    return found
