"""The solid parts of a world."""

import math

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import LARGEST, Floats, as_direction, as_vector, finite, sample_points
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import entity_or_none, layer_bits
from engine_plugin.kernels.physics.casting import HIT_SIZE, cast_rays, find_heights
from engine_plugin.kernels.runtime.types import Doubles, Longs
from engine_plugin.physics.hits import RayHit, RayHits
from engine_plugin.physics.level import Level, level_of
from engine_plugin.world.tick import Tick


class CollisionWorld:
    """Every collider of one esper world, where it is now, and the floor. `install_gameplay` gives it."""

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
        rows = self._level.boxes()
        return rows[:, :3], rows[:, 7:], rows[:, 3:7]

    @locked
    def ground_height(
        self,
        x: ArrayLike,
        z: ArrayLike,
        *,
        below: ArrayLike | None = None,
        ignore: int | None = None,
        layers: int = -1,
    ) -> Floats:
        """The highest surface at each (x, z), or NaN. With `below`, the first one down from that height.

        The colliders of the entity `ignore` do not count, nor those that are in none of the `layers`.
        """
        tops = math.inf if below is None else _numbers(below, "below")
        xs, ys, zs = sample_points(x, tops, z)
        find_heights(
            self._level.placed(),
            _entity(ignore),
            layer_bits(layers, "layers"),
            xs.ravel(),
            ys.ravel(),
            zs.ravel(),
        )
        return ys[()]

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        *,
        margin: float = 0.0,
        ignore: int | None = None,
        layers: int = -1,
        max_distance: float | None = None,
    ) -> RayHit | None:
        """The first thing in a ray's way, with every surface moved out by `margin`.

        A box that the ray starts in does not count. `ignore` and `layers` are as for `ground_height`.
        """
        return self._cast_one(
            origin, direction, finite(margin, "margin", 0), True, ignore, layers, max_distance
        )

    def spherecast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        radius: float,
        *,
        ignore: int | None = None,
        layers: int = -1,
        max_distance: float | None = None,
    ) -> RayHit | None:
        """Like `raycast`, for a moving sphere. The distance is how far its centre gets.

        A surface that it overlaps at the start stops it at once, unless it moves along or away.
        """
        return self._cast_one(
            origin, direction, finite(radius, "radius", 0), False, ignore, layers, max_distance
        )

    def raycast_many(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        radius: float = 0.0,
        ignore: int | None = None,
        layers: int = -1,
        max_distance: ArrayLike | None = None,
    ) -> RayHits:
        """Arrays of rays, or with a `radius` of spheres. One origin or direction can serve all."""
        starts, ways = _numbers(origins, "origins"), _numbers(directions, "directions")
        reach = np.array(math.inf) if max_distance is None else np.array(max_distance, np.float64)
        if not (reach >= 0).all():
            raise ValueError("max_distance must be at least 0")
        shapes = f"{starts.shape}, {ways.shape} and {reach.shape}"
        try:
            rays = np.empty((*np.broadcast_shapes(starts.shape[:-1], ways.shape[:-1], reach.shape), 7))
            rays[..., :3], rays[..., 3:6], rays[..., 6] = starts, ways, reach
            is_fit = starts.shape[-1:] == ways.shape[-1:] == (3,)
        except ValueError:
            is_fit = False
        if not is_fit:
            raise ValueError(f"origins and directions must be (n, 3), and max_distance (n,), not {shapes}")
        lengths = np.sqrt(np.einsum("...i,...i", ways, ways))
        if not lengths.all():
            raise ValueError("directions must not be all zeros")
        rays[..., 3:6] /= lengths[..., None]
        hits, entities = self._cast(rays, finite(radius, "radius", 0), False, ignore, layers)
        return RayHits(hits[..., 0], entities, hits[..., 1:4], hits[..., 4:])

    def _cast_one(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        radius: float,
        is_margin: bool,
        ignore: int | None,
        layers: int,
        max_distance: float | None,
    ) -> RayHit | None:
        reach = math.inf if max_distance is None else finite(max_distance, "max_distance", 0, math.inf)
        ray = np.array([*as_vector(origin, "origin"), *as_direction(direction, "direction"), reach])
        found, entity = self._cast(ray, radius, is_margin, ignore, layers)
        if found[0] == math.inf:
            return None
        hit = RayHit(float(found[0]), int(entity) if entity >= 0 else None)
        hit.point, hit.normal = found[1:4], found[4:]
        return hit

    @locked
    def _cast(
        self, rays: Doubles, radius: float, is_margin: bool, ignore: int | None, layers: int
    ) -> tuple[Doubles, Longs]:
        hits, entities = np.empty((*rays.shape[:-1], HIT_SIZE)), np.empty(rays.shape[:-1], np.int64)
        seen = _entity(ignore), layer_bits(layers, "layers")
        cast_rays(
            self._level.placed(), *seen, rays.ravel(), radius, is_margin, hits.ravel(), entities.ravel()
        )
        return hits, entities


def _numbers(values: ArrayLike, what: str) -> Doubles:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be numbers, not {values!r:.80}") from None
    if not (np.abs(array) <= LARGEST).all():
        raise ValueError(f"{what} must be finite")
    return array


def _entity(ignore: int | None) -> int:
    return entity_or_none(ignore, "ignore") or -1


def collision_world_of(tick: Tick) -> CollisionWorld:
    found: CollisionWorld = tick.kept.setdefault(CollisionWorld, CollisionWorld(level_of(tick)))
    return found
