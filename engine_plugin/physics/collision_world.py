"""The solid parts of a world."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import LARGEST, Floats, as_vector, finite
from engine_plugin.components.box_collider import BoxCollider
from engine_plugin.kernels.physics.boxes import BOX_SIZE, OWNER, find_heights, first_hit, place_boxes
from engine_plugin.kernels.runtime.compiling import Doubles, Longs
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor, Scene


class RayHit(NamedTuple):
    distance: float
    entity: int | None  # None for the floor


class CollisionWorld:
    """Every `BoxCollider` of one esper world, where it is now, and the floor. `install_gameplay` gives it."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._floor = 0.0
        self._roster: Roster[Actor] = Roster(3)
        self._counts: dict[int, int] = {}  # of boxes, by entity
        scene.subscribe(self, BoxCollider)

    @property
    def floor(self) -> float | None:
        """The height of an endless level ground, or None."""
        return None if self._floor == -math.inf else self._floor

    @floor.setter
    def floor(self, height: float | None) -> None:
        self._floor = -math.inf if height is None else finite(height, "floor")

    @property
    def boxes(self) -> tuple[Floats, Floats, Floats]:
        """Centres, half extents and rotations in the world: `plugin.draw_boxes(*world.boxes)`."""
        rows = self._placed().reshape(-1, BOX_SIZE)
        return rows[:, :3], rows[:, 3:6], rows[:, 6:]

    def ground_height(
        self, x: ArrayLike, z: ArrayLike, *, below: float | None = None, ignore: int | None = None
    ) -> Floats:
        """The highest surface at each (x, z), or NaN. With `below`, the first one down from that height.

        `ignore` is an entity whose boxes do not count.
        """
        boxes = self._placed()
        if below is None:
            tops = boxes[1::BOX_SIZE] + boxes.reshape(-1, BOX_SIZE)[:, 3:6].sum(axis=1)
            below = float(tops[np.abs(tops) < LARGEST].max(initial=0)) + 1
        xs, zs = (np.array(values, np.float64, order="C") for values in np.broadcast_arrays(x, z))
        find_heights(boxes, self._others(ignore), self._floor, finite(below, "below"), xs.ravel(), zs.ravel())
        return xs[()]

    def raycast(
        self, origin: ArrayLike, direction: ArrayLike, *, margin: float = 0.0, ignore: int | None = None
    ) -> RayHit | None:
        """The first thing in a ray's way, with every surface moved out by `margin`.

        A box that the ray starts in does not count, nor do those of the entity `ignore`.
        """
        start, way = as_vector(origin, "origin"), as_vector(direction, "direction")
        margin, length = finite(margin, "margin", 0), math.hypot(*way)
        if not length:
            raise ValueError("direction must not be all zeros")
        boxes, ray = self._placed(), np.array([*start, *(part / length for part in way)])
        distance, box = first_hit(boxes, self._others(ignore), ray, margin)
        if way[1] < 0 and start[1] >= self._floor:
            to_floor = max(start[1] - self._floor - margin, 0.0) * length / -way[1]
            if to_floor < distance:
                return RayHit(to_floor, None)
        return RayHit(distance, int(self._roster.table[box, OWNER])) if box >= 0 else None

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        for box in range(self._counts.pop(entity, 0)):
            self._roster.drop((entity, box))
        if actor and (collider := actor.components.get(BoxCollider)):
            self._counts[entity] = len(collider.boxes)
            placement = actor.transform._address if actor.transform else 0
            for box in range(len(collider.boxes)):
                shape = collider._numbers.address + 8 * BOX_SIZE * box
                self._roster.put((entity, box), actor, (shape, placement, entity))

    def _placed(self) -> Doubles:
        self._scene.refresh()
        boxes = np.empty(len(self._roster) * BOX_SIZE)
        place_boxes(self._roster.table, boxes)
        return boxes

    def _others(self, entity: int | None) -> Longs:
        return np.flatnonzero(self._roster.table[:, OWNER] != entity).astype(np.int64, copy=False)
